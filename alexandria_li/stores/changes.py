"""Changing a book so that it is always one whole version, however late or often a request arrives.

A writer claims the book, writes its points, and commits its entry. A claim and a commit each put a new listing in the
header by compare-and-set, and from there it is copied to the book's own point. A commit takes only if the listing is
still that writer's claim, so a later claim fences an earlier one, and nobody waits for a writer that has died.

Every point bears the generation of the claim that wrote it, and every request spares the points of later ones.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from alexandria_li.codec import GENERATION, encode_book, entry_id
from alexandria_li.errors import StoreError
from alexandria_li.nodes import BookInfo, Level, ManifestEntry, Payload
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import Filter, all_of, at_level, equals, written_before
from alexandria_li.stores.folded_books import FoldedBooks
from alexandria_li.stores.header import Header, attempts, next_generation, prepare, propose, read_header
from alexandria_li.stores.manifest import Listing, entry_in, latest, nodes_of, replies_of
from alexandria_li.stores.points import Point
from alexandria_li.stores.refusals import OvertakenError
from alexandria_li.text.keywords import analyser_name

_ABANDONED_AFTER_SECONDS = 3600  # If the clocks are wrong about that, a writer is fenced and told. Nothing is lost.
_RELEASE_1_CLAIMS = all_of(at_level(Level.LIBRARY), equals("state", "writing"))


class Change:
    """A claim on one book. `entry` is the book as readers see it."""

    def __init__(self, store: PointStore, book_id: str) -> None:
        self.store, self.book_id, self.is_open = store, book_id, True
        self._has_draft = False
        for _ in attempts(store):
            header, before = self._read()
            claim = replace(before, entry=entry_in(store, before), is_settled=False)
            if self._try_to_list(header, before, claim):
                break
        may_have_strays = before.generation and not store.excludes_other_writers
        if may_have_strays or not before.is_settled:
            self._sweep()

    @property
    def entry(self) -> ManifestEntry | None:
        return self._listing.entry

    def upsert(self, points: Sequence[Point]) -> None:
        """Points of another revision stay out of sight until that is committed. A claim writes each id once."""
        revision, stamp = self.entry and self.entry.book.revision, {GENERATION: self._listing.generation}
        self._has_draft |= any(point.payload.get("revision") != revision for point in points)
        stamped = [replace(point, payload=point.payload | stamp) for point in points]
        self.store.upsert(stamped, written_before(self._listing.generation))

    def set_payload(self, where: Filter, values: Payload) -> None:
        generation = self._listing.generation
        ours = all_of(nodes_of(self.book_id), where, written_before(generation + 1))
        self.store.set_payload(ours, values | {GENERATION: generation})

    def set_vectors(self, points: Sequence[Point]) -> None:
        """They follow from the text, so a late write does no harm. But an earlier claim's must not wipe them."""
        if not self.store.excludes_other_writers:
            self.set_payload(all_of(), {})
        self.store.set_vectors(points)

    def delete(self, where: Filter) -> None:
        """Of the book's nodes, those that match and are from before this claim."""
        self.store.delete_points(all_of(nodes_of(self.book_id), where, written_before(self._listing.generation)))

    def relabel(self, book: BookInfo, where: Filter | None = None) -> None:
        """Give the nodes this title, these tags and so on. The entry follows, so that a crash leaves the edit due."""
        before, after = encode_book(self.entry.book) if self.entry else {}, encode_book(book)
        if changed := {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}:
            nested = changed.pop("metadata", None)
            self.set_payload(all_of(where), changed)
            if nested:  # Beside these, each node has a key of its own there.
                ours = all_of(nodes_of(self.book_id), where, equals(GENERATION, self._listing.generation))
                self.store.set_payload(ours, nested, under="metadata")

    def put(self, entry: ManifestEntry, points: Sequence[Point], replaces: Filter | None = None) -> ManifestEntry:
        """Store the book and commit it.

        Stored points of its revision stay, so a tree may come in batches, and one built again keeps its summaries.
        """
        self.upsert(points)
        earlier = self.entry
        if earlier and earlier.summary_model and not entry.summary_model and _same_revision(earlier, entry):
            self.relabel(entry.book, at_level(Level.SUMMARY))
            entry = replace(entry, summary_model=earlier.summary_model, summary_levels=earlier.summary_levels)
        self.commit(entry, replaces)
        return entry

    def update(self, **fields: Any) -> ManifestEntry | None:
        """Commit the entry with these fields changed, if there is one."""
        if self.entry and fields.get("book", self.entry.book) != self.entry.book:
            fields["edited_at"] = datetime.now(UTC).isoformat()
        self.commit(entry := self.entry and replace(self.entry, **fields))
        return entry

    def update_and_go_on(self, **fields: Any) -> None:
        """Have readers see these fields now, and keep the claim."""
        self._list(replace(self._listing, entry=self.entry and replace(self.entry, **fields)))

    def commit(self, entry: ManifestEntry | None, replaces: Filter | None = None) -> None:
        """In one step, readers see this entry's revision, no other, and none of the chunks that it `replaces`."""
        earlier, self.is_open = self.entry, False
        is_same = _same_revision(earlier, entry)
        leaves_points = bool(replaces or (self._has_draft if is_same else earlier))
        self.store.flush()  # The points must be on disk before the entry that names them,
        self._list(Listing(self.book_id, entry, is_settled=not leaves_points, replaces=replaces))
        if leaves_points:
            self._sweep()
            with suppress(OvertakenError):  # Then the other writer tidies up.
                self._list(Listing(self.book_id, entry))

    def _sweep(self) -> None:
        """Delete what this listing hides. No earlier claim can commit it, and a later one writes it anew."""
        listing, store = self._listing, self.store
        store.flush()  # and the entry before the version that it replaces is gone.
        self.delete(listing.uncommitted)
        if listing.replaces:  # Chunks bear no generation, so they are marked. Those that a rollback restores are not.
            store.set_payload(listing.replaces, {GENERATION: listing.generation})
            if self._read()[1].writer == listing.writer:  # Or the marking may have come after a rollback.
                store.delete_points(all_of(listing.replaces, equals(GENERATION, listing.generation)))

    def _list(self, listing: Listing) -> None:
        for _ in attempts(self.store):
            header, before = self._read()
            if before.writer != self._listing.writer:
                title = (listing.entry and listing.entry.book.title) or self.book_id
                raise OvertakenError(
                    f"Another process changed {title!r} at the same time. The book is whole, as one of the two "
                    "left it. Run this again when the other has ended."
                )
            if self._try_to_list(header, before, listing):
                return

    def _try_to_list(self, header: Header, before: Listing, listing: Listing) -> bool:
        generation = next_generation(max(header.generation, before.generation))
        listing = replace(listing, generation=generation, writer=uuid.uuid4().hex)
        now = propose(self.store, header, replace(header, generation=generation, last_listing=listing.payload()))
        if now.last_listing and Listing.of(now.last_listing).writer == listing.writer:
            copy_out(self.store, now)
        elif self._read()[1].writer != listing.writer:  # Or it took, and the header has moved on since.
            return False
        self._listing = listing
        return True

    def _read(self) -> tuple[Header, Listing]:
        """The header, whose listing is now in its own point too and may be overwritten, and this book's listing."""
        header = read_header(self.store)
        last = header.last_listing or {}
        stored = self.store.payloads([entry_id(self.book_id), last.get("id", "")])
        if last and stored.get(last["id"], {}).get(GENERATION, 0) < last[GENERATION]:
            copy_out(self.store, header)
        return header, latest(header, stored.values()).get(self.book_id, Listing(self.book_id))


