"""The searches behind a vote, in two round trips."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from alexandria_li.codec import decode_place, stored_keys
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import BookInfo, Level, NodePlace, node_id
from alexandria_li.retrieval.contest import CONTESTANTS
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.voting import LevelScores, Position, vote
from alexandria_li.stores.filters import Filter, all_of, at_level, has_id
from alexandria_li.stores.points import DENSE, Hit, Search
from alexandria_li.text.keywords import KEYWORD_FIELDS, SparseVector

PLACE_FIELDS = tuple(stored_keys(NodePlace).values())

_LIST_LENGTHS = {Level.PASSAGE: 60, Level.SECTION: 20, Level.CHAPTER: 10}
_SECTIONS_OPENED = 8
_LEADERS = 25  # Passages whose neighbours are scored too.


@dataclass
class Candidates:
    book_weights: Mapping[str, float]
    unembedded: Set[str]  # The ids of the books that await their vectors.
    levels: dict[Level, LevelScores] = field(default_factory=lambda: {level: LevelScores() for level in _LIST_LENGTHS})
    positions: dict[str, Position] = field(default_factory=dict)  # Of passages.
    places: dict[str, NodePlace] = field(default_factory=dict)  # Of passages and sections.
    phrase_shares: dict[str, float] = field(default_factory=dict)
    literal: float = 0.3  # Until the passages have been read, and it is known.
    weighs_books: bool = True

    def votes(self) -> dict[str, float]:
        """Each passage's vote, best first, where the best is 1."""
        passages, sections, chapters = self.levels.values()
        return vote(self.positions, passages, sections, chapters, self.phrase_shares, self.literal, self.weighs_books)

    def record(self, level: Level, using: str, hits: Sequence[Hit]) -> None:
        scores = self.levels[level].by(using == DENSE)
        for hit in hits:
            node = self.place(level, hit)
            scores[node] = max(hit.score, scores.get(node, hit.score))

    def place(self, level: Level, hit: Hit) -> str:
        """Note where a hit stands, and return the id that it counts for. An abstract speaks for its section."""
        if hit.id in self.places or not hit.payload:
            return hit.id
        place = decode_place(hit.payload)
        node = place.section_id or hit.id if level == Level.SECTION else hit.id
        self.places.setdefault(node, place)
        if level == Level.PASSAGE:
            weight, is_embedded = self.book_weights.get(place.book_id, 0.0), place.book_id not in self.unembedded
            self.positions[node] = Position(place.chapter_key, place.section_id, place.index, weight, is_embedded)
        return node


def nearest_chunks(index: Index, dense: DenseVector, books: Sequence[BookInfo] = (), limit: int = 0) -> Search:
    """The search for the legacy chunks that are to contest, with their text."""
    return Search(dense, index.chunks(books), max(limit, CONTESTANTS), fields=None)


class Gathering:
    """Searches each level, then scores exactly what the first round found by one measure only or passed over."""

    def __init__(
        self,
        index: Index,
        dense: DenseVector,
        keywords: SparseVector,
        where: Filter,
        passages_where: Filter | None,
        limit: int,
        book_weights: Mapping[str, float],
    ) -> None:
        self._index, self._found = index, Candidates(book_weights, index.unembedded)
        self._lengths = {**_LIST_LENGTHS, Level.PASSAGE: max(limit, _LIST_LENGTHS[Level.PASSAGE])}
        self._scopes = {
            level: all_of(where, passages_where if level == Level.PASSAGE else None) for level in self._lengths
        }
        self.first_round = [each for level in self._lengths for each in self._searches_at(level, dense, keywords)]

    @cached_property
    def second_round(self) -> list[tuple[Level, Search]]:
        searches = []
        for level, search in self.first_round:
            if unscored := self._wanted[level] - self._found.levels[level].by(search.using == DENSE).keys():
                # Every new passage lacks a cosine, so that one search can bring all their places.
                fields = PLACE_FIELDS if (level, search.using) == (Level.PASSAGE, DENSE) else ()
                among = all_of(self._scopes[level], has_id(sorted(unscored)))
                searches.append((level, search._replace(where=among, limit=len(unscored), fields=fields)))
        return searches

    @cached_property
    def passage_ids(self) -> list[str]:
        """All that either round can find."""
        return sorted(self._wanted[Level.PASSAGE] | self._found.positions.keys())

    def candidates(self) -> Candidates:
        found = self._found
        self._run(self.second_round)
        if found.unembedded and (unplaced := self._wanted[Level.PASSAGE] - found.places.keys()):
            among = all_of(self._scopes[Level.PASSAGE], has_id(sorted(unplaced)))
            for point in self._index.store.scroll(among, PLACE_FIELDS):
                found.place(Level.PASSAGE, Hit(point.id, 0.0, point.payload))
        return found

    @cached_property
    def _wanted(self) -> dict[Level, set[str]]:
        self._run(self.first_round)
        for scores in self._found.levels.values():
            scores.cosine_floor = min(scores.cosines.values(), default=0.0)
        return _to_score(self._found, self._lengths[Level.PASSAGE])

    def _searches_at(self, level: Level, dense: DenseVector, keywords: SparseVector) -> list[tuple[Level, Search]]:
        levels = (level, Level.ABSTRACT) if level == Level.SECTION else (level,)
        fields = () if level == Level.CHAPTER else PLACE_FIELDS
        by_meaning = Search(dense, all_of(self._scopes[level], at_level(*levels)), self._lengths[level], DENSE, fields)
        by_words = by_meaning._replace(vector=keywords, using=KEYWORD_FIELDS[level])
        return [(level, by_meaning), (level, by_words)] if keywords.indices else [(level, by_meaning)]

    def _run(self, searches: list[tuple[Level, Search]]) -> None:
        for (level, search), hits in zip(searches, self._index.search([each for _, each in searches]), strict=True):
            self._found.record(level, search.using, hits)


def _to_score(found: Candidates, passage_count: int) -> dict[Level, set[str]]:
    """The best passages, their neighbours and the rest of the best sections, with all that vote for them."""
    scores = found.levels[Level.SECTION]
    sections = sorted(scores.cosines | scores.keywords)
    meaning, keywords = scores.scaled(sections)
    ranks = np.argsort(-meaning - 2 * keywords, kind="stable")  # The mean of many vectors is vaguer than one.
    opened = [found.places.get(sections[rank], NodePlace()) for rank in ranks[:_SECTIONS_OPENED]]
    best = list(found.votes())[:passage_count]
    node_at = {(position.chapter, position.sequence): node for node, position in found.positions.items()}
    passages = set(best)

    def add(place: NodePlace, first: int, last: int) -> None:
        for index in range(first, last + 1) if place.revision else ():
            known = node_at.get((place.chapter_key, index))
            passages.add(known or node_id(place.revision, Level.PASSAGE, place.chapter_index, index))

    for section in opened:
        add(section, *section.passage_range)
    for place in (found.places[node] for node in best[:_LEADERS]):
        add(place, place.index - 1, place.index + 1)
    places = [*(found.places[node] for node in best), *opened]
    return {
        Level.PASSAGE: passages,
        Level.SECTION: {place.section_id for place in places if place.section_id},
        Level.CHAPTER: {place.chapter_id for place in places if place.chapter_id},
    }
