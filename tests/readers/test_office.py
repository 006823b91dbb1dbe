"""Office files, made with pandoc and read by the real `unstructured`."""

import os
import subprocess
import sys
import zipfile

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.readers import read_book
from alexandria_li.readers.office.rtf_escapes import with_plain_characters

pytestmark = pytest.mark.slow

pypandoc = pytest.importorskip("pypandoc", reason="the unstructured extra is not installed")

SOURCE = """---
title: The Lighthouse
author: Ana Anić
---

# First Watch

The keeper **may** light the lamp, čačak može.^[Whale oil until 1860.]

Short Line

## Supplies

| Item | Count |
|------|-------|
| Lamp | 2     |

# Second Watch

Fog came in.
"""


def make(folder, kind, source=SOURCE, options=()):
    path = folder / f"-watch [1].{kind}"
    pypandoc.convert_text(source, kind, "markdown", outputfile=path, extra_args=["--standalone", *options])
    return path


def outline(book):
    assert all(book.text.startswith(each.title, each.offset) for each in book.layout.headings)
    return [(each.depth, each.title) for each in book.layout.headings]


@pytest.mark.parametrize("kind", ["docx", "odt", "rtf"])
def test_a_document_keeps_its_headings_table_and_notes(tmp_path, kind):
    book = read_book(make(tmp_path, kind))
    assert outline(book) == [(1, "First Watch"), (2, "Supplies"), (1, "Second Watch")]
    assert "The keeper may light the lamp, čačak može.\n" in book.text
    assert [book.text[start:end] for start, end in book.layout.blocks] == ["Item | Count\nLamp | 2"]
    assert book.text.endswith("Whale oil until 1860.")
    [notes] = book.layout.matter
    assert (book.text[notes.start : notes.end], notes.matter) == ("Notes\n\nWhale oil until 1860.", "notes")
    if kind != "rtf":  # Pandoc writes no properties there.
        assert (book.title, book.author) == ("The Lighthouse", "Ana Anić")


def test_an_rtf_states_its_title_and_author(tmp_path):
    (tmp_path / "a.rtf").write_text(r"{\rtf1\ansi{\info{\title The Caf\'e9}{\author Ann Elder}}\pard Fog came in.\par}")
    book = read_book(tmp_path / "a.rtf")
    assert (book.title, book.author, book.text) == ("The Café", "Ann Elder", "Fog came in.")


def test_a_numbered_step_gets_no_bullet(tmp_path):
    assert read_book(make(tmp_path, "docx", "1. Trim the wick.\n\nThen:\n\n- oil")).text.count("•") == 1


def test_slides_are_pages_under_their_titles(tmp_path):
    book = read_book(make(tmp_path, "pptx", "# Fog\n\nShort Line\n\n::: notes\nSpeak up.\n:::\n\n# Oil\n\nBuy more."))
    assert outline(book) == [(1, "Fog"), (1, "Oil")]
    assert book.layout.pages == [(0, 1), (book.text.index("Oil"), 2)]
    assert "Speak up." in book.text


def test_a_manuscript_without_styles_has_its_chapter_lines(tmp_path):
    book = read_book(make(tmp_path, "docx", "CHAPTER I\n\nFog came in.\n\nCHAPTER II\n\nIt left."))
    assert [title for _, title in outline(book)] == ["CHAPTER I", "CHAPTER II"]


@pytest.mark.parametrize(
    ("rtf", "text"),
    [
        (r"{\ansicpg1250 \'e8a\'e8ak}", "čačak"),
        (r"{{\f1\fcharset204 A;}{\f1\'cc\'e8\'f0} \'e9}", "Мир} é"),
        (r"{{\f2\fcharset128 A;}\f2\'8e\'52}", "山"),
        (r"{\u269?a\u269\'3fa{\uc0\u233 t}\u233?}", r"čača{\uc0 ét}é"),
        (r"{\u-10179?\u-8704?}", "😀"),
        (r"{\b\'e9\\'e9}", r"\b é\\'e9"),
    ],
)
def test_rtf_escapes(rtf, text):
    assert with_plain_characters(rtf.encode()).decode().endswith(text + "}")


def test_reading_never_reaches_for_the_network(tmp_path):
    """In a new interpreter, because unstructured reports its use when it is first imported."""
    script = """if True:
        import os, sys
        sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
        from alexandria_li.readers import read_book
        print(*("Fog came in." in read_book(path).text for path in sys.argv[1:]))
    """
    paths = [make(tmp_path, kind) for kind in ("docx", "odt", "rtf", "pptx")]
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DO_NOT_TRACK", "SCARF_NO_ANALYTICS")
    }
    done = subprocess.run([sys.executable, "-c", script, *paths], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "True True True True\n", "")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "unstructured.partition.docx", None)
    with pytest.raises(ReadError, match=r'pip install "alexandria-li\[unstructured\]"'):
        read_book(make(tmp_path, "docx"))


def test_a_file_that_unpacks_too_large_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 20_000_000)
    with pytest.raises(ReadError, match="over the limit"):
        read_book(tmp_path / "big.docx")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "locked with a password"),
        ("a.odt", b"PK\x03\x04 cut short", "damaged, or is not really ODT"),
        ("a.pptx", b"PK\x05\x06" + bytes(18), "damaged, or is not really PPTX"),
        ("a.rtf", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1 words", "not really RTF"),
    ],
)
def test_unreadable_files_are_refused_with_the_reason(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ReadError, match=reason):
        read_book(tmp_path / name)


def test_all_that_word_shows_is_read_and_nothing_else(tmp_path):
    import docx

    run = "<w:r><w:t xml:space='preserve'>{}</w:t></w:r>".format
    maths = "<m:f><m:num><m:r><m:t>a+b</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
    paragraphs = [
        f"{run('Wait ')}<w:del><w:r><w:delText>ten</w:delText></w:r></w:del>"
        f"<w:ins>{run('three')}</w:ins>{run(' hours')}",
        f"<w:smartTag>{run('At ')}</w:smartTag><w:sdt><w:sdtContent>{run('Rab ')}</w:sdtContent></w:sdt>"
        f"<w:fldSimple w:instr='DATE'>{run('today')}</w:fldSimple><w:moveFrom>{run('moved')}</w:moveFrom>",
        f"{run('Take ')}<m:oMath>{maths}</m:oMath><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>"
        f"<w:r><w:pict><w:txbxContent><w:p>{run('In a box')}</w:p></w:txbxContent></w:pict></w:r>",
    ]
    document = docx.Document()
    for markup in paragraphs:
        paragraph = docx.oxml.parse_xml(f"<w:p {docx.oxml.ns.nsdecls('w', 'm')}>{markup}</w:p>")
        document.element.body.sectPr.addprevious(paragraph)
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Oil"
    table.cell(0, 1).text, table.cell(1, 1).text = "1", "2"
    document.save(tmp_path / "a.docx")
    expected = ["Wait three hours", "At Rab today", "Take (a+b)/2", "In a box", "Oil | 1\nOil | 2"]
    assert read_book(tmp_path / "a.docx").text.split("\n\n") == expected
