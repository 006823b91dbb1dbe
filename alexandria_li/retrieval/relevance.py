"""From a ranking, which always has a winner, to scores that can also say that nothing is relevant."""

from collections.abc import Callable
from math import log

from alexandria_li.options import DEFAULT_THRESHOLD

_COVERAGE_WEIGHT = 0.28
_ALL_WORDS = 0.55  # A passage with every word of the question is relevant, whatever the embedder makes of it.
_RELEVANT_STANDING = 0.4

# The best of many passages is closer by chance than the best of a few, so a small scope has a lower bar.
_MANY_PASSAGES = 500
_ALLOWANCE_PER_LOG = 0.085
_MOST_ALLOWANCE = 0.16
_BEYOND_DOUBT = 0.55


def evidence(best_cosine: float, covered: float) -> float:
    """How sure it is, from 0 to 1, that the library treats the question at all."""
    total = max(best_cosine + _COVERAGE_WEIGHT * covered, _ALL_WORDS * covered**2, 0.0)
    excess = max(total - DEFAULT_THRESHOLD, 0.0)
    headroom = 1 - DEFAULT_THRESHOLD
    return min(total - excess + excess * headroom / (headroom + _COVERAGE_WEIGHT), 1.0)


def for_scope(sureness: float, count_passages: Callable[[], int]) -> float:
    """The sureness, allowing for how few passages were searched. They are counted only if it matters."""
    if sureness >= _BEYOND_DOUBT:
        return sureness
    allowance = _ALLOWANCE_PER_LOG * log(_MANY_PASSAGES / max(count_passages(), 1))
    return min(sureness + min(max(allowance, 0.0), _MOST_ALLOWANCE), _BEYOND_DOUBT)


def relevance(standing: float, sureness: float) -> float:
    """A passage's score. The best has the sureness, and if that passes the default threshold, so do its rivals."""
    if sureness <= DEFAULT_THRESHOLD:
        return sureness * standing
    if standing < _RELEVANT_STANDING:
        return DEFAULT_THRESHOLD * standing / _RELEVANT_STANDING
    lead = (standing - _RELEVANT_STANDING) / (1 - _RELEVANT_STANDING)
    return DEFAULT_THRESHOLD + (sureness - DEFAULT_THRESHOLD) * lead
