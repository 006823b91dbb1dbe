"""A book's translator, editor and year."""

import pytest

from alexandria_li import BookReader, outline
from tests.calibre_library import add_book, calibredb, edit_book
from tests.readers.epubs import package, page, prose, write_epub

BODY = "\n\n".join(["CHAPTER I", *prose(600)])
HEADER = "Title: Tides\n\nAuthor: Ivan Orlov\n\n{}\n\n*** START OF THE PROJECT GUTENBERG EBOOK ***"
AUTHOR = "<dc:creator>Ivan Orlov</dc:creator>"
GUTENBERG = "<dc:identifier>http://www.gutenberg.org/1</dc:identifier><dc:date>2011-05-01</dc:date>"
OPF = 'xmlns:opf="http://www.idpf.org/2007/opf"'


def epub(folder, metadata, opening="", ending=""):
    paragraphs = filter(None, [*opening.split("\n\n"), *BODY.split("\n\n"), ending])
    files = {"text.xhtml": page("".join(f"<p>{each}</p>" for each in paragraphs))}
    folder.mkdir(exist_ok=True)
    return write_epub(folder, files, opf=package(files, list(files), f"<dc:title>Tides</dc:title>{metadata}"))


def facts(book):
    return book["author"], book["translator"], book["editor"], book["year"]


def with_roles(tag, name, *roles):
    key = name.replace(" ", "")
    refinements = "".join(f'<meta refines="#{key}" property="role">{role}</meta>' for role in roles)
    return f'<dc:{tag} id="{key}">{name}</dc:{tag}>{refinements}'


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        (f'<dc:creator {OPF} opf:role="trl">Ann Elder</dc:creator>{AUTHOR}', ("Ivan Orlov", "Ann Elder", None, None)),
        (AUTHOR + with_roles("contributor", "Ann Elder", "trl", "ann"), ("Ivan Orlov", "Ann Elder", None, None)),
        (with_roles("creator", "Bo Ash", "edt"), ("Unknown", None, "Bo Ash", None)),
        (with_roles("creator", "Bo Ash", "aut", "trl"), ("Bo Ash", "Bo Ash", None, None)),
        (AUTHOR + with_roles("contributor", "Cy Orme", "edt", "bkp"), ("Ivan Orlov", None, None, None)),
        (f'{AUTHOR}<dc:date {OPF} opf:event="original-publication">1859</dc:date>', ("Ivan Orlov", None, None, 1859)),
        (f'{AUTHOR}<dc:date {OPF} opf:event="creation">2012-03-04</dc:date>', ("Ivan Orlov", None, None, None)),
        (f"{AUTHOR}<dc:date>1859-02-01</dc:date>", ("Ivan Orlov", None, None, 1859)),
        (f"{AUTHOR}<dc:date>0101-01-01T00:00:00+00:00</dc:date>", ("Ivan Orlov", None, None, None)),
        (AUTHOR + GUTENBERG, ("Ivan Orlov", None, None, None)),
    ],
)
def test_a_package_gives_them(tmp_path, metadata, expected):
    assert facts(outline(epub(tmp_path, metadata))) == expected


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        ("Translated by Ann Elder and Bo Ash.", ("Ann Elder & Bo Ash", None, None)),
        ("TRANSLATED FROM THE RUSSIAN\n\nBY\n\nANN ELDER, M.A.\n\nFELLOW OF QUAY COLLEGE", ("Ann Elder", None, None)),
        ("Edited and translated by the Rev. B. Ash", ("B. Ash", "B. Ash", None)),
        ("Edited, with notes, by Bo Ash\n\nLondon: Quay Press, 1901", (None, "Bo Ash", None)),
        ("Aus dem Russischen übersetzt von Ann Elder", ("Ann Elder", None, None)),
        ("Translated from the Russian\n\nIllustrated by Cy Orme", (None, None, None)),
        ("Edited by two of her friends", (None, None, None)),
        ("Contents\n\nThe Fox\n\nTranslated by Ann Elder", (None, None, None)),
        ("First published 1859\n\nThis edition published 2003", (None, None, 1859)),
        ("First published in 2005\n\nTranslation copyright © 2005 Ann Elder", (None, None, None)),
        ("Copyright © 1987, 1999 by Quay Press", (None, None, 1987)),
        ("LONDON\n\nQUAY AND SONS\n\nMDCCCLIX", (None, None, 1859)),
        ("Third edition\n\nLONDON\n\nQUAY AND SONS\n\n1901", (None, None, None)),
        ("by Ivan Orlov Translated by Ann Elder Edited by Bo Ash First published 1859", ("Ann Elder", "Bo Ash", 1859)),
        ("Last Edited by Bo Ash", (None, None, None)),
        ("1812", (None, None, None)),
        ("Translated from the French, with drawings by Cy Orme", (None, None, None)),
        ("Translated by\n\nANN ELDER LL.D.", ("Ann Elder", None, None)),
        (HEADER.format("Language: English") + "\n\nLONDON\n\nQUAY AND SONS\n\n1901", (None, None, None)),
        (HEADER.format("Translator: Bo Ash") + "\n\nFirst published 1911", ("Bo Ash", None, None)),
        (HEADER.format("Translator: Bo Ash") + "\n\nFirst published in Russian in 1859", ("Bo Ash", None, 1859)),
        (
            HEADER.format("Translator: Ann Elder\n        Bo Ash\n\nEditor: Cy Orme"),
            ("Ann Elder & Bo Ash", "Cy Orme", None),
        ),
        (HEADER.format("Original publication: London: Quay, 1859"), (None, None, 1859)),
        (HEADER.format("Language: English") + "\n\nCopyright 2011 by a volunteer", (None, None, None)),
    ],
)
@pytest.mark.parametrize("suffix", [".txt", ".html"])
def test_an_opening_gives_them_in_any_format(tmp_path, opening, expected, suffix):
    text = f"TIDES\n\n{opening}\n\n{BODY}"
    if suffix == ".html":
        text = "".join(f"<p>{each}</p>" for each in text.replace("\n        ", "\n\n").split("\n\n"))
    (file := tmp_path / f"tides{suffix}").write_text(text, encoding="utf-8")
    assert facts(outline(file))[1:] == expected


