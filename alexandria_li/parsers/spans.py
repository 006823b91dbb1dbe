"""Which ranges of a text a cut would break."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from alexandria_li.book import Span


def breakage(spans: Sequence[Span]) -> Callable[[int], int]:
    """A function from an offset to the number of `spans`, which may nest, that a cut there would break."""
    starts, ends = sorted(span.start for span in spans), sorted(span.end for span in spans)
    return lambda offset: bisect_left(starts, offset) - bisect_right(ends, offset)
