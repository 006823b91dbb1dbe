"""Reading passages for a question's wording and its sense, which a keyword score does not give. Pure functions."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from alexandria_li.models.vectors import Vectors
from alexandria_li.models.word_vectors import english_words
from alexandria_li.nodes import Node
from alexandria_li.stores.languages import ENGLISH
from alexandria_li.text.keywords import SparseVector, analyser_name, has_stop_words, terms_in_order

_REACH_IN_QUESTION, _REACH_IN_PASSAGE = 2, 3  # How many words apart two may be, and still be close.
_MOST_NAMES = 6  # Are looked up. Only a pasted page has more.


class Wording(NamedTuple):
    """What one passage has of a question. Each is from 0 to 1."""

    coverage: float = 0.0  # The share of its words.
    phrases: float = 0.0  # The share of its close pairs of words.
    kin: float = 0.0  # How nearly it has, in other words, those that it lacks.
    sketch: float = 0.0  # The cosine of their sketches.


@dataclass(frozen=True)
class Sense:
    """What an English question means, by the table of word vectors."""

    terms: Sequence[int]
    sketch: Vectors

    @cached_property
    def keywords(self) -> SparseVector:
        return english_words().with_kin(self.terms, self.sketch)

    def read(self, passage: Sequence[int]) -> tuple[float, float]:
        """A passage's `kin` and its `sketch`."""
        table, own = english_words(), set(passage)
        nearest = self._likeness[:, table.rows_of(own)].max(axis=1, initial=0)
        lacks = [term not in own for term in self.terms]
        return float(self._shares @ (nearest * lacks)), max(float(table.sketch(passage) @ self.sketch), 0.0)

    @cached_property
    def _likeness(self) -> Vectors:
        return english_words().likeness(self.terms)

    @cached_property
    def _shares(self) -> Vectors:
        weights = english_words().weights(self.terms)
        return weights / max(weights.sum(), 1)


def read_closely(
    question: str, terms: Sequence[Set[int]], passages: Sequence[Node], sense: Sense | None = None
) -> dict[str, Wording]:
    """By id."""
    analysed = cache(terms_in_order)  # The question and the headings come up again and again.

    def read(passage: Node) -> Wording:
        language = passage.book.language
        own, name = terms_in_order(passage.text, language), analyser_name(language)
        headings = "\n".join([passage.book.title, *passage.breadcrumbs])
        share, is_english = coverage(terms, {*own, *analysed(headings, language)}), name == ENGLISH
        return Wording(
            # With no list of stop words, about half of a question's terms say nothing of its subject.
            share if has_stop_words(language) else min(2 * share, 1.0),
            phrase_share(analysed(question, language), own),
            *(sense.read(own) if sense and is_english else (0.0, 0.0)),
        )

    return {passage.id: read(passage) for passage in passages}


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
