"""From a ranking, which always has a winner, to scores that can also say that nothing is relevant. Pure functions."""

from typing import NamedTuple

from alexandria_li.options import DEFAULT_THRESHOLD
from alexandria_li.retrieval.parameters import fitted_parameters

_SKETCH_OF_ALL_WORDS = 0.6  # Stands in for a sketch, which only English texts have.
_ALL_WORDS = 0.55  # A passage with every word of the question is relevant, whatever the embedder makes of it.
_SURE = 1.05  # Evidence above the bar, as for a question that is one of the book's sentences.
_RELEVANT_VOTE = 0.4


class Signs(NamedTuple):
    """That the library treats a question."""

    above_chance: float  # The best cosine, from that of a question with no answer (0) to that of the same text (1).
    covered: float  # The best `Wording.coverage`, `kin` and `sketch` among the first few passages.
    kin: float = 0.0
    sketch: float = 0.0
    strangers: float = 0.0  # The share of its capitalised words that none of the first few has.
    unknown: float = 0.0  # The share of all its words that they lack, and that are rare in English or in no book.
    # The logarithm of the thousands of passages that await their vectors. Chance is not measured among those.
    awaiting: float = 0.0

    @property
    def nearness(self) -> float:
        return max(self.sketch, _SKETCH_OF_ALL_WORDS * self.covered)


def above_chance(cosine: float, chance_cosine: float) -> float:
    return (cosine - chance_cosine) / max(1 - chance_cosine, 1e-6)


def confidence(signs: Signs) -> float:
    """How sure it is, from 0 to 1, that the library treats the question. The default threshold is the bar."""
    parameters = fitted_parameters()
    evidence = sum(weight * getattr(signs, name) for name, weight in parameters.signs.items())
    scaled = DEFAULT_THRESHOLD + (1 - DEFAULT_THRESHOLD) * (evidence - parameters.bar) / _SURE
    return min(max(scaled, _ALL_WORDS * signs.covered**3, 0.0), 1.0)


def relevance(vote: float, confidence: float) -> float:
    """A passage's score. The best has the confidence, and if that passes the default threshold, so do those near it."""
    if confidence <= DEFAULT_THRESHOLD:
        return confidence * vote
    if vote < _RELEVANT_VOTE:
        return DEFAULT_THRESHOLD * vote / _RELEVANT_VOTE
    lead = (vote - _RELEVANT_VOTE) / (1 - _RELEVANT_VOTE)
    return DEFAULT_THRESHOLD + (confidence - DEFAULT_THRESHOLD) * lead
