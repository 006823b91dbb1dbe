"""Our filters, points and searches in the types of Qdrant Edge, and back."""

from textwrap import shorten
from typing import Any

import qdrant_edge as edge

from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Payload
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.points import DENSE, MUVERA, SEARCH_DEPTH, Fields, Hit, Point, Search, point_id
from alexandria_li.stores.refusals import RefusedError
from alexandria_li.text.keywords import SparseVector

_MATCHES = {"value": edge.MatchValue, "any": edge.MatchAny, "text": edge.MatchText}
_REST, _CUT = "_rest_of_text", "..."
_PARAMS = edge.SearchParams(
    hnsw_ef=SEARCH_DEPTH,
    # A shard that has int8 vectors is walked on those, and what that finds is scored again in full.
    quantization=edge.QuantizationSearchParams(rescore=True),
    # Sections and chapters are means of passages, and so the graph's hubs. A search for passages has to
    # step over them, which ACORN does. Without it, a quarter of the best passages are never reached.
    acorn=edge.AcornSearchParams(enable=True, max_selectivity=1.0),
)


def to_filter(where: Filter | None) -> Any:
    if where is None:
        return None  # Not an empty filter, with which the engine would visit every point.
    condition = _condition(where)
    return condition if isinstance(condition, edge.Filter) else edge.Filter(must=[condition])


def to_selector(fields: Fields) -> Fields:
    """The stored keys that give these fields."""
    return [*fields, "text", _REST] if fields and "full_text" in fields else fields


def to_request(search: Search, where: Any, selector: bool | list[str]) -> edge.QueryRequest:
    return edge.QueryRequest(
        limit=search.limit,
        query=edge.Query.Nearest(_vector(search.one_vector), using=search.using),
        filter=where,
        with_payload=selector,
        params=_PARAMS,
    )


def to_edge_point(point: Point) -> edge.Point:
    try:
        return edge.Point(point_id(point.id), _vectors(point), point.payload)
    except (TypeError, ValueError) as error:
        cause = shorten(str(error), 120)
        raise RefusedError(
            f"A text or its metadata cannot be stored ({cause}). Use only what JSON can hold."
        ) from error


def to_vector_update(point: Point) -> edge.PointVectors:
    return edge.PointVectors(point_id(point.id), _vectors(point))


def from_record(record: edge.Record, payload: Payload) -> Point:
    stored: Any = record.vector
    vectors = dict(stored) if isinstance(stored, dict) else {DENSE: stored}
    dense, muvera = vectors.pop(DENSE, None), vectors.pop(MUVERA, None)
    sparse = {name: SparseVector(each.indices, each.values) for name, each in vectors.items()}
    return Point(str(record.id), payload, dense, sparse, muvera)


def from_scored(hit: edge.ScoredPoint, search: Search, payload: Payload) -> Hit:
    score = min(hit.score, 1.0) if search.using == DENSE else hit.score  # In half precision, a cosine may pass 1.
    return Hit(str(hit.id), score, payload)


def to_payload(payload: Payload) -> Payload:
    """A chapter's `text` is the start of its `full_text`, and is not stored twice."""
    text, whole = payload.get("text"), payload.get("full_text")
    if not (isinstance(text, str) and isinstance(whole, str)):
        return payload
    rest = "" if whole == text else whole.removeprefix(text.removesuffix(_CUT))
    if _joined(text, rest) != whole:  # They are another program's.
        return payload
    return {key: value for key, value in payload.items() if key != "full_text"} | {_REST: rest}


def from_payload(stored: Payload) -> Payload:
    if _REST in stored:
        stored["full_text"] = _joined(stored["text"], stored.pop(_REST))
    return stored


def _joined(text: str, rest: str) -> str:
    return text.removesuffix(_CUT) + rest if rest else text


def _vectors(point: Point) -> dict[str, Any]:
    return {name: _vector(vector) for name, vector in point.vectors().items()}


def _vector(vector: DenseVector | SparseVector) -> Any:
    if isinstance(vector, SparseVector):
        return edge.SparseVector(vector.indices, vector.values)
    return vector.tolist() if hasattr(vector, "tolist") else list(vector)


def _condition(where: Filter) -> Any:
    if "match" in where:
        ((kind, value),) = where["match"].items()
        return edge.FieldCondition(where["key"], match=_MATCHES[kind](value))
    if "range" in where:
        return edge.FieldCondition(where["key"], range=edge.RangeFloat(**where["range"]))
    if "is_empty" in where:
        return edge.IsEmptyCondition(where["is_empty"]["key"])
    if "has_vector" in where:
        return edge.HasVectorCondition(where["has_vector"])
    if "has_id" in where:
        return edge.HasIdCondition({point_id(each) for each in where["has_id"]})
    clauses: dict[str, Any] = {name: [_condition(each) for each in parts] for name, parts in where.items()}
    return edge.Filter(**clauses)
