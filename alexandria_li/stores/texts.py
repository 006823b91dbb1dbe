"""Reading a stored tree: chapters and sections with their whole text, passages, contents and summaries."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple, TypeVar

from alexandria_li.book import Matter
from alexandria_li.codec import decode_chapter_info, stored_keys
from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import (
    Address,
    BookInfo,
    Chapter,
    ChapterInfo,
    Chunk,
    Level,
    ManifestEntry,
    Node,
    Passage,
    Section,
    Summary,
    node_id,
)
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level, between, equals, has_id, of_book
from alexandria_li.text.numerals import value_of

_NUMBERED = re.compile(r"^([0-9]{1,4}|[IVXLC]{1,8})\. ", re.MULTILINE)
_N = TypeVar("_N", bound=Node)


class Heading(NamedTuple):
    breadcrumbs: tuple[str, ...]
    first: Address  # The passage that it stands in.
    chapter_end: Address  # The last passage of that chapter.
    matter: Matter


def scroll_nodes(store: PointStore, kind: type[_N], where: Filter) -> list[_N]:
    """The nodes of one kind that match, in no particular order."""
    found = (point.node() for point in store.scroll(all_of(where, at_level(kind.level) if kind.level else None)))
    return [node for node in found if isinstance(node, kind)]


def fetch_node(store: PointStore, key: str) -> Node:
    """Any node, with its whole text."""
    found = list(store.nodes([key]).values())
    if not found:
        raise UnknownBookError(f"The library has no node {key!r}. Its book may have changed: search again.")
    return with_whole_text(store, found)[0]


def fetch_chapters(store: PointStore, ids: Iterable[str]) -> dict[str, Node]:
    """The chapters that exist, by id, each with its whole text. Another program's is a `Chunk`."""
    chapters = store.nodes(list(dict.fromkeys(ids)))
    return {key: _whole_chapter(store, chapter) for key, chapter in chapters.items()}


def _whole_chapter(store: PointStore, chapter: Node) -> Node:
    if chapter.stored_text is not None or (isinstance(chapter, Chunk) and "full_text" in chapter.payload):
        return chapter
    text = "".join(each.text for each in fetch_passages(store, chapter.id)) or chapter.text
    if isinstance(chapter, Chunk):
        return replace(chapter, text=text, payload={**chapter.payload, "full_text": text})
    return replace(chapter, text=text, stored_text=chapter.text)


def read_chapters(
    store: PointStore, entry: ManifestEntry, where: Filter | None = None, indexes: Sequence[int] | None = None
) -> list[Chapter]:
    """A book's chapters in reading order, with their whole text: all that match, or those with these indexes."""
    book = entry.book
    if entry.hierarchy_enabled:
        chosen = None if indexes is None else has_id(node_id(book.revision, Level.CHAPTER, each) for each in indexes)
        chapters = scroll_nodes(store, Chapter, all_of(of_book(book, Level.CHAPTER), chosen, where))
        return sorted(with_whole_text(store, chapters), key=lambda each: each.chapter_index)
    passages = scroll_nodes(store, Passage, all_of(of_book(book, Level.PASSAGE), where))
    in_chapters = groupby(sorted(passages, key=lambda each: each.address), key=lambda each: each.chapter_index)
    return [flat_chapter(list(own)) for index, own in in_chapters if indexes is None or index in indexes]


def flat_chapter(passages: Sequence[Passage]) -> Chapter:
    """A chapter of a book that was ingested flat, put together from its passages. It has no id."""
    return Chapter(
        id="",
        text="".join(each.text for each in passages),
        book=passages[0].book,
        chapter_title=passages[0].chapter_title,
        chapter_index=passages[0].chapter_index,
        passage_count=len(passages),
        passage_ends=[each.end for each in passages],
        places=[(each.start, each.breadcrumbs) for each in passages],
        work=passages[0].work,
        pages=[(each.start, each.page) for each in passages],
    )


def list_chapters(store: PointStore, book: BookInfo) -> list[ChapterInfo]:
    """A book's chapters in reading order, without their text."""
    found = store.scroll(of_book(book, Level.CHAPTER), list(stored_keys(ChapterInfo).values()))
    return sorted((decode_chapter_info(point.payload) for point in found), key=lambda each: each.chapter_index)


