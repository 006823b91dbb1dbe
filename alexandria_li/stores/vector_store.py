"""LlamaIndex's vector store interface, for any store that has the basic operations."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import MetadataFilters, VectorStoreQuery, VectorStoreQueryResult
from llama_index.core.vector_stores.types import BasePydanticVectorStore, VectorStoreQueryMode
from llama_index.core.vector_stores.utils import metadata_dict_to_node, node_to_metadata_dict
from pydantic import PrivateAttr

from alexandria_li.codec import GENERATION, decode, from_llama, to_llama
from alexandria_li.errors import UsageError
from alexandria_li.nodes import Chunk, Level, Node, stable_id
from alexandria_li.stores import changes, manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, catalogue_of, consistently
from alexandria_li.stores.describing import describe_pipeline_book
from alexandria_li.stores.filters import (
    LEGACY,
    NODES,
    Filter,
    all_of,
    any_of,
    at_level,
    equals,
    has_id,
    is_empty,
    one_of,
)
from alexandria_li.stores.header import check_model, prepare
from alexandria_li.stores.languages import keywords_for
from alexandria_li.stores.metadata_filters import mentions, translate
from alexandria_li.stores.points import Hit, Point, Search, is_point_id, to_point
from alexandria_li.stores.texts import with_whole_text
from alexandria_li.text.keywords import KEYWORD_FIELDS, analyser_name

_LEAVES = any_of(at_level(Level.PASSAGE), LEGACY)
_DENSE_WEIGHTS = {
    VectorStoreQueryMode.DEFAULT: 1.0,
    VectorStoreQueryMode.HYBRID: 0.5,
    VectorStoreQueryMode.SPARSE: 0.0,
    VectorStoreQueryMode.TEXT_SEARCH: 0.0,
}


class LibraryStore(BasePydanticVectorStore, PointStore):
    """Takes our trees and any other nodes. `query` finds passages unless a filter names a `chunk_level`."""

    stores_text: bool = True

    _memory: dict[object, Any] = PrivateAttr(default_factory=dict)

    @property
    def memory(self) -> dict[object, Any]:
        return self._memory

    def __getstate__(self) -> dict[str, Any]:
        self._memory.clear()  # It refers to this very store.
        return super().__getstate__()

    def add(self, nodes: Sequence[BaseNode], **_: Any) -> list[str]:
        """Store the nodes. Those of a tree, which may come in several calls, are committed as a book."""
        dimensions = {len(node.embedding) for node in nodes if node.embedding}
        if len(dimensions) > 1 or (nodes and not dimensions and self.dimension is None):
            raise UsageError("The nodes need embeddings of one size. Add HierarchyEmbedder to the pipeline.")
        by_revision: dict[str, list[tuple[Node, Point]]] = defaultdict(list)
        for given in nodes:
            node = _typed(given)
            by_revision[node.book.revision].append((node, to_point(node, given.embedding)))
        for revision, pairs in by_revision.items():
            batch, points = [node for node, _ in pairs], [point for _, point in pairs]
            with self.writing():
                if revision:
                    self._commit_batch(batch, points)
                else:
                    analysers = {analyser_name(node.book.language) for node in batch}
                    prepare(self, max(dimensions, default=self.dimension or 0), None, analysers)
                    self.upsert(points)
                self.flush()
        return [node.node_id for node in nodes]

    def _commit_batch(self, batch: Sequence[Node], points: Sequence[Point]) -> None:
        book = batch[0].book
        stored = manifest.describing_nodes(self, all_of(equals("book_id", book.id), equals("revision", book.revision)))
        ids = {node.id for node in batch}
        entry = describe_pipeline_book([*batch, *(node for node in stored if node.id not in ids)])
        changes.commit(self, entry, points, book.embedding_model)

    def query(self, query: VectorStoreQuery, **_: Any) -> VectorStoreQueryResult:
        if query.mode not in _DENSE_WEIGHTS:
            raise UsageError(f"The query mode {query.mode.value!r} is not supported. Use default, sparse or hybrid.")
        is_weighted = query.mode == VectorStoreQueryMode.HYBRID and query.alpha is not None
        dense_weight = query.alpha or 0.0 if is_weighted else _DENSE_WEIGHTS[query.mode]

        def read(catalogue: Catalogue) -> tuple[list[Node], dict[str, float]]:
            check_model(self, None, len(query.query_embedding or ()), catalogue.header)
            where = all_of(
                _selection(catalogue, query.node_ids, query.filters),
                None if query.node_ids or mentions(query.filters, "chunk_level") or catalogue.is_flat else _LEAVES,
                _of_documents(query.doc_ids) if query.doc_ids else None,
            )
            weighted: list[tuple[float, Search]] = []
            if dense_weight > 0 and query.query_embedding:
                weighted.append((dense_weight, Search(query.query_embedding, where, query.similarity_top_k)))
            if dense_weight < 1 and query.query_str and self.has_keywords:
                keywords = keywords_for(query.query_str, catalogue.languages)
                limit = query.sparse_top_k or query.similarity_top_k
                weighted.append((1 - dense_weight, Search(keywords, where, limit, KEYWORD_FIELDS[Level.PASSAGE])))
            found = self.search([search for _, search in weighted])
            scores = _fuse([weight for weight, _ in weighted], found, query.hybrid_top_k or query.similarity_top_k)
            return with_whole_text(self, list(self.nodes(list(scores)).values())), scores

        with self.session():
            stored, scores = consistently(self, read, lambda result: result[0])
        nodes = _to_llama(stored)
        return VectorStoreQueryResult(nodes, [scores[each.id] for each in stored], [node.node_id for node in nodes])

    def get_nodes(self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None) -> list[BaseNode]:
        if node_ids == []:
            return []
        order = {_point_id(each): rank for rank, each in enumerate(node_ids or ())}

        def read(catalogue: Catalogue) -> list[Node]:
            found = (point.node() for point in self.scroll(_selection(catalogue, node_ids, filters)))
            return with_whole_text(self, sorted(found, key=lambda node: order.get(node.id, 0)))

        with self.session():
            return _to_llama(consistently(self, read, list))

    def delete(self, ref_doc_id: str, **_: Any) -> None:
        with self.writing():
            if manifest.entry_of(self, ref_doc_id):
                changes.remove_book(self, ref_doc_id)
            self.delete_points(all_of(NODES, _of_documents([ref_doc_id]), is_empty(GENERATION)))

    def delete_nodes(self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **_: Any) -> None:
        """With nothing named, nothing is deleted. `clear` empties the collection."""
        if node_ids or (node_ids is None and translate(filters)):
            with self.writing():
                self.delete_points(_selection(catalogue_of(self), node_ids, filters))

    def clear(self) -> None:
        with self.writing():
            self.delete_points(all_of())

    async def aquery(self, query: VectorStoreQuery, **_: Any) -> VectorStoreQueryResult:
        return await asyncio.to_thread(self.query, query)

    async def async_add(self, nodes: Sequence[BaseNode], **_: Any) -> list[str]:
        return await asyncio.to_thread(self.add, nodes)


def _selection(catalogue: Catalogue, node_ids: list[str] | None, filters: MetadataFilters | None) -> Filter:
    # A stock retriever sends an empty list of ids to mean no restriction.
    ids = has_id(map(_point_id, node_ids)) if node_ids else None
    return all_of(None if catalogue.is_flat else NODES, ids, translate(filters), catalogue.visible)


def _to_llama(nodes: Sequence[Node]) -> list[BaseNode]:
    return [
        metadata_dict_to_node(dict(node.payload), node.text)
        if isinstance(node, Chunk) and "_node_content" in node.payload
        else to_llama(node)
        for node in nodes
    ]


def _typed(node: BaseNode) -> Node:
    if not isinstance(typed := from_llama(node), Chunk):
        return typed
    # Another parser's node. If it was cut from one of ours, what it inherited does not describe it.
    stored = node_to_metadata_dict(node, remove_text=True)
    own = {key: value for key, value in stored.items() if key not in ("chunk_level", "parent_id", "revision")}
    return decode(_point_id(node.node_id), {**own, "text": node.get_content()})


def _point_id(node_id: str) -> str:
    """Qdrant takes only UUIDs and whole numbers, and LlamaIndex allows any text."""
    return node_id.lower() if is_point_id(node_id) else stable_id("node", node_id)


def _of_documents(ids: list[str]) -> Filter:
    return any_of(one_of("book_id", ids), one_of("doc_id", ids))


def _fuse(weights: Sequence[float], found: Sequence[Sequence[Hit]], limit: int) -> dict[str, float]:
    """One list keeps its own scores. Two are each scaled to their best, then added by weight."""
    scores: Counter[str] = Counter()
    for weight, hits in zip(weights, found, strict=True):
        scale = weight / (abs(hits[0].score) or 1) if len(found) > 1 and hits else 1
        scores.update({hit.id: scale * hit.score for hit in hits})
    return dict(scores.most_common(limit))
