"""Passages: whole sentences, cut where the paragraph or the topic changes, that fit the embedder."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from alexandria_li.book import Span
from alexandria_li.models.embedders import Window
from alexandria_li.parsers.partition import MUST_CUT, partition
from alexandria_li.parsers.sentences import split_sentences, starts_paragraph

TARGET_SIZE = 180  # Word pieces. Passages of half this size cost 3 to 4 points of evidence recall.
_MAX_SIZE = 320  # For embedders whose window is larger than a useful passage.
_MAX_CHARACTERS_PER_PIECE = 10  # A tokenizer may count any length of junk or white space as nothing.
_CUT_IN_PARAGRAPH, _CUT_IN_BLOCK_LINE, _CUT_IN_BLOCK = 0.3, 6.0, 3.0
_WEAKER_BREAKS = tuple(map(re.compile, (r"\n+", r"[.!?…。！？][”’\"')」』]*\s*", r"[;:,，；、—]\s*", r"\s+")))

# For each sentence, how like the one before it it is, from 0 to 1.
Cohesion = Callable[[Sequence[str]], Sequence[float]]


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
    headings: Sequence[int] = (),
    blocks: Sequence[Span] = (),
    cohesion: Cohesion | None = None,
) -> list[Passage]:
    """Passages that tile `text`. A new one starts at each offset in `headings`."""
    limit = min(window.size, _MAX_SIZE)
    target = min(TARGET_SIZE, 0.75 * limit)

    def measure(spans: Sequence[Span]) -> list[int]:
        sizes = window.measure([text[start:end] for start, end in spans]) if spans else []
        floors = [-(-(end - start) // _MAX_CHARACTERS_PER_PIECE) for start, end in spans]
        return list(map(max, sizes, floors))

    edges = {edge for block in blocks for edge in block}
    starts = {start for start, _ in split_sentences(text, language)} | set(headings) | edges
    sentences = _tile(text, starts)
    pieces, sizes = _fit(text, sentences, measure, limit)

    # A block that needs several passages gets its own, so that a section can hold it and nothing else.
    long_blocks = [block for block, size in zip(blocks, measure(blocks), strict=True) if size > limit]
    forced = _headings_after_text(text, headings) | {edge for block in long_blocks for edge in block}
    costs = _cut_costs(text, pieces, blocks, cohesion)
    costs = [MUST_CUT if start in forced else cost for (start, _), cost in zip(pieces, costs, strict=True)]

    def size_cost(size: int) -> float:
        return ((size - target) / target) ** 2

    def fitting(group: range) -> Iterator[range]:
        # Sizes add up only roughly, so a group near the limit is measured whole.
        is_near_limit = len(group) > 1 and sum(sizes[group.start : group.stop]) + 2 * len(group) > limit
        if is_near_limit and measure([Span(pieces[group[0]].start, pieces[group[-1]].end)])[0] > limit:
            yield from fitting(group[: len(group) // 2])
            yield from fitting(group[len(group) // 2 :])
        else:
            yield group

    return [
        Passage(pieces[group[0]].start, pieces[group[-1]].end, tuple(pieces[group[0] : group.stop]), group[0])
        for rough in partition(sizes, costs, size_cost, limit)
        for group in fitting(rough)
    ]


def is_inside(offset: int, blocks: Sequence[Span]) -> int:
    """How many of the blocks, which may nest, a cut at `offset` would break."""
    return sum(start < offset < end for start, end in blocks)


def _tile(text: str, starts: set[int]) -> list[Span]:
    """Spans between the given starts, with each blank one added to the span before it."""
    bounds = pairwise([*sorted({0} | {start for start in starts if start < len(text)}), len(text)])
    kept = [start for start, end in bounds if text[start:end].strip()]
    return [Span(*each) for each in pairwise([0, *kept[1:], len(text)])] if text else []


def _fit(
    text: str, spans: Sequence[Span], measure: Callable[[Sequence[Span]], list[int]], limit: int
) -> tuple[list[Span], list[int]]:
    """The spans and their sizes, after halving each that is over the limit until none is."""
    pieces, sizes = [], []
    for span, size in zip(spans, measure(spans), strict=True):
        if size <= limit or span.end - span.start == 1:
            pieces.append(span)
            sizes.append(size)
        else:
            cut = _central_break(text, span)
            halves, half_sizes = _fit(text, [Span(span.start, cut), Span(cut, span.end)], measure, limit)
            pieces += halves
            sizes += half_sizes
    return pieces, sizes


def _central_break(text: str, span: Span) -> int:
    margin, middle = (span.end - span.start) // 5, (span.start + span.end) // 2
    for pattern in _WEAKER_BREAKS:
        found = pattern.finditer(text, span.start + margin, span.end)
        if cuts := [match.end() for match in found if match.end() < span.end - margin]:
            return min(cuts, key=lambda cut: abs(cut - middle))
    return middle


def _headings_after_text(text: str, headings: Sequence[int]) -> set[int]:
    """A heading that directly follows another stays in its passage: a title alone is no passage."""
    ordered = sorted(set(headings))
    bare = {after for before, after in pairwise(ordered) if _is_bare_title(text[before:after].strip())}
    return set(ordered) - bare


def _is_bare_title(text: str) -> bool:
    return len(text) < 120 and sum(bool(line.strip()) for line in text.splitlines()) <= 2 and (
        "\n" not in text or not text.endswith((".", "!", "?", "。"))
    )


def _cut_costs(
    text: str, pieces: Sequence[Span], blocks: Sequence[Span], cohesion: Cohesion | None
) -> list[float]:
    likeness = cohesion([text[start:end] for start, end in pieces]) if cohesion else [0.0] * len(pieces)
    costs = [
        like + (0 if starts_paragraph(text, start) else _CUT_IN_PARAGRAPH)
        for (start, _), like in zip(pieces, likeness, strict=True)
    ]
    starts = [start for start, _ in pieces]
    for block in blocks:
        for index in range(bisect_right(starts, block.start), bisect_right(starts, block.end - 1)):
            costs[index] += _CUT_IN_BLOCK if text[starts[index] - 1] == "\n" else _CUT_IN_BLOCK_LINE
    return costs