def test_a_title_page_tells_a_translator_from_the_authors(tmp_path):
    both = f"{AUTHOR}<dc:creator>Ann Elder</dc:creator>"
    assert facts(outline(epub(tmp_path, both, "Translated by Ann Elder")))[:2] == ("Ivan Orlov", "Ann Elder")
    own = epub(tmp_path, AUTHOR, "By Ivan Orlov\n\nTranslated by Ivan Orlov")
    assert facts(outline(own))[:2] == ("Ivan Orlov", "Ivan Orlov")


@pytest.mark.parametrize(
    "read", [lambda file: file, lambda file: BookReader().load_data(file)], ids=["file", "document"]
)
def test_the_entry_has_them_and_no_other_point(empty_library, tmp_path, read):
    author = f'<dc:creator {OPF} opf:file-as="Orlov Denisov, Ivan">Ivan Orlov Denisov</dc:creator>'
    colophon = "Tides<br/>was published in 1859 by<br/>Ivan Orlov.<br/>It was translated from Russian in 1901 by"
    empty_library.ingest(
        read(epub(tmp_path, author + GUTENBERG + with_roles("contributor", "Bo Ash", "trl"), "", colophon))
    )
    assert facts(empty_library.book("Tides")) == ("Ivan Orlov Denisov", "Bo Ash", None, 1859)
    assert empty_library.reference("Tides") == (
        "Orlov Denisov, I. (1901). Tides (B. Ash, Trans.). (Original work published 1859)"
    )
    assert [row["year"] for row in empty_library.survey("Who took the ship past the harbour?").rows] == [1859]
    assert (
        sum("Bo Ash" in str(point.payload) for point in empty_library.store.scroll(None) if "text" in point.payload)
        == 0
    )


@pytest.mark.slow
def test_calibre_adds_its_columns_but_not_the_day_of_the_e_book(empty_library, tmp_path):
    calibre = tmp_path / "calibre"
    file = epub(tmp_path, AUTHOR + GUTENBERG + with_roles("contributor", "Ann Elder", "trl"))
    book = add_book(calibre, file, title="Tides", authors="Ivan Orlov & Ann Elder")
    edit_book(calibre, book, pubdate="2011-05-01")
    empty_library.ingest(calibre)
    assert facts(empty_library.books()[0]) == ("Ivan Orlov", "Ann Elder", None, None)
    assert empty_library.reference("Tides") == "Orlov, I. (n.d.). Tides (A. Elder, Trans.)."
    assert len(empty_library.ingest(calibre).unchanged) == 1

    calibredb(calibre, "add_custom_column", "--is-multiple", "eds", "Editors", "text")
    calibredb(calibre, "add_custom_column", "first_published", "When", "int")
    edit_book(calibre, book, **{"#eds": "Bo Ash,Cy Orme", "#first_published": 1859, "pubdate": "1901-06-15"})
    assert facts(empty_library.ingest(calibre).updated[0]) == ("Ivan Orlov", "Ann Elder", "Bo Ash & Cy Orme", 1859)
    assert "(1901)" in empty_library.reference("Tides")
