"""The hierarchy ranks: a passage is scored by itself, its phrases, its neighbours, its section and its chapter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Votes = NDArray[np.float64]  # One for each passage.

# A question in the book's own words is best placed by those words. One in the reader's words is best placed by
# meaning, and its keywords, mostly names, say little more than which chapter it is about.
_WEIGHTS = {
    #                      reworded, literal
    "meaning":             (0.40, 0.15),
    "meaning next door":   (0.20, 0.05),
    "keywords":            (0.20, 0.15),
    "keywords next door":  (0.00, 0.05),
    "peak":                (0.30, 0.30),
    "phrases":             (0.35, 0.50),
    "phrases next door":   (0.20, 0.35),
    "phrases two away":    (0.10, 0.10),
    "section's meaning":   (0.30, 0.10),
    "section's keywords":  (0.10, 0.60),
    "chapter's meaning":   (0.05, 0.05),
    "chapter's keywords":  (0.25, 0.30),
    "named book":          (0.75, 0.75),
}  # fmt: skip
_REWORDED, _LITERAL = 0.5, 0.85  # Shares of the question's words that one passage holds.
_TELLING_PHRASE_SHARE = 0.5  # A smaller share is not scaled up to 1, even if no passage has more.


class Address(NamedTuple):
    """Where a passage stands in its book."""

    chapter: str
    section: str | None
    sequence: int
    is_in_named_book: bool = False


@dataclass
class LevelScores:
    """What the searches of one level found, by node id."""

    cosines: dict[str, float] = field(default_factory=dict)
    keywords: dict[str, float] = field(default_factory=dict)
    cosine_floor: float = 0.0  # The cosine of a node with nothing to say for itself.

    def by(self, meaning: bool) -> dict[str, float]:
        return self.cosines if meaning else self.keywords

    def scaled(self, nodes: Iterable[str | None]) -> tuple[Votes, Votes]:
        """These nodes' scores by meaning and by keywords, where the level's best is 1."""
        nodes = list(nodes)
        return _scaled(self.cosines, nodes, self.cosine_floor), _scaled(self.keywords, nodes, 0.0)


def literalness(covered: float) -> float:
    """From 0 to 1, how far a question is in the book's words, given the most of them that a passage holds."""
    return min(max((covered - _REWORDED) / (_LITERAL - _REWORDED), 0.0), 1.0)


def vote(
    addresses: Mapping[str, Address],
    passages: LevelScores,
    sections: LevelScores,
    chapters: LevelScores,
    phrase_shares: Mapping[str, float],
    literal: float,
) -> dict[str, float]:
    """Each passage's standing, best first, where the best is 1."""
    if not addresses:
        return {}
    places = list(addresses.values())
    index_of = {(place.chapter, place.sequence): index for index, place in enumerate(places)}
    rows = {
        step: [index_of.get((place.chapter, place.sequence + step), -1) for place in places] for step in (-2, -1, 1, 2)
    }

    def around(votes: Votes, distance: int) -> Votes:
        padded = np.append(votes, 0.0)  # A neighbour that no search found is row -1.
        return np.asarray(padded[rows[-distance]] + padded[rows[distance]])

    meaning, keywords = passages.scaled(addresses)
    phrases = np.array([phrase_shares.get(node, 0.0) for node in addresses])
    phrases /= max(phrases.max(), _TELLING_PHRASE_SHARE)
    votes = {
        "meaning": meaning,
        "meaning next door": around(meaning, 1),
        "keywords": keywords,
        "keywords next door": around(keywords, 1),
        # One passage that says it all must not be outvoted by a chapter that is merely near.
        "peak": np.maximum(meaning, keywords) ** 3,
        "phrases": phrases,
        "phrases next door": around(phrases, 1),
        "phrases two away": around(phrases, 2),
        "named book": np.array([place.is_in_named_book for place in places]),
    }
    votes["section's meaning"], votes["section's keywords"] = sections.scaled(place.section for place in places)
    votes["chapter's meaning"], votes["chapter's keywords"] = chapters.scaled(place.chapter for place in places)
    totals = np.sum([np.interp(literal, (0, 1), weights) * votes[name] for name, weights in _WEIGHTS.items()], axis=0)
    standings = totals / totals.max() if totals.max() > 0 else np.ones_like(totals)
    return dict(sorted(zip(addresses, standings.tolist(), strict=True), key=lambda item: (-item[1], item[0])))


def _scaled(scores: Mapping[str, float], nodes: list[str | None], floor: float) -> Votes:
    if (spread := max(scores.values(), default=floor) - floor) <= 0:
        return np.array([float(node in scores) for node in nodes])
    return np.array([max(scores.get(node or "", floor) - floor, 0.0) / spread for node in nodes])
