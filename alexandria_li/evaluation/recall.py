"""Evidence recall: how much of the text that answers a question reached the context. Pure functions."""

import re
from collections.abc import Iterable, Sequence

GRAM_WORDS = 5

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # In Chinese and Japanese, each character counts as a word.
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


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


def _grams(sequence: Sequence[str], size: int) -> Iterable[tuple[str, ...]]:
    return zip(*(sequence[start:] for start in range(size)), strict=False)
