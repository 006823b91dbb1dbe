"""What expanding a set of matches gives, and each match's own view of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from alexandria_li.nodes import Level, Payload
from alexandria_li.retrieval.budget import Budget, Context
from alexandria_li.retrieval.pieces import ChapterMap, Piece, piece_of
from alexandria_li.retrieval.runs import Run

_INTERNAL_FIELDS = ("chapter_votes", "_node_content", "_node_type")


@dataclass(frozen=True)
class Expansion:
    context: Context
    results: list[Payload]  # The matches that are in the context, best first.
    citations: list[Payload]  # One for each run, in the order of their numbers.
    chapters: dict[str, Payload]
    siblings_fetched: int
    fallback_used: bool


def run_holding(piece: Piece, runs: Sequence[Run]) -> Run | None:
    for run in runs:
        first, last = run.pieces[0], run.pieces[-1]
        if first.owner == piece.owner and first.start < piece.end and piece.start < last.end:
            return run
    return None


def describe(
    match: Payload, run: Run, chapters: Mapping[str, ChapterMap], siblings: Sequence[Payload], budget: Budget
) -> Payload:
    """A match as a result: its payload, and what came with it."""
    piece = piece_of(match)
    chapter = chapters.get(piece.owner)
    return {
        **{key: value for key, value in match.items() if key not in _INTERNAL_FIELDS},
        "similarity": match.get("similarity", match["score"]),
        "citation": run.number,
        "parent_context": _parent_context(piece, run, chapter, budget) if chapter else None,
        "siblings": list(siblings),
        "section_complete": _has_whole_section(piece, run, chapter) if chapter else None,
    }


def wants_chapter(match: Payload) -> bool:
    return bool(match.get("parent_id")) and match.get("chunk_level") != Level.SUMMARY


def _parent_context(piece: Piece, run: Run, chapter: ChapterMap, budget: Budget) -> str:
    """The match's run and at least one passage either side, grown outwards until it meets the cap."""
    centre = chapter.index_at(piece.start)
    first = max(min(chapter.index_at(run.pieces[0].start), centre - 1), 0)
    last = min(max(chapter.index_at(run.pieces[-1].end - 1), centre + 1), len(chapter) - 1)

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


def _has_whole_section(piece: Piece, run: Run, chapter: ChapterMap) -> bool:
    section = chapter.section_at(piece.start)
    return run.pieces[0].start <= chapter[section[0]].start and chapter[section[-1]].end <= run.pieces[-1].end
