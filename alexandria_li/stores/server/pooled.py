"""Where a server keeps the vectors of chapters, sections, abstracts and summaries: out of a plain client's way.

A program that searches the default vector with no filter must find only passages and legacy chunks. So the upper
levels keep their dense vector in a sparse field, with every dimension present. At length 1 its dot product is the
cosine. A second dense field would cost every point its size, and change the shape of the collection's `vectors`.

A search of that field reads every point that has its indices, so each level has its own range of them.
"""

from collections.abc import Sequence

import numpy as np
from qdrant_client import models

from alexandria_li.models.vectors import DenseVector, unit
from alexandria_li.nodes import Level, Payload
from alexandria_li.stores.filters import Filter, is_empty

POOLED = "pooled"
UPPER_LEVELS = (Level.SECTION, Level.CHAPTER, Level.ABSTRACT, Level.SUMMARY)  # Stored indices follow this order.
# Below this many matches in a segment, the server scores them one by one, which costs twenty times as much a point
# as reading the whole field does.
POINTS_SCORED_SINGLY = 1000

_LEVEL_KEY = "chunk_level"


def is_upper(payload: Payload) -> bool:
    """Whether the point's vector belongs in the field. Another program's own parents have no revision, and stay."""
    return bool(payload.get("revision")) and payload.get(_LEVEL_KEY) in UPPER_LEVELS


def to_sparse(vector: DenseVector, levels: Sequence[str]) -> models.SparseVector:
    """The vector in the range of each level: a point's own, or all that a search may match."""
    size, ranges = len(vector), [number for number, level in enumerate(UPPER_LEVELS) if level in levels]
    indices = [number * size + index for number in ranges for index in range(size)]
    return models.SparseVector(indices=indices, values=unit(vector).tolist() * len(ranges))


def to_dense(vector: models.SparseVector, dimension: int) -> list[float]:
    dense = np.zeros(dimension)
    dense[np.array(vector.indices) % dimension] = vector.values
    return [*dense.tolist()]


def upper_levels(where: Filter) -> list[Level]:
    """Those that the filter's conditions on the level do not rule out."""
    return [level for level in UPPER_LEVELS if _matches(where, level) is not False]


def _matches(where: Filter, level: Level) -> bool | None:
    """Whether the points of this level match. None if that depends on more than their level."""
    if where.keys() <= {"must", "should", "must_not"}:
        must, should, must_not = (
            [_matches(each, level) for each in where.get(clause, ())] for clause in ("must", "should", "must_not")
        )
        if should:
            must.append(True if True in should else None if None in should else False)
        must += [None if each is None else not each for each in must_not]
        return False if False in must else None if None in must else True
    if where == is_empty(_LEVEL_KEY):
        return False
    match = where.get("match", {}) if where.get("key") == _LEVEL_KEY else {}
    if "any" in match:
        return level in match["any"]
    return bool(level == match["value"]) if "value" in match else None
