"""One search, from a question to its context. `Library`, the engines and the components all run these steps."""

import unicodedata
from collections.abc import Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass, replace

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import QueryBundle

from alexandria_li import metrics
from alexandria_li.arguments import listed
from alexandria_li.models.tokens import Tokenizer
from alexandria_li.nodes import Chapter, Node, Passage
from alexandria_li.notices import Notice, collecting, warn
from alexandria_li.options import SearchOptions, check_question
from alexandria_li.retrieval.bounds import Bounds
from alexandria_li.retrieval.budget import ASSURED_MATCHES
from alexandria_li.retrieval.editions import Forms
from alexandria_li.retrieval.expansion import Expander, Expansion, StoredTexts
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.highlights import with_highlights
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match, by_part, in_turn, to_match, to_scored_node
from alexandria_li.retrieval.overview import summary_searches, with_summaries
from alexandria_li.retrieval.plan import Part, Plan
from alexandria_li.retrieval.planning.conversation import Turn
from alexandria_li.retrieval.planning.resolving import Planner
from alexandria_li.retrieval.planning.typos import is_in_another_language
from alexandria_li.retrieval.ranking import Ranker
from alexandria_li.retrieval.reading import list_books, read, with_kept
from alexandria_li.retrieval.requests import Requests
from alexandria_li.retrieval.stages import rerankers
from alexandria_li.retrieval.stages.reranking import Reranker
from alexandria_li.retrieval.stages.variants import LLMFor, imagined_hints
from alexandria_li.retrieval.unembedded import note_unembedded
from alexandria_li.retrieval.works import WorkRanker, first_works, wanted_works
from alexandria_li.settings import PARENT_MAX_TOKENS
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, catalogue_of, consistently
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.filters import all_of
from alexandria_li.stores.header import check_model
from alexandria_li.stores.lookup import empty_filters, scope_filter, works_named
from alexandria_li.types import Citation

NOTHING_FOUND = Notice("nothing_found", "The library has nothing on this.")
_NOTHING_IN_REACH = Notice("nothing_found", "The books that were searched have nothing on this.")
_NOTHING_MORE = Notice("nothing_found", "A second look found no other passage on this.")

_READ_IN_PLACE = (Kind.READ, Kind.CLAIM, Kind.AFTER, Kind.BEFORE)
_MIN_CANDIDATES = 30
_TOKENS_PER_CANDIDATE = 150  # A little under a usual passage, so that matches alone could fill the budget.
_MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    expansion: Expansion
    retrieved: int
    reranked: bool
    warnings: list[Notice]
    works_found: int = 0  # Of a survey, with those that were one too many.


