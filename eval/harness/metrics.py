"""What is measured, and how sure a measurement is. Pure functions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

GRAM_WORDS = 5
RESAMPLES = 2000

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # In Chinese and Japanese, each character counts as a word.
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def evidence_recall(evidence: Iterable[str], context: str) -> float:
    """The share of the evidence's distinct word 5-grams that occur in `context`.

    Case, punctuation and spacing are ignored. No gram spans two passages of evidence, and a passage
    of under five words is a single gram.
    """
    gold = set[tuple[str, ...]]()
    for passage in filter(None, map(words, evidence)):
        gold.update(_grams(passage, min(GRAM_WORDS, len(passage))))
    context_words = words(context)
    found = sum(len(gold.intersection(_grams(context_words, size))) for size in set(map(len, gold)))
    return found / len(gold)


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


def _grams(sequence: Sequence[str], size: int) -> Iterable[tuple[str, ...]]:
    return zip(*(sequence[start:] for start in range(size)), strict=False)
