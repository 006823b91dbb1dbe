"""What all rerankers share: they change the order of the best matches, and leave the scores alone."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from pydantic import Field

from alexandria_li.errors import UsageError
from alexandria_li.notices import skip
from alexandria_li.retrieval.stages.scores import blend, rescored, score_of
from alexandria_li.settings import Validated

DEFAULT_CANDIDATES = 20


class Reranker(Validated, BaseNodePostprocessor):
    """Hands the scores that it was given out again in a new order, so that a threshold keeps its meaning.

    If it fails, it warns and returns the nodes as they came.
    """

    stage: ClassVar[str]  # For `metadata["reranked_by"]`.
    title: ClassVar[str]  # For warnings.

    candidates: int = Field(default=DEFAULT_CANDIDATES, ge=1, description="How many of the best matches are judged.")
    top_n: int | None = Field(default=None, ge=1, description="How many are kept. None: all.")
    weight: float = Field(default=0.5, ge=0, le=1, description="The rest goes to the scores that came in.")
    callback_manager: CallbackManager = Field(default_factory=lambda: CallbackManager([]), exclude=True)

    @classmethod
    def class_name(cls) -> str:
        return cls.__name__

    @abstractmethod
    def _judge(self, question: str, texts: list[str]) -> Sequence[float]:
        """How well each text answers the question, on any scale where more is better."""

    async def _ajudge(self, question: str, texts: list[str]) -> Sequence[float]:
        return await asyncio.to_thread(self._judge, question, texts)

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        question, ranked = self._question(query_bundle), _best_first(nodes)
        if len(ranked) < 2:
            return nodes
        try:
            return self._reordered(ranked, self._judge(question, self._texts(ranked)))
        except Exception as error:
            skip(self.title, error)
            return nodes

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        question, ranked = self._question(query_bundle), _best_first(nodes)
        if len(ranked) < 2:
            return nodes
        try:
            return self._reordered(ranked, await self._ajudge(question, self._texts(ranked)))
        except Exception as error:
            skip(self.title, error)
            return nodes

    def _question(self, query_bundle: QueryBundle | None) -> str:
        if query_bundle is None:
            raise UsageError(f"{self.class_name()} needs the question. Pass query_str or query_bundle.")
        return query_bundle.query_str

    def _texts(self, ranked: list[NodeWithScore]) -> list[str]:
        return [match.node.get_content() for match in ranked[: self.candidates]]

    def _reordered(self, ranked: list[NodeWithScore], verdicts: Sequence[float]) -> list[NodeWithScore]:
        scores = [score_of(match) for match in ranked]
        merit = blend(verdicts, scores[: self.candidates], self.weight)
        order = [*sorted(range(len(merit)), key=lambda index: -merit[index]), *range(len(merit), len(ranked))]
        return [
            rescored(ranked[index], score, reranked_by=self.stage)
            for index, score in zip(order[: self.top_n], scores, strict=False)
        ]


def _best_first(nodes: Sequence[NodeWithScore]) -> list[NodeWithScore]:
    return sorted(nodes, key=lambda match: -score_of(match))
