"""The hierarchy ranks: a passage is scored by itself, its wording, its neighbours, its section and its chapter."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alexandria_li.retrieval.wording import Wording

Votes = NDArray[np.float64]  # One for each passage.
Measure = Literal["cosines", "keywords", "kindred"]

# A question in the book's own words is best placed by those words. One in the reader's words is best placed by
# meaning, which is known less well while a book awaits its vectors. A search has a share in each.
SITUATIONS = ("reworded", "literal", "awaiting")
PENALTIES = ("other language", "long book")  # The features that count against a passage.
WORD_LISTS_VOTE = 0.5  # They win short questions in common words, of which the sets have too few to fit this.

_REWORDED, _LITERAL = 0.5, 0.85  # Shares of the question's words that one passage holds.
_SHORT_BOOK = 200  # Passages.
_TELLING = {"phrases": 0.5, "kin": 0.25, "sketch": 0.3}  # Less is not scaled up to 1, even if no passage has more.


class Position(NamedTuple):
    """Where a passage stands in its book."""

    chapter: str
    section: str | None
    sequence: int
    book_weight: float = 0.0  # How likely it is that its book is meant.
    book_size: int = 0  # In passages.
    is_word_list: bool = False
    is_foreign: bool = False  # Its book is in another language than the question.
    is_embedded: bool = True  # False: its section and chapter have no cosine, and it has one only if it leads.


@dataclass
class LevelScores:
    """What the searches of one level found, by node id."""

    cosines: dict[str, float] = field(default_factory=dict)
    keywords: dict[str, float] = field(default_factory=dict)
    kindred: dict[str, float] = field(default_factory=dict)  # For the question's words with their kin.
    cosine_floor: float = 0.0  # The cosine of a node with nothing to say for itself.

    def by(self, measure: Measure) -> dict[str, float]:
        return {"cosines": self.cosines, "keywords": self.keywords, "kindred": self.kindred}[measure]

    def scaled(self, nodes: Iterable[str | None]) -> tuple[Votes, Votes, Votes]:
        """These nodes' scores by each measure, where the level's best is 1."""
        nodes = list(nodes)
        return (
            _scaled(self.cosines, nodes, self.cosine_floor),
            _scaled(self.keywords, nodes),
            _scaled(self.kindred, nodes),
        )


class Ballot(NamedTuple):
    """All that is known of some passages, as named features."""

    ids: Sequence[str]
    features: Mapping[str, Votes]
    situation: tuple[float, float, float]  # Its share in each of `SITUATIONS`.
    discounts: Votes | float = 1.0

    def votes(self, weights: Mapping[str, Sequence[float]]) -> dict[str, float]:
        """Each passage's vote, best first, where the best is 1."""
        if not self.ids:
            return {}
        mixed = {name: np.dot(each, self.situation) for name, each in weights.items()}
        totals = sum((weight * self.features[name] for name, weight in mixed.items()), np.zeros(len(self.ids)))
        # A penalty that all share, as in one long book, holds none back.
        totals -= sum(weight * self.features[name].min() for name, weight in mixed.items() if name in PENALTIES)
        totals *= self.discounts
        scaled = np.maximum(totals, 0) / totals.max() if totals.max() > 0 else np.ones_like(totals)
        return dict(sorted(zip(self.ids, scaled.tolist(), strict=True), key=lambda item: (-item[1], item[0])))


def literalness(covered: float) -> float:
    """From 0 to 1, how far a question is in the book's words, given the most of them that a passage holds."""
    return min(max((covered - _REWORDED) / (_LITERAL - _REWORDED), 0.0), 1.0)


def ballot(
    positions: Mapping[str, Position],
    passages: LevelScores,
    sections: LevelScores,
    chapters: LevelScores,
    wordings: Mapping[str, Wording],
    literal: float,
    has_names: bool = True,
) -> Ballot:
    """A passage that has not been read has no wording."""
    places = list(positions.values())
    index_of = {(place.chapter, place.sequence): index for index, place in enumerate(places)}
    rows = {
        step: np.array([index_of.get((place.chapter, place.sequence + step), -1) for place in places], int)
        for step in (-2, -1, 1, 2)
    }

    def around(votes: Votes, distance: int = 1) -> Votes:
        padded = np.append(votes, 0.0)  # A neighbour that no search found is row -1.
        return np.asarray(padded[rows[-distance]] + padded[rows[distance]])

    table = np.array([wordings.get(node, Wording()) for node in positions]).reshape(-1, len(Wording._fields))
    read = dict(zip(Wording._fields, table.T, strict=True))
    read |= {name: read[name] / read[name].max(initial=least) for name, least in _TELLING.items()}
    meaning, keywords, kindred = passages.scaled(positions)
    is_embedded = np.array([place.is_embedded for place in places], bool)
    # A passage that the encoder has not read is given what its sketch suggests, by those that it has.
    is_encoded = np.array([node in passages.cosines for node in positions], bool)
    if (guides := is_encoded & ~is_embedded).any():
        estimate = read["sketch"] ** 2 * meaning[guides].sum() / max((read["sketch"][guides] ** 2).sum(), 1)
        meaning = np.where(is_encoded, meaning, np.minimum(estimate, 1))
    features = {
        "meaning": meaning,
        "meaning next door": around(np.where(is_embedded, meaning, kindred)),
        "keywords": keywords,
        "keywords next door": around(keywords),
        # One passage that says it all must not be outvoted by a chapter that is merely near.
        "peak": np.maximum(meaning, keywords) ** 3,
        "kindred": kindred,
        "coverage": read["coverage"],
        **{name: read[name] for name in _TELLING},
        "phrases next door": around(read["phrases"]),
        "phrases two away": around(read["phrases"], 2),
        "book": (likely := np.array([place.book_weight for place in places])) * has_names,
        "guessed book": likely * (not has_names),
        # A long book has more chances to match by accident, and is not asked about that much more often.
        "long book": np.log10([max(place.book_size, _SHORT_BOOK) / _SHORT_BOOK for place in places]),
        "other language": np.array([place.is_foreign for place in places], float),
    }
    # The best embedded section has a full vote however poor it is, so it is held to the best embedded passage.
    lead = 1.0 if is_embedded.all() else meaning[is_embedded].max(initial=0.0)
    for level, scores in (("section", sections), ("chapter", chapters)):
        cosines, features[f"{level}'s keywords"], stand_in = scores.scaled(getattr(place, level) for place in places)
        features[f"{level}'s meaning"] = np.where(is_embedded, lead * cosines, stand_in)
    awaiting = float((~is_embedded).sum() / max(len(places), 1))
    situation = (1 - literal) * (1 - awaiting), literal, (1 - literal) * awaiting
    return Ballot(
        list(positions), features, situation, np.where([place.is_word_list for place in places], WORD_LISTS_VOTE, 1.0)
    )


def _scaled(scores: Mapping[str, float], nodes: list[str | None], floor: float = 0.0) -> Votes:
    if (spread := max(scores.values(), default=floor) - floor) <= 0:
        return np.array([float(node in scores) for node in nodes])
    found = np.array([scores.get(node or "", floor) for node in nodes])
    return np.asarray(np.maximum(found - floor, 0.0) / spread)
