"""Where a server keeps the vectors of chapters, sections, abstracts and summaries: out of a plain client's way.

A program that searches the default vector with no filter must find only passages and legacy chunks. So the upper
levels keep their dense vector in a sparse field, with every dimension present. At length 1 its dot product is the
cosine. A second dense field would cost every point its size, and change the shape of the collection's `vectors`.
"""

import numpy as np
from qdrant_client import models

from alexandria_li.models.vectors import DenseVector, unit
from alexandria_li.nodes import Level, Payload
from alexandria_li.stores.filters import Filter, is_empty

POOLED = "pooled"
UPPER_LEVELS = (Level.CHAPTER, Level.SECTION, Level.ABSTRACT, Level.SUMMARY)

_LEVEL_KEY = "chunk_level"


def is_upper(payload: Payload) -> bool:
    """Whether the point's vector belongs in the field. Another program's own parents have no revision, and stay."""
    return bool(payload.get("revision")) and payload.get(_LEVEL_KEY) in UPPER_LEVELS


def to_sparse(vector: DenseVector) -> models.SparseVector:
    return models.SparseVector(indices=list(range(len(vector))), values=unit(vector).tolist())


def to_dense(vector: models.SparseVector, dimension: int) -> list[float]:
    dense = np.zeros(dimension)
    dense[vector.indices] = vector.values
    return [*dense.tolist()]


def may_match_upper(where: Filter) -> bool:
    """False only if the filter's conditions on the level rule out every upper one."""
    return any(_matches(where, level) is not False for level in UPPER_LEVELS)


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
