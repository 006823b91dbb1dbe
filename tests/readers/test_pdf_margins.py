"""Footnotes, footers and line numbers: what stands around a PDF's running text."""

import textwrap

import pytest

from alexandria_li.readers import read_book
from tests.pdf_files import Text, lines, page_at, paragraph, prose, rule, scripted, write_pdf

SENTENCE = prose(1, 900).replace(" fog ", " 40 ")
WRAPPED = textwrap.wrap(SENTENCE, 90)
NOTE = "The minute book gives fourteen."


@pytest.fixture
def read(tmp_path):
    return lambda *pages: read_book(write_pdf(tmp_path / "book.pdf", pages))


@pytest.fixture
def broken_by(read):
    return lambda *foot, above=(): read([*above, *lines(WRAPPED[:32], 230), *foot], lines(WRAPPED[32:]))


def calls(book):
    return [(book.text[: call.offset].split()[-1], book.text[call.start : call.end]) for call in book.layout.calls]


@pytest.mark.parametrize(
    "footer",
    [
        [Text("Copyright 2019 Wendle Quay Press. Not for resale.", 740)],
        [Text("doi:10.1000/182", 700), Text("Estuary Studies", 700, 400)],
        [*lines(["Received 3 May 2019", prose(3, 20)[:-1]], 690), Text("© The Authors", 735, 250)],
    ],
)
def test_a_footer_in_the_size_of_the_text_breaks_no_sentence(broken_by, footer):
    book = broken_by(*footer)
    assert book.text.endswith(SENTENCE)
    assert all(each.text in book.text for each in footer)


def test_text_below_a_figure_stays_in_its_sentence(read):
    book = read([*lines(WRAPPED[:20], 230), *lines(WRAPPED[20:22], 690)], lines(WRAPPED[22:]))
    assert book.text.split() == SENTENCE.split()


@pytest.mark.parametrize(
    ("called", "foot", "note"),
    [
        (scripted(200, "It was twelve.", "^1"), [scripted(690, "^1", NOTE)], f"1 {NOTE}"),
        (scripted(200, "It was twelve.", "^1"), [rule(72, 655, 160, 655), Text(f"1{NOTE}", 666)], f"1 {NOTE}"),
        (scripted(200, "It was twelve.", "^b"), [scripted(690, "^b", f" {NOTE}", size=8)], f"b {NOTE}"),
        (Text("It was twelve.¹", 200), [Text(f"1. {NOTE}", 690)], f"1. {NOTE}"),
        (Text("It was twelve.*", 200), [Text(f"* {NOTE}", 690)], f"* {NOTE}"),
    ],
)
def test_a_footnote_breaks_no_sentence_and_is_tied_to_its_mark(broken_by, called, foot, note):
    book = broken_by(*foot, above=[called])
    assert book.text.split("\n\n") == ["It was twelve.", note, SENTENCE]
    assert calls(book) == [("twelve.", note)]


def test_a_mark_spoils_no_number_and_takes_no_exponent(read):
    text = scripted(100, "In 1871", "^1", " it grew as x", "^2", " or so", "^2", " they say.")
    book = read([text, scripted(700, "^1", "A misprint.", size=8), scripted(710, "^2", "Ibid.", size=8)])
    assert book.text.split("\n\n")[0] == "In 1871 it grew as x² or so they say."
    assert calls(book) == [("1871", "1 A misprint."), ("so", "2 Ibid.")]


def test_one_footnote_to_a_page_is_no_running_foot(read):
    def page(n):
        return [*paragraph(n, 100), scripted(200, f"{prose(n + 9, 5)}", f"^{n}"), Text(f"{n} Ibid.", 740, size=8)]

    assert [note for _, note in calls(read(*map(page, (1, 2, 3, 4))))] == [f"{n} Ibid." for n in (1, 2, 3, 4)]


def test_a_footnote_that_goes_on_overleaf_is_one_note(read):
    first = [*paragraph(1, 100), scripted(200, "So it was.", "^1"), Text("1 The clerk counted two", 700, size=8)]
    book = read(first, [*paragraph(2, 100), Text("slipways as berths.", 720, size=8)])
    assert calls(book) == [("was.", "1 The clerk counted two slipways as berths.")]
    assert [page_at(book, book.text.index(each)) for each in ("clerk", "slipways", prose(2))] == [1, 2, 2]


@pytest.mark.parametrize(("x", "size", "step"), [(50, 7, 1), (50, 11, 1), (540, 11, 1), (540, 9, 5), (58, 7, 5)])
def test_line_numbers_are_left_out_and_real_numbers_stay(read, x, size, step):
    def page(first, last):
        numbered = enumerate(lines(WRAPPED[first:last]), first + 1)
        return [each for n, line in numbered for each in [*[Text(str(n), line.y, x, size)] * (n % step == 0), line]]

    assert read(page(0, 38), page(38, None)).text == SENTENCE


def test_the_numbers_of_a_list_stay(read):
    steps = [each for n in range(1, 30) for each in (Text(str(n), 80 + 15 * n), Text(prose(n, 9), 80 + 15 * n, 100))]
    assert f"17 {prose(17, 9)}" in read(steps).text
