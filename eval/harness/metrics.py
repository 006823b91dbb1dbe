"""What is measured, and how sure a measurement is. Pure functions."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alexandria_li.evaluation.recall import words

RESAMPLES = 2000


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def word_overlap(answer: str, reference: str) -> float:
    """The F1 score of the words that two texts share, as in SQuAD."""
    given, wanted = Counter(words(answer)), Counter(words(reference))
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0


def bootstrap(values: Sequence[float] | NDArray[np.float64], seed: int = 0) -> Estimate:
    """The mean, with a percentile interval from resampling the questions."""
    scores = np.asarray(values, dtype=np.float64)
    draws = np.random.default_rng(seed).integers(len(scores), size=(RESAMPLES, len(scores)), dtype=np.int32)
    low, high = np.percentile(scores[draws].mean(axis=1), [2.5, 97.5])
    return Estimate(float(scores.mean()), float(low), float(high))


def paired_gain(values: Sequence[float], baseline: Sequence[float], seed: int = 0) -> Estimate:
    """How far `values` lie above `baseline`, question by question, so that difficulty cancels."""
    return bootstrap([value - base for value, base in zip(values, baseline, strict=True)], seed)
