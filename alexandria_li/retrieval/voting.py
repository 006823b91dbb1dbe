"""The hierarchy ranks: a passage is scored by itself, its neighbours, its section and its chapter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

_DENSE_WEIGHT = 0.4  # The rest goes to keywords.
_NEIGHBOUR_WEIGHT = 0.15
_SECTION_WEIGHT = 0.5
_CHAPTER_WEIGHT = 0.5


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

    def blended(self) -> dict[str, float]:
        """Both kinds of score, each scaled so that the level's best is 1, and added by weight."""
        dense, sparse = _scaled(self.cosines, self.cosine_floor), _scaled(self.keywords, 0.0)
        return {
            node: _DENSE_WEIGHT * dense.get(node, 0) + (1 - _DENSE_WEIGHT) * sparse.get(node, 0)
            for node in dense | sparse
        }


def vote(
    addresses: Mapping[str, Address], passages: LevelScores, sections: LevelScores, chapters: LevelScores
) -> dict[str, float]:
    """Each passage's standing, best first, where the best is 1."""
    own, of_section, of_chapter = passages.blended(), sections.blended(), chapters.blended()
    at = {(address.chapter, address.sequence): own.get(node, 0) for node, address in addresses.items()}

    def total(node: str, address: Address) -> float:
        around = sum(at.get((address.chapter, address.sequence + step), 0) for step in (-1, 1))
        return (
            (1 - 2 * _NEIGHBOUR_WEIGHT) * own.get(node, 0)
            + _NEIGHBOUR_WEIGHT * around
            + _SECTION_WEIGHT * of_section.get(address.section or "", 0)
            + _CHAPTER_WEIGHT * of_chapter.get(address.chapter, 0)
        )

    totals = _scaled({node: total(node, address) for node, address in addresses.items()}, 0.0)
    return dict(sorted(totals.items(), key=lambda item: (-item[1], item[0])))


def _scaled(scores: Mapping[str, float], floor: float) -> dict[str, float]:
    spread = max(scores.values(), default=floor) - floor
    return {node: max(score - floor, 0) / spread if spread > 0 else 1.0 for node, score in scores.items()}
