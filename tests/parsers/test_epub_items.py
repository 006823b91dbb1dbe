import pytest
from ebooklib import ITEM_DOCUMENT, epub

from alexandria_li.errors import UsageError
from alexandria_li.parsers.epub_items import detect_chapter_boundaries
from tests.readers.epubs import nav, page, prose, write_epub


def test_a_book_and_its_items_give_the_chapters_of_its_toc_in_reading_order(tmp_path):
    files = {
        "b.xhtml": page("Beta."),
        "a.xhtml": page("Alpha."),
        "nav.xhtml": nav(("One", "a.xhtml"), ("Two", "b.xhtml")),
    }
    book = epub.read_epub(write_epub(tmp_path, files, spine=["a.xhtml", "b.xhtml"]))
    expected = [{"title": "One", "text": "Alpha.", "index": 0}, {"title": "Two", "text": "Beta.", "index": 1}]
    assert detect_chapter_boundaries(book) == expected
    assert detect_chapter_boundaries(book.get_items_of_type(ITEM_DOCUMENT)) == expected


def test_a_book_built_in_memory_uses_its_toc():
    book = epub.EpubBook()
    pages = [epub.EpubHtml(title=name, file_name=f"{name}.xhtml", content="<p>Words.</p>") for name in ("Ebb", "Flood")]
    book.spine = [book.add_item(each) for each in pages]
    book.toc = [(epub.Section("Part I"), pages)]
    assert [chapter["title"] for chapter in detect_chapter_boundaries(book)] == ["Ebb", "Flood"]


@pytest.mark.parametrize(("strategy", "count"), [("page_count", 4), ("token_count", 2), ("SINGLE", 1)])
def test_loose_items_without_headings_follow_the_fallback_strategy(strategy, count):
    content = "".join(f"<p>{each}</p>" for each in prose(2500))
    items = [epub.EpubHtml(file_name=f"{number}.xhtml", content=content) for number in range(4)]
    chapters = detect_chapter_boundaries(items, strategy)
    assert len(chapters) == count
    assert "\n\n".join(chapter["text"] for chapter in chapters) == "\n\n".join(prose(10_000))


def test_no_items_give_no_chapters():
    assert detect_chapter_boundaries([]) == []


def test_an_unknown_strategy_is_refused():
    with pytest.raises(UsageError, match="token_count"):
        detect_chapter_boundaries([], "pages")