@contextmanager
def changing(store: PointStore, book_id: str) -> Iterator[Change]:
    """A claim on a book of a store that exists. Without a commit, the book stays as it was."""
    with store.writing():
        change = Change(store, book_id)
        try:
            yield change
        finally:
            if change.is_open:
                with suppress(StoreError):  # The next writer tidies up, and the failure that matters is the caller's.
                    change.commit(change.entry)


def prepare_for(store: PointStore, entry: ManifestEntry, points: Sequence[Point], model: str | None) -> None:
    dimension = next((len(point.dense) for point in points if point.dense is not None), store.dimension or 0)
    prepare(store, dimension, model, [analyser_name(entry.book.language)])


def commit(store: PointStore, entry: ManifestEntry, points: Sequence[Point], model: str | None) -> ManifestEntry:
    """Store a book whole or not at all, and return its entry."""
    with store.writing():
        prepare_for(store, entry, points, model)
        with changing(store, entry.book.id) as change:
            return change.put(entry, points)


def update_entry(store: PointStore, book_id: str, **fields: Any) -> ManifestEntry | None:
    """Change fields of a book's entry, if the book is still there, and return the entry."""
    with changing(store, book_id) as change:
        return change.update(**fields)


def remove_book(store: PointStore, book_id: str) -> None:
    with changing(store, book_id) as change:
        store.delete_points(replies_of(book_id))
        change.commit(None)
        change.delete(all_of())  # What another parser cut from its text.
    FoldedBooks(store).forget(book_id)


def recover(store: PointStore, *, at_once: bool = False) -> None:
    """Delete what unfinished writes have left. On a server, a recent one may still be under way, and is left alone."""
    if store.dimension is None:
        return
    with store.writing():
        catalogue = catalogue_of(store)
        if catalogue.header.generation:
            copy_out(store, catalogue.header)
        elif store.first(_RELEASE_1_CLAIMS, ()):
            store.delete_points(_RELEASE_1_CLAIMS)
        for listing in catalogue.untidy():
            is_recent = not listing.is_settled and time.time() - listing.generation / 1000 < _ABANDONED_AFTER_SECONDS
            if at_once or store.excludes_other_writers or not is_recent:
                with changing(store, listing.book_id):
                    pass  # A claim sweeps.


def copy_out(store: PointStore, header: Header) -> None:
    """Write the header's listing to its book's own point, unless that has a later one."""
    if last := header.last_listing:
        store.upsert([Point(last["id"], last)], written_before(last[GENERATION]))


def _same_revision(first: ManifestEntry | None, second: ManifestEntry | None) -> bool:
    return (first and first.book.revision) == (second and second.book.revision)
