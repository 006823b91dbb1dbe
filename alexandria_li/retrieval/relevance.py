"""From a ranking, which always has a winner, to scores that can also say that nothing is relevant. Pure functions."""

from alexandria_li.options import DEFAULT_THRESHOLD

_COVERAGE_WEIGHT = 0.3
_MISSING_WEIGHT, _USUALLY_MISSING = 0.15, 0.2
_BAR = 0.25
_ALL_WORDS = 0.55  # A passage with every word of the question is relevant, whatever the embedder makes of it.
_RELEVANT_VOTE = 0.4


def confidence(best_cosine: float, chance_cosine: float, covered: float, missing: float = 0.0) -> float:
    """How sure it is, from 0 to 1, that the library treats the question. The default threshold is the bar.

    `covered` is the most of its words that a top passage holds, and `missing` the share that no passage does.
    """
    above_chance = (best_cosine - chance_cosine) / max(1 - chance_cosine, 1e-6)
    evidence = above_chance + _COVERAGE_WEIGHT * covered - _MISSING_WEIGHT * max(missing - _USUALLY_MISSING, 0.0)
    scaled = DEFAULT_THRESHOLD + (1 - DEFAULT_THRESHOLD) * (evidence - _BAR) / (1 + _COVERAGE_WEIGHT - _BAR)
    return min(max(scaled, _ALL_WORDS * covered**3, 0.0), 1.0)


def relevance(vote: float, confidence: float) -> float:
    """A passage's score. The best has the confidence, and if that passes the default threshold, so do those near it."""
    if confidence <= DEFAULT_THRESHOLD:
        return confidence * vote
    if vote < _RELEVANT_VOTE:
        return DEFAULT_THRESHOLD * vote / _RELEVANT_VOTE
    lead = (vote - _RELEVANT_VOTE) / (1 - _RELEVANT_VOTE)
    return DEFAULT_THRESHOLD + (confidence - DEFAULT_THRESHOLD) * lead
