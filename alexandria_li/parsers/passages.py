"""Passages: whole sentences, cut where the paragraph or the topic changes, that fit the embedder."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from alexandria_li.book import Span
from alexandria_li.models.window import Window
from alexandria_li.parsers.partition import MUST_CUT, partition
from alexandria_li.parsers.spans import breakage
from alexandria_li.text.sentences import LIST_MARKER, skip_space, split_sentences, starts_paragraph

TARGET_SIZE = 180  # Word pieces. Passages of half this size cost 3 to 4 points of evidence recall.
_MAX_SIZE = 320  # For embedders whose window is larger than a useful passage.
_MAX_CHARACTERS_PER_PIECE = 10  # A tokenizer may count any length of junk or white space as nothing.
_LONGEST_HEADING = 300  # Characters.

# What a cut costs, where a passage of no length or of twice the target costs 1.
_CUT_IN_PARAGRAPH = 0.3
_CUT_AFTER_COLON = 0.6
_CUT_IN_BLOCK = 3.0
_CUT_IN_BLOCK_LINE = 6.0

_WEAKER_BREAKS = tuple(map(re.compile, (r"[.!?…。！？][”’\"')」』]*\s+", r"[;:,，；、—。]\s*", r"\s+")))
_LIST = re.compile(LIST_MARKER)
_LINE_END = re.compile(r"\n")

# For each sentence, how like the one before it it is, from 0 to 1.
Cohesion = Callable[[Sequence[str]], Sequence[float]]
_Measure = Callable[[Sequence[Span]], list[int]]


class Passage(NamedTuple):
    start: int
    end: int
    sentences: tuple[Span, ...]
    first_sentence: int


def cut_passages(
    text: str,
    window: Window,
    *,
    language: str = "en",
    headings: Collection[int] = (),
    blocks: Sequence[Span] = (),
    cohesion: Cohesion | None = None,
) -> list[Passage]:
    """Passages that tile `text`. A new one starts at each offset in `headings`."""
    limit = min(window.size, _MAX_SIZE)
    measure = partial(_measure, text, window)
    sentences = split_sentences(text, language)
    if headings or blocks:
        sentences = _cut_also_at(text, sentences, {*headings, *_block_breaks(text, blocks)})
    pieces, sizes = _fit(text, sentences, measure, limit)

    # A block that needs several passages gets its own, so that a section can hold it and nothing else.
    long_blocks = [block for block, size in zip(blocks, measure(blocks), strict=True) if size > limit]
    under_heading = {end for start, end in pieces if start in headings and end - start < _LONGEST_HEADING}
    forced = {edge for block in long_blocks for edge in block} - under_heading | set(headings)
    costs = _cut_costs(text, pieces, blocks, cohesion)
    costs = [MUST_CUT if start in forced else cost for (start, _), cost in zip(pieces, costs, strict=True)]

    def span_of(group: range) -> Span:
        return Span(pieces[group[0]].start, pieces[group[-1]].end)

    def fitting(group: range) -> Iterator[range]:
        # Sizes add up only roughly, so a group near the limit is measured whole.
        is_near_limit = len(group) > 1 and sum(sizes[group.start : group.stop]) + 2 * len(group) > limit
        if is_near_limit and measure([span_of(group)])[0] > limit:
            middle = (group.start + group.stop) / 2
            cut = min(group[1:], key=lambda index: (costs[index], abs(index - middle)))
            yield from fitting(range(group.start, cut))
            yield from fitting(range(cut, group.stop))
        else:
            yield group

    return [
        Passage(*span_of(group), tuple(pieces[group.start : group.stop]), group.start)
        for rough in partition(sizes, costs, _size_cost(min(TARGET_SIZE, 0.75 * limit)), limit)
        for group in fitting(rough)
    ]


@cache
def _size_cost(target: float) -> Callable[[int], float]:
    return lambda size: ((size - target) / target) ** 2


def _measure(text: str, window: Window, spans: Sequence[Span]) -> list[int]:
    sizes = window.measure([text[start:end] for start, end in spans]) if spans else []
    return list(map(max, sizes, [(end - start) // _MAX_CHARACTERS_PER_PIECE + 1 for start, end in spans]))


def _block_breaks(text: str, blocks: Sequence[Span]) -> Iterator[int]:
    """The edges of blocks, and the lines of code and tables. A step's lines are only wrapped prose."""
    for block in blocks:
        yield from block
        if not _LIST.match(text, block.start):
            yield from (line.end() for line in _LINE_END.finditer(text, *block))


def _cut_also_at(text: str, sentences: Sequence[Span], offsets: set[int]) -> list[Span]:
    starts = {start for start, _ in sentences} | {skip_space(text, offset) for offset in offsets}
    inner = sorted(starts - {0, skip_space(text, 0), len(text)})
    return [Span(*bounds) for bounds in pairwise([0, *inner, len(text)])] if text else []


def _fit(text: str, spans: Sequence[Span], measure: _Measure, limit: int) -> tuple[list[Span], list[int]]:
    """The spans and their sizes, after halving each that is over the limit until none is."""
    pieces, sizes = [], []
    longest = limit * _MAX_CHARACTERS_PER_PIECE
    spans = [piece for span in spans for piece in _no_longer_than(longest, text, span)]
    for span, size in zip(spans, measure(spans), strict=True):
        if size <= limit or span.end - span.start == 1:
            pieces.append(span)
            sizes.append(size)
        else:
            halves, half_sizes = _fit(text, _halves(text, span), measure, limit)
            pieces += halves
            sizes += half_sizes
    return pieces, sizes


def _no_longer_than(characters: int, text: str, span: Span) -> list[Span]:
    """Spares the tokenizer from measuring an endless sentence again at every halving."""
    if span.end - span.start <= characters:
        return [span]
    return [piece for half in _halves(text, span) for piece in _no_longer_than(characters, text, half)]


def _halves(text: str, span: Span) -> list[Span]:
    """Cut at the strongest kind of break that there is near the middle."""
    middle, reach = (span.start + span.end) // 2, min((span.end - span.start) * 3 // 10, 1000)
    cut = middle
    for pattern in _WEAKER_BREAKS:
        found = (match.end() for match in pattern.finditer(text, middle - reach, middle + reach + 1))
        if cuts := [each for each in found if each <= middle + reach and each < span.end]:
            cut = min(cuts, key=lambda each: abs(each - middle))
            break
    return [Span(span.start, cut), Span(cut, span.end)]


def _cut_costs(text: str, pieces: Sequence[Span], blocks: Sequence[Span], cohesion: Cohesion | None) -> list[float]:
    costs = [cut_cost(text, start) for start, _ in pieces]
    if cohesion and len(pieces) > 1:
        likeness = cohesion([text[start:end] for start, end in pieces])
        usual = fmean(likeness[1:])  # Likeness says where to cut; how often is up to the sizes.
        costs = [cost + like - usual for cost, like in zip(costs, likeness, strict=True)]
    if blocks:
        broken = breakage(blocks)
        for index, (start, _) in enumerate(pieces):
            costs[index] += broken(start) * (_CUT_IN_BLOCK if text[start - 1] == "\n" else _CUT_IN_BLOCK_LINE)
    return costs


def cut_cost(text: str, offset: int) -> float:
    """Nothing between paragraphs, and most between "Run this:" and what it announces."""
    if not offset or text[offset - 1] != "\n":
        return _CUT_IN_PARAGRAPH
    if text[max(offset - 8, 0) : offset].rstrip().endswith((":", "：")):
        return _CUT_AFTER_COLON
    return 0 if starts_paragraph(text, offset) else _CUT_IN_PARAGRAPH
