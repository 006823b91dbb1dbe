"""The searches behind a vote, in two round trips."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.retrieval.voting import Address, LevelScores, vote
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level, has_id, one_of
from alexandria_li.stores.points import DENSE, Hit, Search
from alexandria_li.text.keywords import KEYWORD_FIELDS, SparseVector

_LIST_LENGTHS = {Level.PASSAGE: 60, Level.SECTION: 20, Level.CHAPTER: 10}
_PLACE_FIELDS = ("book_id", "revision", "section_index", "parent_id", "section_id", "sequence_index", "child_range")
_SECTIONS_OPENED = 8
_LEADERS = 25  # Passages whose neighbours are scored too.
_RIVALS = 25


@dataclass
class Candidates:
    named_books: Set[str]
    levels: dict[Level, LevelScores] = field(default_factory=lambda: {level: LevelScores() for level in _LIST_LENGTHS})
    addresses: dict[str, Address] = field(default_factory=dict)  # Of passages.
    places: dict[str, Payload] = field(default_factory=dict)  # Of passages and sections.
    phrase_shares: dict[str, float] = field(default_factory=dict)
    literal: float = 0.3  # Until the passages have been read, and it is known.

    def standings(self) -> dict[str, float]:
        passages, sections, chapters = self.levels.values()
        return vote(self.addresses, passages, sections, chapters, self.phrase_shares, self.literal)

    def record(self, level: Level, using: str, hits: Sequence[Hit]) -> None:
        scores = self.levels[level].by(using == DENSE)
        for node, score, place in hits:
            if level == Level.SECTION:
                node = place.get("section_id", node)  # An abstract speaks for its section.
            elif level == Level.PASSAGE and node not in self.addresses:
                sequence, is_named = place.get("sequence_index", 0), place.get("book_id") in self.named_books
                self.addresses[node] = Address(chapter_key(place), place.get("section_id"), sequence, is_named)
            self.places.setdefault(node, place)
            scores[node] = max(score, scores.get(node, score))


def chapter_key(passage: Payload) -> str:
    """Equal for the passages of one chapter, also in a book that was ingested flat."""
    return str(passage.get("parent_id") or f"{passage.get('revision')}/{passage.get('section_index')}")


def gather(
    store: PointStore, dense: DenseVector, keywords: SparseVector, where: Filter, limit: int, named_books: Set[str]
) -> Candidates:
    """Search each level, then score exactly what the first round found by one measure only or passed over."""
    found = Candidates(named_books)
    lengths = {**_LIST_LENGTHS, Level.PASSAGE: max(limit, _LIST_LENGTHS[Level.PASSAGE])}

    def searches_at(level: Level, among: Filter, length: int) -> list[tuple[Level, Search]]:
        levels = (level, Level.ABSTRACT) if level == Level.SECTION else (level,)
        fields = () if level == Level.CHAPTER else _PLACE_FIELDS
        by_meaning = Search(dense, all_of(among, at_level(*levels)), length, DENSE, fields)
        by_words = by_meaning._replace(vector=keywords, using=KEYWORD_FIELDS[level])
        return [(level, by_meaning), (level, by_words)] if keywords.indices else [(level, by_meaning)]

    def run(plan: list[tuple[Level, Search]]) -> None:
        for (level, search), hits in zip(plan, store.search([search for _, search in plan]), strict=True):
            found.record(level, search.using, hits)

    # In a large library a named book might reach none of the lists, so they are its own, with a few rivals.
    among = all_of(where, one_of("book_id", sorted(named_books))) if named_books else where
    first_round = [each for level, length in lengths.items() for each in searches_at(level, among, length)]
    run(first_round + (searches_at(Level.PASSAGE, where, _RIVALS) if named_books else []))
    for scores in found.levels.values():
        scores.cosine_floor = min(scores.cosines.values(), default=0.0)

    contenders, second_round = _contenders(found, lengths[Level.PASSAGE]), []
    for level, search in first_round:
        if unscored := contenders[level] - found.levels[level].by(search.using == DENSE).keys():
            # Every new passage lacks a cosine, so that one search can bring all their places.
            fields = _PLACE_FIELDS if (level, search.using) == (Level.PASSAGE, DENSE) else ()
            among = all_of(where, has_id(sorted(unscored)))
            second_round.append((level, search._replace(where=among, limit=len(unscored), fields=fields)))
    if second_round:
        run(second_round)
    return found


def _contenders(found: Candidates, passage_count: int) -> dict[Level, set[str]]:
    """The best passages, their neighbours and the rest of the best sections, with all that vote for them."""
    scores = found.levels[Level.SECTION]
    sections = sorted(scores.cosines | scores.keywords)
    meaning, keywords = scores.scaled(sections)
    ranks = np.argsort(-meaning - 2 * keywords, kind="stable")  # The mean of many vectors is vaguer than one.
    opened = [found.places[sections[rank]] for rank in ranks[:_SECTIONS_OPENED]]
    best = list(found.standings())[:passage_count]
    node_at = {(address.chapter, address.sequence): node for node, address in found.addresses.items()}

    passages = set(best)

    def add(place: Payload, first: int, last: int) -> None:
        for index in range(first, last + 1) if "revision" in place else ():
            known = node_at.get((chapter_key(place), index))
            passages.add(known or node_id(place["revision"], Level.PASSAGE, place["section_index"], index))

    for section in opened:
        add(section, *section.get("child_range", (0, -1)))
    for node in best[:_LEADERS]:
        add(found.places[node], found.addresses[node].sequence - 1, found.addresses[node].sequence + 1)
    places = [*(found.places[node] for node in best), *opened]
    return {
        Level.PASSAGE: passages,
        Level.SECTION: {place["section_id"] for place in places if place.get("section_id")},
        Level.CHAPTER: {place["parent_id"] for place in places if place.get("parent_id")},
    }
