import re

import pytest

from alexandria_li.operations.references import reference, work_of

LIBERTY = work_of("On Liberty", "John Stuart Mill", {"published": "1859-02-01", "publisher": "Parker & Son"})


@pytest.mark.parametrize(
    ("style", "entry"),
    [
        ("apa", "Mill, J. S. (1859). *On Liberty*. Parker & Son."),
        ("MLA", "Mill, John Stuart. *On Liberty*. Parker & Son, 1859."),
        ("chicago", "Mill, John Stuart. *On Liberty*. Parker & Son, 1859."),
    ],
)
def test_each_style(style, entry):
    assert reference(LIBERTY, style, italic="*") == entry


@pytest.mark.parametrize(
    ("author", "filed", "written"),
    [
        ("Plato", None, "Plato"),
        ("Carroll, Lewis", None, "Carroll, L"),
        ("Martin Luther King, Jr. & Ann Elder", None, "King, M. L., Jr., & Elder, A"),
        ("Gabriel García Márquez", "García Márquez, Gabriel", "García Márquez, G"),
        ("Unknown", "Unknown", "Anonymous"),
    ],
)
def test_names_are_filed_as_calibre_files_them_or_else_by_their_last_word(author, filed, written):
    assert reference(work_of("Essays", author, {"author_sort": filed}), "apa") == f"{written}. (n.d.). Essays."


def test_bibtex_keeps_text_as_text():
    entry = reference(work_of(r"50% of R&D} \input", "Ann Elder & Plato", {"isbn": "9780140432077"}), "bibtex")
    assert re.fullmatch(r"@book\{elderinput-[0-9a-f]{6},", entry.splitlines()[0])
    assert entry.splitlines()[1:] == [
        "  author = {Elder, Ann and {Plato}},",
        r"  title = {{50\% of R\&D\textbraceright{} \textbackslash{}input}},",
        "  isbn = {9780140432077},",
        "}",
    ]


def test_books_by_one_author_in_one_year_have_distinct_bibtex_keys():
    books = [
        ("Dissertations, Volume 1", "John Stuart Mill", "Parker"),
        ("Dissertations, Volume 2", "John Stuart Mill", "Parker"),
        ("Dissertations, Volume 2", "John Stuart Mill", "Longmans"),
        ("Детство", "Лев Толстой", None),
        ("Юность", "Лев Толстой", None),
    ]
    works = [work_of(title, author, {"published": "1859", "publisher": house}) for title, author, house in books]
    assert len({reference(work, "bibtex").splitlines()[0] for work in works}) == len(books)
