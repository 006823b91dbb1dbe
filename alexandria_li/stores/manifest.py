"""The manifest: one entry for each book, which is also the marker that commits it.

Every node carries its book's `revision`. While a book's points are being changed its entry is
unsettled, and queries see only the revision that the entry names. Writing that one point therefore
switches from the old version to the new, and whatever a crash leaves behind stays out of sight
until the next writer settles it.
"""

import json
from collections.abc import Iterable, Sequence

from alexandria_li.nodes import Level, Payload, stable_id
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level, equals, is_empty, none_of, one_of
from alexandria_li.stores.points import Fields, Point
from alexandria_li.stores.spelling import author_forms, title_forms

COMMITTED = all_of(at_level(Level.BOOK), none_of(is_empty("revision")))

_UNSETTLED = "unsettled"
_BOOKKEEPING = ("state", "replaces", "names")


def entry_id(book_id: str) -> str:
    return stable_id(book_id, Level.BOOK.value)


def entries(store: PointStore, where: Filter | None = None, fields: Fields = None) -> list[Payload]:
    return [_public(point.payload) for point in store.scroll(all_of(COMMITTED, where), fields)]


def entries_called(store: PointStore, names: Iterable[str]) -> list[Payload]:
    """The id, title and author of each book that has one of these spelled-out names for its title or author."""
    return entries(store, one_of("names", names), ("book_id", "book_title", "author"))


def entry_of(store: PointStore, book_id: str) -> Payload | None:
    stored = _stored_entry(store, book_id)
    return _public(stored) if stored.get("revision") else None


def visible(store: PointStore) -> Filter | None:
    """The filter that hides unfinished writes. Every search and count includes it."""
    hidden = [condition for entry in _unsettled(store) for condition in _debris(entry)]
    return none_of(*hidden) if hidden else None


def commit_book(store: PointStore, entry: Payload, points: Sequence[Point], replaces: Filter | None = None) -> None:
    """Store a book whole or not at all. Its older version, and what `replaces` matches, go in the same step."""
    with store.writing():
        settle(store)
        _write(store, {**_stored_entry(store, entry["book_id"]), "state": _UNSETTLED})
        store.upsert(points)
        store.flush()
        _write(store, {**entry, "state": _UNSETTLED, "replaces": replaces and json.dumps(replaces)})
        settle(store)


def update_entry(store: PointStore, book_id: str, changes: Payload) -> Payload | None:
    """Change fields of a book's entry, if the book is still there, and return the entry."""
    with store.writing():
        settle(store)
        if (entry := entry_of(store, book_id)) is not None:
            _write(store, entry := entry | changes)
        return entry


def remove_book(store: PointStore, book_id: str) -> None:
    with store.writing():
        settle(store)
        _write(store, {"book_id": book_id, "state": _UNSETTLED})
        settle(store)


def settle(store: PointStore) -> None:
    """Delete what unfinished writes have left, and keep what they committed."""
    with store.writing():
        for entry in _unsettled(store):
            store.flush()  # The commit must be on disk before the version that it replaces is gone.
            for condition in _debris(entry):
                store.delete_points(condition)
            if entry.get("revision"):
                _write(store, _public(entry))
            else:
                store.delete_points(replies_of(entry["book_id"]))
                store.delete_points(equals("book_id", entry["book_id"]))


def nodes_of(book_id: str) -> Filter:
    return all_of(equals("book_id", book_id), none_of(at_level(Level.BOOK)))


def replies_of(book_id: str) -> Filter:
    return all_of(equals("parent_id", book_id), at_level(Level.REPLY))


def _unsettled(store: PointStore) -> list[Payload]:
    found = store.scroll(all_of(equals("state", _UNSETTLED), at_level(Level.BOOK)))
    return [point.payload for point in found]


def _debris(entry: Payload) -> list[Filter]:
    uncommitted = none_of(equals("revision", entry["revision"])) if entry.get("revision") else None
    replaced = [json.loads(entry["replaces"])] if entry.get("replaces") else []
    return [all_of(nodes_of(entry["book_id"]), uncommitted), *replaced]


def _stored_entry(store: PointStore, book_id: str) -> Payload:
    return store.payloads([entry_id(book_id)]).get(entry_id(book_id), {"book_id": book_id})


def _write(store: PointStore, entry: Payload) -> None:
    point_id = entry_id(entry["book_id"])
    names = [*title_forms(entry.get("book_title") or ""), *author_forms(entry.get("author") or "")]
    own = {"id": point_id, "chunk_level": Level.BOOK.value, "names": list(filter(None, names))}
    store.upsert([Point(point_id, entry | own)])


def _public(entry: Payload) -> Payload:
    return {key: value for key, value in entry.items() if key not in _BOOKKEEPING}
