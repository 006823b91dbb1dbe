"""The books that a collection holds as legacy chunks, learnt from a chunk or two of each and not from millions."""

import json
import logging
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.codec import decode
from alexandria_li.nodes import BookInfo, Payload
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.beside import file_beside
from alexandria_li.stores.files import replacing
from alexandria_li.stores.filters import LEGACY, Filter, all_of, equals, has_id, is_empty, none_of
from alexandria_li.text.words import fold

logger = logging.getLogger(__name__)

_PATH_KEYS = ("file_path", "source", "path", "file_name")  # Where old programs note the file that they read.
LABEL_FIELDS = (
    "book_id",
    "doc_id",
    "book_title",
    "author",
    "domain",
    "language",
    "calibre_id",
    "metadata",
    *_PATH_KEYS,
)

_MANY_TITLES = 200  # What is learnt of more than these is kept in a file, for the next process.
_KEPT_SECONDS = 7 * 24 * 3600  # An old program may edit an author in place, which no count shows.
_PAGE = 4096


@dataclass(frozen=True)
class LegacyBook:
    """The chunks that share a title and an author."""

    label: Payload  # The `LABEL_FIELDS` of one of them.
    chunk_count: int
    has_namesake: bool = False  # Other points have the title too.
    ids: Sequence[str] = ()  # Of its chunks, if no title leads to them.

    @cached_property
    def book(self) -> BookInfo:
        return decode("", self.label).book

    @property
    def has_title(self) -> bool:
        return _is_known(self.book.title)

    @property
    def has_author(self) -> bool:
        return _is_known(self.book.author)

    @property
    def name(self) -> str:
        return (self.book.title if self.has_title else self.path or self.book.title) or "Untitled"

    @property
    def path(self) -> str | None:
        return next((value for key in _PATH_KEYS if isinstance(value := self.noted(key), str) and value), None)

    def noted(self, key: str) -> object:
        nested = self.label.get("metadata")
        return self.label.get(key, nested.get(key) if isinstance(nested, dict) else None)

    @property
    def where(self) -> Filter:
        if self.ids:
            return has_id(self.ids)
        titled = equals("book_title", _matchable(self.label, "book_title") or "")
        return all_of(titled, LEGACY, _by_the_author_of(self.label)) if self.has_namesake else titled


class Shelf(NamedTuple):
    """What one title holds."""

    points: int  # Of any kind. While that stays the same, so do its books.
    books: Sequence[LegacyBook]


def shelves(
    store: PointStore, titles: Mapping[str, int], of_trees: Collection[str], earlier: Mapping[str, Shelf] | None
) -> dict[str, Shelf]:
    """For each of these titles, with its number of points, the legacy books. Only those that have changed are read."""
    legacy = LEGACY if store.can_filter_by("chunk_level") else None  # Without our indexes it has no trees of ours.
    if not titles or not (any(each.books for each in (earlier or {}).values()) or store.first(legacy, ())):
        return {title: Shelf(points, ()) for title, points in titles.items()}
    made_at, known = (None, earlier) if earlier is not None or len(titles) <= _MANY_TITLES else _load(store)
    kept = {title: shelf for title, shelf in (known or {}).items() if shelf.points == titles.get(title)}
    due = [title for title in titles if title not in kept]
    if len(due) > _MANY_TITLES:
        logger.info("Looking up the authors of %d titles, which is remembered for a week", len(due))
    for title, books in zip(due, _books_titled(store, legacy, due, titles, of_trees), strict=True):
        kept[title] = Shelf(titles[title], books)
    if made_at and due:
        _save(store, made_at, kept)
    return kept


def _books_titled(
    store: PointStore, legacy: Filter | None, due: Sequence[str], points: Mapping[str, int], of_trees: Collection[str]
) -> list[list[LegacyBook]]:
    chunks = {title: all_of(equals("book_title", title), legacy) for title in due}
    firsts = zip(due, store.firsts(list(chunks.values()), LABEL_FIELDS), strict=True)
    labels = {title: point.payload for title, point in firsts if point}
    shared = set(labels).intersection(of_trees)
    if store.can_filter_by("author"):  # Or two poets' "Poems" pass for one book, until the indexes are there.
        authors = {title: by for title, label in labels.items() if (by := _by_the_author_of(label))}
        others = store.firsts([all_of(chunks[title], none_of(by)) for title, by in authors.items()], ())
        shared.update(title for title, point in zip(authors, others, strict=True) if point)

    def books(title: str) -> list[LegacyBook]:
        if title not in shared:
            return [LegacyBook(labels[title], points[title])] if title in labels else []
        found = [point.payload for point in store.scroll(chunks[title], LABEL_FIELDS, page_size=_PAGE)]
        names = [_matchable(label, "author") for label in found]
        counts, by_author = Counter(names), dict(zip(names[::-1], found[::-1], strict=True))
        return [LegacyBook(by_author[author], count, has_namesake=True) for author, count in counts.items()]

    return list(map(books, due))


def _is_known(name: str) -> bool:
    return fold(name) not in ("", UNKNOWN_AUTHOR.lower(), "untitled")


def _matchable(label: Payload, key: str) -> str | None:
    """Old programs store anything there. Of a list, a filter matches any one."""
    value = label.get(key)
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, str) else None


def _by_the_author_of(label: Payload) -> Filter | None:
    if (author := _matchable(label, "author")) is not None:
        return equals("author", author)
    return is_empty("author") if label.get("author") in (None, []) else None


def _load(store: PointStore) -> tuple[float, dict[str, Shelf]]:
    with suppress(OSError, ValueError, TypeError):
        made_at, tells_authors_apart, saved = json.loads(file_beside(store, "legacy.json").read_bytes())
        if time.time() - made_at < _KEPT_SECONDS and tells_authors_apart == store.can_filter_by("author"):
            return made_at, {title: Shelf(n, [LegacyBook(*each) for each in books]) for title, n, books in saved}
    return time.time(), {}


def _save(store: PointStore, made_at: float, known: Mapping[str, Shelf]) -> None:
    saved = [
        (title, shelf.points, [(each.label, each.chunk_count, each.has_namesake) for each in shelf.books])
        for title, shelf in known.items()
    ]
    with suppress(OSError), replacing(file_beside(store, "legacy.json")) as stream:  # It only saves time.
        stream.write(json.dumps([made_at, store.can_filter_by("author"), saved]).encode())
