"""Which other parts of a match's chapter bear on the question."""

from collections.abc import Iterator, Mapping, Sequence

from alexandria_li.nodes import Payload
from alexandria_li.retrieval.pieces import ChapterMap, Piece

_KEPT_PER_STEP = 0.8  # A passage is worth this much of the one next to it, on the way out from a match.


def chapter_context(matches: Sequence[Payload], chapters: Mapping[str, ChapterMap]) -> Iterator[Piece]:
    """The passages of the matches' chapters, best first: by their own votes, or by nearness to a match."""
    worth: dict[str, list[float]] = {}
    best_standing = 1.0
    for match in matches:
        if not (chapter := chapters.get(owner := match.get("parent_id", ""))):
            continue
        index, votes = chapter.index_at(match.get("start", 0)), dict(match.get("chapter_votes", ()))
        if owner not in worth:
            worth[owner] = [votes.get(each, 0.0) for each in range(len(chapter))]
        # A match that came from another retriever has no votes, and then its rank stands in.
        best_standing = votes.get(index, best_standing * _KEPT_PER_STEP**0.5)
        _spread(worth[owner], index, best_standing)
    ranked = sorted((-value, owner, index) for owner, row in worth.items() for index, value in enumerate(row))
    return (chapters[owner][index] for _, owner, index in ranked)


def whole_procedure(match: Piece, chapters: Mapping[str, ChapterMap]) -> list[Piece]:
    """In a runbook, the rest of the match's section: one step without the others is a hazard."""
    chapter = chapters.get(match.owner)
    if not chapter or not chapter.chapter.get("is_runbook"):
        return []
    centre = chapter.index_at(match.start)
    return [
        chapter[index] for index in sorted(chapter.section_at(match.start), key=lambda i: abs(i - centre))
    ]


def _spread(row: list[float], centre: int, standing: float) -> None:
    for index in range(len(row)):
        row[index] = max(row[index], standing * _KEPT_PER_STEP ** abs(index - centre))
