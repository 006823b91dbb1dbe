"""From glyphs to paragraphs."""

import textwrap

import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from alexandria_li.readers import read_book
from alexandria_li.readers.pdf.gibberish import garbled_pages
from alexandria_li.readers.pdf.spelling import Vocabulary, plain_characters
from tests.pdf_files import BOLD, HEIGHT, Text, lines, page_at, paragraph, prose, write_pdf


@pytest.fixture
def read(tmp_path):
    return lambda *pages: read_book(write_pdf(tmp_path / "book.pdf", pages))


def test_a_word_broken_at_a_line_end_is_mended(read):
    assert read(lines(["At nine the lib-", "rary opens."])).text == "At nine the library opens."


def test_a_hyphen_that_belongs_to_the_word_stays(read):
    book = read(lines(["A well-known tale by a well-", "known teller of tales."]))
    assert book.text == "A well-known tale by a well-known teller of tales."


@pytest.mark.parametrize(
    ("elsewhere", "line", "following", "expected"),
    [
        ("some one someone", "some-", "one", "someone"),
        ("security is related", "security-", "related", "security-related"),
        ("state-of-the-art", "state-", "of-the-art", "state-of-the-art"),
        ("", "anti-", "Christian", "anti-Christian"),
        ("", "1914-", "1918", "1914-1918"),
        ("", "pre-", "and post-war", "pre- and post-war"),
        ("", "MATHE-", "MATICS", "MATHEMATICS"),
        ("", "Ger-", "many", "Germany"),
        ("", "Bundes\xad", "Republik", "BundesRepublik"),
        ("", "wait—", "no", "wait—no"),
        ("", "a -", "b", "a - b"),
    ],
)
def test_line_ends(elsewhere, line, following, expected):
    assert Vocabulary([elsewhere, line, following]).ending(line, following) + following == expected


@pytest.mark.parametrize(
    ("printed", "plain"),
    [("ﬁne oﬃce", "fine office"), ("di\x0berent \x0cgure", "different figure"), ("\uf0b7 item", "• item")],
)
def test_ligatures_and_symbols_become_plain(printed, plain):
    assert plain_characters(printed) == plain


def test_only_an_accent_over_a_letter_joins_it(read):
    acute_over_e = Text("´", 100, 72 + pdfmetrics.stringWidth("caf", "Times-Roman", 11) + 0.6)
    book = read([Text("cafe runs `ls` and don´t", 100), acute_over_e])
    assert book.text == "café runs `ls` and don´t"


def test_paragraphs_are_told_by_space_or_by_indent(read):
    first, second = (textwrap.wrap(prose(seed), 90) for seed in (1, 2))
    page = [*lines(first), Text(second[0], 100 + 13.5 * len(first), 90)]
    page += [*lines(second[1:], 113.5 + 13.5 * len(first)), *paragraph(3, 300)]
    assert read(page).text.split("\n\n") == [prose(1), prose(2), prose(3)]


def test_a_paragraph_crosses_a_page_past_its_footnote_and_margins(read):
    wrapped = textwrap.wrap(prose(1, 400), 90)
    pages = [
        [Text("THE KEEPER", 40), *lines(part), Text(str(number), 760, 300)]
        for number, part in enumerate((wrapped[:10], wrapped[10:]), 1)
    ]
    pages[0].append(Text("1 A note at the foot.", 700, size=8))
    book = read(*pages)
    assert book.text.split("\n\n") == ["1 A note at the foot.", prose(1, 400)]
    turn = book.text.index(wrapped[10])
    assert (page_at(book, turn - 1), page_at(book, turn)) == (1, 2)


def test_note_markers_go_and_exponents_stay(read):
    def draw(canvas):
        text = canvas.beginText(72, HEIGHT - 100)
        for words, raised in (("It ended at last.", "12"), (" Then x", "2"), (" grew.", "")):
            for piece, size, rise in ((words, 11, 0), (raised, 7, 4)):
                text.setFont("Times-Roman", size)
                text.setRise(rise)
                text.textOut(piece)
        canvas.drawText(text)

    assert read([draw]).text == "It ended at last. Then x² grew."


def test_a_drop_cap_joins_its_word(read):
    page = [Text("O", 113.5, size=34), *lines(["nce there was a keeper of the light", "who slept."], x=97)]
    assert read(page).text == "Once there was a keeper of the light who slept."


def test_headers_that_change_with_the_chapter_go_but_chapter_headings_stay(read):
    names = ["FOG"] * 5 + ["OIL"] + ["BELLS"] * 5
    pages = [[Text(name, 40), *paragraph(n, 100), Text(f"Page {n + 1} of 11", 760)] for n, name in enumerate(names)]
    assert read(*pages).text.split("\n\n") == [prose(n) for n in range(11)]

    book = read(*([Text(f"Chapter {n}", 60), *paragraph(n, 100)] for n in (1, 2, 3, 4)))
    assert [heading.title for heading in book.layout.headings] == [f"Chapter {n}" for n in (1, 2, 3, 4)]


def test_a_refrain_at_the_top_of_the_text_is_no_header(read):
    refrain = "And the bell rang on across the water, and the bell rang on across the sea, until"
    book = read(*([Text(refrain, 86.5), *paragraph(n, 100, words=150)] for n in range(4)))
    assert book.text.count(refrain) == 4


