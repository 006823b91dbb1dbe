"""`Match`: a node that a search found, and its passage through LlamaIndex's `NodeWithScore`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, Self

from llama_index.core.schema import NodeWithScore, TextNode
from pydantic import PrivateAttr

from alexandria_li.codec import from_llama, to_llama
from alexandria_li.nodes import Chunk, Node, Passage, Section, Summary
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.runs import Piece, piece_of
from alexandria_li.types import Voice

_NOTES = frozenset({"score", "similarity", "reranked_by"})  # What a node's metadata says of the match.


@dataclass(frozen=True)
class Match:
    node: Node
    score: float  # Its relevance, from 0 to 1.
    similarity: float  # Its cosine with the question.
    votes: Mapping[int, float] = field(default_factory=dict)  # For the passages of its chapter, by their index.
    reranked_by: str | None = None
    part: Part | None = None  # Of the plan, which it answers.
    voice: Voice = "author"
    edition: str = ""  # What tells its book from another of the same title.
    table_header: str = ""
    is_pinned: bool = False  # It is taken before any context, as far as the budget goes.

    @cached_property
    def piece(self) -> Piece:
        piece, is_usual = piece_of(self.node), self.voice == "author" and not self.table_header
        return piece if is_usual else replace(piece, voice=self.voice, table_header=self.table_header)

    def allows(self, piece: Piece) -> bool:
        """Whether its part of the plan lets a piece into the context."""
        address = (piece.node.chapter_index, piece.index or 0)
        return self.part is None or self.is_summary or self.part.allows(piece.node.book.id, address)

    @property
    def is_summary(self) -> bool:
        return isinstance(self.node, Summary)

    @property
    def chapter_id(self) -> str | None:
        return self.node.chapter_id if isinstance(self.node, Passage | Section | Chunk) else None

    @property
    def index(self) -> int | None:
        """Its place among its chapter's passages."""
        return self.node.index if isinstance(self.node, Passage | Chunk) else None


class MatchNode(TextNode):
    """A `TextNode` that remembers how it was found, out of sight of its metadata."""

    _match: Match | None = PrivateAttr(default=None)
    _origin: Any = PrivateAttr(default=None)

    def __getstate__(self) -> dict[str, Any]:
        return self.model_copy().forgetting().__getstate__() if self._match else super().__getstate__()

    def forgetting(self) -> Self:
        """Let go of the search, which holds a store and cannot be pickled."""
        self._match = self._origin = None
        return self

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return super().__deepcopy__({**(memo or {}), id(self._origin): self._origin})


def in_turn(rankings: Iterable[Sequence[Match]]) -> list[Match]:
    """The best of each ranking, then the second best of each, and so on, with no node twice."""
    merged: dict[str, Match] = {}
    for match in filter(None, chain.from_iterable(zip_longest(*rankings))):
        merged.setdefault(match.node.id, match)
    return list(merged.values())


def by_part(matches: Iterable[Match]) -> list[list[Match]]:
    """The matches of each part of the plan, in their order."""
    groups: dict[int, list[Match]] = {}
    for match in matches:
        groups.setdefault(id(match.part), []).append(match)
    return list(groups.values())


def to_scored_node(match: Match, origin: object = None) -> NodeWithScore:
    """The match for LlamaIndex. `origin_of` gives back the `origin`."""
    notes = {name: value for name in sorted(_NOTES) if (value := getattr(match, name)) is not None}
    node = to_llama(match.node, MatchNode, **notes)
    assert isinstance(node, MatchNode)
    node._match, node._origin = match, origin
    return NodeWithScore(node=node, score=match.score)


def to_match(scored: NodeWithScore) -> Match:
    """Any retriever's node as a match, with whatever a postprocessor has done to it."""
    node, score = scored.node, scored.score or 0.0
    earlier = node._match if isinstance(node, MatchNode) else None
    typed = from_llama(node, without=_NOTES)
    return replace(
        earlier or Match(typed, score, score),
        node=typed,
        score=score,
        similarity=node.metadata.get("similarity", score),
        reranked_by=node.metadata.get("reranked_by"),
    )


def origin_of(scored: NodeWithScore) -> object:
    return scored.node._origin if isinstance(scored.node, MatchNode) else None
