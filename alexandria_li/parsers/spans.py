"""Which ranges of a text a cut would break, and cuts moved so that they break none."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace

from alexandria_li.book import Span
from alexandria_li.parsers.chapters import Chapter


def breakage(spans: Sequence[Span]) -> Callable[[int], int]:
    """A function from an offset to the number of `spans`, which may nest, that a cut there would break."""
    starts, ends = sorted(span.start for span in spans), sorted(span.end for span in spans)
    return lambda offset: bisect_left(starts, offset) - bisect_right(ends, offset)


def keep_blocks_whole(chapters: Sequence[Chapter], blocks: Sequence[Span]) -> list[Chapter]:
    """A chapter that was cut by size may start at a blank line in some code. It takes all of that block."""
    broken = breakage(blocks)
    moved: list[Chapter] = []
    for chapter in chapters:
        if moved and broken(chapter.start):
            start = min(block.start for block in blocks if block.start < chapter.start < block.end)
            if start > moved[-1].places[-1].offset:
                moved[-1] = replace(moved[-1], end=start)
                places = (chapter.places[0]._replace(offset=start), *chapter.places[1:])
                chapter = replace(chapter, start=start, places=places)
        moved.append(chapter)
    return moved
