"""A pyramid's shape: which nodes go together, and how long their summary is. Pure functions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Protocol

from alexandria_li.ranges import split_evenly
from alexandria_li.text.words import count_words

FAN_OUT = 4
WORDS, WORDS_UNDER_APEX, APEX_WORDS = 250, 350, 500

_FEWEST_WORDS = 50
_LEAST_COMPRESSION = 3  # So that a two-page runbook gets no apex as long as itself.


@dataclass(frozen=True)
class Block:
    """A section or a summary, before it has a payload."""

    text: str
    sections: range
    source_words: int  # Of those sections.
    covers: range = range(0)  # Indexes in the level below.


class Writer(Protocol):
    model: str

    def write_level(self, below: Sequence[Block]) -> list[Block]:
        """The level above these blocks."""


def blocks_of(sections: Sequence[str]) -> list[Block]:
    return [Block(text, range(i, i + 1), count_words(text)) for i, text in enumerate(sections)]


def grow(sections: Sequence[str], writer: Writer) -> list[list[Block]]:
    """Every level, from the sections up to the apex."""
    levels = [blocks_of(sections)]
    while len(levels) == 1 or len(levels[-1]) > 1:
        levels.append(writer.write_level(levels[-1]))
    return levels


def level_sizes(sections: int) -> list[int]:
    sizes = [sections]
    while len(sizes) == 1 or sizes[-1] > 1:
        sizes.append(ceil(sizes[-1] / FAN_OUT))
    return sizes


def block_over(below: Sequence[Block], group: range, text: str = "") -> Block:
    sections = range(below[group[0]].sections.start, below[group[-1]].sections.stop)
    return Block(text, sections, sum(below[index].source_words for index in group), group)


def target_words(below: Sequence[Block], group: range) -> int:
    usual = APEX_WORDS if is_under_apex(below) else WORDS_UNDER_APEX if len(below) <= FAN_OUT**2 else WORDS
    return min(usual, max(block_over(below, group).source_words // _LEAST_COMPRESSION, _FEWEST_WORDS))


def is_under_apex(level: Sequence[Block]) -> bool:
    return len(level) <= FAN_OUT


def possible_groups(count: int) -> list[range]:
    if count <= FAN_OUT:
        return [range(count)]
    return [range(i, i + size) for size in range(1, FAN_OUT + 1) for i in range(count - size + 1)]


def grouped(count: int, written: Collection[range] = ()) -> list[range]:
    """Runs of four that tile a level, laid around the groups whose summaries are already `written`.

    Counting in fours from the start would shift, and so redo, every group after a chapter that grew.
    """
    if count <= FAN_OUT:
        return [range(count)]
    groups: list[range] = []
    start = position = 0
    while position < count:
        longest_first = (range(position, position + size) for size in range(FAN_OUT, 0, -1))
        if kept := next((group for group in longest_first if group in written), None):
            groups += [*_in_fours(range(start, position)), kept]
            start = position = kept.stop
        else:
            position += 1
    groups += _in_fours(range(start, count))
    return groups if len(groups) < count else _in_fours(range(count))


def _in_fours(whole: range) -> list[range]:
    return split_evenly(whole, ceil(len(whole) / FAN_OUT)) if whole else []
