"""Ranking the trees' passages among themselves, by every vote that a tree gives them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from alexandria_li.models.embedders import knows_language
from alexandria_li.models.vectors import DenseVector, Vectors
from alexandria_li.nodes import Level, Node
from alexandria_li.retrieval.candidates import AWAITING, EMBEDDED, Candidates, Gathering, Reach
from alexandria_li.retrieval.grammar.tokens import capitalised
from alexandria_li.retrieval.hints import searches_for_hint, with_hints
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.requests import is_remote
from alexandria_li.retrieval.stages.late_interaction import LateInteractionReranker
from alexandria_li.retrieval.stored_tokens import with_late_interaction
from alexandria_li.retrieval.voting import Ballot, Measure, literalness
from alexandria_li.retrieval.wording import Sense, read_closely
from alexandria_li.stores.filters import Filter, all_of, has_id
from alexandria_li.stores.languages import language_of
from alexandria_li.stores.points import Hit, Keywords, Search
from alexandria_li.text.words import words
from alexandria_li.types import Voice

READ_FOR_CONFIDENCE = 5

_EMBEDDED_ON_THE_SPOT = 5  # To tell whether to refuse. Each takes as long as reading 200, and ranks no better.
_EDITORS_VOTE = 0.75
_OF_A_WORD = frozenset({"mean", "define", "definition", "synonym", "synonyms", "etymology", "word", "term"})


@dataclass(frozen=True)
class Ranking:
    """Nodes with their votes. Each mapping is by their ids."""

    nodes: Mapping[str, Node] = field(default_factory=dict)
    votes: Mapping[str, float] = field(default_factory=dict)  # Best first, where the best is 1.
    similarities: Mapping[str, float] = field(default_factory=dict)  # With the question as it was asked.
    voices: Mapping[str, Voice] = field(default_factory=dict)
    nearness: Mapping[str, float] = field(default_factory=dict)  # Every cosine with what was searched for.
    leaders: Sequence[Node] = ()  # The first few, by the question alone.
    chapter_votes: Mapping[str, Mapping[int, float]] = field(default_factory=dict)  # As `Match.votes`.
    reranked_by: str | None = None
    ballot: Ballot | None = None


@dataclass
class PassageRanker:
    index: Index
    part: Part
    vector: Vectors  # What is searched for.
    sense: Sense | None
    bounds: Filter | None  # The passages that the part keeps to, within its books.
    depth: int
    late_interaction: bool

    def first_searches(self) -> Iterator[Search]:
        yield from (each.search for each in self._gathering.first_round)
        for hint in self.part.hints:
            yield from searches_for_hint(self.index, hint, self._where)

    def second_searches(self) -> Iterator[Search]:
        yield from (each.search for each in self._gathering.second_round)
        yield from self._for_all_texts()

    def rank(self) -> Ranking:
        index, part, depth = self.index, self.part, self.depth
        found = self._gathering.candidates()
        passages = self._nodes(list(found.votes())[: max(depth, self._reach.read)])
        if not passages:
            return Ranking()
        self._read(found, list(passages.values())[: self._reach.read])
        on_the_spot = self._embed_leaders(found, passages)
        votes = found.votes()
        leaders = [passages[node] for node in votes if node in passages][:READ_FOR_CONFIDENCE]
        ballot = found.ballot()
        votes, reranked_by = self._reordered(found, votes)
        passages |= self._nodes([node for node in list(votes)[:depth] if node not in passages])
        # If some chapter has to be read for its voice, those that a context may need come with it.
        index.requests.expect_nodes(
            found.places[node].chapter_id for node in list(filter(passages.get, votes))[: EMBEDDED.read]
        )
        voices = index.voices_of(passages.values())
        votes = with_voices(votes, voices, part)
        ranked = [node for node in votes if node in passages][:depth]

        similarities = {node: float(index.embed(part.text) @ each) for node, each in on_the_spot.items()}
        in_chapter: dict[str, dict[int, float]] = defaultdict(dict)
        for node, position in found.positions.items():
            in_chapter[position.chapter][position.sequence] = votes.get(node, 0.0)
        return Ranking(
            {node: passages[node] for node in ranked},
            {node: votes[node] for node in ranked},
            similarities | self._similarities(ranked),
            voices,
            found.levels[Level.PASSAGE].cosines,
            leaders,
            {node: in_chapter[found.positions[node].chapter] for node in ranked},
            reranked_by,
            ballot,
        )

    @cached_property
    def _gathering(self) -> Gathering:
        index, part = self.index, self.part
        weights = {} if len(part.books) == 1 else part.book_weights
        vectors: dict[Measure, DenseVector | Keywords] = {
            "cosines": self.vector,
            "keywords": index.keywords(part.query, part.books),
        }
        vectors["kindred"] = index.kindred(self.sense if self._awaits else None)
        analyser, asks_for_a_word = language_of(part.text, index.analysers), not _OF_A_WORD.isdisjoint(words(part.text))
        found = Candidates(weights, index.catalogue.entries, analyser, asks_for_a_word)
        return Gathering(index, vectors, index.within(part.books), self.bounds, self._reach, found)

    @cached_property
    def _awaits(self) -> bool:
        return not self.index.unembedded.isdisjoint([book.id for book in self.part.books] or self.index.books)

    @cached_property
    def _reach(self) -> Reach:
        reach = AWAITING if self._awaits else EMBEDDED
        return reach._replace(passages=max(reach.passages, self.depth))

    @property
    def _where(self) -> Filter:
        return all_of(self.index.within(self.part.books), self.bounds)

    def _for_all_texts(self) -> list[Search]:
        """A server sends every candidate's text with the second round, before it is known which will lead."""
        if not is_remote(self.index.store) or not (ids := self._gathering.passage_ids):
            return []
        return [Search(self.index.embed(self.part.text), has_id(ids), len(ids), fields=None)]

    @cached_property
    def _at_hand(self) -> dict[str, Hit]:
        return {hit.id: hit for hits in self.index.search(self._for_all_texts()) for hit in hits}

    def _nodes(self, ids: Sequence[str]) -> dict[str, Node]:
        fetched = self.index.store.nodes([each for each in ids if each not in self._at_hand])
        fetched |= {each: self._at_hand[each].node() for each in ids if each in self._at_hand}
        return {each: fetched[each] for each in ids if each in fetched}

    def _similarities(self, ids: Sequence[str]) -> dict[str, float]:
        hits = [self._at_hand[each] for each in ids if each in self._at_hand]
        asked = self._gathering.passage_ids if self._at_hand else ()
        if others := [each for each in ids if each not in asked]:
            hits += self.index.search([Search(self.index.embed(self.part.text), has_id(others), len(others))])[0]
        return {hit.id: hit.score for hit in hits}

    def _reordered(self, found: Candidates, votes: dict[str, float]) -> tuple[dict[str, float], str | None]:
        """The votes after hints and stored encodings have had their say, and the stage that this has made needless."""
        part = self.part
        if part.hints:
            votes = with_hints(self.index, part.query, part.hints, self._where, found, votes)
        late = self.late_interaction and with_late_interaction(self.index, part.text, self._where, found, votes)
        return (late, LateInteractionReranker.stage) if late else (votes, None)

    def _read(self, found: Candidates, passages: Sequence[Node]) -> None:
        """`found` learns the passages' wording, and how literal the question is."""
        index, part = self.index, self.part
        found.wordings = read_closely(part.query, index.terms(part.query), passages, self.sense)
        prose = [each for node, each in found.wordings.items() if not found.positions[node].is_word_list]
        # The weight of keywords against meaning: 0 with no keyword index, 1 in a language that the embedder lacks.
        is_understood = knows_language(self.index.embed_model.model_name, passages[0].book.language)
        literal = literalness(max(each.coverage for each in prose or found.wordings.values())) if is_understood else 1.0
        found.literal = literal if self.index.store.has_keywords else 0.0
        found.has_names = part.is_named or part.topic != part.query or bool(capitalised(part.query))

    def _embed_leaders(self, found: Candidates, passages: dict[str, Node]) -> dict[str, Vectors]:
        """The vectors of the best passages that await theirs. `found` learns their cosines, and `passages` them."""
        if not self._awaits:
            return {}
        waiting = [node for node in found.votes() if not found.positions[node].is_embedded][:_EMBEDDED_ON_THE_SPOT]
        passages |= self._nodes([node for node in waiting if node not in passages])
        vectors = self.index.embed_passages([passages[node] for node in waiting if node in passages])
        cosines = {node: float(self.vector @ each) for node, each in vectors.items()}
        scores = found.levels[Level.PASSAGE]
        if not scores.cosines:
            scores.cosine_floor = min([self.index.unrelated_cosine(self.part.text), *cosines.values()])
        scores.cosines |= cosines
        return vectors


def with_voices(votes: Mapping[str, float], voices: Mapping[str, Voice], part: Part) -> dict[str, float]:
    """The votes, best first and scaled anew, with the author's text in the lead unless another voice is wanted."""
    best = {
        each: max((votes[node] for node in voices if voices[node] == each), default=0.0)
        for each in ("author", "editor")
    }
    # An introduction speaks of an author's ideas in the reader's terms, so it would outdo the author by any discount.
    lead = best["author"] / best["editor"] if part.is_named and 0 < best["author"] < best["editor"] else 1.0

    def weight(voice: Voice) -> float:
        if part.voice is None:
            return _EDITORS_VOTE * lead if voice == "editor" else 1.0
        return float(part.voice in ("any", voice))

    weighted = {node: value * weight(voices.get(node, "author")) for node, value in votes.items()}
    top = max((weighted[node] for node in voices), default=0.0) or 1.0
    return {node: min(weighted[node] / top, 1.0) for node in sorted(weighted, key=lambda node: -weighted[node])}
