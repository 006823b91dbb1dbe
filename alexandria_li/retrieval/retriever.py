"""`HierarchicalRetriever`: passages, ranked by meaning and by keywords at every level of the tree."""

import asyncio
from collections import defaultdict
from functools import cache
from itertools import takewhile
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import MetadataFilters
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from alexandria_li import metrics
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.nodes import Level, Payload, to_node
from alexandria_li.notices import warn
from alexandria_li.options import DEFAULT_THRESHOLD, Scope, SearchOptions, check_question
from alexandria_li.retrieval.candidates import Candidates, chapter_key, gather
from alexandria_li.retrieval.mentions import named_books
from alexandria_li.retrieval.phrases import phrase_share
from alexandria_li.retrieval.relevance import coverage, evidence, for_scope, relevance
from alexandria_li.retrieval.scope import scope_filter
from alexandria_li.stores import manifest
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, at_level
from alexandria_li.stores.header import check_model, read_header
from alexandria_li.stores.keywords import has_stop_words, query_terms, query_vector, terms_in_order
from alexandria_li.stores.metadata_filters import translate
from alexandria_li.stores.opening import as_library_store
from alexandria_li.stores.points import DenseVector, Search

DEFAULT_MATCHES = 20
NO_KEYWORDS = (
    "This collection has no keyword fields, so it is searched by meaning alone. "
    "Export it and import it into a new collection to add them."
)
_PASSAGES_READ = 50  # For their phrases.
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
        question = check_question(query_bundle.query_str)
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
                terms = query_terms(question, header.get("analysers", ()))
                named = named_books(self.store, question) if header and not self._options.book else None
                matches = self._by_vote(question, vector, terms, where, named) + self._by_cosine(
                    vector, all_of(where, LEGACY)
                )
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

    def _by_vote(
        self, question: str, vector: DenseVector, terms: list[frozenset[int]], where: Filter, named: Filter | None
    ) -> list[Payload]:
        if not self.store.has_keywords:
            warn(NO_KEYWORDS)
        keywords = query_vector(terms if self.store.has_keywords else [])
        found = gather(self.store, vector, keywords, where, self._limit, named)
        passages = self.store.payloads(list(found.standings())[: max(self._limit, _PASSAGES_READ)])
        found.phrase_shares = _phrase_shares(question, passages)
        standings, cosines = found.standings(), found.levels[Level.PASSAGE].cosines
        ranked = [passages[node] for node in standings if node in passages]
        if not ranked:
            return []

        covered = max(_coverage(terms, passage) for passage in ranked[:_PASSAGES_FOR_CONFIDENCE])
        sureness = for_scope(
            evidence(max(cosines.values(), default=0.0), covered),
            lambda: self.store.count(all_of(where, at_level(Level.PASSAGE))),
        )
        in_chapter = _standings_by_chapter(found, standings)
        matches = (
            {
                **passage,
                "score": relevance(standings[passage["id"]], sureness),
                "similarity": cosines.get(passage["id"], 0.0),
                "chapter_votes": in_chapter[chapter_key(passage)],
            }
            for passage in ranked
        )
        return list(takewhile(lambda match: match["score"] >= self._options.threshold, matches))


def _phrase_shares(question: str, passages: dict[str, Payload]) -> dict[str, float]:
    asked = cache(lambda language: terms_in_order(question, language))
    return {
        node: phrase_share(asked(each.get("language")), terms_in_order(each["text"], each.get("language")))
        for node, each in passages.items()
    }


def _coverage(terms: list[frozenset[int]], passage: Payload) -> float:
    text = "\n".join([passage.get("book_title") or "", *passage.get("breadcrumbs", ()), passage["text"]])
    share = coverage(terms, set(terms_in_order(text, passage.get("language"))))
    # With no list of stop words, about half of a question's terms say nothing of its subject.
    return share if has_stop_words(passage.get("language")) else min(2 * share, 1.0)


def _standings_by_chapter(found: Candidates, standings: dict[str, float]) -> dict[str, list[tuple[int, float]]]:
    """A match carries the votes of its whole chapter, by which `ContextExpander` chooses its context."""
    chapters = defaultdict(list)
    for node, address in found.addresses.items():
        chapters[address.chapter].append((address.sequence, round(standings[node], 4)))
    return chapters
