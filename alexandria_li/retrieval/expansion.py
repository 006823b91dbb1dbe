"""From matches to a context: fetching their chapters and siblings, and describing what got in."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Protocol, cast

from alexandria_li import metrics
from alexandria_li.calibre_links import calibre_link
from alexandria_li.codec import node_fields
from alexandria_li.errors import StoreError
from alexandria_li.models.tokens import Tokenizer, counter_for
from alexandria_li.nodes import Chapter, Chunk, Level, Node, Passage, Summary, node_id, stable_id, work_at
from alexandria_li.notices import Notice, warn
from alexandria_li.retrieval.bounds import clipped, shows
from alexandria_li.retrieval.budget import (
    ASSURED_MATCHES,
    MATCHES_WITH_SIBLINGS,
    Budget,
    Context,
    assemble,
    leading_matches,
)
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.requests import Requests
from alexandria_li.retrieval.runs import ChapterMap, Run, chapter_maps, located, piece_of
from alexandria_li.stores.texts import fetch_siblings
from alexandria_li.text.markdown import table_header
from alexandria_li.types import Citation, CitationKind, NodeFields, Result

logger = logging.getLogger(__name__)

MISSING_PARENT = Notice("context_partial", "Extended context unavailable for this result")
PARTIAL_CONTEXT = Notice("context_partial", "Partial context retrieved")
CATALOGUE_ID = stable_id("catalogue")  # Of the source that lists books.
NOTE_KEY = "readers_note"  # Marks a source that is the reader's own note on a highlight.

_NOT_IN_RESULTS = ("full_text", "_node_content", "_node_type")


class TextSource(Protocol):
    """Where chapters and siblings come from."""

    def expect(self, matches: Sequence[Match], window: int) -> None:
        """These matches' chapters may be asked for, and the siblings of the first few."""

    def chapters(self, ids: Iterable[str]) -> Mapping[str, Node]: ...

    def siblings(self, passage: Match, window: int) -> Sequence[Node]: ...


@dataclass(frozen=True)
class StoredTexts:
    requests: Requests

    def expect(self, matches: Sequence[Match], window: int) -> None:
        ours = [match for match in matches if isinstance(match.node, Passage) and match.chapter_id]
        self.requests.expect_nodes(match.chapter_id for match in ours)
        self.requests.expect_nodes(
            each for match in ours[:MATCHES_WITH_SIBLINGS] for each in sibling_ids(match, window)
        )

    def chapters(self, ids: Iterable[str]) -> Mapping[str, Node]:
        return self.requests.chapters(list(ids))

    def siblings(self, passage: Match, window: int) -> Sequence[Node]:
        if self.requests.has_asked_for(ids := sibling_ids(passage, window)):
            return list(self.requests.nodes(ids).values())
        return fetch_siblings(self.requests.store, passage.chapter_id or "", passage.index or 0, window)


def sibling_ids(passage: Match, window: int) -> list[str]:
    """The ids that the passages around one of ours have, if they exist."""
    node, centre = passage.node, passage.index or 0
    indexes = (each for each in range(max(centre - window, 0), centre + window + 1) if each != centre)
    return [node_id(node.book.revision, Level.PASSAGE, node.chapter_index, each) for each in indexes]


@dataclass(frozen=True)
class Expansion:
    """A context, with all that is known of how it was put together."""

    context: Context
    results: list[Result]  # The matches that are in the context, best first.
    citations: list[Citation]  # One for each run, in the order of their numbers.
    chapter_nodes: Mapping[str, Node]
    siblings_fetched: int
    fallback_used: bool
    parts: list[Part | None]  # Of the plan, for each result.

    @property
    def chapters(self) -> dict[str, NodeFields]:
        """The payloads of the chapters that were fetched, by id."""
        return {key: node_fields(chapter) for key, chapter in self.chapter_nodes.items()}