@pytest.mark.parametrize("order", ["by column", "by row", "backwards"])
@pytest.mark.parametrize("count", [2, 3])
def test_columns_are_read_in_order_however_they_were_drawn(read, order, count):
    wrapped = textwrap.wrap(prose(1, 200), 90 // count)
    height = -(-len(wrapped) // count)
    columns = [lines(wrapped[n * height : (n + 1) * height], 140, 72 + n * 468 / count) for n in range(count)]
    drawn = [line for column in (columns[::-1] if order == "backwards" else columns) for line in column]
    if order == "by row":
        drawn.sort(key=lambda line: line.y)
    title = Text("A Title That Runs Across All of the Columns Below It", 100, size=18, font=BOLD)
    assert read([*drawn, title]).text.split() == f"{title.text} {prose(1, 200)}".split()


def test_a_table_is_read_by_rows(read):
    rows = [("Lamp", "12", "oil"), ("Bell", "3", "rope"), ("Boat", "7", "tar"), ("Horn", "1", "air")]
    page = [Text(cell, 100 + 14 * y, 72 + 150 * x) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    assert read(page).text.splitlines() == [f"| {' | '.join(row)} |" for row in rows]


def test_code_keeps_its_lines_and_indents(read):
    code = ["for lamp in lamps:", "    light(lamp)", "ring()"]
    book = read([*paragraph(1, 100), *lines(code, 200, font="Courier"), *paragraph(2, 280)])
    assert [book.text[start:end] for start, end in book.layout.blocks] == ["\n".join(code)]


def test_a_page_printed_sideways_is_read_and_a_watermark_is_not(read):
    def watermark(canvas):
        canvas.rotate(45)
        canvas.drawString(300, 0, "CONFIDENTIAL")

    def sideways(canvas):
        canvas.translate(HEIGHT, 0)
        canvas.rotate(90)

    book = read([*paragraph(1, 100), watermark], [sideways, *paragraph(2, 300)])
    assert book.text.split("\n\n") == [prose(1), prose(2)]


def test_chinese_lines_join_without_spaces(read):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    text = "守塔的人在夜里点起了灯，海上的船看见了光，就慢慢地驶进港口。" * 4
    book = read(lines(textwrap.wrap(text, 28), font="STSong-Light"))
    assert (book.text, book.language, book.warnings) == (text, "zh", [])


@pytest.mark.parametrize(
    "text",
    [
        "Все счастливые семьи похожи друг на друга, каждая несчастливая семья несчастлива по-своему. ",
        "Strč prst skrz krk, řekl a šel do čtvrti, kde smrt vrhla stín na plný trh. ",
        "Trăm năm trong cõi người ta, chữ tài chữ mệnh khéo là ghét nhau. ",
        "בְּרֵאשִׁית בָּרָא אֱלֹהִים אֵת הַשָּׁמַיִם וְאֵת הָאָרֶץ ",
        "सभी मनुष्यों को गौरव और अधिकारों के मामले में जन्मजात स्वतन्त्रता प्राप्त है। ",
        "∫ f(x) dx = F(b) − F(a) \x10 x2 + y2 \x11 ≤ ∑ ak \uf8eb 1 0 \uf8f6 \uf8ed 0 1 \uf8f8 (3.1) ",
        "if (ptr->next != NULL) { strcpy(buf, argv[1]); return self.items[i+1]; } ",
        "1,204.50 33.1% (2,118) 0.004 12/03/2019 $45,000 ",
    ],
)
def test_other_scripts_formulae_and_code_are_not_gibberish(text):
    assert garbled_pages([text * 20] * 3) == set()


@pytest.mark.parametrize(
    "garble",
    [
        lambda text: "".join(chr(ord(c) - 29) for c in text),
        lambda text: "".join(chr(0xF000 + ord(c)) for c in text),
        lambda text: "".join(c if c == " " else chr(ord(c) + 3) for c in text),
        lambda text: "".join(chr(33 + ord(c) * 7 % 90) for c in text),
        lambda text: ("Все счастливые семьи похожи друг на друга " * 20).encode("cp1251").decode("latin-1"),
    ],
    ids=["glyph numbers", "private use", "shifted", "scrambled", "wrong code page"],
)
def test_garbled_text_is_noticed(garble):
    assert garbled_pages([prose(1, 300), garble(prose(2, 300)), garble(prose(3, 300)), prose(4, 300)]) == {
        1,
        2,
    }


def test_small_print_close_to_the_text_is_still_a_footer(read):
    book = read(*([*paragraph(n, 700, 50), Text(f"file:///watch.html {n}/3", 742, size=8)] for n in (1, 2, 3)))
    assert book.text.split("\n\n") == [prose(n, 50) for n in (1, 2, 3)]


@pytest.mark.parametrize(("rest", "start"), [("keeper", "A keeper"), ("long", "Along")])
def test_a_drop_cap_may_be_a_whole_word(read, rest, start):
    page = [Text("A", 113.5, size=34), *lines([f"{rest} the shore had a light", "that burned."], x=97)]
    assert read(page, [Text("The keeper went along the long shore.", 300)]).text.startswith(f"{start} the shore")


def test_code_keeps_its_indents_over_a_blank_line(read):
    code = [("def trim():", 100, 0), ("wick = 1", 113, 4), ("if wick:", 139, 4), ("cut()", 152, 8)]
    book = read([*(Text(line, y, 72 + 6 * at, 10, "Courier") for line, y, at in code), *paragraph(1, 200)])
    listing = "def trim():\n    wick = 1\n\n    if wick:\n        cut()"
    assert [book.text[start:end] for start, end in book.layout.blocks] == [listing]
