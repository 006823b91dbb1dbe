"""Which other parts of a match's chapter bear on the question."""

from collections.abc import Iterator, Mapping, Sequence

from alexandria_li.nodes import Payload
from alexandria_li.retrieval.pieces import ChapterMap, Piece

_KEPT_PER_STEP = 0.7  # A passage is worth this much of the one next to it, on the way out from a match.
_KEPT_PER_RANK = 0.9


def standings_of(matches: Sequence[Payload]) -> list[float]:
    """What each match is worth, in falling order. One from another retriever has only its rank to go by."""
    votes = [dict(match.get("chapter_votes", ())).get(match.get("sequence_index")) for match in matches]
    standings = [_KEPT_PER_RANK**rank if vote is None else vote for rank, vote in enumerate(votes)]
    return sorted(standings, reverse=True)  # A reranker's order overrules the votes.


def chapter_context(matches: Sequence[Payload], chapters: Mapping[str, ChapterMap]) -> Iterator[tuple[float, Piece]]:
    """The passages of the matches' chapters, best first: by their own votes, or by nearness to a match."""
    worth: dict[str, list[float]] = {}
    for match, standing in zip(matches, standings_of(matches), strict=True):
        if not (chapter := chapters.get(owner := match.get("parent_id", ""))):
            continue
        votes, centre = dict(match.get("chapter_votes", ())), chapter.index_at(match.get("start", 0))
        row = worth.get(owner) or [votes.get(index, 0.0) for index in range(len(chapter))]
        worth[owner] = [max(own, standing * _KEPT_PER_STEP ** abs(index - centre)) for index, own in enumerate(row)]
    ranked = sorted((-value, owner, index) for owner, row in worth.items() for index, value in enumerate(row))
    return ((-value, chapters[owner][index]) for value, owner, index in ranked)


def whole_procedure(match: Piece, chapters: Mapping[str, ChapterMap]) -> list[Piece]:
    """In a runbook, the rest of the match's section: one step without the others is a hazard."""
    chapter = chapters.get(match.owner)
    if not chapter or not chapter.chapter.get("is_runbook"):
        return []
    centre = chapter.index_at(match.start)
    return [chapter[index] for index in sorted(chapter.section_at(match.start), key=lambda i: abs(i - centre))]