@dataclass(frozen=True)
class Expander:
    texts: TextSource
    mode: str
    max_tokens: int
    sibling_window: int
    limit: int | None  # None: matches may fill their share.
    chapter_max_tokens: int
    tokenizer: Tokenizer | None = None

    def expand(self, matches: Sequence[Match]) -> Expansion:
        """The context for these matches, which are best first. A look-up that fails never costs a match."""
        is_precise, assured = self.mode == "precise", self.limit or ASSURED_MATCHES
        matches = [each for each in matches if not each.part or shows(each.part.bounds, each.node)]
        matches = [replace(each, node=clipped(each.part.bounds, each.node)) if each.part else each for each in matches]
        count = cache(counter_for(self.tokenizer))  # Most texts are weighed more than once.
        budget, fetched = Budget(self.max_tokens, assured, self.chapter_max_tokens, count), _Fetched(self.texts)
        # Summaries have a budget of their own, and do not count towards the limit.
        rows = sum(each.is_pinned and bool(each.part and each.part.kind is Kind.WHICH_BOOKS) for each in matches)
        most = self.limit or (max(assured, rows) if is_precise else None)
        passages = [each for each in matches if not each.is_summary][:most]
        matches = passages + [each for each in matches if each.is_summary]
        if is_precise:
            context = assemble(self._with_table_headers(matches), {}, [], budget)
        else:
            with metrics.one_search():
                matches, context = self._with_chapters(matches, fetched, budget)
        if fetched.lacks_a_chapter:
            warn(MISSING_PARENT)
        return _described(context, matches, fetched, budget, is_precise)

    def _with_table_headers(self, matches: Sequence[Match]) -> list[Match]:
        """A row means nothing without its table's header, for which even precise mode looks a chapter up."""
        ids = [match.chapter_id for match in matches if match.chapter_id and match.node.text.startswith("|")]
        chapters = self.texts.chapters(ids) if ids else {}
        return [
            replace(match, table_header=table_header(chapter.text, match.piece.start))
            if (chapter := chapters.get(match.chapter_id or ""))
            else match
            for match in matches
        ]

    def _with_chapters(self, matches: list[Match], fetched: "_Fetched", budget: Budget) -> tuple[list[Match], Context]:
        leading, window = leading_matches(matches, budget), self.sibling_window if self.mode == "comprehensive" else 0
        self.texts.expect([*leading, *matches], window)
        fetched.add_chapters(leading)
        siblings = fetched.add_siblings(leading, self.sibling_window) if self.mode == "comprehensive" else []
        matches = [
            replace(match, node=located(match.node, fetched.chapters)) if isinstance(match.node, Chunk) else match
            for match in matches
        ]
        while True:
            context = assemble(matches, fetched.maps(matches), siblings, budget)
            # Some matches get in on a share that went unused. A runbook's then needs room for its section.
            late = fetched.add_chapters([match for match in matches if context.run_of(match)])
            if not any(isinstance(chapter, Chapter) and chapter.is_runbook for chapter in late):
                return matches, context


@dataclass
class _Fetched:
    """The look-ups of one expansion. Each chapter is asked for once."""

    texts: TextSource
    chapters: dict[str, Node] = field(default_factory=dict)
    siblings: dict[str, list[Node]] = field(default_factory=dict)  # By the id of their match.
    _maps: dict[str, ChapterMap] = field(default_factory=dict)
    _asked: set[str] = field(default_factory=set)

    @property
    def lacks_a_chapter(self) -> bool:
        return not self._asked <= self.chapters.keys()

    def maps(self, matches: Sequence[Match]) -> dict[str, ChapterMap]:
        new = {key: chapter for key, chapter in self.chapters.items() if key not in self._maps}
        self._maps = self._maps | chapter_maps(new, [match.node for match in matches])
        return self._maps

    def add_chapters(self, matches: Sequence[Match]) -> list[Node]:
        """Fetch the chapters of these matches, and return those that are new."""
        ids = [each for match in matches if (each := match.chapter_id) and each not in self._asked]
        if not ids:
            return []
        self._asked.update(ids)
        try:
            with metrics.timed(metrics.PARENT_LATENCY):
                found = self.texts.chapters(ids)
        except (StoreError, TimeoutError) as error:
            logger.info("Chapters could not be fetched: %s", error)
            return []
        bounds = tuple(bound for match in matches if match.part for bound in match.part.bounds)
        self.chapters |= (found := {key: clipped(bounds, chapter) for key, chapter in found.items()})
        return list(found.values())

    def add_siblings(self, matches: Sequence[Match], window: int) -> list[Node]:
        """Fetch the passages around the top matches, and return them nearest first."""
        top = [match for match in matches if not match.is_summary][:MATCHES_WITH_SIBLINGS]
        top = [match for match in top if match.chapter_id in self.chapters and match.index is not None]
        if not top:
            return []
        try:
            with metrics.timed(metrics.SIBLING_LATENCY):
                found = {match.node.id: self.texts.siblings(match, window) for match in top}
        except (StoreError, TimeoutError) as error:
            logger.info("Siblings could not be fetched: %s", error)
            warn(PARTIAL_CONTEXT)
            return []
        for match in top:
            bounds = match.part.bounds if match.part else ()
            around = (located(clipped(bounds, each), self.chapters) for each in found[match.node.id])
            self.siblings[match.node.id] = [each for each in around if match.allows(piece_of(each))]
        pairs = [(match, sibling) for match in top for sibling in self.siblings[match.node.id]]
        pairs.sort(key=lambda pair: abs((pair[0].index or 0) - (piece_of(pair[1]).index or 0)))
        return [sibling for _, sibling in pairs]


def _described(
    context: Context, matches: Sequence[Match], fetched: _Fetched, budget: Budget, is_precise: bool
) -> Expansion:
    chapters = fetched.maps(matches)
    placed = [(match, run) for match in matches if (run := context.run_of(match))]
    results = [_result(match, run, chapters, fetched.siblings.get(match.node.id, []), budget) for match, run in placed]
    unexpanded = [
        match.node for (match, _), result in zip(placed, results, strict=True) if not result["parent_context"]
    ]
    return Expansion(
        context=context,
        results=results,
        citations=[_citation(run, [match for match, its in placed if its is run]) for run in context.runs],
        chapter_nodes=fetched.chapters,
        parts=[match.part for match, _ in placed],
        siblings_fetched=len({sibling.id for each in fetched.siblings.values() for sibling in each}),
        fallback_used=any(
            _kind(node) == "legacy" or (_kind(node) == "passages" and not is_precise) for node in unexpanded
        ),
    )


