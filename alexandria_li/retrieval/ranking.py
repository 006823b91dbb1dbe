"""Ranking passages for one part of a plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from alexandria_li.models.embedders import knows_language
from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.nodes import Level, Node, node_id
from alexandria_li.notices import warn
from alexandria_li.options import DEFAULT_THRESHOLD, SearchOptions
from alexandria_li.parsers.editorial import is_editorial, is_note
from alexandria_li.retrieval.candidates import Candidates, gather
from alexandria_li.retrieval.editions import with_editions
from alexandria_li.retrieval.hints import with_hints
from alexandria_li.retrieval.index import LEAVES, Index
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.plan import Kind, Part
from alexandria_li.retrieval.planning.places import headings_of
from alexandria_li.retrieval.relevance import confidence, relevance
from alexandria_li.retrieval.stages.late_interaction import LateInteractionReranker
from alexandria_li.retrieval.stored_tokens import with_late_interaction
from alexandria_li.retrieval.voting import literalness, read_closely
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, has_id, one_of, passages_between
from alexandria_li.stores.points import Search
from alexandria_li.text.words import WORD
from alexandria_li.types import Voice

NO_KEYWORDS = (
    "This collection has no keyword fields, so it is searched by meaning alone. The health check says how to add them."
)
WEAK = "The matches{} are weak: these are the nearest passages, and they may not answer the question."

_TOPIC_SHARE = 0.7  # Of the vector that is searched for. The rest is the question with its names.
_PASSAGES_READ = 40  # For their wording.
_PASSAGES_FOR_CONFIDENCE = 5
_EMBEDDED_ON_THE_SPOT = 32  # With 12, recall is 5 points lower, and more gain little.
_SPARE_FOR_COPIES = 20  # The fewest that are ranked, since copies of a book are dropped afterwards.
_EDITORS_VOTE = 0.75
_LEGACY_ALLOWANCE = 0.15  # How far a legacy chunk may fall short of the best, as a share of what lies above chance.
_MOST_WORDS_LOOKED_UP = 24
_BARELY_RELEVANT = DEFAULT_THRESHOLD + 0.005


@dataclass(frozen=True)
class Ranker:
    index: Index
    options: SearchOptions
    depth: int  # How many matches to rank.

    def rank(self, part: Part) -> list[Match]:
        """The part's matches that pass the threshold, best first."""
        if not self.options.keyword_search:
            matches = self._by_cosine(part, all_of(self.index.within(part.books), self._bounds(part), LEAVES))
        else:
            matches = self._by_vote(part)
            matches += [] if part.spans or part.voice == "editor" else self._legacy(part, matches)
        matches = [match for match in matches if match.score >= self.options.threshold]
        matches = [match for match in matches if part.voice in (None, "any", match.voice)]
        return with_editions(self.index, part.text, sorted(matches, key=lambda match: -match.score))[: self.depth]

    def _by_cosine(self, part: Part, where: Filter) -> list[Match]:
        (hits,) = self.index.store.search([Search(self.index.embed(part.text), where, self.depth, fields=None)])
        found = ((hit.node(), min(hit.score, 1.0)) for hit in hits)
        return [
            Match(node, cosine, cosine, part=part, voice=self.index.voice_of(node))
            for node, cosine in found
            if node.text
        ]

    def _legacy(self, part: Part, others: Sequence[Match]) -> list[Match]:
        """Legacy chunks, by their cosine. If that is low and they still stand out, the best just pass the threshold."""
        chunks = self._by_cosine(part, all_of(self.index.where, LEGACY))
        if not chunks or any(match.score >= DEFAULT_THRESHOLD <= match.similarity for match in others):
            return chunks
        top = [chunk.node for chunk in chunks[:_PASSAGES_READ]]
        covered = max(read_closely(part.query, self.index.terms(part.query), top).coverage.values())
        best, chance = chunks[0].similarity, self.index.chance_cosine()
        if confidence(best, chance, covered) < DEFAULT_THRESHOLD:
            return chunks
        least = max([best, *(match.similarity for match in others)]) - _LEGACY_ALLOWANCE * (1 - chance)
        return [replace(each, score=max(each.score, DEFAULT_THRESHOLD)) for each in chunks if each.similarity >= least]

    def _by_vote(self, part: Part) -> list[Match]:
        index, store = self.index, self.index.store
        if not store.has_keywords:
            warn(NO_KEYWORDS)
        vector, where, bounds = self._vector(part), index.within(part.books), self._bounds(part)
        weights = {} if len(part.books) == 1 else part.book_weights
        depth = max(self.depth, _SPARE_FOR_COPIES)
        found = gather(index, vector, index.keywords(part.query), where, bounds, depth, weights)
        passages = store.nodes(list(found.votes())[: max(depth, _PASSAGES_READ)])
        if not passages:
            return []
        coverage = self._read(part, found, list(passages.values())[:_PASSAGES_READ])
        on_the_spot = self._embed_leaders(found, passages, vector)
        votes = found.votes()
        covered = max(coverage.get(node, 0.0) for node in [*filter(passages.get, votes)][:_PASSAGES_FOR_CONFIDENCE])
        votes, reranked_by = self._reordered(part, all_of(where, bounds), found, votes)
        passages |= store.nodes([node for node in list(votes)[:depth] if node not in passages])
        voices = {node: self.index.voice_of(passage) for node, passage in passages.items()}
        votes = _with_voices(votes, voices, part.voice)
        ranked = [node for node in votes if node in passages][:depth]

        (hits,) = store.search([Search(index.embed(part.text), has_id(ranked), max(len(ranked), 1))])
        cosines = {node: float(index.embed(part.text) @ each) for node, each in on_the_spot.items()}
        cosines |= {hit.id: hit.score for hit in hits}
        best = max([*cosines.values(), *found.levels[Level.PASSAGE].cosines.values()], default=0.0)
        sure = self._confidence(part, best, covered)
        in_chapter: dict[str, dict[int, float]] = defaultdict(dict)
        for node, position in found.positions.items():
            in_chapter[position.chapter][position.sequence] = votes.get(node, 0.0)
        return [
            Match(
                passages[node],
                relevance(votes[node], sure),
                cosines.get(node, 0.0),
                in_chapter[found.positions[node].chapter],
                reranked_by,
                part=part,
                voice=voices[node],
            )
            for node in ranked
        ]

    def _vector(self, part: Part) -> Vectors:
        query, topic = self.index.embed(part.query), self.index.embed(part.topic)
        return query if part.topic == part.query else unit(_TOPIC_SHARE * topic + (1 - _TOPIC_SHARE) * query)

    def _reordered(
        self, part: Part, where: Filter, found: Candidates, votes: dict[str, float]
    ) -> tuple[dict[str, float], str | None]:
        """The votes after hints and stored encodings have had their say, and the stage that this has made needless."""
        if part.hints:
            votes = with_hints(self.index, part.query, part.hints, where, found, votes)
        late = self.options.late_interaction and with_late_interaction(self.index, part.text, where, found, votes)
        return (late, LateInteractionReranker.stage) if late else (votes, None)

    def _read(self, part: Part, found: Candidates, passages: Sequence[Node]) -> dict[str, float]:
        """Each passage's share of the question's words. `found` learns their phrases, and how literal it is."""
        wording = read_closely(part.query, self.index.terms(part.query), passages)
        found.phrase_shares = wording.phrase_shares
        # The weight of keywords against meaning: 0 with no keyword index, 1 in a language that the embedder lacks.
        is_understood = knows_language(self.index.embed_model.model_name, passages[0].book.language)
        literal = literalness(max(wording.coverage.values())) if is_understood else 1.0
        found.literal = literal if self.index.store.has_keywords else 0.0
        found.weighs_books = part.is_named or not found.literal  # Its own words place it better than a guess does.
        return wording.coverage

    def _embed_leaders(self, found: Candidates, passages: dict[str, Node], vector: Vectors) -> dict[str, Vectors]:
        """The vectors of the best passages that await theirs. `found` learns their cosines, and `passages` them."""
        if not found.unembedded:
            return {}
        waiting = [node for node in found.votes() if not found.positions[node].is_embedded]
        leaders = self.index.store.nodes(waiting[:_EMBEDDED_ON_THE_SPOT])
        passages |= leaders
        vectors, scores = self.index.embed_passages(list(leaders.values())), found.levels[Level.PASSAGE]
        cosines = {node: float(vector @ each) for node, each in vectors.items()}
        if not scores.cosines:
            scores.cosine_floor = min(cosines.values(), default=0.0)
        scores.cosines |= cosines
        return vectors

    def _confidence(self, part: Part, best_cosine: float, covered: float) -> float:
        """A part that names what its books hold is never refused. If it would have been, it is called weak."""
        usage = self.index.usage(WORD.findall(part.query)[:_MOST_WORDS_LOOKED_UP]).values()
        missing = sum(not each.weight for each in usage) / max(len(usage), 1)
        sure = confidence(best_cosine, self.index.chance_cosine(), covered, missing)
        if sure > DEFAULT_THRESHOLD or not part.is_named:
            return sure
        books = one_of("book_id", sorted(book.id for book in part.books)) if part.books else None
        sure = confidence(best_cosine, self.index.chance_cosine(books), covered, missing)
        if sure <= DEFAULT_THRESHOLD >= self.options.threshold and part.kind not in (Kind.BOOK, Kind.ENDING):
            warn(WEAK.format(f" for {part.side}" if part.side else ""))
        return max(sure, _BARELY_RELEVANT)

    def _bounds(self, part: Part) -> Filter | None:
        """The filter for the passages that the part keeps to, within its books."""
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


def _with_voices(votes: Mapping[str, float], voices: Mapping[str, Voice], wanted: str | None) -> dict[str, float]:
    """The votes, best first and scaled anew, with the author's text in the lead unless another voice is wanted."""

    def weight(voice: Voice) -> float:
        if wanted is None:
            return _EDITORS_VOTE if voice == "editor" else 1.0
        return float(wanted in ("any", voice))

    weighted = {node: value * weight(voices.get(node, "author")) for node, value in votes.items()}
    best = max((weighted[node] for node in voices), default=0.0) or 1.0
    return {node: min(weighted[node] / best, 1.0) for node in sorted(weighted, key=lambda node: -weighted[node])}
