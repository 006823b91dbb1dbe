"""The manifest: one entry for each book, which is also the marker that commits it.

Every node carries its book's `revision`. While a book's points are being changed its entry is
unsettled, and queries see only the revision that the entry names. Writing that one point therefore
switches from the old version to the new, and whatever a crash leaves behind stays out of sight
until the next writer recovers.

A stock QdrantVectorStore writes a pipeline's nodes without passing through here. Such a book's entry
is derived from its nodes on reading, and stored by the first write that concerns the book.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from alexandria_li.codec import decode_entry, encode_book, encode_entry, entry_id
from alexandria_li.nodes import Chapter, Chunk, Level, ManifestEntry, Node, Payload
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.describing import describe_pipeline_book
from alexandria_li.stores.filters import Filter, all_of, at_level, equals, is_empty, none_of, one_of
from alexandria_li.stores.header import prepare
from alexandria_li.stores.points import Point
from alexandria_li.text.keywords import analyser_name
from alexandria_li.text.names import author_forms, title_forms

COMMITTED = all_of(at_level(Level.BOOK), none_of(is_empty("revision")))

# Values of `state`, which has an index.
_UNSETTLED, _AWAITING_VECTORS = "unsettled", "awaiting_vectors"

AWAITING_VECTORS = equals("state", _AWAITING_VECTORS)


# Reading


def entries(store: PointStore, where: Filter | None = None) -> list[ManifestEntry]:
    """The books whose points match."""
    return [*stored_entries(store, where), *_derived_entries(store, where)]


def stored_entries(store: PointStore, where: Filter | None = None) -> list[ManifestEntry]:
    """The same by the entry's own fields, such as `source`. It is quick enough to ask for each file."""
    return [decode_entry(point.payload) for point in store.scroll(all_of(COMMITTED, where))]


def entries_called(store: PointStore, names: Iterable[str]) -> list[ManifestEntry]:
    """The books that have one of these spelled-out names for their title or an author."""
    wanted, derived = set(names), store.remembered("derived entries", lambda: _derived_entries(store, None))
    found = stored_entries(store, one_of("names", sorted(wanted))) if wanted else []
    known = {entry.book.id for entry in found}
    return found + [each for each in derived if each.book.id not in known and wanted.intersection(_names(each))]


def entry_of(store: PointStore, book_id: str) -> ManifestEntry | None:
    stored = _stored(store, book_id)
    if stored is None:
        return _derived_entry(store, book_id)
    return decode_entry(stored) if stored.get("revision") else None


def visible(store: PointStore) -> Filter | None:
    """The filter that hides unfinished writes. Every search and count includes it."""
    hidden = [condition for entry in _unsettled(store) for condition in _stale_points(entry)]
    return none_of(*hidden) if hidden else None


def awaiting_vectors(store: PointStore) -> set[str]:
    """The ids of the books that only keywords can find so far."""
    return set(store.distinct("book_id", AWAITING_VECTORS))


def nodes_of(book_id: str) -> Filter:
    return all_of(equals("book_id", book_id), none_of(at_level(Level.BOOK)))


def replies_of(book_id: str) -> Filter:
    return all_of(equals("parent_id", book_id), at_level(Level.REPLY))


# Books that came with no entry


def describing_nodes(store: PointStore, where: Filter) -> list[Node]:
    """Enough of one book's stored nodes for `describe_pipeline_book`."""

    def at(*levels: Level) -> list[Node]:
        found = (point.node() for point in store.scroll(all_of(where, at_level(*levels))))
        return [node for node in found if not isinstance(node, Chunk)]

    upper = at(Level.CHAPTER, Level.SECTION, Level.SUMMARY)
    return upper if any(isinstance(node, Chapter) for node in upper) else upper + at(Level.PASSAGE)


def _derived_entries(store: PointStore, where: Filter | None) -> list[ManifestEntry]:
    unlisted = store.distinct("book_id", where).keys() - store.distinct("book_id", at_level(Level.BOOK)).keys()
    return list(filter(None, (_derived_entry(store, book_id) for book_id in sorted(unlisted))))


