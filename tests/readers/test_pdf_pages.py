"""The page that a citation gives, and the author on a title page."""

import pytest

from alexandria_li.readers import read_book
from tests.pdf_files import Text, page_at, paragraph, prose, write_pdf


@pytest.fixture
def read(tmp_path):
    return lambda pages, **options: read_book(write_pdf(tmp_path / "book.pdf", pages, **options))


@pytest.fixture
def labels(read):
    def of(margins):
        book = read([[*paragraph(n, 100), *margin] for n, margin in enumerate(margins)])
        return [page_at(book, book.text.index(prose(n))) for n in range(len(margins))]

    return of


def feet(*texts):
    return [[Text(text, 750, 300)] if text else [] for text in texts]


def labelled(index, style, start=1):
    return lambda canvas: canvas.addPageLabel(index, style, start)


def test_the_files_labels_name_its_pages(labels):
    assert labels([[labelled(0, "ROMAN_LOWER")], [], [labelled(2, "ARABIC")], []]) == ["i", "ii", 1, 2]


@pytest.mark.parametrize("start", [1, 7])
def test_printed_numbers_overrule_labels_that_contradict_them(labels, start):
    first, *rest = feet("41", "42", "43")
    assert labels([[labelled(0, "ARABIC", start), *first], *rest]) == [41, 42, 43]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (["", "", "iii", "iv", "", "2", "3", "", "5"], ["i", "ii", "iii", "iv", 1, 2, 3, 4, 5]),
        (["", "ii", "", "2", "3", ""], ["i", "ii", 1, 2, 3, 4]),
        (["", "", "- 348 -", "- 349 -"], [None, 347, 348, 349]),
        (["[21]", "[22]", "", "[23]", "[24]"], [21, 22, None, 23, 24]),
        (["Report 2021, page 8 of 9", "Report 2021, page 9 of 9"], [8, 9]),
        (["1-1", "1-2", "A-1", "A-2"], ["1-1", "1-2", "A-1", "A-2"]),
        (["11", "12", "73", "14", "15"], [11, 12, 13, 14, 15]),
    ],
    ids=["front matter", "one roman", "offprint", "plate", "worded", "by chapter", "misprint"],
)
def test_printed_numbers_name_the_pages_and_those_between(labels, printed, expected):
    assert labels(feet(*printed)) == expected


def test_a_number_in_a_running_head_changes_sides(labels):
    even, odd = Text("THE TIDE MILL", 40, 250), Text("CHAPTER 2", 40, 250)
    heads = [[Text(str(n), 40, 530), odd] if n % 2 else [Text(str(n), 40), even] for n in range(20, 26)]
    assert labels(heads) == list(range(20, 26))


@pytest.mark.parametrize("foot", ["Volume 7", "Chapter {}", "Sonnet {}", "{} March 1871", "page layout"])
def test_no_other_number_names_a_page(labels, foot):
    assert labels(feet(*(foot.format(n) for n in range(17, 21)))) == [1, 2, 3, 4]


def test_a_number_far_above_the_foot_of_the_sheet_is_still_the_pages(read):
    book = read([[*paragraph(n, 100), Text(str(n), 500, 300)] for n in (8, 9)])
    assert (book.text.split("\n\n"), [page.label for page in book.layout.pages]) == ([prose(8), prose(9)], [8, 9])


@pytest.mark.parametrize(
    ("below", "author"),
    [
        (["by", "Odile Marrowby", "Wendle Quay Press"], "Odile Marrowby"),
        (["A Practical Guide", "BY MARY BAKER AND JOHN SMITH", "Illustrated by Tom Reed"], "Mary Baker; John Smith"),
        (["Written by Dr. J. K. Rowntree, M.A."], "J. K. Rowntree"),
        (["Author: Marten van der Stroop"], "Marten van der Stroop"),
        (["Corwin Ashgrove", "Edited by Ilsa Thornquist"], "Corwin Ashgrove"),
        (["Mary Baker", "© 2019 Mary Baker"], "Mary Baker"),
        (["Translated from the French", "by", "Odile Marrowby"], "Unknown"),
        (["With a foreword by", "Corwin Ashgrove"], "Unknown"),
        (["Second Edition", "Wendle Harbour Trust", "New York"], "Unknown"),
        (["For Ilsa Thornquist", "Published by Harrow Mere"], "Unknown"),
        (["By the same author"], "Unknown"),
    ],
)
def test_the_title_page_gives_the_author_and_no_false_one(read, below, author):
    half_title = [Text("Death by Water", 200, size=16)]
    title_page = [Text("Death by Water", 200, size=28), *(Text(each, 260 + 40 * n) for n, each in enumerate(below))]
    book = read([half_title, title_page, paragraph(1, 100, 200)])
    assert (book.title, book.author) == ("Death by Water", author)


def test_names_side_by_side_are_two_and_the_year_stays(read):
    names = [Text("Tobias Renwick", 260, 150), Text("Ilsa Thornquist", 260, 300)]
    book = read([[Text("Locks", 200, size=28), *names, Text("2019", 720)], paragraph(1, 100, 200)])
    assert (book.author, "2019" in book.text) == ("Tobias Renwick; Ilsa Thornquist", True)


def test_the_stated_author_comes_first(read):
    page = [Text("Locks", 200, size=28), Text("by Odile Marrowby", 260), *paragraph(1, 400)]
    assert read([page], author="Ilsa Thornquist").author == "Ilsa Thornquist"
