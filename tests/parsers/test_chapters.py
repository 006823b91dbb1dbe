from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.book import Book, Heading, Layout, MatterSpan
from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.parsers.merging import merge_small_chapters
from tests.readers.epubs import prose


def book_of(*entries, field="toc", **layout):
    """Each entry is (depth, title, tokens of text under it)."""
    text, headings = "", []
    for depth, title, tokens in entries:
        headings.append(Heading(len(text), title, depth))
        text += "\n\n".join([title, *(prose(tokens) if tokens else []), ""])
    return Book("Tides", text, layout=Layout(**{field: headings}, **layout))


def flat(*titles, tokens=1000):
    """A title that ends in ">" has no text of its own."""
    return book_of(*((1, title.rstrip(">"), 0 if title.endswith(">") else tokens) for title in titles))


def paths(book, *options):
    return [" > ".join(each.breadcrumbs) for each in detect_chapters(book, *options).chapters if each.matter == "body"]


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (
            ["Preface", "BOOK ONE>", "CHAPTER I", "CHAPTER II", "EPILOGUE>", "CHAPTER I", "Appendix"],
            ["Preface", "BOOK ONE > CHAPTER I", "BOOK ONE > CHAPTER II", "EPILOGUE > CHAPTER I", "Appendix"],
        ),
        (
            ["Part I>", "Book I>", "1", "2", "Book II>", "3", "Part II>", "Book I>", "4"],
            ["Part I > Book I > 1", "Part I > Book I > 2", "Part I > Book II > 3", "Part II > Book I > 4"],
        ),
        (
            ["Part One>", "Ebb", "Slack", "Part Two>", "Flood", "Afterword"],
            ["Part One > Ebb", "Part One > Slack", "Part Two > Flood", "Afterword"],
        ),
        (
            ["Sea>", "Ebb", "Flood", "Storm", "Land>", "Quay", "Inn"],
            ["Sea > Ebb", "Sea > Flood", "Sea > Storm", "Land > Quay", "Land > Inn"],
        ),
        (["Book I", "Book II", "A Later Essay"], ["Book I", "Book II", "A Later Essay"]),
        (["1 Ebb", "1.1 Causes", "1.2 Effects", "2 Flood", "2.1 Causes"], ["1 Ebb", "2 Flood"]),
        (["I. Ebb>", "I.", "II.", "II. Flood", "III. Slack"], ["I. Ebb", "II. Flood", "III. Slack"]),
        (["Chapter 1>", "Ebb", "Chapter 2>", "Flood"], ["Chapter 1: Ebb", "Chapter 2: Flood"]),
    ],
)
def test_a_flat_toc_implies_its_levels(titles, expected):
    assert paths(flat(*titles)) == expected


@pytest.mark.parametrize(("tokens", "count"), [(200, 2), (2000, 20)])
def test_numbered_pieces_are_chapters_unless_they_are_aphorisms(tokens, count):
    entries = [[(1, f"Part {part}", 0), *((2, str(number), tokens) for number in range(1, 11))] for part in (1, 2)]
    assert len(paths(book_of(*entries[0], *entries[1]))) == count


@pytest.mark.parametrize(("tokens", "count"), [(2000, 2), (12_000, 6)])
def test_unlabelled_headings_are_chapters_unless_they_are_as_long_as_books(tokens, count):
    entries = [[(1, name, 0), *((2, f"{name} {sea}", tokens) for sea in "abc")] for name in ("Ebb", "Flood")]
    assert len(paths(book_of(*entries[0], *entries[1]))) == count


def test_entries_with_files_of_their_own_are_chapters():
    book = book_of((1, "Sea", 0), (2, "Ebb", 900), (2, "Flood", 900), (1, "Land", 0), (2, "Inn", 900))
    assert paths(book) == ["Sea", "Land"]
    book.layout.file_starts = [entry.offset for entry in book.layout.toc]
    assert paths(book) == ["Sea > Ebb", "Sea > Flood", "Land > Inn"]


