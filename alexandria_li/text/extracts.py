"""Extracts: the central sentences of a text that do not repeat each other, in order. Pure functions."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from math import exp, log, log1p, sqrt
from typing import NamedTuple

from alexandria_li.models.tokens import count_tokens, first_tokens
from alexandria_li.nodes import Level
from alexandria_li.ranges import far_apart, split_evenly
from alexandria_li.text.keywords import document_vector
from alexandria_li.text.sentences import split_sentences
from alexandria_li.text.words import count_words

_USUAL_WORDS = 28  # Of a chosen sentence.
_GOOD_WORDS = range(10, 51)
_STRETCH = 20  # Sentences. A topic's words crowd into few such stretches, and other words do not.
_WORTH_ONCE_SAID = 0.4
_FULL_STOP = re.compile(r"""[.。।۔]["'”’»«“)」』]*$""")
_SPEECH = re.compile(r"""["“”„«»「」『』]|^[—–']|‘|[?!？！]""")
_LEANS_ON_ANOTHER = re.compile(  # English only.
    r"(You|He|She|They|His|Her|Their|Its|It(?! is| was| will| may)|This|That|These|Those|Such|Here|But|And|Or|Nor"
    r"|Yet|So|Thus|Hence|Then|Now|Again|Also|Besides|Moreover|Therefore|Wherefore|For|Yes|No,)\b"
    r"|(\S+ ){0,4}(however|therefore|also|too|this|these|(I|he|she) (said|replied)|(said|replied) (I|he|she))\b"
)
_MARKUP = re.compile(r"^(#|\||```|~~~|[-*+>] )")


class Sentence(NamedTuple):
    text: str
    terms: list[int]
    words: int
    form: float  # How well it reads when it stands alone, from 0 to 1.


def condense(text: str, language: str, max_tokens: int) -> str:
    """The text if it fits, and otherwise as many of its central sentences as do, from end to end."""
    if count_tokens(text) <= max_tokens:
        return text
    sentences = list(read_sentences(text.replace("\n", "\n\n"), language))
    chosen = central_sentences(
        sentences, topicality_of(sentences), max_tokens, lambda each: count_tokens(each.text) + 1
    )
    return first_tokens("\n".join(chosen) or text, max_tokens)


def central_sentences(
    sentences: Sequence[Sentence], topicality: dict[int, float], room: int, size: Callable[[Sentence], int]
) -> list[str]:
    """The best sentence of each stretch in turn. Words that have been said count for less."""
    counts = Counter(chain.from_iterable(sentence.terms for sentence in sentences))
    weights = {term: (sqrt(count) - 1) * topicality[term] for term, count in counts.items()}
    stretches = split_evenly(range(len(sentences)), max(room // _USUAL_WORDS, 3))
    chosen: dict[str, int] = {}

    def worth(index: int) -> float:
        _, terms, words, form = sentences[index]
        return form * (0.1 + sum(map(weights.__getitem__, terms))) / (words + _USUAL_WORDS)

    def take_best(stretch: range, most: int) -> int:
        for index in sorted(stretch, key=worth, reverse=True):
            if (sentence := sentences[index]).text not in chosen and (cost := size(sentence)) <= most:
                chosen[sentence.text] = index
                weights.update((term, weights[term] * _WORTH_ONCE_SAID) for term in sentence.terms)
                return cost
        return 0

    # With less room than this, only fragments would fit.
    left, before, too_little = room, None, min(room // 4, _USUAL_WORDS)
    while left != before and left > too_little:
        before = left
        for index in far_apart(len(stretches)):
            if left > too_little:
                left -= take_best(stretches[index], left // max(3 - len(chosen), 1))
    return sorted(chosen, key=chosen.__getitem__)


def topicality_of(sentences: Sequence[Sentence]) -> dict[int, float]:
    """Residual IDF: how much more a word clusters than chance would have it. It needs no other book."""
    stretches = [sentences[start : start + _STRETCH] for start in range(0, len(sentences), _STRETCH)]
    uses = Counter(chain.from_iterable(sentence.terms for sentence in sentences))
    spread = Counter(chain.from_iterable({term for each in part for term in each.terms} for part in stretches))

    def clustering(term: int) -> float:
        by_chance = len(stretches) * (1 - exp(-uses[term] / len(stretches)))
        return max(log(by_chance / spread[term]), 0.0)

    return {term: 0.1 + log1p(clustering(term)) for term in uses}


def read_sentences(text: str, language: str) -> Iterator[Sentence]:
    for start, end in split_sentences(text, language):
        if sentence := " ".join(text[start:end].split()):
            words = count_words(sentence)
            terms = document_vector(sentence, Level.PASSAGE, language).indices
            yield Sentence(sentence, terms, words, _form(sentence, words))


def _form(sentence: str, words: int) -> float:
    faults = (
        words not in _GOOD_WORDS,
        not _FULL_STOP.search(sentence),
        sentence[0].islower() or sentence[0] in "()[];,",
        bool(_LEANS_ON_ANOTHER.match(sentence)),
        bool(_SPEECH.search(sentence)),
        bool(_MARKUP.match(sentence)),
    )
    return 0.5 ** sum(faults)