def _derived_entry(store: PointStore, book_id: str) -> ManifestEntry | None:
    nodes = describing_nodes(store, equals("book_id", book_id))
    return describe_pipeline_book(nodes) if nodes else None


# Writing


def commit(
    store: PointStore, entry: ManifestEntry, points: Sequence[Point], model: str | None, replaces: Filter | None = None
) -> ManifestEntry:
    """Store a book whole or not at all, and return its entry. Every book is written by this.

    Its other revisions, and the points that `replaces` matches, go in the same step. Stored points of
    this revision stay, so a tree may come in batches, and a book that is built again keeps its summaries.
    """
    dimension = next((len(point.dense) for point in points if point.dense is not None), store.dimension or 0)
    with store.writing():
        prepare(store, dimension, model, [analyser_name(entry.book.language)])
        recover(store)
        earlier = entry_of(store, entry.book.id)
        entry = _with_summaries_kept(store, entry, earlier)
        _write(store, entry.book.id, earlier, state=_UNSETTLED)
        store.upsert(points)
        store.flush()
        _write(store, entry.book.id, entry, state=_UNSETTLED, replaces=json.dumps(replaces) if replaces else None)
        recover(store)
    return entry


def update_entry(store: PointStore, book_id: str, **changes: Any) -> ManifestEntry | None:
    """Change fields of a book's entry, if the book is still there, and return the entry."""
    with store.writing():
        recover(store)
        if (entry := entry_of(store, book_id)) is not None:
            if changes.get("book", entry.book) != entry.book:
                changes["edited_at"] = datetime.now(UTC).isoformat()
            _write(store, book_id, entry := replace(entry, **changes))
        return entry


def remove_book(store: PointStore, book_id: str) -> None:
    with store.writing():
        recover(store)
        _write(store, book_id, None, state=_UNSETTLED)
        recover(store)


def recover(store: PointStore) -> None:
    """Delete what unfinished writes have left, and keep what they committed."""
    with store.writing():
        for stored in _unsettled(store):
            book_id = stored["book_id"]
            store.flush()  # The commit must be on disk before the version that it replaces is gone.
            for condition in _stale_points(stored):
                store.delete_points(condition)
            if stored.get("revision"):
                _write(store, book_id, decode_entry(stored))
            else:
                store.delete_points(replies_of(book_id))
                store.delete_points(equals("book_id", book_id))


def _with_summaries_kept(store: PointStore, entry: ManifestEntry, earlier: ManifestEntry | None) -> ManifestEntry:
    if entry.summary_model or not earlier or not earlier.summary_model or earlier.book.revision != entry.book.revision:
        return entry
    described = dict.fromkeys(earlier.book.metadata) | encode_book(entry.book)  # Its title or tags may be new.
    store.set_payload(all_of(nodes_of(entry.book.id), at_level(Level.SUMMARY)), described)
    return replace(entry, summary_model=earlier.summary_model, summary_levels=earlier.summary_levels)


def _unsettled(store: PointStore) -> list[Payload]:
    return [point.payload for point in store.scroll(all_of(equals("state", _UNSETTLED), at_level(Level.BOOK)))]


def _stale_points(stored: Payload) -> list[Filter]:
    uncommitted = none_of(equals("revision", stored["revision"])) if stored.get("revision") else None
    replaced = [json.loads(stored["replaces"])] if stored.get("replaces") else []
    return [all_of(nodes_of(stored["book_id"]), uncommitted), *replaced]


def _stored(store: PointStore, book_id: str) -> Payload | None:
    return store.payloads([entry_id(book_id)]).get(entry_id(book_id))


def _write(store: PointStore, book_id: str, entry: ManifestEntry | None, **marks: str | None) -> None:
    """With no `entry`, the point names no revision, and so hides all of the book."""
    bare = {"id": entry_id(book_id), "book_id": book_id, "chunk_level": Level.BOOK.value}
    payload = encode_entry(entry) | {"names": _names(entry)} if entry else bare
    state = {"state": _AWAITING_VECTORS} if entry and entry.awaits_vectors else {}
    store.upsert([Point(entry_id(book_id), payload | state | marks)])


def _names(entry: ManifestEntry) -> list[str]:
    return list(filter(None, [*title_forms(entry.book.title), *author_forms(entry.book.author)]))
