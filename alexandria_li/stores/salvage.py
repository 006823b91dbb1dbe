"""Reading what is left in a damaged shard, without changing it.

Only ids, payloads and dense vectors cannot be made again. Each segment is read alone, from a stand-in
that has just those files and fresh settings, so damage to any index or to another segment costs nothing.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

import qdrant_edge as edge

from alexandria_li.stores.damage import CONFIG, MEBIBYTE, segments_of
from alexandria_li.stores.edge_types import from_record, is_engine_failure, point_id
from alexandria_li.stores.files import copy_sparse, size_of
from alexandria_li.stores.points import Point, tree_of
from alexandria_li.stores.shard_layout import VectorKind

_T = TypeVar("_T")

_BATCH = 256
_IRREPLACEABLE = (
    *("*id_tracker.*", "payload_storage/tracker*", "payload_storage/page_*"),
    *("vector_storage/matrix.dat", "vector_storage/vectors/chunk_*", "vector_storage/vectors/status.dat"),
)
_SEGMENT_VERSION = "0.6.0"
_PAGE_BYTES = 32 * MEBIBYTE
_PAGES = {"page_size_bytes": _PAGE_BYTES, "block_size_bytes": 128, "region_size_blocks": 8192, "compression": "LZ4"}
_BYTES_FOR_A_PAGE = {"bitmask.dat": 32768, "gaps.dat": 192}  # Which blocks are free, which reading does not ask.
_SHORTEST_MAPPING, _VERSION_BYTES = 13, 8


class Remains:
    """The points that can still be read, book by book."""

    def __init__(self, segments: list[edge.EdgeShard]) -> None:
        self._ids: dict[str | None, dict[str, edge.EdgeShard]] = defaultdict(dict)
        for segment in segments:
            for batch in _batches(_ids_in(segment)):
                for point in _read(segment, batch, vectors=False):
                    self._ids[tree_of(point)].setdefault(point.id, segment)

    @property
    def book_ids(self) -> set[str]:
        return {each for each in self._ids if each}

    def points(self, book_id: str | None) -> Iterator[list[Point]]:
        """A book's points in batches, or with None those of no book. One whose vector is lost comes without."""
        by_segment = defaultdict(list)
        for each, segment in self._ids.get(book_id, {}).items():
            by_segment[segment].append(each)
        return (_read(segment, batch) for segment, ids in by_segment.items() for batch in _batches(ids))


@contextmanager
def remains_of(shard: Path, kind: VectorKind, scratch: Path) -> Iterator[Remains]:
    """`scratch` is a new folder on the same disk, which the caller deletes."""
    with ExitStack() as stack:
        opened = []
        # A point that is in two segments is newer in the one that takes writes.
        for segment in sorted(segments_of(shard), key=_is_indexed):
            folder = scratch / segment.name
            _make_stand_in(segment, folder / "segments" / segment.name, kind)
            if stand_in := _attempt(edge.EdgeShard.load, str(folder)):
                stack.callback(_attempt, stand_in.close)
                opened.append(stand_in)
        yield Remains(opened)


def vector_kind_of(shard: Path) -> VectorKind | None:
    """That of the shard's dense vectors, by the settings that can still be read."""
    kinds: Counter[VectorKind] = Counter()
    for file in chain([shard / CONFIG], shard.glob("segments/*/segment.json")):
        with suppress(OSError, ValueError, KeyError):
            content = json.loads(file.read_bytes())
            kinds[VectorKind.of((content.get("vectors") or content["config"]["vector_data"])[""])] += 1
    return max(kinds, key=kinds.__getitem__, default=None)


def _is_indexed(segment: Path) -> bool:
    return (segment / "vector_storage/matrix.dat").exists()


def _make_stand_in(segment: Path, target: Path, kind: VectorKind) -> None:
    payloads, vectors = target / "payload_storage", target / "vector_storage"
    payloads.mkdir(parents=True)
    for file in chain.from_iterable(map(segment.glob, _IRREPLACEABLE)):  # Not links: the engine writes as it loads.
        (copy := target / file.relative_to(segment)).parent.mkdir(parents=True, exist_ok=True)
        copy_sparse(file, copy)
    pages = 1 + max((int(page.stem.removeprefix("page_")) for page in payloads.glob("page_*")), default=0)
    for number in range(pages):
        if not size_of(page := payloads / f"page_{number}.dat"):
            _pad(page, _PAGE_BYTES)
    for name, size in _BYTES_FOR_A_PAGE.items():
        _pad(payloads / name, size * pages)
    _pad(tracker := payloads / "tracker.dat", max(-(-size_of(tracker) // MEBIBYTE), 1) * MEBIBYTE)
    _mend_counts(target, vectors / "vectors/status.dat")

    storage = {
        "size": kind.dimension,
        "datatype": kind.datatype,
        "distance": "Cosine",
        "index": {"type": "plain", "options": {}},
        "storage_type": "Mmap" if _is_indexed(segment) else "ChunkedMmap",
    }
    config = {"vector_data": {"": storage}, "payload_storage_type": {"type": "mmap"}}
    (target / "segment.json").write_text(json.dumps({"version": None, "config": config}))
    (target / "version.info").write_text(_SEGMENT_VERSION)
    (payloads / "config.json").write_text(json.dumps({"mode": "mutable", **_PAGES}))


def _mend_counts(segment: Path, vector_count: Path) -> None:
    """The engine drops a point that has no version, and a vector that is past its count."""
    versions = segment / "mutable_id_tracker.versions"
    if vector_count.parent.exists() and size_of(vector_count) < 8:
        vector_count.write_bytes((size_of(versions) // _VERSION_BYTES).to_bytes(8, "little"))
    if points := size_of(segment / "mutable_id_tracker.mappings") // _SHORTEST_MAPPING:
        versions.write_bytes((1).to_bytes(_VERSION_BYTES, "little") * points)
    elif size_of(mappings := segment / "id_tracker.mappings"):
        with mappings.open("rb") as stream:
            points = min(int.from_bytes(stream.read(8), "little"), size_of(mappings))
        (segment / "id_tracker.versions").write_bytes((1).to_bytes(_VERSION_BYTES, "little") * points)
        _pad(segment / "id_tracker.deleted", -(-points // 64) * 8)


def _pad(file: Path, size: int) -> None:
    with file.open("ab") as stream:
        stream.truncate(max(size, stream.tell()))


def _ids_in(segment: edge.EdgeShard) -> list[str]:
    found = _attempt(lambda: segment.scroll(edge.ScrollRequest(None, segment.info().points_count + 1, None, False)))
    return [str(record.id) for record in found[0]] if found else []


def _batches(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))


def _read(segment: edge.EdgeShard, ids: list[str], *, vectors: bool = True) -> list[Point]:
    """One bad point fails its whole batch, which is then read a point at a time."""
    if (records := _attempt(segment.retrieve, [point_id(each) for each in ids], True, vectors)) is not None:
        return [from_record(record) for record in records if record.payload]
    if len(ids) > 1:
        return [point for each in ids for point in _read(segment, [each], vectors=vectors)]
    return _read(segment, ids, vectors=False) if vectors else []


def _attempt(call: Callable[..., _T], *arguments: object) -> _T | None:
    """What the engine returns, or None if it fails. Its panics, which it prints itself, are kept off the screen."""
    shown = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        return call(*arguments)
    except BaseException as error:
        if not is_engine_failure(error):
            raise
        return None
    finally:
        os.dup2(shown, 2)
        os.close(shown)