@dataclass(frozen=True)
class Searcher:
    store: PointStore
    embed_model: BaseEmbedding
    llm_for: LLMFor = lambda model: None
    parent_max_tokens: int = PARENT_MAX_TOKENS
    postprocessors: Sequence[BaseNodePostprocessor] = ()
    tokenizer: Tokenizer | None = None
    seen: Set[str] = frozenset()  # The ids of passages that are not to be matches again.
    bounds: Bounds = ()  # Besides those of each question.

    def search(
        self,
        query: QueryBundle,
        options: SearchOptions,
        history: Sequence[Turn] = (),
        given: Plan | None = None,
        kept: Sequence[Passage] = (),
    ) -> Outcome:
        """Plan, rank each part, rerank, add summaries, and expand to the budget.

        A model may have `given` the plan, and research may have `kept` passages, which then come first.
        """
        with collecting() as skipped:
            stages = [*rerankers(options, self.embed_model, self.llm_for), *self.postprocessors]

        def run(catalogue: Catalogue) -> Outcome:
            with collecting() as warnings:
                warnings += skipped
                index = self.index(query, options, catalogue)
                plan = self.plan(index, query, options, history, given)
                found = self.rank(index, plan, options, candidate_count(options, will_rerank=bool(stages)))
                found, works = first_works(found, wanted_works(options)) if plan.surveyed else (found, 0)
                matches = in_turn(_reranked(each, stages, options.threshold) for each in by_part(found))
                matches = with_kept(index, plan, kept, matches)
                matches = with_highlights(index, plan, matches) if options.highlights else matches
                expansion = self.expand(index, plan, matches, options.threshold, self.expander(index, options))
                self._explain_gaps(index, plan, matches, expansion, options)
                note_unembedded(index, plan, matches, by_keywords=options.keyword_search)
            return Outcome(plan, expansion, len(found), any(each.reranked_by for each in matches), warnings, works)

        # Models are too slow to keep other processes waiting for, or to call again without need.
        is_costly = bool(stages or options.hyde or options.multi_query)
        with metrics.timed(metrics.TOTAL_LATENCY), nullcontext() if is_costly else self.store.session():
            outcome = consistently(self.store, run, _nodes_shown, is_costly=is_costly)
        _record(outcome.expansion, options)
        return outcome

    def index(self, query: QueryBundle, options: SearchOptions, catalogue: Catalogue | None = None) -> Index:
        """The books in scope, once it is certain that the embedder is theirs."""
        store, catalogue = self.store, catalogue or catalogue_of(self.store)
        if store.dimension is None:
            return Index(store, self.embed_model, catalogue, all_of(), Requests(store))
        check_embedder(catalogue, self.embed_model)
        works = [work for name in listed(options.book) for work in works_named(catalogue, name)]
        index = Index(store, self.embed_model, catalogue, scope_filter(catalogue, options), Requests(store), works)
        index = index.bounded(self.bounds)
        if query.embedding:
            index.know_vector(question_of(query), query.embedding)
        check_model(store, None, len(index.embed(question_of(query))), catalogue.header)
        return index

    def plan(
        self,
        index: Index,
        query: QueryBundle,
        options: SearchOptions,
        history: Sequence[Turn] = (),
        given: Plan | None = None,
    ) -> Plan:
        question = question_of(query)
        if self.store.dimension is None:
            return Plan(question)
        if (plan := given) is None:
            planner = self.planner(index, options).after(history)
            plan = planner.resolve(planner.read(question))
        # To LlamaIndex, these are what to embed in the question's place, as its HyDE transform gives them.
        hints = [each for each in query.custom_embedding_strs or () if each != query.query_str]
        if (options.hyde or options.multi_query) and self.rank(index, plan, options, 1):  # A refusal costs no call.
            hints += imagined_hints(plan.question, options, self.llm_for)
        parts = (replace(part, hints=(*part.hints, *hints)) for part in plan.parts)
        return replace(plan, parts=tuple(_about(part, options.selection) for part in parts))

    def bounds_after(self, history: Sequence[Turn]) -> Bounds:
        """What the spoiler limits of a conversation hide."""
        if not history or self.store.dimension is None:
            return ()
        options, are_kept = SearchOptions(), all(turn.conversation for turn in history)
        with self.store.session():
            if are_kept:  # Nothing is read again, so the embedder is not needed.
                index = Index(self.store, self.embed_model, catalogue_of(self.store), all_of(), Requests(self.store))
            else:
                index = self.index(QueryBundle(history[-1].question), options)
            return self.planner(index, options).after(history).bounds

    def planner(self, index: Index, options: SearchOptions) -> Planner:
        def sources_of(earlier: Plan) -> Sequence[Citation]:
            matches = self.rank(index, earlier, options, candidate_count(options))
            return self.expand(index, earlier, matches, options.threshold, self.expander(index, options)).citations

        return Planner(index, options, sources_of)

    def rank(self, index: Index, plan: Plan, options: SearchOptions, count: int) -> list[Match]:
        """Up to `count` matches for each part, in turn."""
        forms, seen = Forms(index, plan), plan.seen | self.seen
        rankers: dict[int, Ranker | WorkRanker] = {
            id(part): WorkRanker(index.bounded(part.bounds), options, part)
            if part.kind is Kind.WHICH_BOOKS and options.keyword_search
            else Ranker(index.bounded(part.bounds), options, part, count + len(seen))
            for part in plan.parts
            if part.kind not in (Kind.CATALOGUE, Kind.READ) and not part.anchor
        }

        def matches_of(part: Part) -> list[Match]:
            if part.kind is Kind.CATALOGUE:
                return list_books(part)
            ranked = rankers[id(part)].rank(forms) if id(part) in rankers else []
            # If a second look finds nothing new, the first one's passages are still the evidence.
            fresh = [match for match in ranked if match.node.id not in seen]
            ranked = (fresh or [match for match in ranked if match.node.id not in self.seen])[:count]
            return read(index.bounded(part.bounds), part, ranked, count) if part.kind in _READ_IN_PLACE else ranked

        with metrics.timed(metrics.SEARCH_LATENCY), self.store.session():
            index.requests.expect(lambda: summary_searches(index, plan))
            for ranker in rankers.values():
                index.requests.expect(ranker.first_searches)
            for ranker in rankers.values():
                index.requests.expect(ranker.second_searches)
            return in_turn(map(matches_of, plan.parts))

    def expand(self, index: Index, plan: Plan, matches: list[Match], threshold: float, expander: Expander) -> Expansion:
        with self.store.session():
            return expander.expand(with_summaries(index, matches, plan, threshold, expander))

    def expander(self, index: Index, options: SearchOptions) -> Expander:
        return Expander(
            StoredTexts(index.requests),
            options.context_mode,
            options.max_context_tokens,
            options.sibling_window,
            options.limit,
            self.parent_max_tokens,
            self.tokenizer,
        )

    def _explain_gaps(
        self, index: Index, plan: Plan, matches: Sequence[Match], expansion: Expansion, options: SearchOptions
    ) -> None:
        if self.store.dimension is None:
            warn(empty_library(self.store.location))
        elif matches and not expansion.results:
            cause = f"No sentence of any match fits in {options.max_context_tokens} tokens."
            warn(Notice("budget_small", cause, "Raise the budget."))
        elif not expansion.results and any(part.kind is not Kind.CATALOGUE and not part.anchor for part in plan.parts):
            is_narrowed = index.books and (plan.bounds or index.scope != all_of())
            warn(_NOTHING_MORE if plan.seen else _NOTHING_IN_REACH if is_narrowed else NOTHING_FOUND)
            warn(*() if index.books else empty_filters(index.catalogue, options))
        elif plan.seen and all(result["id"] in plan.seen for result in expansion.results):
            warn(_NOTHING_MORE)
        for part in plan.parts if expansion.results and len(plan.parts) > 1 else ():
            if not any(
                answered and answered.side == part.side and answered.text == part.text for answered in expansion.parts
            ):
                warn(Notice("side_not_found", f"Nothing was found for {part.side or f'“{part.text}”'}."))
        if is_in_another_language(index, plan):
            advice = "Ask in theirs, or let a language model translate it, with the effort “planned”."
            warn(Notice("other_language", "The question seems to be in another language than the books.", advice))
        for result in expansion.results:
            chapter = expansion.chapter_nodes.get(result.get("parent_id", ""))
            if result["section_complete"] is False and isinstance(chapter, Chapter) and chapter.is_runbook:
                cause = f"Source [{result['citation']}] is only part of its procedure."
                warn(Notice("budget_small", cause, "Raise the budget to see it all."))


