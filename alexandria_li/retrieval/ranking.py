"""Ranking passages for one question."""

from collections import defaultdict
from dataclasses import dataclass

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.models.embedders import knows_language
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Level
from alexandria_li.notices import warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.candidates import gather
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.planning.mentions import focus_of
from alexandria_li.retrieval.relevance import evidence, for_scope, relevance
from alexandria_li.retrieval.voting import literalness
from alexandria_li.retrieval.wording import read_closely
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, at_level, has_id
from alexandria_li.stores.points import Search
from alexandria_li.text.keywords import query_terms, query_vector

NO_KEYWORDS = (
    "This collection has no keyword fields, so it is searched by meaning alone. "
    "Export it and import it into a new collection to add them."
)
_PASSAGES_READ = 40  # For their wording.
_PASSAGES_FOR_CONFIDENCE = 5


@dataclass(frozen=True)
class Ranker:
    store: PointStore
    embed_model: BaseEmbedding
    options: SearchOptions
    analysers: tuple[str, ...]
    where: Filter
    depth: int

    def rank(self, question: str, vector: DenseVector) -> list[Match]:
        if self.options.keyword_search:
            matches = self._by_vote(question, vector) + self._by_cosine(vector, LEGACY)
        else:
            matches = self._by_cosine(vector, any_of(at_level(Level.PASSAGE), LEGACY))
        return sorted(matches, key=lambda match: -match.score)[: self.depth]

    def _by_cosine(self, vector: DenseVector, among: Filter) -> list[Match]:
        (hits,) = self.store.search([Search(vector, all_of(self.where, among), self.depth, fields=None)])
        matches = (Match(hit.node(), min(hit.score, 1.0), min(hit.score, 1.0)) for hit in hits)
        return [match for match in matches if match.score >= self.options.threshold and match.node.text]

    def _by_vote(self, asked_text: str, asked: DenseVector) -> list[Match]:
        store, where = self.store, self.where
        books, question = focus_of(store, asked_text, asked, where)
        vector = asked if question == asked_text else self.embed_model.get_query_embedding(question)
        terms = query_terms(question, self.analysers)
        if not store.has_keywords:
            warn(NO_KEYWORDS)
        found = gather(store, vector, query_vector(terms if store.has_keywords else []), where, self.depth, books)
        passages = store.nodes(list(found.standings())[: max(self.depth, _PASSAGES_READ)])
        if not passages:
            return []
        wording = read_closely(question, terms, list(passages.values())[:_PASSAGES_READ])
        is_understood = knows_language(self.embed_model.model_name, next(iter(passages.values())).book.language)
        literal = literalness(max(wording.coverage.values())) if is_understood else 1.0
        found.phrase_shares, found.literal = wording.phrase_shares, literal if store.has_keywords else 0.0
        standings, cosines = found.standings(), found.levels[Level.PASSAGE].cosines
        ranked = [node for node in standings if node in passages]
        covered = max(wording.coverage.get(node, 0.0) for node in ranked[:_PASSAGES_FOR_CONFIDENCE])
        sureness = for_scope(
            evidence(max(cosines.values(), default=0.0), covered),
            lambda: store.count(all_of(where, at_level(Level.PASSAGE))),
        )
        scores = {node: relevance(standings[node], sureness) for node in ranked[: self.depth]}
        kept = [node for node, score in scores.items() if score >= self.options.threshold]
        if kept and question != asked_text:
            (hits,) = store.search([Search(asked, has_id(kept), len(kept))])
            cosines = {hit.id: hit.score for hit in hits}
        votes: dict[str, dict[int, float]] = defaultdict(dict)
        for node, address in found.addresses.items():
            votes[address.chapter][address.sequence] = round(standings[node], 4)
        return [
            Match(passages[node], scores[node], cosines.get(node, 0.0), votes[found.addresses[node].chapter])
            for node in kept
        ]