@pytest.mark.parametrize("field", ["toc", "headings"])
def test_titles_tell_the_matter(field):
    sizes = {"Title Page": 0, "Copyright": 100, "Contents": 0, "Preface": 100, "Ebb": 3000, "Index": 3000}
    sizes |= {"Flood": 3000, "Appendix A": 100, "Notes": 100, "General Index": 100, "License": 1500}
    book = book_of(*((1, title, tokens) for title, tokens in sizes.items()), field=field)
    matters = [chapter.matter for chapter in detect_chapters(book).chapters]
    assert matters == [*["front"] * 3, *["body"] * 5, "notes", "back", "back"]


@pytest.mark.parametrize("title", ["Contents", "Cover", "Dedication", "Tides"])
def test_a_story_that_runs_on_under_a_front_matter_title_is_still_body(title):
    book = book_of((1, title, 3000), (1, "Ebb", 3000), (1, "Flood", 3000))
    hidden = [each for each in detect_chapters(book).chapters if each.matter != "body"]
    assert sum(each.end - each.start for each in hidden) < 20


def test_a_short_lead_under_the_title_is_body():
    book = book_of((1, "Tides", 100), (2, "Ebb", 2000), (2, "Flood", 2000), field="headings")
    assert [each.matter for each in detect_chapters(book).chapters] == ["body", "body"]


def test_a_short_list_that_opens_a_document_is_body():
    text = "Needs\n\nrope\nsail\n\nSteps\n\n" + "\n\n".join(prose(2000))
    headings = [Heading(0, "Needs", 1), Heading(text.index("Steps"), "Steps", 1)]
    assert paths(Book("Tides", text, layout=Layout(headings=headings))) == ["Needs", "Steps"]


def test_a_toc_that_misses_most_of_the_book_gives_way_to_headings():
    book = book_of(*((2, f"Tide {name}", 8000) for name in "abc"), field="headings")
    book.layout.toc = [Heading(0, "Start", 1)]
    assert detect_chapters(book).method == "html_headers"
    assert paths(book, "epub_toc") == ["Start"]


def test_a_toc_of_only_the_numbered_chapters_is_completed_from_the_headings():
    titles = ["Preface", "Chapter 1", "Chapter 2", "Chapter 3", "A Last Word"]
    book = book_of(*((2, title, 600) for title in titles), field="headings")
    book.layout.toc = book.layout.headings[1:4]
    assert (detect_chapters(book).method, paths(book)) == ("epub_ncx", titles)


@pytest.mark.parametrize(
    ("strategy", "method"),
    [
        ("auto", "pdf_outline"),
        ("epub_toc", "pdf_outline"),
        ("headers", "text_headings"),
        ("fallback", "fallback_tokens"),
    ],
)
def test_the_strategy_picks_the_evidence(strategy, method):
    book = book_of((1, "Ebb", 600), (1, "Flood", 600), toc_method="pdf_outline", headings_method="text_headings")
    book.layout.headings = list(book.layout.toc)
    assert detect_chapters(book, strategy).method == method


@pytest.mark.parametrize("page_tokens", [500, 700, 900])
@pytest.mark.parametrize("gap", ["\n\n", "\n", " "])
def test_fifty_pages_without_headings_give_five_to_ten_even_sections(page_tokens, gap):
    book = Book("Tides", gap.join(prose(50 * page_tokens)))
    method, chapters = detect_chapters(book)
    assert method == "fallback_tokens"
    assert 5 <= len(chapters) <= 10
    assert [each.title for each in chapters] == [f"Section {number + 1}" for number in range(len(chapters))]
    assert all(book.text[: each.start].endswith(f".{gap}") for each in chapters[1:])
    assert all(4400 < count_tokens(book.text[each.start : each.end]) < 5600 for each in chapters)


def test_text_without_any_break_is_still_cut():
    assert len(detect_chapters(Book("Tides", "潮" * 20_000)).chapters) > 3


def markdown(*entries):
    return book_of(*entries, field="headings", headings_method="markdown_headers", markdown=True)


def test_markdown_is_all_body_with_its_h2s_as_chapters():
    book = markdown((1, "Tides", 100), (2, "Contents", 100), (2, "Fix", 100), (3, "1. Drain", 100), (2, "License", 100))
    assert paths(book) == ["Tides", "Tides > Contents", "Tides > Fix", "Tides > License"]
    places = [place.offset for chapter in detect_chapters(book).chapters for place in chapter.places]
    assert places == [heading.offset for heading in book.layout.headings]


