"""What expanding a set of matches gives, and each match's own view of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from alexandria_li.nodes import Level, Payload, is_legacy
from alexandria_li.retrieval.budget import Budget, Context
from alexandria_li.retrieval.lookups import Lookups
from alexandria_li.retrieval.pieces import ChapterMap, Piece, chapter_maps, piece_of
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


def describe(
    context: Context, matches: Sequence[Payload], lookups: Lookups, budget: Budget, *, is_precise: bool
) -> Expansion:
    chapters = chapter_maps(lookups.chapters, matches)
    results = [
        _result(match, run, chapters, budget) | {"siblings": lookups.siblings.get(match["id"], [])}
        for match in matches
        if (run := context.run_of(match))
    ]
    unexpanded = (each for each in results if each.get("chunk_level") != Level.SUMMARY and not each["parent_context"])
    return Expansion(
        context=context,
        results=results,
        citations=[run.citation([each for each in results if each["citation"] == run.number]) for run in context.runs],
        chapters=lookups.chapters,
        siblings_fetched=len({sibling["id"] for each in lookups.siblings.values() for sibling in each}),
        fallback_used=any(is_legacy(each) or not is_precise for each in unexpanded),
    )


def _result(match: Payload, run: Run, chapters: Mapping[str, ChapterMap], budget: Budget) -> Payload:
    piece = piece_of(match)
    chapter = chapters.get(piece.owner)
    return {
        **{key: value for key, value in match.items() if key not in _INTERNAL_FIELDS},
        "similarity": match.get("similarity", match["score"]),
        "citation": run.number,
        "parent_context": _parent_context(piece, run, chapter, budget)
        if chapter
        else _loose_context(match, chapters, budget),
        "section_complete": _has_whole_section(piece, run, chapter) if chapter else None,
    }


def _loose_context(match: Payload, chapters: Mapping[str, ChapterMap], budget: Budget) -> str | None:
    """For another program's passage that cannot be placed in its chapter, that chapter's opening."""
    chapter = chapters.get(match.get("parent_id", ""))
    return _opening(chapter.text, budget) if chapter else None


def _parent_context(piece: Piece, run: Run, chapter: ChapterMap, budget: Budget) -> str:
    """The match's run and at least one passage either side, grown outwards until it meets the cap."""
    centre = chapter.index_at(piece.start)
    first = max(min(chapter.index_at(run.pieces[0].start), centre - 1), 0)
    last = min(max(chapter.index_at(run.pieces[-1].end - 1), centre + 1), len(chapter) - 1)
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


def _has_whole_section(piece: Piece, run: Run, chapter: ChapterMap) -> bool:
    section = chapter.section_at(piece.start)
    return run.pieces[0].start <= chapter[section[0]].start and chapter[section[-1]].end <= run.pieces[-1].end
