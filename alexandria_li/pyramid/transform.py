"""`SummaryPyramid`: the pyramid as a step of an IngestionPipeline."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from llama_index.core.llms import LLM
from llama_index.core.schema import BaseNode, TransformComponent
from llama_index.core.storage.kvstore import SimpleKVStore
from llama_index.core.storage.kvstore.types import BaseKVStore
from pydantic import Field, SerializeAsAny

from alexandria_li.codec import from_llama, to_llama
from alexandria_li.errors import UsageError
from alexandria_li.models.embedders import EmbedModel
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.spending import capped
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Section, Summary
from alexandria_li.parsers.editorial import editorial_parts
from alexandria_li.pyramid.extraction import Extractor
from alexandria_li.pyramid.reply_cache import KeyValueReplies
from alexandria_li.pyramid.shape import Writer, grow
from alexandria_li.pyramid.summaries import body_in_order, summary_nodes, summary_vectors
from alexandria_li.pyramid.writing import DEFAULT_CONCURRENCY, Estimator, LLMWriter
from alexandria_li.settings import AlexandriaSettings


class SummaryPyramid(TransformComponent):
    """Adds each book's summaries to the nodes of `HierarchyNodeParser`. With no `llm` they are extractive.

    Put it after `HierarchyEmbedder`, and the summaries come with their vectors.
    """

    llm: SerializeAsAny[LLM] | None = None
    embed_model: EmbedModel = Field(default_factory=OnnxEmbedding)
    concurrency: int = Field(default=DEFAULT_CONCURRENCY, ge=1)
    max_cost: float = Field(
        default_factory=lambda: AlexandriaSettings().alexandria_max_cost, ge=0, description="Dollars."
    )
    cache: BaseKVStore = Field(default_factory=SimpleKVStore, exclude=True, description="Replies by content.")

    @classmethod
    def class_name(cls) -> str:
        return "SummaryPyramid"

    def __call__(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        typed = [from_llama(node) for node in nodes]
        books = defaultdict(list)
        for node in typed:
            if isinstance(node, Section):
                books[node.book.revision].append(node)
        if nodes and not books:
            raise UsageError("These nodes include no sections. Put HierarchyNodeParser before SummaryPyramid.")
        vectors = {node.node_id: node.embedding for node in nodes if node.embedding}
        others = [node for node, kind in zip(nodes, typed, strict=True) if not isinstance(kind, Summary)]
        bodies = list(map(body_in_order, books.values()))
        with capped(self.max_cost) as allowance:
            allowance.check_estimate(sum(map(self._estimate, bodies)), "Raise max_cost, or ALEXANDRIA_MAX_COST.")
            return others + [each for sections in bodies for each in self._summaries(sections, vectors)]

    async def acall(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        return await asyncio.to_thread(self, nodes)

    def _estimate(self, sections: Sequence[Section]) -> float:
        if self.llm is None:
            return 0.0
        estimator = Estimator(self.llm, KeyValueReplies(self.cache), sections[0].book.title, sections[0].book.language)
        grow([section.text for section in sections], estimator)
        return estimator.dollars

    def _summaries(self, sections: Sequence[Section], vectors: Mapping[str, DenseVector]) -> Sequence[BaseNode]:
        texts, book = [section.text for section in sections], sections[0].book
        writer: Writer = (
            LLMWriter(self.llm, KeyValueReplies(self.cache), book.title, book.language, self.concurrency)
            if self.llm
            else Extractor(texts, book.language, editorial_parts(sections))
        )
        summaries = summary_nodes(sections, grow(texts, writer), writer.model)
        nodes = [to_llama(summary) for summary in summaries]
        if all(section.id in vectors for section in sections):
            own_vectors = summary_vectors(summaries, vectors, self.embed_model)
            for node in nodes:
                node.embedding = own_vectors[node.node_id].tolist()
        return nodes
