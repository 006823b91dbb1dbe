"""Sections: runs of passages, cut at headings first and at paragraphs next."""

from collections.abc import Mapping, Sequence

from alexandria_li.book import Span
from alexandria_li.parsers.partition import partition
from alexandria_li.parsers.passages import is_inside
from alexandria_li.parsers.sentences import starts_paragraph

PROSE_TOKENS = 1000
PROSE_BAND = (400, 1500)
RUNBOOK_BAND = (400, 900)
POSITIONS = ("opening", "early", "middle", "late", "closing")

_CUT_IN_PARAGRAPH = 0.3
_CUT_IN_BLOCK = 50.0
_OUT_OF_BAND = 5.0


def cut_sections(
    text: str,
    starts: Sequence[int],
    sizes: Sequence[int],
    *,
    heading_depths: Mapping[int, int],
    blocks: Sequence[Span] = (),
    runbook: bool = False,
) -> list[range]:
    """Group passages, given by their starts and token counts, into sections."""
    heading_reward = 1.0 if runbook else 0.15

    def cut_cost(offset: int) -> float:
        if offset in heading_depths:
            return -heading_reward * (1 + 1 / heading_depths[offset])
        in_paragraph = 0 if starts_paragraph(text, offset) else _CUT_IN_PARAGRAPH
        return in_paragraph + _CUT_IN_BLOCK * is_inside(offset, blocks)

    size_cost, (_, limit) = (_runbook_cost, RUNBOOK_BAND) if runbook else (_prose_cost, PROSE_BAND)
    return partition(sizes, [cut_cost(start) for start in starts], size_cost, limit)


def position_in_chapter(index: int, count: int) -> str:
    if index == 0:
        return "opening"
    if index == count - 1:
        return "closing"
    return POSITIONS[1 + int(3 * (index - 0.5) / (count - 2))]


def _prose_cost(size: int) -> float:
    return 2 * ((size - PROSE_TOKENS) / PROSE_TOKENS) ** 2


def _runbook_cost(size: int) -> float:
    low, _ = RUNBOOK_BAND
    return 0.1 if size >= low else _OUT_OF_BAND * (2 - size / low)