def list_headings(store: PointStore, book: BookInfo) -> list[Heading]:
    """A book's headings at every depth, in reading order."""
    found = store.scroll(of_book(book, Level.CHAPTER), ("section_index", "places", "passage_ends", "matter"))
    headings = []
    for chapter in sorted((point.payload for point in found), key=lambda each: each["section_index"]):
        ends, index = chapter.get("passage_ends") or [0], chapter["section_index"]
        for offset, trail in chapter.get("places", ()):
            start = min(bisect_right(ends, offset), len(ends) - 1)
            headings.append(Heading(tuple(trail), (index, start), (index, len(ends) - 1), chapter["matter"]))
    return headings


def list_pages(store: PointStore, book: BookInfo) -> dict[str, tuple[Address, Address]]:
    """By the label of each printed page, the first and the last passage that have some of it."""
    found = store.scroll(of_book(book, Level.CHAPTER), ("section_index", "pages", "passage_ends"))
    pages: dict[str, tuple[Address, Address]] = {}
    for chapter in sorted((point.payload for point in found), key=lambda each: each["section_index"]):
        ends, index, turns = chapter.get("passage_ends") or [0], chapter["section_index"], chapter.get("pages") or []
        for (start, label), (stop, _) in zip(turns, [*turns[1:], (ends[-1], None)], strict=False):
            first, last = ((index, min(bisect_right(ends, at), len(ends) - 1)) for at in (start, stop - 1))
            if label is not None:
                pages[str(label)] = pages.get(str(label), (first,))[0], last
    return pages


def list_numbered(store: PointStore, book: BookInfo) -> list[tuple[str, Address, Address]]:
    """The body's paragraphs that open with a number: that number, and the passages from there to the next of them."""
    ids = [each.id for each in list_chapters(store, book) if each.matter == "body"]
    numbered = []
    for chapter in (each for each in fetch_chapters(store, ids).values() if isinstance(each, Chapter)):
        found, ends = list(_NUMBERED.finditer(chapter.text)), chapter.passage_ends
        for each, stop in zip(found, [*(each.start() for each in found[1:]), len(chapter.text)], strict=False):
            first, last = (min(bisect_right(ends, at), len(ends) - 1) for at in (each.start(), stop - 1))
            numbered.append((value_of(each[1]), (chapter.chapter_index, first), (chapter.chapter_index, last)))
    return numbered


def fetch_passages(store: PointStore, chapter_id: str, indexes: range | None = None) -> list[Passage | Chunk]:
    """A chapter's passages in reading order: all of them, or those in a range."""
    wanted = None if indexes is None else between("sequence_index", indexes.start, indexes.stop - 1)
    found = store.scroll(all_of(equals("parent_id", chapter_id), at_level(Level.PASSAGE), wanted))
    passages = [node for point in found if isinstance(node := point.node(), Passage | Chunk)]
    return sorted(passages, key=lambda each: each.index or 0)


def fetch_siblings(store: PointStore, chapter_id: str, centre: int, window: int) -> list[Passage | Chunk]:
    """Up to `window` passages either side of the centre, in order, without the centre itself."""
    around = fetch_passages(store, chapter_id, range(centre - window, centre + window + 1))
    return [passage for passage in around if passage.index != centre]


def fetch_summaries(store: PointStore, book: BookInfo) -> list[Summary]:
    """A book's pyramid: the apex first, then each lower level in reading order. Without its apex there is none."""
    found = sorted(scroll_nodes(store, Summary, of_book(book, Level.SUMMARY)), key=lambda summary: summary.index)
    return found if found and found[0].is_apex else []


def with_whole_text(store: PointStore, nodes: Sequence[_N]) -> list[_N]:
    """The nodes, each chapter and section with all of its text."""

    def chapter_of(node: Node) -> str | None:
        if node.stored_text is not None:
            return None
        return node.id if isinstance(node, Chapter) else node.chapter_id if isinstance(node, Section) else None

    chapters = fetch_chapters(store, filter(None, map(chapter_of, nodes)))

    def completed(node: _N) -> _N:
        if (chapter := chapters.get(chapter_of(node) or "")) is None:
            return node
        text = chapter.text[node.start : node.end] if isinstance(node, Section) else chapter.text
        return replace(node, text=text, stored_text=node.text)

    return [completed(node) for node in nodes]
