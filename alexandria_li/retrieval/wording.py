"""Reading passages for a question's wording and its sense, which a keyword score does not give. Pure functions."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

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

    def read(self, passages: Sequence[Sequence[int]]) -> Iterator[tuple[float, float]]:
        """Each passage's `kin` and its `sketch`."""
        table = english_words()
        counts = [table.counted(each) for each in passages]
        likeness = table.likeness(
            self.terms, np.unique(np.concatenate([table.rows_of(()), *(rows for rows, _ in counts)]))
        )
        for passage, (rows, times) in zip(map(set, passages), counts, strict=True):
            nearest = likeness[:, rows].max(axis=1, initial=0) * [term not in passage for term in self.terms]
            yield float(self._shares @ nearest), max(float(table.sketch_of(rows, times) @ self.sketch), 0.0)

    @cached_property
    def _shares(self) -> Vectors:
        weights = english_words().weights(self.terms)
        return weights / max(weights.sum(), 1)


def read_closely(
    question: str, terms: Sequence[Set[int]], passages: Sequence[Node], sense: Sense | None = None
) -> dict[str, Wording]:
    """By id."""
    analysed = cache(terms_in_order)  # The question and the headings come up again and again.
    texts = {each.id: terms_in_order(each.text, each.book.language) for each in passages}
    english = [each.id for each in passages if analyser_name(each.book.language) == ENGLISH]
    senses = dict(zip(english, sense.read([texts[each] for each in english]), strict=True)) if sense else {}

    def read(passage: Node) -> Wording:
        language, own = passage.book.language, texts[passage.id]
        headings = "\n".join([passage.book.title, *passage.breadcrumbs])
        share = coverage(terms, {*own, *analysed(headings, language)})
        return Wording(
            # With no list of stop words, about half of a question's terms say nothing of its subject.
            share if has_stop_words(language) else min(2 * share, 1.0),
            phrase_share(analysed(question, language), own),
            *senses.get(passage.id, ()),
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
