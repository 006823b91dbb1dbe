"""`RAGResult`: an answer, its sources, and how they were found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from alexandria_li.answers.display import result_html
from alexandria_li.notices import Notice, NoticeReport, said_once
from alexandria_li.options import SearchOptions
from alexandria_li.quotes.quotations import read_answer
from alexandria_li.retrieval.plan import Plan
from alexandria_li.retrieval.search import Outcome
from alexandria_li.text.phrases import in_words
from alexandria_li.text.words import counted
from alexandria_li.types import (
    Citation,
    Claim,
    HierarchyStats,
    NodeFields,
    PlanReport,
    QuotationCheck,
    Result,
    SearchReport,
    SurveyRow,
    UsageReport,
)

_TITLES_LISTED = 3


def _no_expansion() -> HierarchyStats:
    return {"parents_fetched": 0, "siblings_fetched": 0, "fallback_used": False}


@dataclass
class RAGResult:
    """What a search found, and the answer if one was written.

    Attributes:
        query: What was searched for.
        results: The matches that are in the context, best first. `sources` is another name for them.
        answer: The model's answer, or None.
        filtered_count: How many matches are in the context.
        reranked: Whether a reranker ordered them.
        initial_count: How many were retrieved.
        error: Why there is no answer, and the remedy. The sources are kept.
        context_mode: "precise", "contextual" or "comprehensive".
        parent_chunks: The chapters that were fetched.
        total_context_tokens: The size of `context`.
        hierarchy_stats: What expansion fetched, and whether a match went without.
        context: The numbered sources as one string, as the model gets them.
        citations: One for each of those sources, best first.
        warnings: What was degraded, and why.
        notices: The same, each as its `code`, `text` and `remedy`.
        budget: The tokens allowed, and those spent on each share.
        quotations: The verdict on each quotation in the answer.
        invalid_citations: The numbers that the answer cites and no source has.
        plan: What the question was understood to ask, and what was searched for where.
        usage: The calls to language models, their tokens and their cost.
        conversation: What the next question takes over if this result is in its history. Its keys are not stable.
        rows: For a question of which books treat a topic: one for each work, best first.
        has_more: Whether more works treat it than have a row.
        passed_over: The titles whose rows were dropped, since the model found that they only brush the topic.
        estimate: What the calls for the rows and their closing answer were expected to cost.
        claims: With `check`, the answer's claims, each judged against the sources that it cites.
    """

    query: str
    results: list[Result] = field(default_factory=list)
    answer: str | None = None
    filtered_count: int = 0
    reranked: bool = False
    initial_count: int = 0
    error: str | None = None
    context_mode: str = "contextual"
    parent_chunks: list[NodeFields] = field(default_factory=list)
    total_context_tokens: int = 0
    hierarchy_stats: HierarchyStats = field(default_factory=_no_expansion)
    context: str = field(default="", repr=False)
    citations: list[Citation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    budget: dict[str, int] = field(default_factory=dict)
    quotations: list[QuotationCheck] = field(default_factory=list)
    invalid_citations: list[int] = field(default_factory=list)
    plan: PlanReport = field(default_factory=lambda: Plan("").report())
    usage: UsageReport = field(default_factory=lambda: UsageReport(calls=0, tokens=0, cost=0.0))
    notices: list[NoticeReport] = field(default_factory=list)
    conversation: dict[str, Any] = field(default_factory=dict, repr=False)
    rows: list[SurveyRow] = field(default_factory=list)
    has_more: bool = False
    passed_over: list[str] = field(default_factory=list)
    estimate: UsageReport | None = None
    claims: list[Claim] = field(default_factory=list)

    @property
    def searched_for(self) -> str:
        """The plan as a line of text: "Searched for ... in ..."."""
        searches = "; ".join(map(_search_in_words, self.plan["searches"]))
        changes = ", ".join(f"“{typed}” as “{meant}”" for typed, meant in self.plan["corrections"].items())
        limit, excluded = (
            self.plan.get("limit"),
            self.plan.get("excluded"),
        )  # A kept result may be an earlier version's.
        lines = [
            searches and f"Searched for {searches}{changes and f', taking {changes}'}.",
            excluded and f"Left out: {_titles(excluded)}.",
            limit and f"Spoiler limit: {limit}.",
        ]
        return " ".join(line for line in lines if line)

    @property
    def spent(self) -> str:
        """The usage as a line of text, which is empty if no model was called."""
        return in_words(self.usage)

    @property
    def coverage(self) -> str:
        """What the rows leave out, as a line of text."""
        passed = self.passed_over and f"Passed over, as they only brush the topic: {'; '.join(self.passed_over)}."
        return " ".join(filter(None, [passed or "", "More books may treat it." * self.has_more]))

    @property
    def sources(self) -> list[Result]:
        return self.results

    @property
    def incomplete_sections(self) -> list[Result]:
        """The audit: matches whose section is not in the context in full."""
        return [result for result in self.results if result.get("section_complete") is False]

    @property
    def cited(self) -> list[Citation]:
        """The sources that the answer cites."""
        numbers = read_answer(self.answer or "")[1]
        return [citation for citation in self.citations if citation["number"] in numbers]

    def warn(self, *notices: Notice) -> None:
        known = (
            each if isinstance(each, Notice) else Notice(report["code"], each)
            for each, report in zip(self.warnings, self.notices, strict=False)
        )
        kept = said_once([*known, *notices], self.error)
        self.warnings, self.notices = [*kept], [each.report() for each in kept]

    def _repr_html_(self) -> str:
        return result_html(self)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "incomplete_sections": [result["id"] for result in self.incomplete_sections]}

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(query={self.query!r}, answer={self.answer!r}, error={self.error!r}, "
            f"{len(self.results)} results in {len(self.citations)} sources, {self.total_context_tokens} tokens)"
        )


def _titles(titles: list[str]) -> str:
    return ", ".join(titles) if len(titles) <= _TITLES_LISTED else counted(len(titles), "book")


def _search_in_words(search: SearchReport) -> str:
    where = _titles(list(dict.fromkeys(search["books"])))
    return f"“{search['text']}” in {where or 'the library'}{f' ({place})' if (place := search['place']) else ''}"


def result_of(outcome: Outcome, options: SearchOptions) -> RAGResult:
    """A search's outcome in the form that the public API returns."""
    expansion = outcome.expansion
    results, chapters = expansion.results, list(expansion.chapters.values())
    if not options.include_parent_text:
        results = [result | {"parent_context": None} for result in results]
        for chapter in chapters:
            chapter.pop("text", None)
            chapter.pop("full_text", None)
    notices = said_once(outcome.warnings, None)
    return RAGResult(
        query=outcome.plan.question,
        plan=outcome.plan.report(),
        conversation=dict(outcome.plan.conversation),
        results=results,
        filtered_count=len(results),
        reranked=outcome.reranked,
        initial_count=outcome.retrieved,
        context_mode=options.context_mode,
        parent_chunks=chapters,
        total_context_tokens=expansion.context.token_count,
        hierarchy_stats={
            "parents_fetched": len(chapters),
            "siblings_fetched": expansion.siblings_fetched,
            "fallback_used": expansion.fallback_used,
        },
        context=expansion.context.text,
        citations=expansion.citations,
        warnings=[*notices],
        notices=[notice.report() for notice in notices],
        budget={"max_tokens": options.max_context_tokens, **expansion.context.spent},
    )
