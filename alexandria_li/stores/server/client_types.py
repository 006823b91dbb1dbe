"""Our filters and points in the types of qdrant-client, and back."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from qdrant_client import models

from alexandria_li.codec import STOCK_KEYS, decode
from alexandria_li.errors import UsageError
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Chunk, Payload
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.points import DENSE, MUVERA, WRITE_BATCH, Fields, Point, as_stored, point_id
from alexandria_li.stores.server import pooled
from alexandria_li.stores.server.schema import Schema
from alexandria_li.text.keywords import SparseVector

_NODE = "_node_content"  # Where LlamaIndex's own store keeps a node, text and all, as JSON.
_PAGE = "page_content"  # Where LangChain's keeps the text.
_BATCH_BYTES = 8_000_000  # A server takes 32 MB in a request, and must store it within the time limit.


def to_filter(where: Filter | None) -> models.Filter:
    return models.Filter.model_validate({"must": [_with_point_ids(where)] if where else []})


def to_selector(fields: Fields) -> bool | list[str]:
    if fields is None:
        return True
    return [*fields, _NODE, _PAGE] if {"text", "full_text"} & {*fields} else list(fields) or False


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


def to_vector(vector: DenseVector | SparseVector) -> Any:
    if isinstance(vector, SparseVector):
        return models.SparseVector(indices=vector.indices, values=vector.values)
    return vector.tolist() if hasattr(vector, "tolist") else list(vector)


def from_record(record: models.Record | models.ScoredPoint, schema: Schema, fields: Fields) -> Point:
    vectors: dict[str, Any] = dict(record.vector) if isinstance(record.vector, dict) else {DENSE: record.vector}
    if upper := vectors.pop(pooled.POOLED, None):
        vectors[schema.dense_name] = pooled.to_dense(upper, schema.dimension)
    sparse = {
        name: SparseVector(each.indices, each.values)
        for name, each in vectors.items()
        if isinstance(each, models.SparseVector)
    }
    return Point(
        str(record.id), payload_of(record, fields), vectors.get(schema.dense_name), sparse, vectors.get(MUVERA)
    )


def payload_of(found: models.Record | models.ScoredPoint, fields: Fields) -> Payload:
    """The payload, with its text under `text` wherever another program keeps it."""
    payload = found.payload or {}
    if _NODE in payload and "text" not in payload:
        payload = _from_stock(payload, _text_of(payload[_NODE]), str(found.id))
    elif _PAGE in payload:
        payload = {"text": payload[_PAGE], **payload}
    return payload if fields is None else {key: payload[key] for key in fields if key in payload}


def _to_struct(point: Point, schema: Schema) -> models.PointStruct:
    return models.PointStruct(id=point_id(point.id), vector=_vectors(point, schema), payload=point.payload)


def _vectors(point: Point, schema: Schema) -> dict[str, Any]:
    """Those for which the collection has a field."""
    kept = {name: to_vector(each) for name, each in point.vectors().items() if name != DENSE and schema.has_field(name)}
    if point.dense is None:
        return kept
    if schema.has_pooled and pooled.is_upper(point.payload):
        if len(point.dense) != schema.dimension:  # The server checks the size only in a dense field.
            raise UsageError(f"The collection holds vectors of {schema.dimension} dimensions, not {len(point.dense)}.")
        return {**kept, pooled.POOLED: pooled.to_sparse(point.dense, [point.payload["chunk_level"]])}
    return {**kept, schema.dense_name: to_vector(point.dense)}


def _with_point_ids(where: Filter) -> Filter:
    if "has_id" in where:
        return {"has_id": [point_id(each) for each in where["has_id"]]}
    if where.keys() <= {"must", "should", "must_not"}:
        return {name: [_with_point_ids(each) for each in parts] for name, parts in where.items()}
    return where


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
