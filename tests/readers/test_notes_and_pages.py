"""Which note a mark calls, which page a word is on, and what a picture is said to show."""

import pytest

from alexandria_li.nodes import in_force
from alexandria_li.readers import read_book
from tests.readers.epubs import page, prose, write_epub

TEXT = "".join(f"<p>{each}</p>" for each in prose(400))
LINKS = ('<a href="#a">1</a>', '<a href="#b">[2]</a>')


@pytest.fixture
def epub(tmp_path):
    return lambda *bodies: read_book(
        write_epub(tmp_path, {f"{at}.xhtml": page(each) for at, each in enumerate(bodies)})
    )


@pytest.fixture
def saved(tmp_path):
    def read(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_book(tmp_path / name)

    return read


def calls(book):
    """The word before each mark, and its note."""
    return [(book.text[:at].split()[-1], book.text[start:end].strip()) for at, start, end in book.layout.calls]


def page_of(book, word):
    return in_force(book.layout.pages, book.text.index(word))


@pytest.mark.parametrize(
    ("notes", "first", "second"),
    [
        ('<aside epub:type="footnote" id="a"><p>Of oak.</p><p>Or elm.</p></aside><aside id="b">Late.</aside>', "", ""),
        (
            '<section epub:type="endnotes"><ol><li epub:type="endnote" id="a"><p>Of oak.</p><p>Or elm.</p></li>'
            '<li epub:type="endnote" id="b">Late.</li></ol></section>',
            "",
            "",
        ),
        ('<h2>Notes</h2><p><a id="a"/>[1] Of oak.</p><p>Or elm.</p><p><a id="b"/>[2] Late.</p>', "[1] ", "[2] "),
    ],
)
def test_a_linked_mark_calls_all_of_its_note_and_no_more(epub, notes, first, second):
    marked = '<p>The weir<a href="1.xhtml#a"><sup>1</sup></a> fell.<a href="1.xhtml#b">[2]</a> It rained.</p>'
    assert calls(epub(marked + TEXT, notes)) == [("weir", f"{first}Of oak.\n\nOr elm."), ("fell.", f"{second}Late.")]


def test_a_link_that_leads_to_a_chapter_calls_no_note(epub):
    assert calls(epub(f'<p>As shown<a href="1.xhtml#c">(2)</a>.</p>{TEXT}', f'<h2 id="c">Flood</h2>{TEXT}')) == []


def test_marks_in_plain_text_are_paired_though_each_chapter_counts_from_one(saved):
    text = "Ebb[1] tide.\n\n[Footnote 1: Low.]\n\nFlood[1] tide{2} too.\n\n[1] High.\n\n{2} Daily.\n\nIt went on."
    assert calls(saved("a.txt", text)) == [
        ("Ebb", "[Footnote 1: Low.]"),
        ("Flood", "[1] High."),
        ("tide", "{2} Daily."),
    ]


def test_markdown_has_notes_and_its_code_has_none(saved):
    text = "# Gate\n\nShut it.[^why]\n\n```\nitems[1]\n```\n\n[^why]: It leaks.\n\n[1] A list.\n"
    assert calls(saved("a.md", text)) == [("it.", "[^why]: It leaks.")]


def test_line_numbers_are_no_notes(saved):
    assert calls(saved("a.txt", "The tide goes out [5]\n\nand on\n\n[5] The tide comes in\n\n[10] and on")) == []


def test_a_footnote_of_a_word_processor_is_called_where_its_mark_stood(tmp_path):
    pypandoc = pytest.importorskip("pypandoc")
    pytest.importorskip("unstructured")
    source = "The weir^[Of oak.] fell.^[Late.] It rained."
    pypandoc.convert_text(source, "docx", "markdown", outputfile=tmp_path / "a.docx")
    book = read_book(tmp_path / "a.docx")
    assert calls(book) == [("weir", "Of oak."), ("fell.", "Late.")] and "The weir fell. It rained." in book.text


@pytest.mark.parametrize(
    "mark",
    [
        '<span class="folio"><a id="page{0}"/>[{0}: vv. 1-30.]</span>',
        '<a id="Page_{0}"/>',
        '<span class="tei-pb" id="pg{0}">[pg {0}]</span>',
        '<span role="doc-pagebreak" aria-label="{0}"/>',
        "[Pg {0}]",
    ],
)
def test_a_page_mark_counts_in_any_form(epub, mark):
    book = epub("".join(f"<p>{mark.format(number)} Word{number}</p>{TEXT}" for number in range(7, 13)))
    assert [page_of(book, f"Word{number}") for number in (7, 9, 12)] == [7, 9, 12]


def test_no_page_is_given_after_the_marks_have_stopped(epub):
    marked = "".join(f'<p><span class="pagenum">[{each}]</span> On{each}.</p>{TEXT}' for each in ("vii", "viii"))
    book = epub(marked, f"<h1>The Tale</h1>{TEXT * 4}<p>Samphire.</p>")
    assert (page_of(book, "Onviii"), page_of(book, "Samphire")) == ("viii", None)


def test_a_heading_is_on_the_page_whose_mark_follows_it(epub):
    book = epub(f'<p><a id="page1"/>Ebb.</p>{TEXT}<h1>Flood</h1><p><a id="page2"/>High.</p>{TEXT}')
    assert page_of(book, "Flood") == 2


def test_references_to_pages_are_no_page_marks(saved):
    assert saved("a.txt", " ".join(f"As Smith says [p. {each}]." for each in (12, 90, 4, 33, 34))).layout.pages == []


def test_a_gathered_footnote_has_the_page_of_its_mark(epub):
    pages = "".join(f'<p><a id="page{at}"/>Tide<a class="fnanchor" href="#n{at}">[{at}]</a></p>{TEXT}' for at in (1, 2))
    book = epub(pages + "".join(f'<div class="footnote" id="n{at}">Remark{at}.</div>' for at in (1, 2)))
    assert (page_of(book, "Remark1"), page_of(book, "Remark2")) == (1, 2)


@pytest.mark.parametrize(
    ("alt", "is_kept"),
    [
        ("Bar chart: seepage is highest in November.", True),
        ("ornament_04.png", False),
        ("Decorative graphic", False),
        ("The order in which gates open", False),  # Its caption says so already.
    ],
)
def test_a_description_of_a_picture_is_searched(epub, alt, is_kept):
    book = epub(
        f'{TEXT}<figure><img src="a.png" alt="{alt}"/><figcaption>The order in which gates open</figcaption></figure>'
    )
    assert (f"[Picture: {alt}]" in book.text) == is_kept


@pytest.mark.parametrize(
    ("marks", "notes"),
    [
        (("<sup>1</sup>", "<sup>2</sup>"), "<p><sup>1</sup> Of oak.</p><p><sup>2</sup>Late.</p>"),
        (("[1]", "[2]"), "<h1>Notes</h1><p>1. Of oak.</p><p>2. Late.</p>"),
        (LINKS, '<h1>Notes</h1><h2>One</h2><p id="a">Of oak.</p><h2>Two</h2><p id="b">Late.</p>'),
        (LINKS, '<h1>Remarks</h1><dl><dt id="a">1</dt><dd>Of oak.</dd><dt id="b">2</dt><dd>Late.</dd></dl>'),
        (LINKS, '<h1>Notes</h1><p id="a">1. Of oak.</p><p>2. Never called.</p><p id="b">3. Late.</p>'),
    ],
)
def test_notes_are_paired_in_the_other_forms_that_books_use(epub, marks, notes):
    book = epub(f"<h1>One</h1>{TEXT}<p>The weir.{marks[0]} It fell.{marks[1]} So.</p>{notes}")
    first, second = (note for _, note in calls(book))
    assert first.endswith("Of oak.") and second.endswith("Late.")


def test_an_exponent_and_a_step_of_a_list_are_no_notes(epub):
    assert (
        calls(epub("<p>It is 3 m<sup>2</sup>, or x<sup>1</sup>.</p><p><sup>1</sup> A.</p><p><sup>2</sup> B.</p>")) == []
    )
    assert calls(epub("<p>See the list.[1]</p><p>1. Beat the eggs.</p><p>2. Fry them.</p>")) == []


def test_the_last_note_keeps_all_of_its_paragraphs(epub):
    book = epub(f'{TEXT}<p>The weir.{LINKS[0]}</p><h1>Notes</h1><p id="a">Of oak.</p><p>Or elm.</p>')
    assert calls(book) == [("weir.", "Of oak.\n\nOr elm.")]


def test_the_last_marked_page_does_not_run_on_into_a_short_tale(epub):
    preface = "".join(f'<span epub:type="pagebreak" title="{each}"/>{TEXT}' for each in ("vi", "vii"))
    book = epub(f'{preface}<span epub:type="pagebreak" title="viii"/><p>Farewell.</p>', "<h1>Tale</h1><p>Samphire.</p>")
    assert (page_of(book, "Farewell"), page_of(book, "Samphire")) == ("viii", None)


def test_a_link_to_a_page_that_opens_with_a_line_number_calls_no_note(epub):
    verse = '<p>So.</p><span epub:type="pagebreak" id="a" title="3"/><p>[50]</p><p>High over his head.</p>'
    assert calls(epub(f'<p>The Burial<a href="#a">3</a></p>{TEXT}{verse}')) == []


def test_raised_numbers_call_the_items_of_a_list_of_notes(epub):
    book = epub(
        f"<h2>One</h2><p>The weir<sup>1</sup> fell in spring.<sup>2</sup> So it goes.</p>{TEXT}"
        "<h2>Notes</h2><ol><li>Of oak.</li><li>Late.</li></ol>"
    )
    assert [note for _, note in calls(book)] == ["1. Of oak.", "2. Late."]


def test_an_empty_block_marks_a_page_and_one_that_holds_a_page_does_not(epub):
    words = ("alpha", "beta", "gamma", "delta")
    marked = epub("".join(f'<div id="page{at}"></div><p>{word}</p>{TEXT}' for at, word in enumerate(words, 7)))
    assert page_of(marked, "gamma") == 9
    held = epub("".join(f'<div id="page{at}"><p>{word}</p>{TEXT}</div>' for at, word in enumerate(words, 7)))
    assert not held.layout.pages


def test_a_link_to_a_page_makes_no_note_of_its_first_paragraph(epub):
    book = epub(f'<p>As below<a href="#page9">[9]</a>.</p><p><a id="page9"/>A heron stood there.</p>{TEXT}')
    assert book.text.index("A heron") < 40 and not book.layout.calls


def test_a_drawing_is_described_as_a_picture_is(epub):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"><desc>{}</desc></svg>'
    book = epub(
        drawing.format("Tolls rise from four pence to nine")
        + drawing.format("Created with Sketch.")
        + f'<img src="a.png" aria-label="The weir seen from the east bank"/>{TEXT}'
    )
    assert "[Picture: Tolls rise from four pence to nine]" in book.text and "east bank]" in book.text
    assert "Sketch" not in book.text
