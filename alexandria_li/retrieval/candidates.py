"""The searches behind a vote: two round trips, whatever the size of the library."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.retrieval.voting import Address, LevelScores, vote
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level, has_id
from alexandria_li.stores.keywords import KEYWORD_FIELDS, SparseVector
from alexandria_li.stores.points import DenseVector, Hit, Search

_LIST_LENGTHS = {Level.PASSAGE: 100, Level.SECTION: 40, Level.CHAPTER: 15}
_PLACE_FIELDS = ("revision", "section_index", "parent_id", "section_id", "sequence_index")
_FIELDS = {Level.PASSAGE: _PLACE_FIELDS, Level.SECTION: (*_PLACE_FIELDS, "child_range"), Level.CHAPTER: ()}
_SECTIONS_OPENED = 10
_LEADERS = 40  # Passages whose neighbours are scored too.


@dataclass
class Candidates:
    levels: dict[Level, LevelScores] = field(
        default_factory=lambda: {level: LevelScores() for level in _FIELDS}
    )
    passages: dict[str, Payload] = field(default_factory=dict)  # Only the fields that place them.
    sections: dict[str, Payload] = field(default_factory=dict)
    phrase_shares: dict[str, float] = field(default_factory=dict)

    @property
    def addresses(self) -> dict[str, Address]:
        return {
            node: Address(chapter_key(place), place.get("section_id"), place.get("sequence_index", 0))
            for node, place in self.passages.items()
        }

    def standings(self) -> dict[str, float]:
        passages, sections, chapters = self.levels.values()
        return vote(self.addresses, passages, sections, chapters, self.phrase_shares)


def chapter_key(passage: Payload) -> str:
    """Equal for the passages of one chapter, also in a book that was ingested flat."""
    return str(passage.get("parent_id") or f"{passage.get('revision')}/{passage.get('section_index')}")


def gather(
    store: PointStore, dense: DenseVector, keywords: SparseVector, where: Filter, limit: int
) -> Candidates:
    """Search each level, then score exactly what the first round found by one measure only or passed over."""
    found = Candidates()

    def run(plan: dict[Level, tuple[Filter, int]]) -> None:
        searches = [
            (level, search)
            for level, (among, length) in plan.items()
            for search in _searches(level, dense, keywords, among, length)
        ]
        for (level, search), hits in zip(searches, store.search([each for _, each in searches]), strict=True):
            _record(found, level, hits, by_keywords=bool(search.using))

    lengths = {**_LIST_LENGTHS, Level.PASSAGE: max(limit, _LIST_LENGTHS[Level.PASSAGE])}
    run({level: (all_of(where, _nodes_of(level)), length) for level, length in lengths.items()})
    for scores in found.levels.values():
        scores.cosine_floor = min(scores.cosines.values(), default=0.0)
    run(
        {level: (all_of(where, has_id(ids)), len(ids)) for level, ids in _worth_scoring(found).items() if ids}
    )
    return found


def _nodes_of(level: Level) -> Filter:
    return at_level(level, Level.ABSTRACT) if level == Level.SECTION else at_level(level)


def _searches(
    level: Level, dense: DenseVector, keywords: SparseVector, where: Filter, limit: int
) -> list[Search]:
    by_meaning = Search(dense, where, limit, fields=_FIELDS[level])
    by_words = by_meaning._replace(vector=keywords, using=KEYWORD_FIELDS[level])
    return [by_meaning, by_words] if keywords.indices else [by_meaning]


def _record(found: Candidates, level: Level, hits: Sequence[Hit], *, by_keywords: bool) -> None:
    scores = found.levels[level].keywords if by_keywords else found.levels[level].cosines
    for hit in hits:
        node = hit.id
        if level == Level.PASSAGE:
            found.passages[node] = hit.payload
        elif level == Level.SECTION:
            node = hit.payload.get("section_id", node)  # An abstract speaks for its section.
            found.sections[node] = hit.payload
        scores[node] = max(hit.score, scores.get(node, hit.score))


def _worth_scoring(found: Candidates) -> dict[Level, set[str]]:
    of_section = found.levels[Level.SECTION].blended()
    best_sections = sorted(of_section, key=lambda node: (-of_section[node], node))[:_SECTIONS_OPENED]
    opened = [found.sections[node] for node in best_sections]
    leaders = [found.passages[node] for node in list(found.standings())[:_LEADERS]]

    passages = set(found.passages)
    for section in opened:
        first, last = section.get("child_range", (0, -1))
        passages.update(_passage_ids(section, range(first, last + 1)))
    for leader in leaders:
        passages.update(_passage_ids(leader, (leader.get("sequence_index", 0) + step for step in (-1, 1))))
    places = [*found.passages.values(), *opened]
    return {
        Level.PASSAGE: passages,
        Level.SECTION: {place["section_id"] for place in places if place.get("section_id")},
        Level.CHAPTER: {place["parent_id"] for place in places if place.get("parent_id")},
    }


def _passage_ids(place: Payload, indexes: Iterable[int]) -> list[str]:
    if "revision" not in place:
        return []
    return [node_id(place["revision"], Level.PASSAGE, place["section_index"], index) for index in indexes]
