"""Chapters from a book that the caller has already opened with ebooklib."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from ebooklib import epub

from alexandria_li.book import Book
from alexandria_li.errors import UsageError
from alexandria_li.parsers.chapters import FALLBACK, detect_chapters
from alexandria_li.readers.epub.navigation import Entry, from_nav, from_ncx, place_toc
from alexandria_li.readers.markup.assembly import assemble
from alexandria_li.readers.markup.parsing import parse_html, parse_xml
from alexandria_li.readers.markup.rendering import Renderer, resolve

FALLBACK_STRATEGIES = ("page_count", "token_count", "single")


class ChapterBoundary(TypedDict):
    title: str
    text: str
    index: int


def detect_chapter_boundaries(
    epub_items: epub.EpubBook | Iterable[epub.EpubItem], fallback_strategy: str = "page_count"
) -> list[ChapterBoundary]:
    """The chapters and notes of an `EpubBook`, or of its items, without front and back matter.

    If there is no TOC and no heading, "page_count" cuts at Calibre's page breaks or between the
    book's files where it can, "token_count" about every 5,000 tokens, and "single" nowhere.
    """
    strategy = fallback_strategy.lower()
    if strategy not in FALLBACK_STRATEGIES:
        choices = ", ".join(FALLBACK_STRATEGIES)
        raise UsageError(f"fallback_strategy cannot be {fallback_strategy!r}. Use one of: {choices}.")
    book = _book(epub_items)
    if strategy != "page_count":
        book.layout = replace(book.layout, calibre_breaks=[], file_starts=[])
    method, chapters = detect_chapters(book)
    kept = [chapter for chapter in chapters if chapter.matter in ("body", "notes")] or chapters
    texts = [(chapter.title, book.text[chapter.start : chapter.end].strip()) for chapter in kept]
    if strategy == "single" and method == FALLBACK and texts:
        texts = [(book.title, "\n\n".join(text for _, text in texts))]
    return [ChapterBoundary(title=title, text=text, index=index) for index, (title, text) in enumerate(texts)]


def _book(source: epub.EpubBook | Iterable[epub.EpubItem]) -> Book:
    items = list(source.get_items() if isinstance(source, epub.EpubBook) else source)
    owners = (item.book for item in items if item.book is not None)
    owner = source if isinstance(source, epub.EpubBook) else next(owners, epub.EpubBook())
    renderer = Renderer()
    pages = _pages(items, owner)
    for page in pages:
        renderer.add_page(parse_html(_content(page), Path(page.file_name)), _name(page))
    text, layout, anchors = assemble(renderer)
    layout.file_starts = [anchors[_name(page), ""] for page in pages]
    tocs = [place_toc(toc, anchors.get, layout.headings, len(text)) for toc in _tocs(items, owner)]
    layout.toc = max(tocs, key=len)
    return Book(title=owner.title or "Untitled", text=text, layout=layout)


def _pages(items: list[epub.EpubItem], owner: epub.EpubBook) -> list[epub.EpubItem]:
    """In the spine's order, where there is one: ebooklib lists items in that of the manifest."""
    entries = [entry[0] if isinstance(entry, tuple) else entry for entry in owner.spine]
    order = {getattr(entry, "id", entry): index for index, entry in reversed(list(enumerate(entries)))}
    pages = [
        item
        for item in items
        if (isinstance(item, epub.EpubHtml) or "html" in (item.media_type or "")) and not isinstance(item, epub.EpubNav)
    ]
    return sorted((page for page in pages if page.id in order), key=lambda page: order[page.id]) or pages


def _tocs(items: list[epub.EpubItem], owner: epub.EpubBook) -> Iterator[list[Entry]]:
    """The navigation files come first, since ebooklib misreads some links in them."""
    for item in [*items, *owner.get_items()]:
        if isinstance(item, epub.EpubNav):
            yield from_nav(parse_html(_content(item), Path(item.file_name)), _name(item)).toc
        elif isinstance(item, epub.EpubNcx):
            yield from_ncx(parse_xml(_content(item), Path(item.file_name)), _name(item)).toc
    yield list(_entries(owner.toc, 1))


def _entries(toc: Any, depth: int) -> Iterator[Entry]:
    for entry in toc if isinstance(toc, list | tuple) else [toc]:
        head, children = entry if isinstance(entry, list | tuple) else (entry, [])
        href = getattr(head, "href", None) or getattr(head, "file_name", None)
        yield Entry(head.title or "", depth, resolve("", href) if href else None)
        yield from _entries(children, depth + 1)


def _name(item: epub.EpubItem) -> str:
    return resolve("", item.file_name)[0]


def _content(item: epub.EpubItem) -> bytes:
    # `get_content()` would rebuild the page, and lose text in doing so.
    content: bytes | str = item.content or b""
    return content.encode() if isinstance(content, str) else content
