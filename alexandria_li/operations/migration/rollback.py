"""Undoing a book's migration from its saved copy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from alexandria_li.errors import StoreError, UnknownBookError
from alexandria_li.operations.legacy.backups import Backups, Record
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.changes import changing
from alexandria_li.stores.manifest import replies_of
from alexandria_li.text.names import SHORTEST_ID, names_exactly
from alexandria_li.types import MigratedBook


class _Copy(NamedTuple):
    file: Path
    record: Record  # Without its map of ids, which is large.
    chunk_count: int


_Copies = list[_Copy]


def rollback(store: PointStore, backups: Backups, names: Sequence[str] | None, *, dry_run: bool) -> list[MigratedBook]:
    """`names` are whole titles, old or new, or book ids. None means every book that has a saved copy."""
    books: defaultdict[str, _Copies] = defaultdict(list)
    for file, record in backups.records():
        books[record.book_id].append(_Copy(file, replace(record, ids={}), len(record.ids)))
    if not books:
        raise UnknownBookError(
            f"{backups.folder} holds no saved copies, so there is nothing to roll back. "
            "Run this on the machine that migrated, with the same ALEXANDRIA_MIGRATION_BACKUPS."
        )
    chosen = books if names is None else dict.fromkeys(_named(name, books) for name in names)
    described = [_describe(books[book_id]) for book_id in chosen]
    if not dry_run:
        for book in described:
            _restore(store, backups, book, [copy.file for copy in books[book["book_id"]]])
        store.optimize()
    return described


def _named(name: str, books: dict[str, _Copies]) -> str:
    found = [
        book_id
        for book_id, copies in books.items()
        if any(names_exactly(name, book_id, copy.record.legacy_title, copy.record.book_title) for copy in copies)
    ]
    if not found:
        raise UnknownBookError(f"No migrated book is called exactly {name!r}. Give its whole title or its id.")
    if len(found) > 1:
        listed = ", ".join(book_id[:SHORTEST_ID] for book_id in found)
        raise UnknownBookError(f"{len(found)} migrated books are called {name!r}. Give the id of one: {listed}.")
    return found[0]


def _describe(copies: _Copies) -> MigratedBook:
    """A book has several copies if the collection held it under several names."""
    return {
        "book_title": copies[0].record.legacy_title,
        "book_id": copies[0].record.book_id,
        "legacy_chunks": sum(copy.chunk_count for copy in copies),
        "book_removed": any(copy.record.added_book for copy in copies),
    }


def _restore(store: PointStore, backups: Backups, book: MigratedBook, files: list[Path]) -> None:
    """The chunks come back before the tree goes, so a kill leaves both, and a second run finishes.

    What a model wrote for the tree's summaries stays, so that they cost nothing if the book is migrated again.
    """
    chunks = {chunk.id: chunk for file in files for chunk in backups.chunks(file)}
    with changing(store, book["book_id"]) as change:
        for point in store.retrieve(list(chunks)):
            if point.node().text != chunks[point.id].node().text:
                raise StoreError(
                    f"{book['book_title']!r} cannot be rolled back: another chunk now has the id {point.id}. "
                    f"Delete that chunk, or import {files[0].with_suffix('.jsonl.gz')} into a new collection."
                )
        store.upsert(list(chunks.values()))
        book["replies_kept"] = book["book_removed"] and store.first(replies_of(book["book_id"]), ()) is not None
        change.commit(None if book["book_removed"] else change.entry)
        store.flush()
    for file in files:
        backups.set_aside(file)
