"""A point as a JSON object that depends on no engine. Vectors are little-endian numbers in base64."""

import base64
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alexandria_li.nodes import Payload
from alexandria_li.stores.points import Point, is_point_id
from alexandria_li.text.keywords import SparseVector

SINGLE, HALF = "<f4", "<f2"
_INDICES = "<u4"


def to_line(point: Point, floats: str = SINGLE) -> Payload:
    return {
        "id": point.id,
        "payload": point.payload,
        "dense": None if point.dense is None else _packed(point.dense, floats),
        "sparse": {
            name: {"indices": _packed(vector.indices, _INDICES), "values": _packed(vector.values, floats)}
            for name, vector in point.sparse.items()
        },
        **({} if point.muvera is None else {"muvera": _packed(point.muvera, floats)}),
    }


def from_line(line: Payload, dimension: int, floats: str = SINGLE) -> Point:
    """Raises `ValueError`, `KeyError`, `TypeError` or `AttributeError` if the line is not one of `to_line`."""
    dense = None if line["dense"] is None else _unpacked(line["dense"], floats)
    muvera = _unpacked(line["muvera"], floats) if "muvera" in line else None
    sparse = {
        name: SparseVector(_unpacked(each["indices"], _INDICES).tolist(), _unpacked(each["values"], floats).tolist())
        for name, each in line["sparse"].items()
    }
    is_sound = (
        is_point_id(line["id"])
        and isinstance(line["payload"], dict)
        and (dense is None or (len(dense) == dimension and np.isfinite(dense).all()))
        and all(len(vector.indices) == len(vector.values) for vector in sparse.values())
    )
    if not is_sound:
        raise ValueError(f"point {line['id']} is malformed")
    return Point(line["id"], line["payload"], dense, sparse, muvera)


def _packed(numbers: ArrayLike, kind: str) -> str:
    return base64.b64encode(np.asarray(numbers, kind).tobytes()).decode()


def _unpacked(text: str, kind: str) -> NDArray[Any]:
    numbers = np.frombuffer(base64.b64decode(text, validate=True), kind)
    return numbers.astype(SINGLE) if kind == HALF else numbers
