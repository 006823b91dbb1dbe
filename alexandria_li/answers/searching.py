"""One search, from question to assembled context: retrieve, rerank, expand."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle

from alexandria_li import metrics
from alexandria_li.answers.result import RAGResult
from alexandria_li.models.tokens import Tokenizer
from alexandria_li.notices import collecting, warn
from alexandria_li.options import Scope, SearchOptions
from alexandria_li.pyramid.routing import with_summaries
from alexandria_li.retrieval.budget import ASSURED_MATCHES
from alexandria_li.retrieval.expander import ContextExpander, citation_nodes
from alexandria_li.retrieval.expansion import Expansion
from alexandria_li.retrieval.retriever import HierarchicalRetriever
from alexandria_li.retrieval.scope import scope_filter
from alexandria_li.retrieval.stages import LLMFor, rerankers, with_query_stages
from alexandria_li.stores.vector_store import LibraryStore

NOTHING_FOUND = "The library has nothing on this."
EMPTY_LIBRARY = "There is no library at {} yet. Add books with `alexandria ingest PATH`."

_MIN_CANDIDATES = 30
_TOKENS_PER_CANDIDATE = 150  # A little under a usual passage, so that matches alone could fill the budget.
_MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Searcher:
    store: LibraryStore
    embed_model: BaseEmbedding
    llm_for: LLMFor
    parent_max_tokens: int
    postprocessors: Sequence[BaseNodePostprocessor] = ()
    tokenizer: Tokenizer | None = None

    def search(self, question: str, options: SearchOptions) -> tuple[RAGResult, list[NodeWithScore]]:
        """The result, and its runs as LlamaIndex nodes."""
        with collecting() as warnings, metrics.timed(metrics.TOTAL_LATENCY):
            query = QueryBundle(question)
            if self.store.dimension is not None:
                query.embedding = self.embed_model.get_query_embedding(question)
            stages = [*rerankers(options, self.embed_model, self.llm_for), *self.postprocessors]
            # One session keeps a re-ingest from coming between the matches and their chapters.
            # Stages are too slow to keep other processes waiting for.
            with nullcontext() if stages or options.multi_query or options.hyde else self.store.session():
                matches = found = self._retrieve(query, options, will_rerank=bool(stages))
                for stage in stages:
                    matches = stage.postprocess_nodes(matches, query)
                reranked = any(match.metadata.get("reranked_by") for match in matches)
                matches = [match for match in matches if (match.score or 0.0) >= options.threshold]
                expander = self._expander(options)
                matches = with_summaries(matches, query, self.store, options, expander)
                expansion = expander.expand(matches)
            self._explain_gaps(matches, expansion, options)

        result = _result(question, options, expansion)
        result.initial_count, result.reranked, result.warnings = len(found), reranked, warnings
        _record(result)
        return result, citation_nodes(expansion)

    def _retrieve(self, query: QueryBundle, options: SearchOptions, *, will_rerank: bool) -> list[NodeWithScore]:
        retriever = HierarchicalRetriever(
            self.store,
            self.embed_model,
            limit=_candidate_count(options, will_rerank),
            threshold=options.threshold,
            keyword_search=options.keyword_search,
            **options.scope(),  # type: ignore[arg-type]
        )
        return with_query_stages(retriever, options, self.llm_for).retrieve(query)

    def _expander(self, options: SearchOptions) -> ContextExpander:
        return ContextExpander(
            self.store,
            context_mode=options.context_mode,
            max_context_tokens=options.max_context_tokens,
            sibling_window=options.sibling_window,
            limit=options.limit,
            parent_max_tokens=self.parent_max_tokens,
            tokenizer=self.tokenizer,
        )

    def _explain_gaps(self, matches: Sequence[NodeWithScore], expansion: Expansion, options: SearchOptions) -> None:
        if not matches and self.store.dimension is None:
            warn(EMPTY_LIBRARY.format(self.store.location))
        elif not matches:
            for message in (NOTHING_FOUND, *self._filters_that_exclude_all(options)):
                warn(message)
        elif not expansion.results:
            warn(f"No sentence of any match fits in {options.max_context_tokens} tokens. Raise the budget.")
        runbooks = {key for key, chapter in expansion.chapters.items() if chapter.get("is_runbook")}
        for result in expansion.results:
            if result["section_complete"] is False and result["parent_id"] in runbooks:
                warn(f"Source [{result['citation']}] is only part of its procedure. Raise the budget to see it all.")

    def _filters_that_exclude_all(self, scope: Scope) -> Iterator[str]:
        """A mistyped filter would otherwise pass for a gap in the library."""
        for name, wanted in scope.scope().items():
            if not self.store.first(scope_filter(self.store, Scope(**{name: wanted})), ()):
                yield f"No book has the {name} {' or '.join(map(repr, wanted))}. Check that filter, or leave it out."


def calls_llm(options: Mapping[str, object]) -> bool:
    """Whether a search with these options has a stage that needs the language model."""
    return any(options.get(stage) for stage in ("multi_query", "hyde", "enable_reranking"))


def _candidate_count(options: SearchOptions, will_rerank: bool) -> int:
    if options.limit:
        return options.limit * (options.fetch_multiplier if will_rerank else 1)
    if options.context_mode == "precise":
        return _MIN_CANDIDATES if will_rerank else ASSURED_MATCHES
    return min(max(_MIN_CANDIDATES, options.max_context_tokens // _TOKENS_PER_CANDIDATE), _MAX_CANDIDATES)


def _result(question: str, options: SearchOptions, expansion: Expansion) -> RAGResult:
    hidden = {} if options.include_parent_text else {"parent_context": None}
    return RAGResult(
        query=question,
        results=[result | hidden for result in expansion.results],
        filtered_count=len(expansion.results),
        context_mode=options.context_mode,
        parent_chunks=[
            {key: value for key, value in chapter.items() if not hidden or key not in ("text", "full_text")}
            for chapter in expansion.chapters.values()
        ],
        total_context_tokens=expansion.context.token_count,
        hierarchy_stats={
            "parents_fetched": len(expansion.chapters),
            "siblings_fetched": expansion.siblings_fetched,
            "fallback_used": expansion.fallback_used,
        },
        context=expansion.context.text,
        citations=expansion.citations,
        budget={"max_tokens": options.max_context_tokens, **expansion.context.spent},
    )


def _record(result: RAGResult) -> None:
    metrics.QUERIES.inc()
    metrics.QUERIES_BY_MODE.labels(result.context_mode).inc()
    metrics.FALLBACKS.inc(result.hierarchy_stats["fallback_used"])
    metrics.CONTEXT_TOKENS.observe(result.total_context_tokens)
    metrics.PARENTS_FETCHED.observe(result.hierarchy_stats["parents_fetched"])
    metrics.SIBLINGS_FETCHED.observe(result.hierarchy_stats["siblings_fetched"])
