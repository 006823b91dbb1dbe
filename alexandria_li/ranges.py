"""Dividing a row of things evenly, and sampling it from end to end. Pure functions."""

from collections.abc import Iterator
from itertools import accumulate, pairwise


def split_evenly(whole: range, parts: int) -> list[range]:
    """At most `parts` ranges that tile `whole`. The longer ones come first, and none is empty."""
    size, longer = divmod(len(whole), parts)
    edges = accumulate((size + (index < longer) for index in range(parts)), initial=whole.start)
    return [range(start, stop) for start, stop in pairwise(edges) if stop > start]


def far_apart(count: int) -> Iterator[int]:
    """Every index once: the first, the last, the middle, and so on, so that any prefix spans them all."""
    yield from dict.fromkeys((0, count - 1) if count else ())
    gaps = [(0, count - 1)]
    for low, high in gaps:
        if high - low > 1:
            yield (middle := (low + high) // 2)
            gaps += [(low, middle), (middle, high)]
