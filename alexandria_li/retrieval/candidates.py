"""The searches behind a vote, in two round trips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alexandria_li.codec import decode_place, stored_keys
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import BookInfo, Level, ManifestEntry, NodePlace, node_id
from alexandria_li.parsers.editorial import is_word_list
from alexandria_li.retrieval.contest import CONTESTANTS
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.parameters import fitted_parameters
from alexandria_li.retrieval.voting import Ballot, LevelScores, Measure, Position, ballot
from alexandria_li.retrieval.wording import Wording
from alexandria_li.stores.filters import Filter, all_of, at_level, has_id, none_of, one_of
from alexandria_li.stores.points import DENSE, Hit, Keywords, Search
from alexandria_li.text.keywords import KEYWORD_FIELDS, analyser_name

PLACE_FIELDS = tuple(stored_keys(NodePlace).values())

_OF_PROSE = 20
_LEVELS = (Level.PASSAGE, Level.SECTION, Level.CHAPTER)


class Reach(NamedTuple):
    """How much a search looks at. These set its cost, and more gains little."""

    passages: int  # In each list.
    sections: int
    chapters: int
    opened: int  # Sections whose every passage is scored.
    leaders: int  # Passages whose neighbours are scored.
    read: int  # Passages, for their wording.


EMBEDDED = Reach(60, 20, 10, 8, 25, 64)
AWAITING = Reach(140, 80, 40, 30, 25, 220)  # Words find a passage less surely than vectors do.


class _Round(NamedTuple):
    level: Level
    measure: Measure
    search: Search


@dataclass
class Candidates:
    book_weights: Mapping[str, float]
    entries: Mapping[str, ManifestEntry]
    analyser: str | None  # Of the question's language.
    asks_for_a_word: bool
    levels: dict[Level, LevelScores] = field(default_factory=lambda: {level: LevelScores() for level in _LEVELS})
    positions: dict[str, Position] = field(default_factory=dict)  # Of passages.
    places: dict[str, NodePlace] = field(default_factory=dict)  # Of passages and sections.
    wordings: dict[str, Wording] = field(default_factory=dict)
    literal: float = 0.3  # Until the passages have been read, and it is known.
    has_names: bool = True  # Otherwise the weights of the books are a guess from a first search.

    def ballot(self) -> Ballot:
        passages, sections, chapters = self.levels.values()
        return ballot(self.positions, passages, sections, chapters, self.wordings, self.literal, self.has_names)

    def votes(self) -> dict[str, float]:
        """Each passage's vote, best first, where the best is 1."""
        return self.ballot().votes(fitted_parameters().weights)

    def record(self, level: Level, measure: Measure, hits: Sequence[Hit]) -> None:
        scores = self.levels[level].by(measure)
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
            self.positions[node] = self._position(place)
        return node

    def _position(self, place: NodePlace) -> Position:
        position = Position(place.chapter_key, place.section_id, place.index, self.book_weights.get(place.book_id, 0.0))
        if not (entry := self.entries.get(place.book_id)):
            return position
        return position._replace(
            book_size=entry.passage_count,
            is_word_list=not (self.asks_for_a_word or entry.is_runbook)
            and is_word_list(entry.book.title, place.breadcrumbs),
            is_foreign=self.analyser not in (None, analyser_name(entry.book.language)),
            is_embedded=not entry.awaits_vectors,
        )


def nearest_chunks(index: Index, dense: DenseVector, books: Sequence[BookInfo] = (), limit: int = 0) -> Search:
    """The search for the legacy chunks that are to contest, with their text."""
    return Search(dense, index.chunks(books), max(limit, CONTESTANTS), fields=None)


