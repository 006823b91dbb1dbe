"""A vector for each common English word, by which texts are compared in meaning without the encoder.

A text's *sketch* is the weighted sum of its words' vectors. It takes a thousandth of the encoder's time, so it is made
when it is needed and never stored. `python -m eval.ranking.word_vectors` makes the table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from alexandria_li.models.vectors import Vectors, dots, unit
from alexandria_li.text.keywords import SparseVector

_ALIKE, _AKIN = 0.25, 0.45  # Cosines between words: above chance, and as near as loose synonyms are.
_MOST_KIN = 48
_KIN_WEIGHT, _TOPICAL_WEIGHT = 0.5, 0.2  # Against 1 for the question's own chief word.
_LEAST_BEARING, _BEARING_OF_THE_UNKNOWN = 0.02, 0.25


@dataclass(frozen=True)
class WordVectors:
    """Words are given as their English keyword terms."""

    terms: NDArray[np.uint32]
    vectors: Vectors
    rarity: Vectors  # Each word's inverse document frequency, in a library of many kinds of book.
    basis: Vectors  # From the default embedder's space, less `mean`, to that of the table.
    mean: Vectors

    def sketch(self, terms: Sequence[int]) -> Vectors:
        """Of length 1, or 0 if no word is known."""
        return self.sketch_of(*self.counted(terms))

    def counted(self, terms: Sequence[int]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows of the words that it knows, and how often each is among the terms."""
        rows = self.rows_of(terms)
        return np.unique(rows[rows >= 0], return_counts=True)

    def sketch_of(self, rows: NDArray[np.intp], times: NDArray[np.intp]) -> Vectors:
        return unit((damped(times.astype(np.float32)) * self.rarity[rows]) @ self.vectors[rows])

    def sketch_from(self, embedding: Vectors) -> Vectors:
        """A better sketch, for a text that the default embedder has read."""
        return unit(self.basis @ (embedding - self.mean))

    def weights(self, terms: Sequence[int]) -> Vectors:
        """Each word's rarity. One that the table lacks is as rare as any."""
        return np.append(self.rarity, self.rarity.max())[self.rows_of(terms)]

    def likeness(self, terms: Sequence[int], rows: NDArray[np.intp]) -> Vectors:
        """From 0 to 1, for each of these words, how like it every word of the table is. Only `rows` are filled in."""
        likeness = np.zeros((len(terms), len(self.terms)), np.float32)
        likeness[:, rows] = np.maximum(dots(self._units[self.rows_of(terms)], self._units[rows]) - _ALIKE, 0) / (
            1 - _ALIKE
        )
        return likeness

    def with_kin(self, terms: Sequence[int], sketch: Vectors) -> SparseVector:
        """A keyword vector for a question's words and for those that a book may have in their place.

        A word counts by its bearing on the whole question, so "remember" and "part" count for little.
        """
        rows, bearing = self.rows_of(terms), np.maximum(dots(sketch[None], self._units)[0], 0)
        own = np.sqrt(np.where(rows < 0, _BEARING_OF_THE_UNKNOWN, np.maximum(bearing[rows], _LEAST_BEARING)))
        own /= own.max(initial=1e-9)
        akin = bearing * (np.maximum(dots(self._units[rows], self._units) - _AKIN, 0) * own[:, None]).max(
            axis=0, initial=0
        )
        akin[rows] = bearing[rows] = 0
        weights = (
            _KIN_WEIGHT * akin / akin.max(initial=1e-9) + _TOPICAL_WEIGHT * (bearing / bearing.max(initial=1e-9)) ** 3
        )
        kin = {
            int(self.terms[row]): float(weights[row]) for row in np.argsort(-weights)[:_MOST_KIN] if weights[row] > 0
        }
        vector = dict(sorted((kin | dict(zip(terms, own.tolist(), strict=True))).items()))
        return SparseVector(list(vector), list(vector.values()))

    def rows_of(self, terms: Iterable[int]) -> NDArray[np.intp]:
        """-1 for a word that the table lacks."""
        return np.fromiter(map(self._rows.get, terms, repeat(-1)), np.intp)

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {term: row for row, term in enumerate(self.terms.tolist())}

    @cached_property
    def _units(self) -> Vectors:
        return np.vstack([unit(self.vectors), np.zeros_like(self.vectors[0])])


def damped(counts: Vectors) -> Vectors:
    """What a word counts for in a sketch, by how often the text has it."""
    return np.asarray(2 * counts / (counts + 1))


@cache
def english_words() -> WordVectors:
    with files(__package__).joinpath("word_vectors.npz").open("rb") as file, np.load(file) as stored:
        vectors = stored["steps"] * stored["step_sizes"][:, None]
        return WordVectors(stored["terms"], vectors, stored["rarity"], stored["basis"], stored["mean"])
