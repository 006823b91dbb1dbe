"""The best way to group a row of pieces. Passages and sections are both cut with it."""

from collections.abc import Callable, Sequence
from math import inf

MUST_CUT = -inf


def partition(
    sizes: Sequence[int], cut_costs: Sequence[float], size_cost: Callable[[int], float], limit: int
) -> list[range]:
    """Consecutive groups with the least total cost, none over `limit` unless it is a single piece.

    `cut_costs[i]` is the cost of starting a group at piece `i`, or `MUST_CUT`.
    """
    best = [0.0] + [inf] * len(sizes)
    start_of = [0] * (len(sizes) + 1)
    for end in range(1, len(sizes) + 1):
        size = 0
        for start in range(end - 1, -1, -1):
            size += sizes[start]
            if size > limit and start < end - 1:
                break
            is_forced = cut_costs[start] == MUST_CUT
            cost = best[start] + size_cost(size) + (0 if is_forced else cut_costs[start])
            if cost < best[end]:
                best[end], start_of[end] = cost, start
            if is_forced:
                break
    groups = []
    end = len(sizes)
    while end:
        groups.append(range(start_of[end], end))
        end = start_of[end]
    return groups[::-1]
