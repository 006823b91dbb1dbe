"""How a shard keeps its data: in segments of bounded size, mapped from disk and read as queries need them."""

from pathlib import Path

import qdrant_edge as edge

from alexandria_li.stores.optimizer import Limits
from alexandria_li.stores.points import INTEGER_INDEXES, KEYWORD_INDEXES
from alexandria_li.text.keywords import KEYWORD_FIELDS

GRAPH_LINKS, GRAPH_BUILD_DEPTH = 16, 100  # HNSW's m and ef_construct.
POINTS_BEFORE_INDEXING = 10_000  # Fewer are scanned, and their indexes are rebuilt on each opening.
POINTS_BETWEEN_OPTIMIZING = 20_000

_POINTS_IN_A_SEGMENT = 130_000  # The most that one optimisation rebuilds,
_POINTS_AFTER_SMALL_WRITE = 40_000  # and the most when only a few books were added.
_SPARE_SEGMENTS = 5  # With fewer, the same points are merged again and again.
# A filter that leaves fewer of a segment's points than this is answered exactly. One that leaves more
# keeps enough of the graph for ACORN to walk it, so no graph is built for any filter.
POINTS_SCANNED = _POINTS_IN_A_SEGMENT // 5
_FEWEST_TO_VACUUM, _LEAST_ALIVE = 1000, 0.8  # The engine's own rule for reclaiming deleted points.
_ON_DISK = edge.Memory.Cold


def create_shard(path: Path, dimension: int) -> None:
    shard = edge.EdgeShard.create(str(path), _config(dimension))
    try:
        keywords = edge.KeywordIndexParams(memory=_ON_DISK, enable_hnsw=False)
        integers = edge.IntegerIndexParams(memory=_ON_DISK, enable_hnsw=False)
        indexes = dict.fromkeys(KEYWORD_INDEXES, keywords) | dict.fromkeys(INTEGER_INDEXES, integers)
        for key, kind in indexes.items():
            shard.update(edge.UpdateOperation.create_field_index(key, kind))
    finally:
        shard.close()


def may_need_optimizing(path: Path, points: int) -> bool:
    """False for a small shard with little to reclaim, which spares most small writes a child process."""
    ever_stored = sum(file.stat().st_size // 8 for file in path.glob("segments/*/*id_tracker.versions"))
    return points >= POINTS_BEFORE_INDEXING or (
        ever_stored >= _FEWEST_TO_VACUUM and points < _LEAST_ALIVE * ever_stored
    )


def optimizer_limits(dimension: int, points: int, segments: int, written: int) -> Limits:
    """A backlog of small segments is merged a little at a time, and only by writers of many points."""
    largest = _POINTS_IN_A_SEGMENT if written >= POINTS_BETWEEN_OPTIMIZING else _POINTS_AFTER_SMALL_WRITE
    return Limits(
        indexing_threshold=kilobytes(POINTS_BEFORE_INDEXING, dimension),
        max_segment_size=kilobytes(largest, dimension),
        default_segment_number=max(points * 5 // (4 * _POINTS_IN_A_SEGMENT) + _SPARE_SEGMENTS, segments - 1),
    )


def kilobytes(points: int, dimension: int) -> int:
    """The size of so many dense vectors, by which Qdrant measures a segment."""
    return points * dimension * 4 // 1024


def _config(dimension: int) -> edge.EdgeConfig:
    scanned = kilobytes(POINTS_SCANNED, dimension)
    keywords = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf, memory=_ON_DISK)
    return edge.EdgeConfig(
        vectors=edge.EdgeVectorParams(dimension, edge.Distance.Cosine, memory=_ON_DISK),
        sparse_vectors=dict.fromkeys(KEYWORD_FIELDS.values(), keywords),
        payload_memory=_ON_DISK,
        hnsw_config=edge.HnswIndexConfig(
            m=GRAPH_LINKS, ef_construct=GRAPH_BUILD_DEPTH, full_scan_threshold=scanned, payload_m=0, memory=_ON_DISK
        ),
        quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8, memory=_ON_DISK),
        optimizers=edge.EdgeOptimizersConfig(
            indexing_threshold=kilobytes(POINTS_BEFORE_INDEXING, dimension),
            max_segment_size=kilobytes(_POINTS_AFTER_SMALL_WRITE, dimension),
            default_segment_number=_SPARE_SEGMENTS,
        ),
    )