def question_of(query: QueryBundle) -> str:
    return unicodedata.normalize("NFC", check_question(query.query_str))  # As books are stored.


def _about(part: Part, selection: str | None) -> Part:
    """A request to explain some words says nothing of what to look for, and the words do."""
    if not selection or part.kind not in (Kind.PASSAGES, Kind.WHICH_BOOKS):
        return part
    return replace(part, query=f"{part.query} {selection}", topic=f"{part.topic} {selection}")


def empty_library(location: str) -> Notice:
    return Notice(
        "no_library", f"There is no library at {location} yet.", "Add some books first.", "alexandria ingest PATH"
    )


def candidate_count(options: SearchOptions, *, will_rerank: bool = False) -> int:
    """How many matches are worth ranking for these options."""
    if options.limit:
        return options.limit * (options.fetch_multiplier if will_rerank else 1)
    if options.survey_books:
        return _MAX_CANDIDATES
    if options.context_mode == "precise":
        return _MIN_CANDIDATES if will_rerank else ASSURED_MATCHES
    return min(max(_MIN_CANDIDATES, options.max_context_tokens // _TOKENS_PER_CANDIDATE), _MAX_CANDIDATES)


def _nodes_shown(outcome: Outcome) -> list[Node]:
    return [piece.node for run in outcome.expansion.context.runs for piece in run.pieces]


def _reranked(matches: list[Match], stages: Sequence[BaseNodePostprocessor], threshold: float) -> list[Match]:
    """One part's matches in the stages' order. What was asked for by its place keeps its own."""
    part, done = matches[0].part, matches[0].reranked_by
    stages = [stage for stage in stages if not (isinstance(stage, Reranker) and stage.stage == done)]
    if not stages or part is None or part.kind in (*_READ_IN_PLACE, Kind.CATALOGUE):
        return matches
    query = QueryBundle(part.text)
    nodes = [to_scored_node(match) for match in matches]
    for stage in stages:
        nodes = stage.postprocess_nodes(nodes, query)
    return [replace(match, part=part) for match in map(to_match, nodes) if match.score >= threshold]


def _record(expansion: Expansion, options: SearchOptions) -> None:
    metrics.QUERIES.inc()
    metrics.QUERIES_BY_MODE.labels(options.context_mode).inc()
    metrics.FALLBACKS.inc(expansion.fallback_used)
    metrics.CONTEXT_TOKENS.observe(expansion.context.token_count)
    metrics.PARENTS_FETCHED.observe(len(expansion.chapter_nodes))
    metrics.SIBLINGS_FETCHED.observe(expansion.siblings_fetched)
