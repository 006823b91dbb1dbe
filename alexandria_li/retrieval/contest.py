"""Passages and legacy chunks on one scale: the votes that both can have, computed in one way. Pure functions.

A legacy chunk has no neighbours, section or chapter, and no stored keywords. The store's word statistics know only the
trees, so a word's rarity is taken from the contestants themselves.
"""

from collections import Counter
from collections.abc import Mapping, Sequence, Set

import numpy as np

from alexandria_li.nodes import Chunk, Node
from alexandria_li.retrieval.voting import LevelScores, Position, ballot, literalness
from alexandria_li.retrieval.wording import read_closely
from alexandria_li.text.keywords import terms_in_order

CONTESTANTS = 80  # The nearest in meaning. The last of them has no vote for its meaning.

# A passage is shorter than a chunk, so it comes nearer in meaning, and keywords have picked it from its whole book.
# That discount was chosen on half of the questions of `eval.benchmarks.half_migrated`, with these weights.
_PASSAGES_VOTE = 0.9
_WEIGHTS = {
    "meaning": (0.42, 0.15, 0.0),
    "keywords": (0.19, 0.15, 0.0),
    "peak": (0.22, 0.30, 0.0),
    "phrases": (0.23, 0.50, 0.0),
    "book": (0.75, 0.75, 0.0),
}
_SATURATION, _LENGTH_WEIGHT = 0.7, 0.75  # BM25's k and b, as in the stored keywords.


def is_legacy(node: Node) -> bool:
    return isinstance(node, Chunk) and node.is_legacy


def contest(
    question: str,
    terms: Sequence[Set[int]],
    nodes: Sequence[Node],
    cosines: Mapping[str, float],
    book_weights: Mapping[str, float],
) -> dict[str, float]:
    """Each node's vote, best first, where the best is 1."""
    if not nodes:
        return {}
    nearest = sorted((cosines[node.id] for node in nodes if node.id in cosines), reverse=True)[:CONTESTANTS]
    # Among few contestants the last may be a good one, so the floor falls towards 0.
    floor = min(nearest, default=0.0) * len(nearest) / CONTESTANTS
    scores = LevelScores(
        {node.id: cosines.get(node.id, floor) for node in nodes}, keyword_scores(terms, nodes), {}, floor
    )
    wording = read_closely(question, terms, nodes)
    alone = {node.id: Position(node.id, None, 0, book_weights.get(node.book.id, 0.0)) for node in nodes}
    literal = literalness(max(each.coverage for each in wording.values()))
    votes = ballot(alone, scores, LevelScores(), LevelScores(), wording, literal).votes(_WEIGHTS)
    fair = {node.id: votes[node.id] * (1.0 if is_legacy(node) else _PASSAGES_VOTE) for node in nodes}
    best = max(fair.values()) or 1.0
    return {node: fair[node] / best for node in sorted(votes, key=lambda node: -fair[node])}


def keyword_scores(terms: Sequence[Set[int]], nodes: Sequence[Node]) -> dict[str, float]:
    """The BM25 score of each node that has any of the terms, with these nodes for the whole collection."""
    texts = [Counter(terms_in_order(node.text, node.book.language)) for node in nodes]
    counts = np.array([[sum(text[term] for term in word) for word in terms] for text in texts], dtype=float)
    lengths = np.array([text.total() for text in texts], dtype=float)
    holders = (counts > 0).sum(axis=0)
    rarity = np.log(1 + (len(nodes) - holders + 0.5) / (holders + 0.5))
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / max(lengths.mean(), 1))
    scores = (counts / (counts + damping[:, None])) @ rarity
    return {node.id: score for node, score in zip(nodes, scores.tolist(), strict=True) if score}


def in_own_order(votes: Mapping[str, float], order: Sequence[str]) -> dict[str, float]:
    """The votes, best first, with the places that the nodes of `order` have won handed out among them in that order."""
    members, next_one = set(order), iter(order)
    return {next(next_one) if node in members else node: value for node, value in votes.items()}
