"""`HierarchicalRetriever`: passages, ranked by meaning and by keywords at every level of the tree."""

import asyncio
import unicodedata
from collections import defaultdict
from dataclasses import replace
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import MetadataFilters
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from alexandria_li import metrics
from alexandria_li.models.embedders import knows_language
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.nodes import Level, Payload, to_node
from alexandria_li.notices import warn
from alexandria_li.options import DEFAULT_THRESHOLD, Scope, SearchOptions, check_question
from alexandria_li.retrieval.candidates import Candidates, chapter_key, gather
from alexandria_li.retrieval.mentions import focus_of
from alexandria_li.retrieval.relevance import evidence, for_scope, relevance
from alexandria_li.retrieval.scope import scope_filter
from alexandria_li.retrieval.voting import literalness
from alexandria_li.retrieval.wording import Wording, read_closely
from alexandria_li.stores import manifest
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, at_level, has_id
from alexandria_li.stores.header import check_model, read_header
from alexandria_li.stores.keywords import query_terms, query_vector
from alexandria_li.stores.metadata_filters import translate
from alexandria_li.stores.opening import as_library_store
from alexandria_li.stores.points import DenseVector, Search

DEFAULT_MATCHES = 20
NO_KEYWORDS = (
    "This collection has no keyword fields, so it is searched by meaning alone. "
    "Export it and import it into a new collection to add them."
)
_PASSAGES_READ = 40  # For their wording.
_PASSAGES_FOR_CONFIDENCE = 5


class HierarchicalRetriever(BaseRetriever):
    """Finds passages and legacy chunks that score `threshold` or more, 20 at most unless `limit` is set.

    `scope` takes the filters `book`, `author`, `domain`, `language`, `tag`, `severity` and `service_owner`.
    """

    def __init__(
        self,
        vector_store: BasePydanticVectorStore,
        embed_model: BaseEmbedding | None = None,
        *,
        limit: int | None = None,
        similarity_top_k: int | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        keyword_search: bool = True,
        filters: MetadataFilters | None = None,
        callback_manager: CallbackManager | None = None,
        **scope: Any,
    ) -> None:
        super().__init__(callback_manager=callback_manager or CallbackManager([]))
        self.store = as_library_store(vector_store)
        self.embed_model = embed_model or OnnxEmbedding()
        Scope(**scope)  # Any other option of a search would be ignored here, so it is refused.
        limit = similarity_top_k if limit is None else limit
        self._options = SearchOptions(limit=limit, threshold=threshold, keyword_search=keyword_search, **scope)
        self._limit = self._options.limit or DEFAULT_MATCHES
        self._filter = translate(filters)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        question = unicodedata.normalize("NFC", check_question(query_bundle.query_str))  # As books are stored.
        if self.store.dimension is None:
            return []
        header = read_header(self.store)
        check_model(self.store, header, self.embed_model.model_name)
        vector = query_bundle.embedding or self.embed_model.get_agg_embedding_from_queries(
            query_bundle.custom_embedding_strs or [question]
        )
        check_model(self.store, header, None, len(vector))

        with metrics.timed(metrics.SEARCH_LATENCY), self.store.session():
            where = all_of(scope_filter(self.store, self._options), self._filter, manifest.visible(self.store))
            if self._options.keyword_search:
                query = replace(query_bundle, query_str=question)
                matches = self._by_vote(query, vector, header.get("analysers", []), where)
                matches += self._by_cosine(vector, all_of(where, LEGACY))
            else:
                matches = self._by_cosine(vector, all_of(where, any_of(at_level(Level.PASSAGE), LEGACY)))
        matches.sort(key=lambda match: -match["score"])
        return [NodeWithScore(node=to_node(match), score=match["score"]) for match in matches[: self._limit]]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)

    def _by_cosine(self, vector: DenseVector, where: Filter) -> list[Payload]:
        (hits,) = self.store.search([Search(vector, where, self._limit, fields=None)])
        return [
            {**hit.payload, "id": hit.id, "score": min(hit.score, 1.0), "similarity": min(hit.score, 1.0)}
            for hit in hits
            if hit.score >= self._options.threshold and hit.payload.get("text")
        ]

    def _by_vote(self, query: QueryBundle, asked: DenseVector, analysers: list[str], where: Filter) -> list[Payload]:
        books, question = focus_of(self.store, query.query_str, asked, where)
        is_as_asked = question == query.query_str or query.custom_embedding_strs
        vector = asked if is_as_asked else self.embed_model.get_query_embedding(question)
        terms = query_terms(question, analysers)
        if not self.store.has_keywords:
            warn(NO_KEYWORDS)
        found = gather(
            self.store, vector, query_vector(terms if self.store.has_keywords else []), where, self._limit, books
        )
        passages = self.store.payloads(list(found.standings())[: max(self._limit, _PASSAGES_READ)])
        if not passages:
            return []

        wording = read_closely(question, terms, list(passages.values())[:_PASSAGES_READ])
        found.phrase_shares, found.literal = wording.phrase_shares, self._literalness(wording, passages)
        standings, cosines = found.standings(), found.levels[Level.PASSAGE].cosines
        ranked = [node for node in standings if node in passages]
        covered = max(wording.coverage.get(node, 0.0) for node in ranked[:_PASSAGES_FOR_CONFIDENCE])
        sureness = for_scope(
            evidence(max(cosines.values(), default=0.0), covered),
            lambda: self.store.count(all_of(where, at_level(Level.PASSAGE))),
        )
        scores = {node: relevance(standings[node], sureness) for node in ranked[: self._limit]}
        kept = [node for node, score in scores.items() if score >= self._options.threshold]
        if kept and not is_as_asked:
            (hits,) = self.store.search([Search(asked, has_id(kept), len(kept))])
            cosines = {hit.id: hit.score for hit in hits}
        in_chapter = _standings_by_chapter(found, standings)
        return [
            {
                **passages[node],
                "score": scores[node],
                "similarity": cosines.get(node, 0.0),
                "chapter_votes": in_chapter[chapter_key(passages[node])],
            }
            for node in kept
        ]

    def _literalness(self, wording: Wording, passages: dict[str, Payload]) -> float:
        """A measure that cannot work here gets the least say."""
        if not self.store.has_keywords:
            return 0.0
        language = next(iter(passages.values())).get("language")
        is_understood = knows_language(self.embed_model.model_name, language)
        return literalness(max(wording.coverage.values())) if is_understood else 1.0


def _standings_by_chapter(found: Candidates, standings: dict[str, float]) -> dict[str, list[tuple[int, float]]]:
    """A match carries the votes of its whole chapter, by which `ContextExpander` chooses its context."""
    chapters = defaultdict(list)
    for node, address in found.addresses.items():
        chapters[address.chapter].append((address.sequence, round(standings[node], 4)))
    return chapters
