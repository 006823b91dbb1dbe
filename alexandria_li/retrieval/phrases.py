"""Words that stand together in the question and in a passage, which a bag of keywords cannot see."""

from collections.abc import Sequence

_REACH_IN_QUESTION = 2
_REACH_IN_PASSAGE = 3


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
