"""Undoing a book's migration from its saved copy."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from alexandria_li.errors import StoreError, UnknownBookError
from alexandria_li.nodes import Payload
from alexandria_li.operations.migration.backups import Backups
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.header import read_header
from alexandria_li.stores.names import same_name

_Copies = list[tuple[Path, Payload]]
_SHORTEST_ID = 8


def rollback(store: PointStore, backups: Backups, names: Sequence[str] | None, *, dry_run: bool) -> list[Payload]:
    """`names` are whole titles, old or new, or book ids. None means every book that has a saved copy."""
    read_header(store)
    books: defaultdict[str, _Copies] = defaultdict(list)
    for file, record in backups.records():
        books[record.book_id].append((file, {**vars(record), "ids": len(record.ids)}))  # The maps are large.
    if not books:
        raise UnknownBookError(
            f"{backups.folder} holds no saved copies, so there is nothing to roll back. "
            "Give the library's address as it was given to `alexandria migrate`."
        )
    chosen = books if names is None else dict.fromkeys(_named(name, books) for name in names)
    described = [_describe(books[book_id]) for book_id in chosen]
    if not dry_run:
        for book in described:
            _restore(store, backups, book, [file for file, _ in books[book["book_id"]]])
        store.optimize()
    return described


def _named(name: str, books: dict[str, _Copies]) -> str:
    def answers(record: Payload) -> bool:
        by_id = len(name) >= _SHORTEST_ID and record["book_id"].startswith(name)
        return by_id or bool(same_name(name, [record["legacy_title"], record["book_title"]]))

    found = [book_id for book_id, copies in books.items() if any(answers(record) for _, record in copies)]
    if not found:
        raise UnknownBookError(f"No migrated book is called exactly {name!r}. Give its whole title or its id.")
    if len(found) > 1:
        listed = ", ".join(book_id[:_SHORTEST_ID] for book_id in found)
        raise UnknownBookError(f"{len(found)} migrated books are called {name!r}. Give the id of one: {listed}.")
    return found[0]


def _describe(copies: _Copies) -> Payload:
    """A book has several copies if the collection held it under several names."""
    records = [record for _, record in copies]
    return {
        "book_title": records[0]["legacy_title"],
        "book_id": records[0]["book_id"],
        "legacy_chunks": sum(record["ids"] for record in records),
        "book_removed": any(record["added_book"] for record in records),
    }


def _restore(store: PointStore, backups: Backups, book: Payload, files: list[Path]) -> None:
    """The chunks come back before the tree goes, so a kill leaves both, and a second run finishes."""
    chunks = {chunk.id: chunk for file in files for chunk in backups.chunks(file)}
    with store.writing():
        manifest.settle(store)  # Or a migration that was cut short would delete them again.
        for point in store.retrieve(list(chunks)):
            if point.payload.get("text") != chunks[point.id].payload.get("text"):
                raise StoreError(
                    f"{book['book_title']!r} cannot be rolled back: another chunk now has the id {point.id}. "
                    f"Delete that chunk, or import {files[0].with_suffix('.jsonl.gz')} into a new collection."
                )
        store.upsert(list(chunks.values()))
        store.flush()
        if book["book_removed"]:
            manifest.remove_book(store, book["book_id"])
            store.flush()
    for file in files:
        backups.discard(file)
