"""The catalogue: every book of a library, trees and legacy books alike, held in memory.

It is renewed when the header's generation has moved, which our own writes see to, or the number of points, which is
all that tells of another program's. A renewal reads only the books that have changed.
"""

import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

from alexandria_li.codec import GENERATION
from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import BookInfo, Level, ManifestEntry, Node
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import (
    LEGACY,
    Filter,
    all_of,
    any_of,
    at_level,
    is_empty,
    none_of,
    one_of,
    points_between,
    written_before,
)
from alexandria_li.stores.header import Header, read_header
from alexandria_li.stores.languages import Languages, languages_of
from alexandria_li.stores.legacy_books import LegacyBook, Shelf, shelves
from alexandria_li.stores.manifest import Listing, entry_in, latest, names_of
from alexandria_li.text.works import work_title_forms

_T = TypeVar("_T")

# What is slow to work out in a large library may lag a little, or each search during an ingest would redo it.
_LARGE, _SECONDS_BEHIND = 50_000, 60
_MOST_READINGS = 8
_OURS = none_of(is_empty(GENERATION))


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A library at one moment."""

    store: PointStore
    header: Header
    size: int
    is_flat: bool  # It is large and lacks our indexes, so any filter by level would read all of it.
    listings: Mapping[str, Listing]
    points: Mapping[str, Mapping[str, int]]  # By `book_id`, `book_title` and `revision`: how many have each value.
    derived: Mapping[str, ManifestEntry]  # Of a pipeline's books, which have no stored entry.
    shelves: Mapping[str, Shelf]
    memory: tuple[float, dict[str, Any]]  # With the time at which it was begun.
    _values: dict[str, Mapping[str, int]] = field(default_factory=dict)

    @cached_property
    def entries(self) -> dict[str, ManifestEntry]:
        return {**self.derived, **{key: each.entry for key, each in self.listings.items() if each.entry}}

    @cached_property
    def legacy(self) -> dict[str, LegacyBook]:
        return {each.book.id: each for shelf in self.shelves.values() for each in shelf.books}

    @cached_property
    def books(self) -> dict[str, BookInfo]:
        return {key: each.book for kind in (self.legacy, self.entries) for key, each in kind.items()}

    @cached_property
    def languages(self) -> Languages:
        """Of the trees, which alone have keyword vectors."""
        return languages_of(entry.book for entry in self.entries.values())

    @cached_property
    def awaiting_vectors(self) -> frozenset[str]:
        """The ids of the books that only keywords can find so far."""
        return frozenset(key for key, entry in self.entries.items() if entry.awaits_vectors)

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """From a legacy book to the tree with the same text, which replaces it once it has its vectors."""
        pairs = ((each, key) for key, entry in self.entries.items() for each in entry.stand_ins or ())
        return {legacy: tree for legacy, tree in pairs if legacy in self.legacy}

    @cached_property
    def visible(self) -> Filter | None:
        """The filter that hides unfinished writes. Every search and count includes it."""
        unsettled = (each for each in self.listings.values() if not each.is_settled)
        hidden = [condition for each in unsettled for condition in (each.uncommitted, each.replaces) if condition]
        return none_of(*hidden, *filter(None, [self._strays])) if hidden or self._strays else None

    def untidy(self) -> list[Listing]:
        """The listings of the books that have points out of sight, or may have."""
        strayed = self.store.distinct("book_id", self._strays) if self._strays else {}
        return [each for key, each in self.listings.items() if key in strayed or not each.is_settled]

    def called(self, names: Iterable[str]) -> list[BookInfo]:
        """The books that have one of these spelled-out names for their title or an author."""
        return list({book.id: book for name in names for book in self._by_name.get(name, ())}.values())

    @cached_property
    def works(self) -> dict[str, list[BookInfo]]:
        """The works in volumes of several, by the spelled-out forms of their titles."""
        works = defaultdict(list)
        for work in (work for entry in self.entries.values() for work in entry.works_as_books):
            for name in work_title_forms(work.title):
                works[name].append(work)
        return dict(works)

    def works_called(self, names: Iterable[str]) -> list[BookInfo]:
        """The works that have one of these spelled-out names for their title."""
        found = (work for name in names for work in self.works.get(name, ()))
        return list({(work.id, work.stretch): work for work in found}.values())

    def points_of(self, books: Iterable[BookInfo]) -> Filter:
        """The points of these books, and of the chunks that stand in for them."""
        books = list(books)
        ids = {book.id for book in books if not book.stretch}
        ids |= {each for pair in self.stand_ins.items() if not ids.isdisjoint(pair) for each in pair}
        legacy = [self.legacy[each] for each in sorted(ids) if each in self.legacy]
        trees, titles = sorted(ids - self.legacy.keys()), [each.book.title for each in legacy if not each.has_namesake]
        conditions = [each.where for each in legacy if each.has_namesake]
        conditions += [points_between(book, *book.stretch) for book in books if book.stretch]
        conditions += [one_of("book_title", titles)] if titles else []
        conditions += [one_of("book_id", trees)] if trees or not conditions else []
        return any_of(*conditions) if len(conditions) > 1 else conditions[0]

    def matching(self, where: Filter) -> list[BookInfo]:
        """The books that have points which match. A tree is judged by its entry."""
        if where == all_of():
            return list(self.books.values())
        describing = any_of(at_level(Level.BOOK), one_of("book_id", self.derived))
        trees = self.store.distinct("book_id", all_of(where, describing)) if self.entries else {}
        unshared = self.store.distinct("book_title", all_of(where, self.only_legacy)) if self.legacy else {}
        legacy = [each for title in unshared for each in self.shelves.get(title, Shelf(0, ())).books]
        return [
            *(self.entries[key].book for key in trees if key in self.entries),
            *(each.book for each in legacy if not each.has_namesake or self.store.first(all_of(where, each.where), ())),
        ]

    @property
    def only_legacy(self) -> Filter | None:
        return None if self.is_flat else LEGACY

    def values(self, key: str) -> Mapping[str, int]:
        """The values of a keyword field, and how many points have each."""
        if key not in self._values:
            self._values[key] = self.points[key] if key in self.points else self.store.distinct(key)
        return self._values[key]

    def remembered(self, key: str, compute: Callable[[], _T]) -> _T:
        """`compute()`, or what it last gave for this key if the library has hardly changed since."""
        if key not in (memory := self.memory[1]):
            memory[key] = compute()
        return cast(_T, memory[key])

    @cached_property
    def _strays(self) -> Filter | None:
        """Points that arrived after their revision had been deleted."""
        strays = self.points.get("revision", {}).keys() - {entry.book.revision for entry in self.entries.values()}
        return all_of(one_of("revision", sorted(strays)), _OURS) if strays else None

    @cached_property
    def _by_name(self) -> dict[str, list[BookInfo]]:
        called = defaultdict(list)
        for book in self.books.values():
            for name in set(names_of(book)):
                called[name].append(book)
        return dict(called)


def catalogue_of(store: PointStore) -> Catalogue:
    """The catalogue as it is now."""
    with store.session():
        return _current(store, store.size(), read_header(store))


def consistently(
    store: PointStore,
    read: Callable[[Catalogue], _T],
    nodes_of: Callable[[_T], Iterable[Node]],
    *,
    is_costly: bool = False,
) -> _T:
    """`read(catalogue)`, again if a writer came between. Readers take no lock on a server, and writers do not wait.

    `nodes_of` gives the nodes that a result rests on. A costly read is repeated only if their own books changed.
    """
    known, size = store.memory.get(Catalogue), store.size()
    # The header is read afterwards in any case, and as a rule shows that the catalogue in hand was right.
    is_assumed = known is not None and known.size == size and not is_costly
    catalogue = cast(Catalogue, known) if is_assumed else _current(store, size, read_header(store))
    for _ in range(_MOST_READINGS):
        try:
            result = read(catalogue)
        except UnknownBookError:  # It may be newer than the catalogue.
            if not is_assumed or (now := catalogue_of(store)) is catalogue:
                raise
        else:
            books = [node.book for node in nodes_of(result)]
            are_known = all(_is_listed(catalogue, book) for book in books)
            if are_known and read_header(store) == catalogue.header:
                break
            now = catalogue_of(store)
            is_disturbed = is_assumed or _disturbs(catalogue, now, books, is_costly=is_costly)
            if now is catalogue or (are_known and not is_disturbed):
                break
        catalogue, is_assumed = now, False
    return result


def _is_listed(catalogue: Catalogue, book: BookInfo) -> bool:
    return not book.revision or catalogue.books.get(book.id, BookInfo()).revision == book.revision


def _disturbs(before: Catalogue, after: Catalogue, used: Iterable[BookInfo], *, is_costly: bool) -> bool:
    """A book that was replaced meanwhile may have been missed altogether. One that is new takes nothing away."""
    changed = {key for key, each in after.listings.items() if each is not before.listings.get(key)}
    if not is_costly and changed and (before.legacy or not changed.isdisjoint(before.entries)):
        return True
    return not changed.isdisjoint(book.id for book in used)


def _current(store: PointStore, size: int, header: Header) -> Catalogue:
    known: Catalogue | None = store.memory.get(Catalogue)
    if known and (known.size, known.header) == (size, header):
        return known
    # Without generations, or from a restored snapshot, there is no telling what has changed.
    is_later = known and known.header.identity == header.identity and 0 < known.header.generation <= header.generation
    store.memory[Catalogue] = renewed = _read(store, size, header, known if is_later else None, known)
    return renewed


def _read(store: PointStore, size: int, header: Header, base: Catalogue | None, known: Catalogue | None) -> Catalogue:
    """`base` gives the listings up to its generation, and `known` whatever has as many points as it had."""
    is_flat = not store.can_filter_by("chunk_level")
    since = none_of(written_before(base.header.generation + 1)) if base else None
    stored = () if is_flat else (point.payload for point in store.scroll(all_of(at_level(Level.BOOK), since)))
    listings = dict(base.listings) if base else {}
    listings |= {key: each for key, each in latest(header, stored).items() if each != listings.get(key)}
    keys = ("book_id", "book_title", *(() if store.excludes_other_writers else ["revision"]))
    points = {key: store.distinct(key) for key in keys if store.can_filter_by(key)}
    if base and not all(
        _has_its_points(each, points) for each in base.listings.values() if each is listings[each.book_id]
    ):
        return _read(store, size, header, None, known)  # A snapshot has been restored, and written to since.

    derived = {}
    for book_id in _unlisted(store, points.get("book_id", {}), listings):
        is_as_before = known and known.points.get("book_id", {}).get(book_id) == points["book_id"][book_id]
        earlier = known.derived.get(book_id) if known and is_as_before else None
        if entry := earlier or entry_in(store, listings.get(book_id, Listing(book_id))):
            derived[book_id] = entry
    trees = {each.book.title for each in (*derived.values(), *filter(None, (x.entry for x in listings.values())))}
    # Once the indexes are there, two authors' books of one title can be told apart.
    earlier_shelves = known.shelves if known and known.is_flat == is_flat else None
    on_shelves = shelves(store, points.get("book_title", {}), trees, earlier_shelves)

    lags = known is not None and known.size >= _LARGE and time.monotonic() - known.memory[0] < _SECONDS_BEHIND
    memory = known.memory if known and lags else (time.monotonic(), {})
    return Catalogue(weakref.proxy(store), header, size, is_flat, listings, points, derived, on_shelves, memory)


def _has_its_points(listing: Listing, points: Mapping[str, Mapping[str, int]]) -> bool:
    wanted = {"book_id": listing.book_id, "revision": listing.entry.book.revision} if listing.entry else {}
    return all(value in points[key] for key, value in wanted.items() if key in points)


def _unlisted(store: PointStore, points: Mapping[str, int], listings: Mapping[str, Listing]) -> list[str]:
    """The ids of the trees that have no entry. A removed book has one point, and legacy chunks may have ids too."""
    ids = [key for key, count in points.items() if key not in listings or (count > 1 and not listings[key].entry)]
    return (
        sorted(store.distinct("book_id", all_of(one_of("book_id", ids), none_of(is_empty("revision"))))) if ids else []
    )
