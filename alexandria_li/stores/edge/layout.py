"""How a shard keeps its data: in segments of bounded size, mapped from disk and read as queries need them."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import qdrant_edge as edge

from alexandria_li.stores.edge.dictionary import CODE, DICTIONARY, OWN_KEYWORDS
from alexandria_li.stores.files import MEBIBYTE
from alexandria_li.stores.points import (
    GRAPH_BUILD_DEPTH,
    GRAPH_LINKS,
    INTEGER_INDEXES,
    POINTS_SCANNED,
    kilobytes,
)
from alexandria_li.text.keywords import KEYWORD_FIELDS

CONFIG = "edge_config.json"
POINTS_BEFORE_INDEXING = 10_000  # Fewer are scanned, and their indexes are rebuilt on each opening.
POINTS_BETWEEN_OPTIMIZING = 20_000  # At least,
MOST_POINTS_BETWEEN_OPTIMIZING = 105_000  # and at most: a segment that is too full ever to be merged.

_POINTS_IN_A_SEGMENT = 130_000  # The most that one optimisation rebuilds,
_POINTS_AFTER_SMALL_WRITE = 40_000  # and the most when only a few books were added.
_SPARE_SEGMENTS = 5  # With fewer, the same points are merged again and again.
_FEWEST_TO_VACUUM, _LEAST_ALIVE = 1000, 0.8  # The engine's own rule for reclaiming deleted points.
_ON_DISK = edge.Memory.Cold
# Half precision moves a cosine by about 0.0001. The first release made shards of float32, with int8 copies beside them.
DATATYPE, HALF = "float16", edge.VectorStorageDatatype.Float16
_SMALL_LOG = {"segment_capacity": 4 * MEBIBYTE, "segment_queue_len": 0, "retain_closed": 1}  # The default takes 70 MB.


class VectorKind(NamedTuple):
    dimension: int
    datatype: str

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """From a dense field's settings, as the engine writes them."""
        return cls(settings["size"], settings.get("datatype") or "float32")


class Limits(NamedTuple):
    """Named as in the engine's configuration. It measures a segment by the kilobytes of its dense vectors."""

    indexing_threshold: int
    max_segment_size: int
    default_segment_number: int  # Merging stops when no more than these are left.


def segments_of(path: Path) -> list[Path]:
    """A shard's segments, without those that the engine has begun to delete."""
    return sorted(each for each in path.glob("segments/*") if each.is_dir() and "." not in each.name)


def create_shard(path: Path, dimension: int) -> None:
    # The log's settings can only be given in the file, which the engine has to write first.
    edge.EdgeShard.create(str(path), _config(dimension)).close()
    (path / CONFIG).write_text(json.dumps(read_config(path) | {"wal_options": _SMALL_LOG}), encoding="utf-8")
    shutil.rmtree(path / "wal")
    (path / DICTIONARY).touch()
    shard = edge.EdgeShard.load(str(path))
    try:
        keywords = edge.KeywordIndexParams(memory=_ON_DISK, enable_hnsw=False)
        integers = edge.IntegerIndexParams(memory=_ON_DISK, enable_hnsw=False)
        indexes = dict.fromkeys((CODE, *OWN_KEYWORDS), keywords) | dict.fromkeys(INTEGER_INDEXES, integers)
        for key, kind in indexes.items():
            shard.update(edge.UpdateOperation.create_field_index(key, kind))
    finally:
        shard.close()


def dense_fields(path: Path) -> dict[str, VectorKind]:
    return {name: VectorKind.of(each) for name, each in read_config(path)["vectors"].items()}


def may_need_optimizing(path: Path, points: int) -> bool:
    """False for a small shard with little to reclaim, which spares most small writes a child process."""
    ever_stored = sum(file.stat().st_size // 8 for file in path.glob("segments/*/*id_tracker.versions"))
    return points >= POINTS_BEFORE_INDEXING or (
        ever_stored >= _FEWEST_TO_VACUUM and points < _LEAST_ALIVE * ever_stored
    )


def optimizer_limits(path: Path, points: int, segments: int, written: int) -> Limits:
    """A backlog of small segments is merged a little at a time, and only by writers of many points."""
    largest = _POINTS_IN_A_SEGMENT if written >= POINTS_BETWEEN_OPTIMIZING else _POINTS_AFTER_SMALL_WRITE
    kinds = dense_fields(path).values()
    return Limits(
        indexing_threshold=min(kilobytes(POINTS_BEFORE_INDEXING, *kind) for kind in kinds),
        max_segment_size=max(kilobytes(largest, *kind) for kind in kinds),
        default_segment_number=max(points * 5 // (4 * _POINTS_IN_A_SEGMENT) + _SPARE_SEGMENTS, segments - 1),
    )


def read_config(path: Path) -> dict[str, Any]:
    return dict(json.loads((path / CONFIG).read_bytes()))


def _config(dimension: int) -> edge.EdgeConfig:
    scanned = kilobytes(POINTS_SCANNED, dimension, DATATYPE)
    keywords = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf, datatype=HALF, memory=_ON_DISK)
    return edge.EdgeConfig(
        vectors=edge.EdgeVectorParams(dimension, edge.Distance.Cosine, datatype=HALF, memory=_ON_DISK),
        sparse_vectors=dict.fromkeys(KEYWORD_FIELDS.values(), keywords),
        payload_memory=_ON_DISK,
        id_tracker_memory=_ON_DISK,  # Or opening would read every id.
        hnsw_config=edge.HnswIndexConfig(
            m=GRAPH_LINKS, ef_construct=GRAPH_BUILD_DEPTH, full_scan_threshold=scanned, payload_m=0, memory=_ON_DISK
        ),
        optimizers=edge.EdgeOptimizersConfig(
            indexing_threshold=kilobytes(POINTS_BEFORE_INDEXING, dimension, DATATYPE),
            max_segment_size=kilobytes(_POINTS_AFTER_SMALL_WRITE, dimension, DATATYPE),
            default_segment_number=_SPARE_SEGMENTS,
        ),
    )
