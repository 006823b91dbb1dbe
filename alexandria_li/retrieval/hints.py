"""Hints: wordings that the answer may have. A good one finds what the question cannot, and a wrong one costs little."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from alexandria_li.nodes import Level, Node
from alexandria_li.retrieval.candidates import PLACE_FIELDS, Candidates
from alexandria_li.retrieval.contest import contest
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part
from alexandria_li.stores.filters import Filter, all_of, at_level
from alexandria_li.stores.points import DENSE, Search
from alexandria_li.text.keywords import KEYWORD_FIELDS

_LIST_LENGTH = 40
_KEYWORD_WEIGHT = 1.5  # Against 1 for meaning.
_NEIGHBOUR_WEIGHT = 0.15
_QUESTION_WEIGHT = 0.25  # Of the question's own vote in the hints' ranking.
# A hint's nearness to the question, between that of an unrelated text and that of the best passage.
_UNRELATED, _RELATED = 0.35, 0.7
_HINT_SHARES = (0.15, 0.85)  # Of the places in the ranking, for hints that are unrelated and related.


def with_hints(
    index: Index, question: str, hints: Sequence[str], where: Filter, found: Candidates, votes: Mapping[str, float]
) -> dict[str, float]:
    """The votes, best first, once the hints have had their share of the places. `found` gains their passages."""
    trust = _trust(index, question, hints, found.levels[Level.PASSAGE].cosines)
    scores: Counter[str] = Counter()
    searches = [searches_for_hint(index, hint, where) for hint in hints]
    weights = [
        (1 if search.using == DENSE else _KEYWORD_WEIGHT) * (0.5 + weight)
        for own, weight in zip(searches, trust, strict=True)
        for search in own
    ]
    for weight, hits in zip(weights, index.search([*chain.from_iterable(searches)]), strict=True):
        floor = hits[-1].score if len(hits) == _LIST_LENGTH else 0.0
        for hit in hits:
            scaled = (hit.score - floor) / max(hits[0].score - floor, 1e-9)
            scaled *= 1 + 1 / _KEYWORD_WEIGHT if hit.book_id in index.unembedded else 1  # It is in no list by meaning.
            scores.update({found.place(Level.PASSAGE, hit): weight * scaled})
    order = _shared(list(votes), _smoothed(scores, found, votes), trust)
    # The places keep the question's own scale, on which the threshold and the budget rely.
    scale = sorted([*votes.values(), *list(votes.values())[1:]], reverse=True)
    return {node: scale[min(rank, len(scale) - 1)] for rank, node in enumerate(order)}


def chunks_by_hints(
    index: Index, part: Part, chunks: Mapping[str, Node], cosines: Mapping[str, float], votes: Mapping[str, float]
) -> tuple[list[str], dict[str, Node]]:
    """The legacy chunks in the order that the hints give them, and all of them by id, with those that hints found."""
    trust, chunks = _trust(index, part.query, part.hints, cosines), dict(chunks)
    scores: Counter[str] = Counter()
    for hint, weight, hits in zip(part.hints, trust, index.search(chunk_searches_for_hints(index, part)), strict=True):
        found = {hit.id: node for hit in hits if (node := hit.node()).text}
        chunks |= found
        for_hint = contest(hint, index.terms(hint), list(found.values()), {hit.id: hit.score for hit in hits}, {})
        scores.update({node: (0.5 + weight) * vote for node, vote in for_hint.items()})
    best = max(scores.values(), default=0.0) or 1.0
    hinted = sorted(scores, key=lambda node: (-scores[node] / best - _QUESTION_WEIGHT * votes.get(node, 0.0), node))
    return _shared([node for node in votes if node in chunks], hinted, trust), chunks


def chunk_searches_for_hints(index: Index, part: Part) -> list[Search]:
    return [Search(index.embed(hint), index.chunks(part.books), _LIST_LENGTH, fields=None) for hint in part.hints]


def searches_for_hint(index: Index, hint: str, where: Filter) -> list[Search]:
    by_meaning = Search(index.embed(hint), all_of(where, at_level(Level.PASSAGE)), _LIST_LENGTH, DENSE, PLACE_FIELDS)
    by_words = by_meaning._replace(vector=(keywords := index.keywords(hint)), using=KEYWORD_FIELDS[Level.PASSAGE])
    return [by_meaning, by_words] if keywords else [by_meaning]


def _trust(index: Index, question: str, hints: Sequence[str], cosines: Mapping[str, float]) -> list[float]:
    """From 0 to 1, how far each hint is on the question's subject. `cosines` are those that the question reached."""
    floor, best = index.unrelated_cosine(question), max(cosines.values(), default=1.0)
    nearness = ((float(index.embed(question) @ index.embed(hint)) - floor) / max(best - floor, 1e-6) for hint in hints)
    return [float(np.interp(each, (_UNRELATED, _RELATED), (0, 1))) for each in nearness]


def _smoothed(scores: Mapping[str, float], found: Candidates, votes: Mapping[str, float]) -> list[str]:
    """The hints' passages, best first, each helped by its neighbours and by the question."""
    best = max(scores.values(), default=0.0) or 1.0
    at = {(position.chapter, position.sequence): scores.get(node, 0.0) for node, position in found.positions.items()}

    def total(node: str) -> float:
        position = found.positions[node]
        around = sum(at.get((position.chapter, position.sequence + step), 0.0) for step in (-1, 1))
        return (scores[node] + _NEIGHBOUR_WEIGHT * around) / best + _QUESTION_WEIGHT * votes.get(node, 0.0)

    return sorted((node for node in scores if node in found.positions), key=lambda node: (-total(node), node))


def _shared(own: Sequence[str], hinted: Sequence[str], trust: Sequence[float]) -> list[str]:
    """One order from two, in which the second has a share of any prefix that grows with the trust in its hints."""
    hint_share = float(np.interp(max(trust), (0, 1), _HINT_SHARES))
    times = {node: (rank + 1) / (1 - hint_share) for rank, node in enumerate(own)}
    for rank, node in enumerate(hinted):
        times[node] = min((rank + 1) / hint_share, times.get(node, np.inf))
    return sorted(times, key=times.__getitem__)
