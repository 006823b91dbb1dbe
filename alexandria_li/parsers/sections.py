"""Sections: runs of passages, cut at headings first and at paragraphs next."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from alexandria_li.book import Span
from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.partition import partition
from alexandria_li.parsers.passages import cut_cost
from alexandria_li.parsers.spans import breakage

PROSE_TOKENS = 1000
PROSE_BAND = (400, 1500)
RUNBOOK_BAND = (400, 900)
POSITIONS = ("opening", "early", "middle", "late", "closing")

# What a cut costs. A runbook section that is too short costs between one and two `_TOO_SHORT`.
_TOO_SHORT = 5.0
_CUT_IN_LONG_BLOCK = 3.0
_CUT_IN_TOPIC_AT_SUBHEADING = 2.0
_CUT_IN_TOPIC = 12.0
_PROSE_HEADING_REWARD = 0.15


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
    size_cost, (_, limit) = (_runbook_cost, RUNBOOK_BAND) if runbook else (_prose_cost, PROSE_BAND)
    tokens_before = [0, *accumulate(sizes)]

    def fits(span: Span) -> bool:
        first, last = (bisect_left(starts, edge) for edge in span)
        return tokens_before[last] - tokens_before[first] <= limit

    broken_whole = breakage([block for block in blocks if count_tokens(text[slice(*block)].strip()) <= limit])
    broken_blocks = breakage(blocks)
    broken_topics = breakage(list(filter(fits, _topics(heading_depths, len(text)))) if runbook else [])
    reward = 1.0 if runbook else _PROSE_HEADING_REWARD

    def cost(offset: int) -> float:
        if depth := heading_depths.get(offset):
            return _CUT_IN_TOPIC_AT_SUBHEADING * broken_topics(offset) - reward * (1 + 1 / depth)
        in_topic = _CUT_IN_TOPIC * broken_topics(offset)
        return cut_cost(text, offset) + in_topic + _CUT_IN_LONG_BLOCK * broken_blocks(offset)

    # The passages that share a block which fits one section move as one piece.
    bounds = [index for index, start in enumerate(starts) if not broken_whole(start)] + [len(starts)]
    piece_sizes = [tokens_before[end] - tokens_before[start] for start, end in pairwise(bounds)]
    groups = partition(piece_sizes, [cost(starts[index]) for index in bounds[:-1]], size_cost, limit)
    return [range(bounds[group.start], bounds[group.stop]) for group in groups]


def position_in_chapter(index: int, count: int) -> str:
    if index == 0:
        return "opening"
    if index == count - 1:
        return "closing"
    return POSITIONS[1 + int(3 * (index - 0.5) / (count - 2))]


def _topics(heading_depths: Mapping[int, int], end: int) -> Iterator[Span]:
    """For each heading, all that stands under it, and also its own text if it has subheadings."""
    open_topics: list[tuple[int, int]] = []
    for offset, depth in [*sorted(heading_depths.items()), (end, 0)]:
        if open_topics and open_topics[-1][1] < depth:
            yield Span(open_topics[-1][0], offset)
        while open_topics and open_topics[-1][1] >= depth:
            yield Span(open_topics.pop()[0], offset)
        open_topics.append((offset, depth))


def _prose_cost(size: int) -> float:
    return 2 * ((size - PROSE_TOKENS) / PROSE_TOKENS) ** 2


def _runbook_cost(size: int) -> float:
    low, _ = RUNBOOK_BAND
    return 0.1 if size >= low else _TOO_SHORT * (2 - size / low)
