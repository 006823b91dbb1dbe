"""From a ranking, which always has a winner, to scores that can also say that nothing is relevant."""

from collections.abc import Iterable, Sequence, Set

_COVERAGE_WEIGHT = 0.4
_WEAKEST_SHARE = 0.6


def confidence(best_cosine: float, terms: Sequence[Set[int]], top_passages: Iterable[Set[int]]) -> float:
    """How sure it is, from 0 to 1, that the library treats the question at all.

    It is the best cosine, raised by the share of the question's words that one top passage holds.
    """
    covered = max(
        (sum(not word.isdisjoint(passage) for word in terms) for passage in top_passages), default=0
    )
    cosine = min(max(best_cosine, 0.0), 1.0)
    return cosine + (1 - cosine) * _COVERAGE_WEIGHT * covered / max(len(terms), 1)


def relevance(standing: float, sureness: float) -> float:
    """The score of a passage with this standing among the matches."""
    return sureness * (_WEAKEST_SHARE + (1 - _WEAKEST_SHARE) * standing)