class Gathering:
    """Searches each level, then scores exactly what the first round found by one measure only or passed over."""

    def __init__(
        self,
        index: Index,
        vectors: Mapping[Measure, DenseVector | Keywords],
        where: Filter,
        passages_where: Filter | None,
        reach: Reach,
        found: Candidates,
    ) -> None:
        self._index, self._found, self._reach = index, found, reach
        self._scopes = {level: all_of(where, passages_where if level == Level.PASSAGE else None) for level in _LEVELS}
        self.first_round = [
            self._search_at(level, length, measure, vector)
            for level, length in zip(_LEVELS, (reach.passages, reach.sections, reach.chapters), strict=True)
            for measure, vector in vectors.items()
            if len(vector)
        ]

    @cached_property
    def second_round(self) -> list[_Round]:
        searches = []
        for level, measure, search in self.first_round:
            if unscored := self._wanted[level] - self._found.levels[level].by(measure).keys():
                # Every new passage lacks a cosine, so that one search can bring the places of all that have a vector.
                fields = PLACE_FIELDS if level == Level.PASSAGE and measure != "keywords" else ()
                among = all_of(self._scopes[level], has_id(sorted(unscored)))
                searches.append(
                    _Round(level, measure, search._replace(where=among, limit=len(unscored), fields=fields))
                )
        return searches

    @cached_property
    def passage_ids(self) -> list[str]:
        """All that either round can find."""
        return sorted(self._wanted[Level.PASSAGE] | self._found.positions.keys())

    def candidates(self) -> Candidates:
        found = self._found
        self._run(self.second_round)
        if self._index.unembedded and (unplaced := self._wanted[Level.PASSAGE] - found.places.keys()):
            among = all_of(self._scopes[Level.PASSAGE], has_id(sorted(unplaced)))
            for point in self._index.store.scroll(among, PLACE_FIELDS):
                found.place(Level.PASSAGE, Hit(point.id, 0.0, point.payload))
        return found

    @cached_property
    def _wanted(self) -> dict[Level, set[str]]:
        self._run(self.first_round)
        if sum(each.is_word_list for each in self._found.positions.values()) > _OF_PROSE:
            self._run(self._for_prose())
        for scores in self._found.levels.values():
            scores.cosine_floor = min(scores.cosines.values(), default=0.0)
        return _to_score(self._found, self._reach)

    def _for_prose(self) -> list[_Round]:
        """Dictionaries may fill a whole list of passages, and prose then gets one of its own."""
        lists = none_of(one_of("book_id", self._index.word_lists()))
        return [
            each._replace(search=each.search._replace(where=all_of(each.search.where, lists), limit=_OF_PROSE))
            for each in self.first_round
            if each.level == Level.PASSAGE
        ]

    def _search_at(self, level: Level, length: int, measure: Measure, vector: DenseVector | Keywords) -> _Round:
        where = all_of(self._scopes[level], at_level(level, *([Level.ABSTRACT] if level == Level.SECTION else [])))
        using, fields = (
            DENSE if measure == "cosines" else KEYWORD_FIELDS[level],
            () if level == Level.CHAPTER else PLACE_FIELDS,
        )
        return _Round(level, measure, Search(vector, where, length, using, fields))

    def _run(self, searches: list[_Round]) -> None:
        for each, hits in zip(searches, self._index.search([each.search for each in searches]), strict=True):
            self._found.record(each.level, each.measure, hits)


def _to_score(found: Candidates, reach: Reach) -> dict[Level, set[str]]:
    """The best passages, their neighbours and the rest of the best sections, with all that vote for them."""
    scores = found.levels[Level.SECTION]
    sections = sorted(scores.cosines | scores.keywords | scores.kindred)
    meaning, keywords, kindred = scores.scaled(sections)
    ranks = np.argsort(
        -meaning - 2 * (keywords + kindred), kind="stable"
    )  # The mean of many vectors is vaguer than one.
    opened = [found.places.get(sections[rank], NodePlace()) for rank in ranks[: reach.opened]]
    best = list(found.votes())[: reach.passages]
    node_at = {(position.chapter, position.sequence): node for node, position in found.positions.items()}
    passages = set(best)

    def add(place: NodePlace, first: int, last: int) -> None:
        for index in range(first, last + 1) if place.revision else ():
            known = node_at.get((place.chapter_key, index))
            passages.add(known or node_id(place.revision, Level.PASSAGE, place.chapter_index, index))

    for section in opened:
        add(section, *section.passage_range)
    for place in (found.places[node] for node in best[: reach.leaders]):
        add(place, place.index - 1, place.index + 1)
    places = [*(found.places[node] for node in best), *opened]
    return {
        Level.PASSAGE: passages,
        Level.SECTION: {place.section_id for place in places if place.section_id},
        Level.CHAPTER: {place.chapter_id for place in places if place.chapter_id},
    }
