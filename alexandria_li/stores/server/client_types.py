"""Our filters, points and searches in the types of qdrant-client, and back."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from qdrant_client import models

from alexandria_li.codec import STOCK_KEYS, decode
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Chunk, Payload
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.points import (
    DENSE,
    MUVERA,
    SEARCH_DEPTH,
    WRITE_BATCH,
    Fields,
    Hit,
    Point,
    Search,
    as_stored,
    point_id,
)
from alexandria_li.stores.server.schema import Schema
from alexandria_li.text.keywords import SparseVector

_NODE = "_node_content"  # Where LlamaIndex's own store keeps a node, text and all, as JSON.
_BATCH_BYTES = 8_000_000  # A server takes 32 MB in a request, and must store it within the time limit.
# As in the embedded store, a search for passages must step over the pooled vectors that are the graph's hubs.
_ACORN = models.AcornSearchParams(enable=True, max_selectivity=1.0)
_RESCORED = models.QuantizationSearchParams(rescore=True, oversampling=2)


def to_filter(where: Filter | None) -> models.Filter:
    return models.Filter.model_validate({"must": [_with_point_ids(where)] if where else []})


def to_selector(fields: Fields) -> bool | list[str]:
    if fields is None:
        return True
    return [*fields, _NODE] if {"text", "full_text"} & {*fields} else list(fields) or False


def to_request(search: Search, schema: Schema) -> models.QueryRequest:
    is_dense = search.using == DENSE
    return models.QueryRequest(
        query=models.NearestQuery(nearest=_vector(search.vector)),
        using=(schema.dense_name or None) if is_dense else search.using,
        filter=to_filter(search.where),
        limit=search.limit,
        params=_dense_parameters(schema) if search.using in (DENSE, MUVERA) else None,
        with_payload=to_selector(search.fields),
    )


def to_batches(points: Sequence[Point], schema: Schema) -> Iterator[list[models.PointStruct]]:
    batch: list[models.PointStruct] = []
    batch_size = 0
    for point in points:
        struct = _to_struct(point, schema)
        size = len(struct.model_dump_json().encode())  # A chapter's keyword vector can outweigh its text.
        if batch and (len(batch) == WRITE_BATCH or batch_size + size > _BATCH_BYTES):
            yield batch
            batch, batch_size = [], 0
        batch.append(struct)
        batch_size += size
    if batch:
        yield batch


def to_vector_update(point: Point, schema: Schema) -> models.PointVectors:
    return models.PointVectors(id=point_id(point.id), vector=_vectors(point, schema))


def from_record(record: models.Record, schema: Schema, fields: Fields) -> Point:
    vectors: dict[str, Any] = record.vector if isinstance(record.vector, dict) else {DENSE: record.vector}
    sparse = {
        name: SparseVector(each.indices, each.values)
        for name, each in vectors.items()
        if isinstance(each, models.SparseVector)
    }
    return Point(str(record.id), _payload(record, fields), vectors.get(schema.dense_name), sparse, vectors.get(MUVERA))


def from_scored(hit: models.ScoredPoint, search: Search, schema: Schema) -> Hit:
    is_distance = search.using == DENSE and schema.is_euclidean
    score = 1 - hit.score**2 / 2 if is_distance else hit.score  # The cosine of vectors of length 1.
    return Hit(str(hit.id), score, _payload(hit, search.fields))


def _to_struct(point: Point, schema: Schema) -> models.PointStruct:
    return models.PointStruct(id=point_id(point.id), vector=_vectors(point, schema), payload=point.payload)


def _vectors(point: Point, schema: Schema) -> dict[str, Any]:
    """Those for which the collection has a field."""
    kept = {name: each for name, each in point.vectors().items() if schema.has_field(name)}
    return {schema.dense_name if name == DENSE else name: _vector(each) for name, each in kept.items()}


def _vector(vector: DenseVector | SparseVector) -> Any:
    if isinstance(vector, SparseVector):
        return models.SparseVector(indices=vector.indices, values=vector.values)
    return vector.tolist() if hasattr(vector, "tolist") else list(vector)


def _with_point_ids(where: Filter) -> Filter:
    if "has_id" in where:
        return {"has_id": [point_id(each) for each in where["has_id"]]}
    if where.keys() <= {"must", "should", "must_not"}:
        return {name: [_with_point_ids(each) for each in parts] for name, parts in where.items()}
    return where


def _payload(found: models.Record | models.ScoredPoint, fields: Fields) -> Payload:
    payload = found.payload or {}
    if _NODE in payload and "text" not in payload:
        payload = _from_stock(payload, _text_of(payload[_NODE]), str(found.id))
    return payload if fields is None else {key: payload[key] for key in fields if key in payload}


def _dense_parameters(schema: Schema) -> models.SearchParams:
    return models.SearchParams(
        hnsw_ef=SEARCH_DEPTH, acorn=_ACORN, quantization=_RESCORED if schema.is_quantized else None
    )


def _from_stock(payload: Payload, text: str, stored_id: str) -> Payload:
    """What a stock QdrantVectorStore wrote, as our own stores would hold it."""
    node = decode(stored_id, {key: value for key, value in payload.items() if key not in STOCK_KEYS} | {"text": text})
    return {**payload, "text": text} if isinstance(node, Chunk) else as_stored(node)


def _text_of(node: str) -> str:
    try:
        content = json.loads(node)
        return str(content.get("text") or content["text_resource"]["text"] or "")
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""
