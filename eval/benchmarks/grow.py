"""Make a large library from a small one: its books, and then synthetic copies of them.

A copy keeps its book's text, so every keyword's postings grow with the library. Each passage's vector is
blended with that of a real passage elsewhere, which keeps it among real vectors without being a duplicate.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alexandria_li import Library
from alexandria_li.errors import UsageError
from alexandria_li.nodes import Level, ManifestEntry, Payload, node_id, stable_id
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.stores import changes
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import all_of, at_level, equals
from alexandria_li.stores.header import read_header
from alexandria_li.stores.points import Point
from eval.benchmarks.measuring import Figures, command, report

_TREE = at_level(Level.CHAPTER, Level.SECTION, Level.PASSAGE)
_LINKS = ("id", "parent_id", "section_id", "parent_section_id")
_BLEND = 0.8


def grow(source: Path, target: Path, passages: int) -> Figures:
    """It can be stopped and run again, also with a larger number."""
    with Library.open(source) as small:
        books = [_read(small, entry) for entry in catalogue_of(small.store).entries.values()]
        model = read_header(small.store).embedding_model
    if not books:
        raise UsageError(f"{source} holds no books. Make a library with `alexandria ingest` first.")
    if source.resolve() == target.resolve():
        raise UsageError("Synthetic books would spoil this library. Name a new folder for them.")
    started = time.perf_counter()
    with Library.open(target) as large:
        stored = {key: entry.passage_count for key, entry in catalogue_of(large.store).entries.items()}
        for book in _books_without_end(books):
            if sum(stored.values()) >= passages:
                break
            if book.entry.book.id not in stored:
                stored[book.entry.book.id] = changes.commit(large.store, book.entry, book.points, model).passage_count
                print(f"{sum(stored.values()):,} passages", end="\r", flush=True)
        large.store.optimize()
    return {"passages": sum(stored.values()), "seconds": round(time.perf_counter() - started)}


def _read(library: Library, entry: ManifestEntry) -> BuiltBook:
    found = library.store.scroll(all_of(equals("book_id", entry.book.id), _TREE), vectors=True)
    points = [Point(each.id, each.payload, np.array(each.dense, np.float32), each.sparse) for each in found]
    points.sort(key=lambda each: (each.payload["section_index"], each.payload.get("sequence_index", 0)))
    return BuiltBook(entry, points, [])


def _books_without_end(books: Sequence[BuiltBook]) -> Iterator[BuiltBook]:
    yield from books
    vectors = np.array([each.dense for book in books for each in book.points if _is_passage(each)])
    generator = np.random.default_rng(0)
    for number in count(1):
        for book in books:
            elsewhere = generator.integers(len(vectors)) + np.arange(book.entry.passage_count)
            yield _copy(book, number, vectors[elsewhere % len(vectors)])


def _copy(book: BuiltBook, number: int, others: NDArray[np.float32]) -> BuiltBook:
    revision = stable_id(book.entry.book.revision, number)
    renamed = {
        "book_id": stable_id(book.entry.book.id, number),
        "book_title": f"{book.entry.book.title} (synthetic {number})",
        "revision": revision,
    }
    ids = {point.id: _id_in(revision, point.payload) for point in book.points}
    # The store normalises vectors, so a section's or a chapter's may be the sum of its passages'.
    vectors: dict[str, NDArray[np.float32]] = {}
    for passage, other in zip(filter(_is_passage, book.points), others, strict=True):
        blend = np.asarray(passage.dense) + _BLEND * other
        for node in filter(None, map(passage.payload.get, _LINKS)):
            vectors[node] = vectors.get(node, 0) + blend

    def moved(point: Point) -> Point:
        links = {key: ids[point.payload[key]] for key in _LINKS if point.payload.get(key)}
        return Point(ids[point.id], point.payload | renamed | links, vectors[point.id], point.sparse)

    info = replace(book.entry.book, id=renamed["book_id"], title=renamed["book_title"], revision=revision)
    return BuiltBook(replace(book.entry, book=info), list(map(moved, book.points)), [])


def _id_in(revision: str, node: Payload) -> str:
    place = [node[key] for key in ("section_index", "sequence_index") if key in node]
    return node_id(revision, Level(node["chunk_level"]), *place)


def _is_passage(point: Point) -> bool:
    return bool(point.payload["chunk_level"] == Level.PASSAGE)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("grow", __doc__)
    parser.add_argument("source", type=Path, help="a library, which is only read")
    parser.add_argument("target", type=Path, help="a new folder")
    parser.add_argument("--passages", type=int, default=500_000)
    given = parser.parse_args(arguments)
    report(given.out, lambda: grow(given.source, given.target, given.passages))


if __name__ == "__main__":
    main()
