"""Ranking passages and legacy chunks for the parts of a plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.nodes import BookInfo, Level, node_id
from alexandria_li.notices import Notice, warn
from alexandria_li.options import DEFAULT_THRESHOLD, SearchOptions
from alexandria_li.parsers.editorial import is_editorial, is_note
from alexandria_li.retrieval.candidates import nearest_chunks
from alexandria_li.retrieval.contest import contest, in_own_order
from alexandria_li.retrieval.editions import Forms, each_work_in_turn, with_editions
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.hints import chunk_searches_for_hints, chunks_by_hints
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.outline import headings_of
from alexandria_li.retrieval.passages import READ_FOR_CONFIDENCE, PassageRanker, Ranking, with_voices
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.relevance import Signs, confidence, relevance
from alexandria_li.retrieval.signs import signs_of, words_to_look_up
from alexandria_li.retrieval.wording import Sense
from alexandria_li.stores.filters import Filter, all_of, any_of, has_id, one_of, passages_between
from alexandria_li.stores.points import Hit, Search

NO_KEYWORDS = Notice(
    "upkeep",
    "This collection has no keyword fields, so it is searched by meaning alone.",
    "The health check says how to add them.",
)

_WEAK = "The matches{} are weak: these are the nearest passages, and they may not answer the question."
_TOPIC_SHARE = 0.7  # Of the vector that is searched for. The rest is the question with its names.
_SPARE_FOR_COPIES = 20  # The fewest that are ranked, since copies of a book are dropped afterwards.
_SPARE_FOR_OTHER_BOOKS = 160  # One book may have the first hundred.
_BARELY_RELEVANT = DEFAULT_THRESHOLD + 0.005


@dataclass
class Ranker:
    """For one part. Its searches come in two rounds, which it names so that all parts can share two requests."""

    index: Index
    options: SearchOptions
    part: Part
    depth: int  # How many matches to rank.
    among: Filter | None = None  # The only passages and chunks that may match, if they have been picked already.

    def first_searches(self) -> Iterator[Search]:
        if not self.options.keyword_search:
            yield self._cosine_search
            return
        yield from self._passages.first_searches() if self._passages else ()
        yield from self._chunk_searches
        yield from self._hint_searches
        yield from self.index.searches_for_usage(words_to_look_up(self.index, self.part.query))
        yield from self.index.searches_for_chance()
        yield from self.index.searches_for_chance(self.part.books) if self.part.is_named else ()

    def second_searches(self) -> Iterator[Search]:
        if self.options.keyword_search:
            yield from self._passages.second_searches() if self._passages else ()
            yield from self._similarity_searches

    def rank(self, forms: Forms) -> list[Match]:
        """The part's matches that pass the threshold, best first."""
        matches = self._by_vote() if self.options.keyword_search else self._by_cosine()
        matches = [match for match in matches if match.score >= self.options.threshold]
        matches = [match for match in matches if self.part.voice in (None, "any", match.voice)]
        matches = forms.one_of_each(sorted(matches, key=lambda match: -match.score))
        matches = with_editions(self.index, self.part.text, matches)
        return (each_work_in_turn(matches) if self.part.is_of_many_books and not self.among else matches)[: self.depth]

    @cached_property
    def ranking(self) -> Ranking:
        ranking = self._passages.rank() if self._passages else Ranking()
        return self._with_chunks(ranking) if self._chunks else ranking

    def signs(self, books: Sequence[BookInfo] = ()) -> Signs:
        return signs_of(self.index, self.part, self._sense, self.ranking, books)

    @property
    def _cosine_search(self) -> Search:
        where = all_of(self.index.leaves(self.part.books), self._bounds)
        return Search(self.index.embed(self.part.text), where, self.depth, fields=None)

    def _by_cosine(self) -> list[Match]:
        (hits,) = self.index.search([self._cosine_search])
        found = [(node, min(hit.score, 1.0)) for hit in hits if (node := hit.node()).text]
        voices = self.index.voices_of(node for node, _ in found)
        return [Match(node, cosine, cosine, part=self.part, voice=voices[node.id]) for node, cosine in found]

    def _by_vote(self) -> list[Match]:
        if not self.index.store.has_keywords:
            warn(NO_KEYWORDS)
        if not (ranking := self.ranking).votes:
            return []
        sure = self._confidence()
        return [
            Match(
                ranking.nodes[node],
                relevance(vote, sure),
                ranking.similarities.get(node, 0.0),
                ranking.chapter_votes.get(node, {}),
                ranking.reranked_by,
                part=self.part,
                voice=ranking.voices[node],
            )
            for node, vote in ranking.votes.items()
        ]

    def _with_chunks(self, passages: Ranking) -> Ranking:
        """Chunks and passages contest on the votes that both have. The places that passages win go in their order."""
        index, part = self.index, self.part
        chunks = {hit.id: node for hit in self._chunks if (node := hit.node()).text}
        nodes, near = {**passages.nodes, **chunks}, {hit.id: hit.score for hit in self._chunks}
        nearness = {**passages.nearness, **near}
        weights = {node.book.id: part.book_weights.get(index.work_of(node.book.id), 0.0) for node in nodes.values()}
        weights = {} if len(part.books) == 1 else weights
        votes = contest(part.query, index.terms(part.query), list(nodes.values()), nearness, weights)
        leaders = [*passages.leaders, *(nodes[node] for node in list(votes)[:READ_FOR_CONFIDENCE])]
        voices = {node: passages.voices[node] for node in passages.nodes} | index.voices_of(chunks.values())
        votes = in_own_order(with_voices(votes, voices, part), list(passages.votes))
        if part.hints:
            order, chunks = chunks_by_hints(index, part, chunks, nearness, votes)
            votes, nodes = in_own_order(votes, order), nodes | chunks
            voices |= index.voices_of(chunks.values())
        similarities = {hit.id: hit.score for hits in index.search(self._similarity_searches) for hit in hits}
        return Ranking(
            nodes,
            votes,
            {**passages.similarities, **near, **similarities},
            voices,
            nearness,
            leaders,
            _scaled(passages.chapter_votes, max((votes[node] for node in passages.votes), default=0.0)),
        )

    @cached_property
    def _passages(self) -> PassageRanker | None:
        if not self.index.has_trees(self.part.books):
            return None
        # Stored encodings would put passages alone in a new order. With chunks, the stage reranks them all.
        is_late = self.options.late_interaction and not self._chunk_searches
        depth = max(
            self.depth, _SPARE_FOR_OTHER_BOOKS if self.part.is_of_many_books and not self.among else _SPARE_FOR_COPIES
        )
        return PassageRanker(self.index, self.part, self._vector, self._sense, self._bounds, depth, is_late)

    @cached_property
    def _chunk_searches(self) -> list[Search]:
        index, part = self.index, self.part
        is_of_trees = part.needs_order and part.books and not any(map(index.is_legacy, part.books))
        if part.spans or part.voice == "editor" or is_of_trees or not index.has_chunks(part.books):
            return []
        search = nearest_chunks(index, self._vector, part.books, self.depth)
        return [search._replace(where=all_of(search.where, self.among))]

    @cached_property
    def _chunks(self) -> list[Hit]:
        return [hit for hits in self.index.search(self._chunk_searches) for hit in hits]

    @property
    def _hint_searches(self) -> list[Search]:
        return chunk_searches_for_hints(self.index, self.part) if self._chunk_searches else []

    @property
    def _similarity_searches(self) -> list[Search]:
        """For the chunks' cosines with the question as it was asked, if they were found by something else."""
        ids = {hit.id for hits in self.index.search([*self._chunk_searches, *self._hint_searches]) for hit in hits}
        if self.part.text == self.part.query == self.part.topic:
            ids -= {hit.id for hit in self._chunks}
        return [Search(self.index.embed(self.part.text), has_id(sorted(ids)), len(ids))] if ids else []

    @cached_property
    def _vector(self) -> Vectors:
        part = self.part
        query, topic = self.index.embed(part.query), self.index.embed(part.topic)
        return query if part.topic == part.query else unit(_TOPIC_SHARE * topic + (1 - _TOPIC_SHARE) * query)

    @cached_property
    def _sense(self) -> Sense | None:
        return self.index.sense(self.part.topic, self._vector)

    def _confidence(self) -> float:
        """A part that names what its books hold is never refused. If it would have been, it is called weak."""
        part, sure = self.part, confidence(self.signs())
        if sure > DEFAULT_THRESHOLD or not part.is_named:
            return sure
        sure = confidence(self.signs(part.books))
        if sure <= DEFAULT_THRESHOLD >= self.options.threshold and part.kind not in (Kind.BOOK, Kind.ENDING):
            warn(Notice("weak_matches", _WEAK.format(f" for {part.side}" if part.side else "")))
        return max(sure, _BARELY_RELEVANT)

    @cached_property
    def _bounds(self) -> Filter | None:
        """The filter for the passages that the part keeps to, within its books."""
        part = self.part
        if self.among:
            return self.among
        if part.spans:
            spans = (
                passages_between(span.book, span.first, span.last) for span in part.spans if span.first <= span.last
            )
            return any_of(has_id([]), *spans)
        if part.voice != "editor" or not part.books:
            return None
        chapters = {
            node_id(book.revision, Level.CHAPTER, heading.first[0])
            for book in part.books
            for heading in headings_of(self.index, book)
            if is_note(heading.matter, heading.breadcrumbs) or any(map(is_editorial, heading.breadcrumbs))
        }
        return one_of("parent_id", sorted(chapters))


def _scaled(chapter_votes: Mapping[str, Mapping[int, float]], best: float) -> dict[str, dict[int, float]]:
    """A chapter's other passages are worth no more than the best place that a passage won."""
    return {node: {index: best * vote for index, vote in votes.items()} for node, votes in chapter_votes.items()}
