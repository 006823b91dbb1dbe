"""How much of a question's wording a passage has, which a keyword score does not say. Pure functions."""

from collections.abc import Sequence, Set
from functools import cache
from typing import NamedTuple

from alexandria_li.nodes import Node
from alexandria_li.text.keywords import has_stop_words, terms_in_order

_REACH_IN_QUESTION = 2
_REACH_IN_PASSAGE = 3


class Wording(NamedTuple):
    """Shares from 0 to 1, by passage id."""

    coverage: dict[str, float]
    phrase_shares: dict[str, float]


def read_closely(question: str, terms: Sequence[Set[int]], passages: Sequence[Node]) -> Wording:
    analysed = cache(terms_in_order)  # The question and the headings come up again and again.
    wording = Wording({}, {})
    for passage in passages:
        node, language = passage.id, passage.book.language
        own = terms_in_order(passage.text, language)
        headings = "\n".join([passage.book.title, *passage.breadcrumbs])
        share = coverage(terms, {*own, *analysed(headings, language)})
        # With no list of stop words, about half of a question's terms say nothing of its subject.
        wording.coverage[node] = share if has_stop_words(language) else min(2 * share, 1.0)
        wording.phrase_shares[node] = phrase_share(analysed(question, language), own)
    return wording


def coverage(terms: Sequence[Set[int]], passage: Set[int]) -> float:
    """The share of the question's words that a passage holds."""
    return sum(not word.isdisjoint(passage) for word in terms) / max(len(terms), 1)


def phrase_share(question: Sequence[int], passage: Sequence[int]) -> float:
    """The share of the question's close pairs of terms that are close in the passage too, in any order."""
    wanted = _close_pairs(question, _REACH_IN_QUESTION, set(question))
    return len(wanted & _close_pairs(passage, _REACH_IN_PASSAGE, set(question))) / max(len(wanted), 1)


def _close_pairs(terms: Sequence[int], reach: int, among: set[int]) -> set[frozenset[int]]:
    return {
        frozenset((term, other))
        for index, term in enumerate(terms)
        if term in among
        for other in terms[index + 1 : index + 1 + reach]
        if other != term and other in among
    }