def _kind(node: Node) -> CitationKind:
    if isinstance(node, Summary):
        return "summary"
    if node.id == CATALOGUE_ID:
        return "catalogue"
    if isinstance(node, Chunk) and node.payload.get(NOTE_KEY):
        return "note"
    return "legacy" if isinstance(node, Chunk) and node.is_legacy else "passages"


def _citation(run: Run, matches: Sequence[Match]) -> Citation:
    """What a reader needs to find and check a run. `matches` are those that lie in it."""
    first, last, anchor = run.pieces[0], run.pieces[-1], run.anchor
    book = first.node.book
    return {
        "number": run.number,
        "label": run.label,
        "kind": _kind(first.node),
        "book_id": book.id or None,
        "book_title": book.title or None,
        "author": book.author or None,
        "work": work_at(anchor.node, anchor.breadcrumbs),
        "domain": book.domain or None,
        "section_name": first.node.chapter_title or None,
        "breadcrumbs": list(anchor.breadcrumbs),
        "page": anchor.page,
        "parent_id": first.owner if first.has_address else None,
        "start": first.start if first.has_address else None,
        "end": last.end if first.has_address else None,
        "sequence_range": None if first.index is None or last.index is None else [first.index, last.index],
        "match_ids": [match.node.id for match in matches],
        "score": max((match.score for match in matches), default=None),
        "truncated": run.is_truncated,
        "text": run.text,
        "voice": anchor.voice,
        "lead": "",
        "notes": run.notes,
        "table_header": first.table_header,
        "metadata": dict(book.metadata),
        "link": calibre_link(book, "" if _kind(first.node) == "summary" else anchor.text),
    }


def _result(
    match: Match, run: Run, chapters: Mapping[str, ChapterMap], siblings: Sequence[Node], budget: Budget
) -> Result:
    piece = match.piece
    if chapter := chapters.get(piece.owner):
        parent_context: str | None = _parent_context(match, run, chapter, budget)
    else:  # Another program's passage that cannot be placed in its chapter gets that chapter's opening.
        unplaced = chapters.get(match.chapter_id or "")
        parent_context = _opening(unplaced.text, budget) if unplaced else None
    fields = {key: value for key, value in node_fields(match.node).items() if key not in _NOT_IN_RESULTS}
    return cast(
        Result,
        {
            **fields,
            **({"reranked_by": match.reranked_by} if match.reranked_by else {}),
            "text": match.node.text,
            "score": match.score,
            "similarity": match.similarity,
            "citation": run.number,
            "parent_context": parent_context,
            "section_complete": _has_whole_section(match, run, chapter) if chapter else None,
            "siblings": [node_fields(sibling) for sibling in siblings],
        },
    )


def _parent_context(match: Match, run: Run, chapter: ChapterMap, budget: Budget) -> str:
    """The match's run and at least one passage either side, grown outwards until it meets the cap."""
    centre = chapter.index_at(match.piece.start)
    first = max(min(chapter.index_at(run.pieces[0].start), centre - 1), 0)
    last = min(max(chapter.index_at(run.pieces[-1].end - 1), centre + 1), len(chapter) - 1)
    first += first < centre and not match.allows(chapter[first])
    last -= last > centre and not match.allows(chapter[last])
    text = chapter.text[chapter[first].start : chapter[last].end].strip()
    if len(text.encode()) <= budget.chapter_max_tokens:  # No token is shorter than a byte, so none need be counted.
        return text

    def weight(index: int) -> int:
        """A little over the truth, from a count that the budget has already made."""
        return budget.count(chapter[index].text.removesuffix(" ")) + 1

    tokens = sum(weight(index) for index in range(first, last + 1))
    while tokens > budget.chapter_max_tokens and first < last:
        dropped = first if centre - first >= last - centre else last
        first, last = (first + 1, last) if dropped == first else (first, last - 1)
        tokens -= weight(dropped)
    text = chapter.text[chapter[first].start : chapter[last].end].strip()
    return text if tokens <= budget.chapter_max_tokens else _opening(text, budget)


def _opening(text: str, budget: Budget) -> str:
    while (tokens := budget.count(text)) > budget.chapter_max_tokens and text:
        text = text[: len(text) * budget.chapter_max_tokens // (tokens + 1)]
    return text


def _has_whole_section(match: Match, run: Run, chapter: ChapterMap) -> bool:
    section = [each for each in chapter.section_at(match.piece.start) if match.allows(chapter[each])]
    return all(
        run.pieces[0].start <= chapter[each].start and chapter[each].end <= run.pieces[-1].end for each in section
    )
