"""The one rule by which legacy chunks leave a library, whichever command brings their book or removes it.

They may be the user's only copy, and older programs still query them. So the text must match, a copy is saved first,
the book keeps the names that those programs filter by, and the chunks stay until it has its vectors.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.nodes import DEFAULT_DOMAIN, Level, ManifestEntry, Passage
from alexandria_li.operations.legacy.alignment import align, found_share
from alexandria_li.operations.legacy.backups import Backups, Record
from alexandria_li.operations.legacy.chunks import chunks_of
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.changes import Change, changing
from alexandria_li.stores.filters import Filter, has_id, of_book
from alexandria_li.stores.legacy_books import LegacyBook
from alexandria_li.stores.points import Point, relabelled
from alexandria_li.stores.texts import scroll_nodes
from alexandria_li.text.words import spelled_out

MIN_OVERLAP = 0.6  # Another extractor keeps a licence or an index that ours leaves out.


class Comparison(NamedTuple):
    """A legacy book beside a tree."""

    legacy: LegacyBook
    ids: dict[str, list[str]]  # From each chunk to the passages that hold its text.
    overlap: float  # The share of the chunks' text that the tree has.
    domain: str  # That of most chunks.


@dataclass
class Replacer:
    """For one run of a command."""

    store: PointStore
    backups: Backups
    min_overlap: float = MIN_OVERLAP

    def namesakes(self, entry: ManifestEntry) -> list[LegacyBook]:
        """The legacy books that may be this one. Most books have none."""
        names = (spelled_out(entry.book.title), *(entry.stand_ins or ()))
        return list({each.book.id: each for name in names for each in self._legacy.get(name, ())}.values())

    def compare(self, books: Iterable[LegacyBook], passages: Callable[[], Sequence[Passage]]) -> list[Comparison]:
        """Those of the books that still have chunks."""

        @cache
        def in_order() -> list[tuple[str, str]]:
            return [(each.id, each.text) for each in sorted(passages(), key=lambda each: each.address)]

        compared = []
        for legacy in books:
            if chunks := [point.node() for point in chunks_of(self.store, legacy)]:
                ids = align(texts := {chunk.id: chunk.text for chunk in chunks}, in_order())
                ((domain, _),) = Counter(chunk.book.domain for chunk in chunks).most_common(1)
                compared.append(Comparison(legacy, ids, found_share(texts, ids), domain))
        return compared

    def compare_stored(self, books: Iterable[LegacyBook], entry: ManifestEntry) -> list[Comparison]:
        return self.compare(books, lambda: scroll_nodes(self.store, Passage, of_book(entry.book, Level.PASSAGE)))

    def matches(self, comparison: Comparison) -> bool:
        return comparison.overlap >= self.min_overlap

    def commit(
        self,
        change: Change,
        entry: ManifestEntry,
        points: Sequence[Point],
        compared: Iterable[Comparison],
        *,
        is_added: bool = False,
    ) -> ManifestEntry:
        """Commit the book in place of the chunks that match. With no `points`, it is the one that is stored.

        A rollback removes the book only if it is new, or `is_added` by the same command.
        """
        same, earlier = list(filter(self.matches, compared)), change.entry
        named = _under_old_names(entry, same[0], is_new=earlier is None) if same else entry
        if named.book != entry.book:
            points = [relabelled(point, named.book) for point in points]
            if not points:
                change.relabel(named.book)
        if entry.awaits_vectors:
            return change.put(replace(named, stand_ins=[each.legacy.book.id for each in same] or None), points)
        for each in same:
            came_for_it = is_added or earlier is None or each.legacy.book.id in (earlier.stand_ins or ())
            self._save(Record(entry.book.id, named.book.title, each.legacy.name, came_for_it, each.ids))
        replaced = has_id(chunk for each in same for chunk in each.ids) if same else None
        return change.put(replace(named, stand_ins=None), points, replaced)

    def apply_to_stored(
        self, entry: ManifestEntry, compared: Sequence[Comparison] = (), *, is_added: bool = False
    ) -> int:
        """For a book that is there already, by default with its namesakes. Returns the number of chunks that went."""
        same = list(filter(self.matches, compared or self.compare_stored(self.namesakes(entry), entry)))
        if same or entry.stand_ins:
            with changing(self.store, entry.book.id) as change:
                if change.entry and change.entry.book.revision == entry.book.revision:
                    awaits = self.commit(change, change.entry, (), same, is_added=is_added).awaits_vectors
                    return 0 if awaits else sum(len(each.ids) for each in same)
        return 0

    def remove(self, book_id: str, title: str, where: Filter) -> int:
        """Take out chunks that nothing replaces, and return their number."""
        ids: dict[str, list[str]] = {point.id: [] for point in self.store.scroll(where, ())}
        with changing(self.store, book_id) as change:
            self._save(Record(book_id, title, title, False, ids))
            change.commit(change.entry, has_id(ids))
        return len(ids)

    def _save(self, record: Record) -> None:
        """Chunks that have gone since they were compared are in the copy of whoever took them, which must stand."""
        if chunks := self.store.retrieve(list(record.ids), vectors=True):
            self.backups.save(replace(record, ids={chunk.id: record.ids[chunk.id] for chunk in chunks}), chunks)

    @cached_property
    def _legacy(self) -> dict[str, list[LegacyBook]]:
        """By title, spelled out, and by id."""
        called = defaultdict(list)
        for legacy in catalogue_of(self.store).legacy.values():
            for name in (legacy.book.id, *([spelled_out(legacy.book.title)] if legacy.has_title else [])):
                called[name].append(legacy)
        return dict(called)


def _under_old_names(entry: ManifestEntry, same: Comparison, *, is_new: bool) -> ManifestEntry:
    """The chunks' title and author overrule what a new file says of itself, but not Calibre or a Document."""
    book, legacy = entry.book, same.legacy
    from_its_file = is_new and not (entry.calibre_uuid or entry.stored_by)
    names = {"book_title": legacy.book.title} if legacy.has_title and from_its_file else {}
    if legacy.has_author and (from_its_file or book.author in ("", UNKNOWN_AUTHOR)):
        names["author"] = legacy.book.author
    domain = same.domain if same.domain and book.domain == DEFAULT_DOMAIN else book.domain
    book = replace(book, title=names.get("book_title", book.title), author=names.get("author", book.author))
    return replace(entry, book=replace(book, domain=domain), given={**entry.given, **names})
