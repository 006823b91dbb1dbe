"""Combining rankings without leaving the scale that a relevance threshold is set on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from llama_index.core.schema import NodeWithScore

_QUESTION_WEIGHT = 0.5  # Its variants share the rest, so that a model's poor ones cannot outvote it.
_LAST_PLACE = 0.1  # To be the last in a list is still better than to be missing from it.


def score_of(match: NodeWithScore) -> float:
    return match.score or 0.0


def rescored(match: NodeWithScore, score: float, **notes: Any) -> NodeWithScore:
    """A copy, since a retriever may hand out the same node again. The notes are kept from any model."""
    node = match.node
    own_score = {"score": score} if "score" in node.metadata else {}
    changes = {
        "metadata": node.metadata | own_score | notes,
        "excluded_llm_metadata_keys": [*node.excluded_llm_metadata_keys, *notes],
        "excluded_embed_metadata_keys": [*node.excluded_embed_metadata_keys, *notes],
    }
    return NodeWithScore(node=node.model_copy(update=changes), score=score)


def blend(first: Sequence[float], second: Sequence[float], weight: float) -> list[float]:
    """Two opinions of the same items, on any scales. `weight` is that of the first."""
    pairs = zip(stretched(first), stretched(second), strict=True)
    return [weight * one + (1 - weight) * other for one, other in pairs]


def fuse(own: list[NodeWithScore], of_variants: Sequence[list[NodeWithScore]]) -> list[NodeWithScore]:
    """One ranking from a question's matches and those of its variants, as long as the longest of them.

    No score is above the question's own best, or below the lowest that was given.
    """
    others = [matches for matches in of_variants if matches]
    if not own or not others:
        return own
    weights = [_QUESTION_WEIGHT, *[(1 - _QUESTION_WEIGHT) / len(others)] * len(others)]
    first_seen: dict[str, NodeWithScore] = {}
    merit: dict[str, float] = defaultdict(float)
    for matches, weight in zip([own, *others], weights, strict=True):
        for match, standing in zip(matches, stretched(list(map(score_of, matches)), _LAST_PLACE), strict=True):
            first_seen.setdefault(match.node_id, match)
            merit[match.node_id] += weight * standing

    kept = sorted(merit, key=lambda node: -merit[node])[: max(map(len, [own, *others]))]
    lowest = min(score_of(match) for matches in [own, *others] for match in matches)
    scores = stretched([merit[node] for node in kept], lowest, max(map(score_of, own)))
    return [rescored(first_seen[node], score) for node, score in zip(kept, scores, strict=True)]


def stretched(values: Sequence[float], low: float = 0.0, high: float = 1.0) -> list[float]:
    """The values, moved and scaled to run from `low` to `high`. Equal values all become `high`."""
    least, spread = min(values), max(values) - min(values)
    return [min(low + (high - low) * (value - least) / spread, high) if spread else high for value in values]
