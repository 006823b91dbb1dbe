"""Reading a library's points book by book, and telling whether a book is all there."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from alexandria_li.codec import GENERATION
from alexandria_li.nodes import Level, ManifestEntry
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import Filter, all_of, any_of, at_level, equals, is_empty, none_of
from alexandria_li.stores.points import TREE_KEYS, Point, is_unit

PAGE = 256

_OUTSIDE_TREES = any_of(*map(is_empty, TREE_KEYS))
_BOOKKEEPING = at_level(Level.LIBRARY, Level.BOOK)


class StoredBook(NamedTuple):
    """A book as it was at one moment. Another program's may have no entry."""

    entry: ManifestEntry | None
    points: list[Point]


def loose_points(store: PointStore) -> Iterator[Point]:
    """The points of no book's tree: legacy chunks, other parsers' nodes and a model's saved replies."""
    where = all_of(_OUTSIDE_TREES, none_of(_BOOKKEEPING), catalogue_of(store).visible)
    return _read(store, where)


def stored_books(store: PointStore) -> Iterator[StoredBook]:
    return (stored_book(store, book_id) for book_id in sorted(store.distinct("book_id", none_of(_OUTSIDE_TREES))))


def stored_book(store: PointStore, book_id: str) -> StoredBook:
    while True:
        with store.session():
            entry = manifest.entry_in(store, listing := manifest.listing_of(store, book_id))
            # Without an entry, the nodes that we wrote are those of a write that was never committed.
            seen = equals("revision", entry.book.revision) if entry else is_empty(GENERATION)
            points = list(_read(store, all_of(manifest.nodes_of(book_id), none_of(_OUTSIDE_TREES), seen)))
            if listing == manifest.listing_of(store, book_id):
                return StoredBook(entry, points)


def _read(store: PointStore, where: Filter) -> Iterator[Point]:
    """A generation means nothing in another library."""
    for point in store.scroll(where, vectors=True, page_size=PAGE):
        point.payload.pop(GENERATION, None)
        yield point


def what_is_missing(store: PointStore, book: StoredBook) -> str | None:
    """The first of "passages", "sections", "chapters", "summaries" and "vectors" that the book has lost some of."""
    if (entry := book.entry) is None:
        return None
    found = Counter(point.node().level for point in book.points)
    expected = {
        "passages": (Level.PASSAGE, entry.passage_count),
        "sections": (Level.SECTION, entry.section_count),
        "chapters": (Level.CHAPTER, entry.chapter_count),
        "summaries": (Level.SUMMARY, sum((entry.summary_levels or ())[1:])),
    }
    lacking = next((name for name, (level, count) in expected.items() if found[level] < count), None)
    # A pipeline may leave the nodes above its passages without vectors.
    needs_all = not (is_a_pipelines(entry) or entry.awaits_vectors)
    embedded = [each for each in book.points if each.dense is not None or needs_all]
    return lacking or ("vectors" if without_vectors(store, embedded) else None)


def without_vectors(store: PointStore, points: Iterable[Point]) -> list[Point]:
    """The points whose dense vector is missing, or is not one that the store could have been left with."""

    def is_sound(point: Point) -> bool:
        return is_unit(point.dense) if store.has_unit_vectors else point.dense is not None and bool(np.any(point.dense))

    return [point for point in points if not is_sound(point)]


def is_a_pipelines(entry: ManifestEntry) -> bool:
    return entry.stored_by == "pipeline"