def merged(book, matters=("body", "notes")):
    chapters = [each for each in detect_chapters(book).chapters if each.matter in matters]
    return merge_small_chapters(book.text, chapters, 500)


def test_a_small_chapter_joins_a_neighbour_under_its_own_part_and_keeps_its_heading():
    parts = [
        (1, "Part I", 0),
        (2, "Ebb", 900),
        (2, "Slack", 100),
        (1, "Part II", 0),
        (2, "Calm", 100),
        (2, "Flood", 900),
    ]
    first, second = merged(book_of(*parts))
    assert (first.breadcrumbs, second.breadcrumbs) == (("Part I", "Ebb"), ("Part II", "Flood"))
    assert first.places[-1].breadcrumbs == ("Part I", "Slack")
    assert ("Part II", "Calm") in [place.breadcrumbs for place in second.places]


def test_small_chapters_gather_until_they_are_large_enough():
    book = flat(*(f"Poem {name}" for name in "abcdefg"), tokens=200)
    assert [len(chapter.places) for chapter in merged(book)] == [3, 4]


@pytest.mark.parametrize(("between", "count"), [(100, 2), (900, 3)])
def test_tiny_notes_join_the_body_across_small_dropped_matter(between, count):
    chapters = merged(book_of((1, "Ebb", 900), (1, "Flood", 900), (1, "Index", between), (1, "Notes", 100)))
    assert (len(chapters), chapters[1].title, chapters[1].matter) == (count, "Flood", "body")
    assert chapters[-1].places[-1].breadcrumbs == ("Notes",)


TITLES = st.sampled_from(
    ["Part I", "Part II", "Chapter 1", "Chapter 2", "1", "II.", "Ebb", "Notes", "Index", "Contents", "Tides"]
)
OFFSETS = st.integers(0, 30_000)


@given(
    entries=st.lists(st.tuples(st.integers(1, 4), TITLES, st.sampled_from([0, 100, 900])), min_size=1, max_size=15),
    matter=st.lists(st.builds(MatterSpan, OFFSETS, OFFSETS, st.sampled_from(["front", "notes", "back"])), max_size=3),
    stray=st.lists(st.builds(Heading, OFFSETS, TITLES, st.integers(1, 4)), max_size=4),
    strategy=st.sampled_from(["auto", "epub_toc", "headers", "fallback"]),
    is_markdown=st.booleans(),
)
def test_chapters_tile_any_book(entries, matter, stray, strategy, is_markdown):
    book = book_of(*entries, matter=matter, headings=sorted(stray), markdown=is_markdown)
    chapters = detect_chapters(book, strategy, 700).chapters
    for each in (chapters, merge_small_chapters(book.text, chapters, 500)):
        assert (each[0].start, each[-1].end) == (0, len(book.text))
        assert all(first.end == second.start for first, second in pairwise(each))
        for chapter in each:
            offsets = [place.offset for place in chapter.places]
            assert chapter.start == offsets[0] <= offsets[-1] < chapter.end
            assert offsets == sorted(offsets)


def test_a_toc_of_parts_alone_is_filled_from_the_headings():
    parts = [[(1, f"Part {n}", 0), (2, f"Ebb {n}", 1000), (2, f"Flood {n}", 1000)] for n in (1, 2)]
    book = book_of(*parts[0], *parts[1], field="headings")
    book.layout.toc = [heading for heading in book.layout.headings if heading.depth == 1]
    assert paths(book) == ["Part 1 > Ebb 1", "Part 1 > Flood 1", "Part 2 > Ebb 2", "Part 2 > Flood 2"]
    assert detect_chapters(book).method == "epub_ncx"


@pytest.mark.parametrize("title", ["Danksagung", "Literaturverzeichnis", "Bibliografía", "Об авторе"])
def test_back_matter_in_other_languages(title):
    assert paths(book_of((1, "Ebb", 1000), (1, "Flood", 1000), (1, title, 100))) == ["Ebb", "Flood"]


def test_chapters_do_not_fall_under_the_numerals_of_an_introduction():
    found = paths(flat("Introduction>", "I", "II", "I. Ebb", "II. Flood"))
    assert found[-2:] == ["I. Ebb", "II. Flood"]
