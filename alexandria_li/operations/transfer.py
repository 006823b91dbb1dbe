"""Export and import: a backup, the way from a folder to a server, and the way across an engine upgrade.

A file holds the points that belong to no book, and then the books one after another. So memory is
bounded by the largest book, and an import can commit each one as an ingest does.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from alexandria_li.codec import decode_entry, encode_entry, entry_id
from alexandria_li.errors import StoreError, UsageError
from alexandria_li.nodes import Chunk, Level, ManifestEntry, Node, Passage, Section
from alexandria_li.operations.export_file import read_archive, read_archive_header, write_archive
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import all_of, any_of, at_level, equals, is_empty, none_of
from alexandria_li.stores.header import check_model, prepare, read_header
from alexandria_li.stores.points import Point, keyword_vectors
from alexandria_li.text.keywords import KEYWORD_FIELDS, analyser_name
from alexandria_li.types import TransferReport

OnPoints = Callable[[int], None]  # Is told how many more points are done.

_BATCH = 256
_TREE_KEYS = ("book_id", "revision", "chunk_level")
_OUTSIDE_TREES = any_of(*map(is_empty, _TREE_KEYS))
_BOOKKEEPING = any_of(at_level(Level.LIBRARY), all_of(at_level(Level.BOOK), none_of(is_empty("state"))))


def export_library(
    store: PointStore, file: Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
) -> TransferReport:
    """Others may write meanwhile. Each book is exported as it was at one moment."""
    if os.path.lexists(file) and not (overwrite and file.is_file()):
        remedy = "Name another, or use --overwrite" if file.is_file() else "Name a file"
        raise UsageError(f"{file} exists already. {remedy}.")
    if store.dimension is None:
        raise StoreError(f"There is no library at {store.location} to export. Check its address and name.")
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
            tally["books"] += bool(group and _book_of(group[0]))
            if on_progress:
                on_progress(len(group))

    count = write_archive(file, described, points())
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
        tally.update(books=bool(_book_of(group[0])), points=len(group))
        if on_progress:
            on_progress(len(group))
    store.optimize()
    store.flush()
    return {"file": str(file), "books": tally["books"], "points": tally["points"]}


def _stored_groups(store: PointStore) -> Iterator[list[Point]]:
    # Legacy chunks go first: a book that is migrated meanwhile is then exported twice, and not never.
    loose = all_of(_OUTSIDE_TREES, none_of(_BOOKKEEPING), manifest.visible(store))
    yield from _batches(store.scroll(loose, vectors=True, page_size=_BATCH))
    for book_id in sorted(store.distinct("book_id", none_of(_OUTSIDE_TREES))):
        yield _stored_book(store, book_id)


def _stored_book(store: PointStore, book_id: str) -> list[Point]:
    while True:
        with store.session():
            entry, visible = state = manifest.entry_of(store, book_id), manifest.visible(store)
            nodes = all_of(equals("book_id", book_id), none_of(_OUTSIDE_TREES, at_level(Level.BOOK)), visible)
            points = list(store.scroll(nodes, vectors=True, page_size=_BATCH))
            if state == (manifest.entry_of(store, book_id), manifest.visible(store)):
                return [Point(entry_id(book_id), encode_entry(entry)), *points] if entry else points


def _filed_groups(file: Path) -> Iterator[list[Point]]:
    for book_id, points in groupby(read_archive(file), _book_of):
        yield from _batches(points, None if book_id else _BATCH)


def _book_of(point: Point) -> str | None:
    """The id of the book in whose tree the point is."""
    return point.payload["book_id"] if all(point.payload.get(key) for key in _TREE_KEYS) else None


def _batches(points: Iterable[Point], size: int | None = _BATCH) -> Iterator[list[Point]]:
    remaining = iter(points)
    while batch := list(islice(remaining, size)):
        yield batch


def _entry_in(group: list[Point]) -> ManifestEntry | None:
    """The entry of the book that the points make up. An older export has none for a pipeline's book."""
    if not _book_of(group[0]):
        return None
    if group[0].payload["chunk_level"] == Level.BOOK:
        return decode_entry(group[0].payload)
    nodes = [node for point in group if not isinstance(node := point.node(), Chunk)]
    return manifest.describe_pipeline_book(nodes) if nodes else None


def _stored_entry(store: PointStore, group: list[Point]) -> ManifestEntry | None:
    return manifest.entry_of(store, book_id) if (book_id := _book_of(group[0])) else None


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
        store.upsert(_with_keywords(group))
    elif overwrite or _stored_entry(store, group) != entry:
        nodes = [point for point in group if point.id != entry_id(entry.book.id)]
        manifest.commit(store, entry, _with_keywords(nodes), None)


def _with_keywords(points: list[Point]) -> list[Point]:
    """The points, each with its keyword vector. Legacy chunks get none: they would skew the word statistics."""
    nodes = [point.node() for point in points]
    chapters = _chapter_texts(nodes)
    for point, node in zip(points, nodes, strict=True):
        point.sparse = {name: each for name, each in point.sparse.items() if name in KEYWORD_FIELDS.values()}
        if point.payload.get("chunk_level") and point.dense is not None and not point.sparse:
            text = chapters.get(node.id, node.text)
            if isinstance(node, Section) and node.chapter_id in chapters:
                text = chapters[node.chapter_id][node.start : node.end]
            point.sparse = keyword_vectors(replace(node, text=text))
    return points


def _chapter_texts(nodes: list[Node]) -> dict[str | None, str]:
    """Each chapter's text from the passages that tile it, since its own may be cut short."""
    parts = defaultdict(list)
    for passage in sorted((each for each in nodes if isinstance(each, Passage)), key=lambda each: each.index):
        parts[passage.chapter_id].append(passage.text)
    return {chapter: "".join(texts) for chapter, texts in parts.items()}
