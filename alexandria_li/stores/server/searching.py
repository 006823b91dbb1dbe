"""A search as the requests that serve it, and their answers as one list of hits."""

from collections.abc import Sequence

from qdrant_client import models

from alexandria_li.models.vectors import unit
from alexandria_li.notices import upkeep, warn
from alexandria_li.stores.points import DENSE, MUVERA, SEARCH_DEPTH, Hit, Search, is_unit
from alexandria_li.stores.server import pooled
from alexandria_li.stores.server.client_types import from_record, payload_of, to_filter, to_selector, to_vector
from alexandria_li.stores.server.schema import Schema
from alexandria_li.text.keywords import SparseVector

NOT_COSINE = upkeep(
    "This collection compares vectors by Euclid or Dot, and not all have length 1, so the best matches may be "
    "missed. Export it and import it into a new collection, which compares by cosine."
)
NO_TEXT = upkeep(
    "Some matching points have no text under `text` or `page_content`, so they cannot be shown. "
    "Copy their text to one of those keys."
)

# As in the embedded store, a filtered search must step over the points that the filter leaves out.
_ACORN = models.AcornSearchParams(enable=True, max_selectivity=1.0)
_RESCORED = models.QuantizationSearchParams(rescore=True, oversampling=2)


def to_requests(search: Search, schema: Schema) -> list[models.QueryRequest]:
    """One for each field that may hold a match. Upper levels may be in either, until a writer has moved them all."""
    if not schema.has_field(search.using):
        return []
    is_dense = search.using == DENSE
    request = models.QueryRequest(
        query=models.NearestQuery(nearest=to_vector(search.one_vector)),
        using=(schema.dense_name or None) if is_dense else search.using,
        filter=to_filter(search.where),
        limit=search.limit,
        params=_dense_parameters(schema) if search.using in (DENSE, MUVERA) else None,
        with_payload=to_selector(search.fields),
        with_vector=[schema.dense_name] if is_dense and not schema.is_cosine else None,
    )
    levels = pooled.upper_levels(search.where) if is_dense and schema.has_pooled else []
    if not levels or isinstance(search.one_vector, SparseVector):
        return [request]
    query = models.NearestQuery(nearest=pooled.to_sparse(search.one_vector, levels))
    changes = {"query": query, "using": pooled.POOLED, "params": None, "with_vector": None}
    return [request, request.model_copy(update=changes)]


def to_hits(search: Search, responses: Sequence[models.QueryResponse], schema: Schema) -> list[Hit]:
    """The best of all that the search's requests found, best first."""
    hits = {str(each.id): _to_hit(each, search, schema) for response in responses for each in response.points}
    if search.fields is None and any({"text", "chunk_level"}.isdisjoint(hit.payload) for hit in hits.values()):
        warn(NO_TEXT)
    return sorted(hits.values(), key=lambda hit: -hit.score)[: search.limit]


def _to_hit(found: models.ScoredPoint, search: Search, schema: Schema) -> Hit:
    """Its score is a cosine, whatever the collection compares by."""
    score = found.score
    stored = from_record(found, schema, ()).dense if found.vector else None
    if stored is not None and not isinstance(search.one_vector, SparseVector):
        score = float(unit(stored) @ unit(search.one_vector))
        if not is_unit(stored):
            warn(NOT_COSINE)
    return Hit(str(found.id), score, payload_of(found, search.fields))


def _dense_parameters(schema: Schema) -> models.SearchParams:
    return models.SearchParams(
        hnsw_ef=SEARCH_DEPTH, acorn=_ACORN, quantization=_RESCORED if schema.is_quantized else None
    )
