"""Extractive abstracts: the sentences that best stand for a section, in their own order."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log1p

from alexandria_li.models.tokens import count_tokens, first_tokens

ABSTRACT_TOKENS = (100, 200)

_TERM = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d_]{5,}")  # In most languages, short words carry little.


def extract_abstract(sentences: Sequence[str]) -> str:
    """The opening sentence, then those that add most of the section's recurring words."""
    low, high = ABSTRACT_TOKENS
    terms = [set(_TERM.findall(sentence.lower())) for sentence in sentences]
    recurrence = Counter(term for each in terms for term in each)

    def worth(index: int) -> float:
        return sum(log1p(recurrence[term] - 1) for term in terms[index]) / (len(sentences[index]) + 80)

    ranked = sorted(range(len(sentences)), key=lambda index: (index > 0, -worth(index)))
    chosen: dict[int, str] = {}
    size = 0
    for index in ranked:
        sentence = " ".join(sentences[index].split())
        cost = count_tokens(sentence) + 1
        if size + cost <= high and sentence not in chosen.values():
            chosen[index] = sentence
            size += cost
        if size >= (low + high) // 2:
            break
    abstract = " ".join(chosen[index] for index in sorted(chosen))
    if size < low + len(chosen):  # Too little fitted, or the section itself is short.
        return first_tokens(" ".join("".join(sentences).split()), high - 1)
    return abstract
