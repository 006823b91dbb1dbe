"""Raised and lowered text, large initials, and text that runs from right to left."""

import pytest
from reportlab.pdfbase import pdfmetrics

from alexandria_li.readers import read_book
from alexandria_li.readers.pdf.bidi import in_logical_order
from tests.pdf_files import Text, lines, paragraph, rule, scripted, write_pdf

HEBREW = [chr(code) for code in range(ord("א"), ord("ת") + 1)]


@pytest.fixture
def read(tmp_path):
    return lambda *pages: read_book(write_pdf(tmp_path / "book.pdf", pages)).text


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (["It takes O(2", "^n", ") steps."], "It takes O(2ⁿ) steps."),
        (["It takes 2", "^n + 1", " steps."], "It takes 2ⁿ⁺¹ steps."),
        (["It falls as e", "^-kt", ", or (a+b)", "^k", "."], "It falls as e^(-kt), or (a+b)^k."),
        (["Some 10", "^-3", " of 40 metres", "^2", " burn."], "Some 10⁻³ of 40 metres² burn."),
        (["The 19", "^th", " sample of ", "^14", "C held Ca", "^2+", "."], "The 19th sample of ¹⁴C held Ca²⁺."),
        (["So x", "_i", "y and CO", "_2", " and 101", "_2", " differ."], "So x_i y and CO2 and 101₂ differ."),
        (["It was shown", "^1", " and denied", "^2", " later."], "It was shown and denied later."),
    ],
)
def test_raised_and_lowered_text_keeps_its_meaning(read, pieces, expected):
    assert read([scripted(100, *pieces)]) == expected


def test_a_letter_that_is_lowered_at_full_size_raises_nothing_after_it(read):
    assert read([Text("Set in T", 100), Text("E", 102.4, 106.5), Text("X by hand.", 100, 113)]) == "Set in TEX by hand."


def test_small_figures_around_a_bar_are_a_fraction(read):
    half = [Text("1", 95.5, 95, 8), Text("2", 104, 95, 8), rule(95, 97.5, 99, 97.5)]
    assert read([Text("Add", 100), *half, Text("a cup.", 100, 103)]) == "Add 1/2 a cup."


@pytest.mark.parametrize("drawn", ["first", "last"])
@pytest.mark.parametrize(("rest", "start"), [("confess", "I confess"), ("saac", "Isaac"), ("t", "It")])
def test_a_drop_cap_is_a_word_or_not_though_the_book_has_neither_again(read, rest, start, drawn):
    page = [*lines([f"{rest} went to the shore and found a light", "that burned."], x=86), *paragraph(1, 200)]
    page.insert(0 if drawn == "first" else len(page), Text("I", 113.5, size=34))
    assert read(page).startswith(f"{start} went to the shore")


def hebrew(visual, y):
    """A line that ends at the right margin, in a font that names Hebrew letters but needs no file."""
    names = [f"afii{57664 + index}" for index in range(len(HEBREW))]
    encoding = pdfmetrics.Encoding("Hebrew", "WinAnsiEncoding")
    for code, name in enumerate(names, 0xE0):
        encoding[code] = name
    pdfmetrics.registerEncoding(encoding)
    font = pdfmetrics.Font("Hebrew", "Courier", "Hebrew")
    font.encName, font.widths = "cp1255", [600] * 256
    pdfmetrics.registerFont(font)
    return Text(visual, y, 540 - 6.6 * len(visual), font="Hebrew")


def test_latin_words_in_a_hebrew_line_keep_their_order(read):
    visual = [".(ןאכ) הנקתוה Delta Nine םגדמ הבאשמה", ".םיקש 350 ונחט 1924 תנשב"]
    logical = "המשאבה מדגם Delta Nine הותקנה (כאן). בשנת 1924 טחנו 350 שקים."
    assert read([hebrew(line, 100 + 14 * n) for n, line in enumerate(visual)]).split() == logical.split()


@pytest.mark.parametrize(
    ("visual", "leftward", "logical"),
    [
        (".םויה ,New York Times יפל 3.5%-ב הלע", True, "עלה ב-3.5% לפי New York Times, היום."),
        ("בתכנ Emma )1815( רפסה", True, "הספר Emma (1815) נכתב"),
        (".ريغ ال 12/03/2019 يف Moby Dick", True, "Moby Dick في 12/03/2019 لا غير."),
        ("He wrote םלוע םולש on the wall.", False, "He wrote שלום עולם on the wall."),
        ("ארָבָּ", True, "בָּרָא"),
    ],
)
def test_each_run_is_read_in_its_own_direction(visual, leftward, logical):
    assert in_logical_order(visual, leftward) == logical
