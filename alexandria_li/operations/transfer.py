"""Export and import: a backup, the way from a folder to a server, and the way across an engine upgrade.

A file holds the points that belong to no book, and then the books one after another. So memory is
bounded by the largest book, and an import can commit each one as an ingest does.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path

from alexandria_li.codec import decode_entry, encode_entry, entry_id
from alexandria_li.errors import StoreError, UsageError
from alexandria_li.nodes import Chunk, Level, ManifestEntry
from alexandria_li.operations.export_file import read_archive, read_archive_desk, read_archive_header, write_archive
from alexandria_li.operations.keyword_index import with_keywords
from alexandria_li.operations.whole_books import (
    PAGE,
    StoredBook,
    is_a_pipelines,
    loose_points,
    stored_books,
    what_is_missing,
)
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.damage import DamageError
from alexandria_li.stores.describing import describe_pipeline_book
from alexandria_li.stores.desk_file import DeskFile
from alexandria_li.stores.header import check_model, prepare, read_header
from alexandria_li.stores.points import Point, tree_of
from alexandria_li.text.keywords import analyser_name
from alexandria_li.types import TransferReport

OnPoints = Callable[[int], None]  # Is told how many more points are done.


def export_library(
    store: PointStore, file: Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
) -> TransferReport:
    """Others may write meanwhile. Each book is exported as it was at one moment. A damaged library is not."""
    if os.path.lexists(file) and not (overwrite and file.is_file()):
        remedy = "Name another, or use --overwrite" if file.is_file() else "Name a file"
        raise UsageError(f"{file} exists already. {remedy}.")
    if store.dimension is None:
        raise StoreError(f"There is no library at {store.location} to export. Check its address and name.")
    store.check()
    header = read_header(store)
    described = {
        "dimension": store.dimension,
        "embedding_model": header.embedding_model,
        "analysers": header.analysers,
    }
    tally: Counter[str] = Counter(books=0)

    def points() -> Iterator[Point]:
        for group in _stored_groups(store):
            yield from group
            tally["books"] += bool(group and tree_of(group[0]))
            if on_progress:
                on_progress(len(group))

    count = write_archive(file, described, points(), DeskFile.of(store).rows())
    return {"file": str(file), "books": tally["books"], "points": count, "bytes": file.stat().st_size}


def import_library(
    store: PointStore, file: Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
) -> TransferReport:
    """Add the file's points. All of it is checked first, and after a kill the same call resumes."""
    described = read_archive_header(file)
    model, dimension = described.get("embedding_model"), described["dimension"]
    check_model(store, model, dimension)
    analysers = set(described.get("analysers", ()))
    for group in _filed_groups(file):
        analysers |= {analyser_name(point.node().book.language) for point in group if point.payload.get("chunk_level")}
        if not overwrite:
            _check_replaces_nothing(store, group, file)

    with store.writing():
        prepare(store, dimension, model, analysers)
        manifest.recover(store)
    tally: Counter[str] = Counter(books=0, points=0)
    for group in _filed_groups(file):
        _store_group(store, group, overwrite)
        tally.update(books=bool(tree_of(group[0])), points=len(group))
        if on_progress:
            on_progress(len(group))
    DeskFile.of(store).add_rows(read_archive_desk(file), overwrite=overwrite)
    store.optimize()
    store.flush()
    return {"file": str(file), "books": tally["books"], "points": tally["points"]}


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


def _stored_groups(store: PointStore) -> Iterator[list[Point]]:
    # Legacy chunks go first: a book that is migrated meanwhile is then exported twice, and not never.
    yield from _batches(loose_points(store))
    for book in stored_books(store):
        if (entry := book.entry) is None:
            yield book.points
        # A pipeline's book may be on its way, a batch at a time.
        elif not is_a_pipelines(entry) and (missing := what_is_missing(store, book)):
            raise DamageError.at(store.location, f"{entry.book.title!r} has lost some of its {missing}")
        else:
            yield [Point(entry_id(entry.book.id), encode_entry(entry)), *book.points]


def _filed_groups(file: Path) -> Iterator[list[Point]]:
    for book_id, points in groupby(read_archive(file), tree_of):
        yield from _batches(points, None if book_id else PAGE)


def _batches(points: Iterable[Point], size: int | None = PAGE) -> Iterator[list[Point]]:
    remaining = iter(points)
    while batch := list(islice(remaining, size)):
        yield batch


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
            "Import into a new collection, or use --overwrite to let the file win."
        )


def _store_group(store: PointStore, group: list[Point], overwrite: bool) -> None:
    if (entry := _entry_in(group)) is None:
        store.upsert(with_keywords(group))
    elif overwrite or _stored_entry(store, group) != entry:
        nodes = [point for point in group if point.id != entry_id(entry.book.id)]
        manifest.commit(store, entry, with_keywords(nodes), None)
