"""One search, from a question to its context. `Library`, the engines and the components all run these steps."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle

from alexandria_li import metrics
from alexandria_li.models.tokens import Tokenizer
from alexandria_li.nodes import Chapter
from alexandria_li.notices import Notice, collecting, warn
from alexandria_li.options import SearchOptions, check_question
from alexandria_li.retrieval.budget import ASSURED_MATCHES
from alexandria_li.retrieval.expansion import Expander, Expansion, StoredTexts
from alexandria_li.retrieval.matches import Match, to_match, to_scored_node
from alexandria_li.retrieval.overview import with_summaries
from alexandria_li.retrieval.ranking import Ranker
from alexandria_li.retrieval.stages import LLMFor, rerankers, with_query_stages
from alexandria_li.settings import PARENT_MAX_TOKENS
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import all_of
from alexandria_li.stores.header import check_embedder, check_model
from alexandria_li.stores.lookup import named_filter, scope_filter

NOTHING_FOUND = "The library has nothing on this."

_MIN_CANDIDATES = 30
_TOKENS_PER_CANDIDATE = 150  # A little under a usual passage, so that matches alone could fill the budget.
_MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Outcome:
    question: str
    expansion: Expansion
    retrieved: int
    reranked: bool
    warnings: list[str]


@dataclass(frozen=True)
class Searcher:
    store: PointStore
    embed_model: BaseEmbedding
    llm_for: LLMFor = lambda model: None
    parent_max_tokens: int = PARENT_MAX_TOKENS
    postprocessors: Sequence[BaseNodePostprocessor] = ()
    tokenizer: Tokenizer | None = None

    def search(self, query: QueryBundle, options: SearchOptions) -> Outcome:
        """Rank, rerank, add summaries, and expand to the budget."""
        with collecting() as warnings, metrics.timed(metrics.TOTAL_LATENCY):
            stages = [*rerankers(options, self.embed_model, self.llm_for), *self.postprocessors]
            with self._one_state(is_quick=not (stages or options.hyde or options.multi_query)):
                count = candidate_count(options, will_rerank=bool(stages))
                found = self._with_variants(query, options, count)
                matches = _reranked(found, stages, query, options.threshold)
                expansion = self.expand(query, matches, options, self._expander(options))
            self._explain_gaps(matches, expansion, options)
        _record(expansion, options)
        return Outcome(query.query_str, expansion, len(found), any(each.reranked_by for each in matches), warnings)

    def rank(self, query: QueryBundle, options: SearchOptions, count: int) -> list[Match]:
        question = unicodedata.normalize("NFC", check_question(query.query_str))  # As books are stored.
        if self.store.dimension is None:
            return []
        header = check_embedder(self.store, self.embed_model)
        vector = query.embedding = query.embedding or self.embed_model.get_agg_embedding_from_queries(
            query.custom_embedding_strs or [question]
        )
        check_model(self.store, None, len(vector))
        with metrics.timed(metrics.SEARCH_LATENCY), self.store.session():
            where = all_of(scope_filter(self.store, options), manifest.visible(self.store))
            return Ranker(self.store, self.embed_model, options, header.analysers, where, count).rank(question, vector)

    def expand(self, query: QueryBundle, matches: list[Match], options: SearchOptions, expander: Expander) -> Expansion:
        return expander.expand(with_summaries(matches, query, self.store, options, expander))

    def _with_variants(self, query: QueryBundle, options: SearchOptions, count: int) -> list[Match]:
        if not (options.hyde or options.multi_query):
            return self.rank(query, options, count)
        rank = self.rank

        class Plain(BaseRetriever):
            def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
                return [to_scored_node(match) for match in rank(query_bundle, options, count)]

        retriever = with_query_stages(Plain(CallbackManager([])), options, self.llm_for)
        return [to_match(each) for each in retriever.retrieve(query)]

    def _one_state(self, *, is_quick: bool) -> AbstractContextManager[object]:
        """Keep a re-ingest from coming between matches and their chapters, unless that would hold others up."""
        return self.store.session() if is_quick else nullcontext()

    def _expander(self, options: SearchOptions) -> Expander:
        return Expander(
            StoredTexts(self.store),
            options.context_mode,
            options.max_context_tokens,
            options.sibling_window,
            options.limit,
            self.parent_max_tokens,
            self.tokenizer,
        )

    def _explain_gaps(self, matches: Sequence[Match], expansion: Expansion, options: SearchOptions) -> None:
        if self.store.dimension is None:
            warn(empty_library(self.store.location))
        elif not matches and not expansion.results:
            for message in (NOTHING_FOUND, *self._filters_that_exclude_all(options)):
                warn(message)
        elif not expansion.results:
            warn(f"No sentence of any match fits in {options.max_context_tokens} tokens. Raise the budget.")
        for result in expansion.results:
            chapter = expansion.chapter_nodes.get(result.get("parent_id", ""))
            if result["section_complete"] is False and isinstance(chapter, Chapter) and chapter.is_runbook:
                warn(f"Source [{result['citation']}] is only part of its procedure. Raise the budget to see it all.")

    def _filters_that_exclude_all(self, options: SearchOptions) -> Iterator[str]:
        """A mistyped filter would otherwise pass for a gap in the library."""
        for name, wanted in options.named_filters().items():
            if not self.store.first(named_filter(self.store, name, wanted), ()):
                yield f"No book has the {name} {' or '.join(map(repr, wanted))}. Check that filter, or leave it out."


def empty_library(location: str) -> Notice:
    return Notice(f"There is no library at {location} yet. Add some books first.", "alexandria ingest PATH")


def candidate_count(options: SearchOptions, *, will_rerank: bool = False) -> int:
    """How many matches are worth ranking for these options."""
    if options.limit:
        return options.limit * (options.fetch_multiplier if will_rerank else 1)
    if options.context_mode == "precise":
        return _MIN_CANDIDATES if will_rerank else ASSURED_MATCHES
    return min(max(_MIN_CANDIDATES, options.max_context_tokens // _TOKENS_PER_CANDIDATE), _MAX_CANDIDATES)


def _reranked(
    matches: list[Match], stages: Sequence[BaseNodePostprocessor], query: QueryBundle, threshold: float
) -> list[Match]:
    if not stages:
        return matches
    nodes = [to_scored_node(match) for match in matches]
    for stage in stages:
        nodes = stage.postprocess_nodes(nodes, query)
    return [match for match in map(to_match, nodes) if match.score >= threshold]


def _record(expansion: Expansion, options: SearchOptions) -> None:
    metrics.QUERIES.inc()
    metrics.QUERIES_BY_MODE.labels(options.context_mode).inc()
    metrics.FALLBACKS.inc(expansion.fallback_used)
    metrics.CONTEXT_TOKENS.observe(expansion.context.token_count)
    metrics.PARENTS_FETCHED.observe(len(expansion.chapter_nodes))
    metrics.SIBLINGS_FETCHED.observe(expansion.siblings_fetched)
