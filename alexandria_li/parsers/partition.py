"""The best way to group a row of pieces. Passages and sections are both cut with it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf

MUST_CUT = -inf


def partition(
    sizes: Sequence[int], cut_costs: Sequence[float], size_cost: Callable[[int], float], limit: int
) -> list[range]:
    """Consecutive groups with the least total cost, none over `limit` unless it is a single piece.

    `cut_costs[i]` is the cost of starting a group at piece `i`, or `MUST_CUT`.
    """
    size_costs = _tabulated(size_cost, limit)
    cost_before: list[float] = []  # Of the best grouping of the pieces before each piece, and the cut there.
    group_start: list[int] = []  # Of the last group, in the best grouping that ends with each piece.
    best, last_forced = 0.0, 0
    for last, cut_cost in enumerate(cut_costs):
        if cut_cost == MUST_CUT:
            last_forced, cut_cost = last, 0
        cost_before.append(best + cut_cost)
        size = sizes[last]
        best, best_start = cost_before[last] + size_costs[min(size, limit)], last
        for start in range(last - 1, last_forced - 1, -1):
            size += sizes[start]
            if size > limit:
                break
            if (cost := cost_before[start] + size_costs[size]) < best:
                best, best_start = cost, start
        group_start.append(best_start)
    groups = []
    end = len(sizes)
    while end:
        groups.append(range(group_start[end - 1], end))
        end = group_start[end - 1]
    return groups[::-1]


@lru_cache(maxsize=8)
def _tabulated(size_cost: Callable[[int], float], limit: int) -> list[float]:
    return [size_cost(size) for size in range(limit + 1)]
