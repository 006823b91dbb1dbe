"""The hierarchy ranks: a passage is scored by itself, its phrases, its neighbours, its section and its chapter."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

_DENSE_WEIGHT = 0.4  # The rest goes to keywords.
_POOLED_DENSE_WEIGHT = 0.3  # The mean of many vectors is vaguer than one.
_SECTION_WEIGHT = 0.5
_CHAPTER_WEIGHT = 0.5
_NAMED_BOOK_WEIGHT = 0.5
# What a passage takes from itself, from each neighbour, and from each neighbour's neighbour.
_SCORE_WEIGHTS = (0.7, 0.15)
_PHRASE_WEIGHTS = (0.5, 0.275, 0.075)
_PEAK_WEIGHT = 0.25  # One passage that says it all must not be outvoted by a chapter that is merely near.
_TELLING_PHRASE_SHARE = 0.5  # A smaller share is not scaled up to 1, even if no passage has more.


class Address(NamedTuple):
    """Where a passage stands in its book."""

    chapter: str
    section: str | None
    sequence: int


@dataclass
class LevelScores:
    """What the searches of one level found, by node id."""

    cosines: dict[str, float] = field(default_factory=dict)
    keywords: dict[str, float] = field(default_factory=dict)
    cosine_floor: float = 0.0  # The cosine of a node with nothing to say for itself.

    def by(self, meaning: bool) -> dict[str, float]:
        return self.cosines if meaning else self.keywords

    def blended(self, dense_weight: float = _POOLED_DENSE_WEIGHT) -> dict[str, float]:
        """Both kinds of score, each scaled so that the level's best is 1, and added by weight."""
        dense, sparse = self._both()
        return {
            node: dense_weight * dense.get(node, 0) + (1 - dense_weight) * sparse.get(node, 0)
            for node in dense | sparse
        }

    def peaks(self) -> dict[str, float]:
        """Near 1 for a node that leads by either measure, and near 0 for most."""
        dense, sparse = self._both()
        return {node: max(dense.get(node, 0), sparse.get(node, 0)) ** 3 for node in dense | sparse}

    def _both(self) -> tuple[dict[str, float], dict[str, float]]:
        return _scaled(self.cosines, self.cosine_floor), _scaled(self.keywords, 0.0)


def vote(
    addresses: Mapping[str, Address],
    passages: LevelScores,
    sections: LevelScores,
    chapters: LevelScores,
    phrase_shares: Mapping[str, float],
    named_chapters: Set[str],
) -> dict[str, float]:
    """Each passage's standing, best first, where the best is 1."""
    totals = dict.fromkeys(addresses, 0.0)
    node_at = {(address.chapter, address.sequence): node for node, address in addresses.items()}

    def spread(scores: Mapping[str, float], weights: Sequence[float]) -> None:
        for node, score in scores.items():
            chapter, _, sequence = addresses[node]
            for step in range(1 - len(weights), len(weights)):
                if near := node_at.get((chapter, sequence + step)):
                    totals[near] += weights[abs(step)] * score

    spread(passages.blended(_DENSE_WEIGHT), _SCORE_WEIGHTS)
    spread(passages.peaks(), [_PEAK_WEIGHT])
    most = max([_TELLING_PHRASE_SHARE, *phrase_shares.values()])
    spread({node: share / most for node, share in phrase_shares.items() if share}, _PHRASE_WEIGHTS)
    of_section, of_chapter = sections.blended(), chapters.blended()
    for node, address in addresses.items():
        totals[node] += _SECTION_WEIGHT * of_section.get(address.section or "", 0)
        totals[node] += _CHAPTER_WEIGHT * of_chapter.get(address.chapter, 0)
        totals[node] += _NAMED_BOOK_WEIGHT * (address.chapter in named_chapters)
    return dict(sorted(_scaled(totals, 0.0).items(), key=lambda item: (-item[1], item[0])))


def _scaled(scores: Mapping[str, float], floor: float) -> dict[str, float]:
    spread = max(scores.values(), default=floor) - floor
    return {node: max(score - floor, 0) / spread if spread > 0 else 1.0 for node, score in scores.items()}
