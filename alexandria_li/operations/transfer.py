"""Export and import: a backup, and the way between a folder and a server.

A file holds the points that belong to no book, and then the books one after another. So memory is
bounded by the largest book, and an import can commit each one as an ingest does.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import groupby
from pathlib import Path

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.codec import decode_entry, encode_entry, entry_id
from alexandria_li.errors import ReadError, StoreError, UsageError
from alexandria_li.nodes import Chunk, Level, ManifestEntry, Payload
from alexandria_li.notices import command_line, upkeep
from alexandria_li.operations.export_file import read_archive, read_archive_desk, read_archive_header, write_archive
from alexandria_li.operations.legacy.replacing import Replacer
from alexandria_li.operations.merging import merge_book
from alexandria_li.operations.whole_books import (
    PAGE,
    StoredBook,
    is_a_pipelines,
    loose_points,
    stored_books,
    what_is_missing,
)
from alexandria_li.stores import changes, manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.damage import REPAIR
from alexandria_li.stores.describing import describe_pipeline_book
from alexandria_li.stores.desk_file import DeskFile
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.header import check_model, prepare, read_header
from alexandria_li.stores.points import Point, batches, tree_of, with_keywords
from alexandria_li.text.keywords import analyser_name
from alexandria_li.text.names import short_id
from alexandria_li.text.words import counted, spelled_out
from alexandria_li.types import Failure, TransferReport

OnPoints = Callable[[int], None]  # Is told how many more points are done.

_REPLACED = "{!r} replaced {} with its text. `alexandria migrate --rollback {} --apply` brings them back."
_KEPT_BOOK = "{}: the library's version is newer or has vectors, and stays. For the file's, remove the book first."
_KEPT_ROWS = "Of the conversations and notes, the library keeps its own version of {}."


def export_library(
    store: PointStore, file: Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
) -> TransferReport:
    """Others may write meanwhile. Each book is exported as it was at one moment. Damaged files are not."""
    if os.path.lexists(file) and not (overwrite and file.is_file()):
        remedy = "Name another, or use --overwrite" if file.is_file() else "Name a file"
        raise UsageError(f"{file} exists already. {remedy}.")
    if store.dimension is None:
        raise StoreError(f"There is no library at {store.location} to export. Check its address and name.")
    spare_damage = store.check(deep=True)
    desk, left_out = DeskFile.of(store), list[ManifestEntry]()
    rows = list(desk.rows())
    if file.exists():
        _check_has_no_lost_notes(file, rows, desk.identity)
    header = read_header(store)
    described = {
        "dimension": store.dimension,
        "embedding_model": header.embedding_model,
        "analysers": header.analysers,
        "desk": desk.identity,
    }
    tally: Counter[str] = Counter(books=0)

    def points() -> Iterator[Point]:
        for group in _stored_groups(store, left_out):
            yield from group
            tally["books"] += bool(group and tree_of(group[0]))
            if on_progress:
                on_progress(len(group))
        if file.exists() and (left_out or store.lossy_repairs):
            _check_has_no_lost_book(store, file, {entry.book.id for entry in left_out})

    count = write_archive(file, described, points(), rows)
    remedy = "is not whole, and was left out. Ingest it again, repair the library from an export, or remove it."
    failures: list[Failure] = [{"path": each.source, "reason": f"{each.book.title} {remedy}"} for each in left_out]
    return {
        "file": str(file),
        "books": tally["books"],
        "points": count,
        "bytes": file.stat().st_size,
        "warnings": [upkeep(f"The library needs a repair: {spare_damage}.", REPAIR)] if spare_damage else [],
        "left_out": failures,
    }


def import_library(
    replacer: Replacer,
    embedder: Callable[[str], BaseEmbedding],
    file: Path,
    *,
    overwrite: bool = False,
    on_progress: OnPoints | None = None,
) -> TransferReport:
    """Add the file's points. All of it is checked first, and after a kill the same call resumes."""
    store, described = replacer.store, read_archive_header(file)
    model, dimension = described.get("embedding_model"), described["dimension"]
    if not check_model(store, model, dimension).embedding_model and model and store.size():
        check_embedder(catalogue_of(store), embedder(model))  # Its legacy chunks may be another model's.
    analysers = set(described.get("analysers", ()))
    for group in _filed_groups(file):
        analysers |= {analyser_name(point.node().book.language) for point in group if point.payload.get("chunk_level")}
        if not overwrite:
            _check_replaces_nothing(store, group, file)

    (desk := DeskFile.of(store)).check()

    with store.writing():
        prepare(store, dimension, model, analysers)
        changes.recover(store)
    tally, warnings = Counter(books=0, points=0), []
    had, titles = catalogue_of(store).entries.keys(), set[str]()
    for in_books, books in groupby(filed_books(file, store), lambda book: book.entry is not None):
        with nullcontext() if in_books else store.writing():  # A legacy book's chunks are all over the file.
            for book in books:
                titles.update(str(point.payload.get("book_title")) for point in book.points)
                if book.entry is None:
                    _store_loose(store, book.points)
                elif not merge_book(store, book.entry, book.points):
                    warnings.append(_KEPT_BOOK.format(book.entry.book.title))
                tally.update(books=in_books, points=(count := len(book.points) + in_books))
                if on_progress:
                    on_progress(count)
    titles = set(map(spelled_out, titles))
    for entry in catalogue_of(store).entries.values():  # The file may have brought the tree, or the chunks.
        is_filed, is_added = spelled_out(entry.book.title) in titles, entry.book.id not in had
        if is_filed and (gone := replacer.apply_to_stored(entry, is_added=is_added)):
            warnings.append(_REPLACED.format(entry.book.title, counted(gone, "legacy chunk"), short_id(entry.book.id)))
    if kept := desk.add_rows(read_archive_desk(file), overwrite=overwrite):
        warnings.append(_KEPT_ROWS.format(counted(kept, "item")))
    store.optimize()
    store.flush()
    return {"file": str(file), "books": tally["books"], "points": tally["points"], "warnings": warnings, "left_out": []}


def check_export(file: Path) -> None:
    """Raise unless all of the file can be read."""
    for _ in read_archive(file):
        pass


def filed_books(file: Path, store: PointStore) -> Iterator[StoredBook]:
    """The books of an export that suits this store. Its loose points come in batches, with no entry."""
    described = read_archive_header(file)
    check_model(store, described.get("embedding_model"), described["dimension"])
    for group in _filed_groups(file):
        entry = _entry_in(group)
        yield StoredBook(entry, [point for point in group if not entry or point.id != entry_id(entry.book.id)])


def _stored_groups(store: PointStore, left_out: list[ManifestEntry]) -> Iterator[list[Point]]:
    # Legacy chunks go first: a book that is migrated meanwhile is then exported twice, and not never.
    yield from batches(loose_points(store), PAGE)
    for book in stored_books(store):
        if (entry := book.entry) is None:
            yield book.points
        # A pipeline's book may be on its way, a batch at a time.
        elif not is_a_pipelines(entry) and what_is_missing(store, book):
            left_out.append(entry)
        else:
            yield [Point(entry_id(entry.book.id), encode_entry(entry)), *book.points]


def _check_has_no_lost_notes(file: Path, rows: list[Payload], identity: int | None) -> None:
    here = {row["id"] for row in rows}
    with suppress(ReadError):  # Then it is no good export.
        is_another_desks = read_archive_header(file).get("desk", 0) != identity
        if is_another_desks and any(row["id"] not in here for row in read_archive_desk(file)):
            raise _only_copy(file, "conversations or notes")


def _check_has_no_lost_book(store: PointStore, file: Path, left_out: set[str]) -> None:
    """After a repair that saved everything, what the library lacks has been removed on purpose."""
    doubts = store.lossy_repairs
    with suppress(ReadError):
        for group in _filed_groups(file):
            filed, own = _entry_in(group), _stored_entry(store, group)
            if filed and (filed.book.id in left_out or (doubts and not own)):
                raise _only_copy(file, f"the book {filed.book.title!r}", doubts)
            if doubts and filed and own and filed.summary_model and not own.summary_model:
                raise _only_copy(file, f"summaries of {filed.book.title!r}", doubts)
            if doubts and not filed and len(store.retrieve([point.id for point in group], ())) < len(group):
                raise _only_copy(file, "legacy chunks or other points", doubts)


def _only_copy(file: Path, what: str, doubts: Sequence[Path] = ()) -> StoreError:
    accept = f"If that is as you want it, delete {doubts[0]}. Otherwise export" if doubts else "Export"
    message = f"{file} has {what} that the library lacks, and was not replaced. {accept} to another file, or restore."
    return StoreError(upkeep(message, f"{REPAIR} --from-export {command_line(str(file))}"))


def _filed_groups(file: Path) -> Iterator[list[Point]]:
    for book_id, points in groupby(read_archive(file), tree_of):
        yield from batches(points, None if book_id else PAGE)


def _entry_in(group: list[Point]) -> ManifestEntry | None:
    """The entry of the book that the points make up. An older export has none for a pipeline's book."""
    if not tree_of(group[0]):
        return None
    if group[0].payload["chunk_level"] == Level.BOOK:
        return decode_entry(group[0].payload)
    nodes = [node for point in group if not isinstance(node := point.node(), Chunk)]
    return describe_pipeline_book(nodes) if nodes else None


def _stored_entry(store: PointStore, group: list[Point]) -> ManifestEntry | None:
    return manifest.entry_of(store, book_id) if (book_id := tree_of(group[0])) else None


def _check_replaces_nothing(store: PointStore, group: list[Point], file: Path) -> None:
    clash, entry = None, _entry_in(group)
    if (stored := _stored_entry(store, group)) and stored != entry:
        clash = f"another version of {stored.book.title!r}"
    elif entry is None:
        filed = {point.id: point.payload for point in group}
        others = (point.id for point in store.retrieve(list(filed)) if point.payload != filed[point.id])
        clash = next((f"another point with the id {each}" for each in others), None)
    if clash:
        raise StoreError(
            f"{store.location} has {clash} than {file}. Nothing was imported. "
            "Import into a new collection, or use --overwrite to keep the newer of each."
        )


def _store_loose(store: PointStore, points: list[Point]) -> None:
    """Nothing tells their age, so the file's win. One that comes with no vector keeps its own."""
    own = {each.id: each for each in store.retrieve([each.id for each in points if each.dense is None], vectors=True)}
    for point in points:
        if point.id in own and own[point.id].payload.get("text") == point.payload.get("text"):
            point.dense = own[point.id].dense
    store.upsert(with_keywords(points))
