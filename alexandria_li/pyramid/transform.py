"""`SummaryPyramid`: the pyramid as a step of an IngestionPipeline."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM
from llama_index.core.schema import BaseNode, TransformComponent
from llama_index.core.storage.kvstore import SimpleKVStore
from llama_index.core.storage.kvstore.types import BaseKVStore
from pydantic import Field, SerializeAsAny

from alexandria_li.errors import UsageError
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.nodes import Level, to_node, to_payload
from alexandria_li.pyramid.extraction import Extractor
from alexandria_li.pyramid.framing import framing
from alexandria_li.pyramid.payloads import body_in_order, summary_payloads, summary_vectors
from alexandria_li.pyramid.replies import KeyValueReplies
from alexandria_li.pyramid.shape import Writer, grow
from alexandria_li.pyramid.writing import DEFAULT_CONCURRENCY, LLMWriter


class SummaryPyramid(TransformComponent):
    """Adds each book's summaries to the nodes of `HierarchyNodeParser`. With no `llm` they are extractive.

    Put it after `HierarchyEmbedder`, and the summaries come with their vectors.
    """

    llm: SerializeAsAny[LLM] | None = None
    embed_model: SerializeAsAny[BaseEmbedding] = Field(default_factory=OnnxEmbedding)
    concurrency: int = Field(default=DEFAULT_CONCURRENCY, ge=1)
    cache: BaseKVStore = Field(default_factory=SimpleKVStore, exclude=True, description="Replies by content.")

    @classmethod
    def class_name(cls) -> str:
        return "SummaryPyramid"

    def __call__(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        books = defaultdict(list)
        for node in nodes:
            if node.metadata.get("chunk_level") == Level.SECTION:
                books[node.metadata["revision"]].append(node)
        if nodes and not books:
            raise UsageError("These nodes include no sections. Put HierarchyNodeParser before SummaryPyramid.")
        others = [node for node in nodes if node.metadata.get("chunk_level") != Level.SUMMARY]
        return others + [summary for sections in books.values() for summary in self._summaries(sections)]

    async def acall(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        return await asyncio.to_thread(self, nodes)

    def _summaries(self, nodes: Sequence[BaseNode]) -> list[BaseNode]:
        sections = body_in_order(map(to_payload, nodes))
        texts, book = [section["text"] for section in sections], sections[0]
        writer: Writer = (
            LLMWriter(self.llm, KeyValueReplies(self.cache), book["book_title"], book["language"], self.concurrency)
            if self.llm
            else Extractor(texts, book["language"], framing(sections))
        )
        payloads = summary_payloads(sections, grow(texts, writer), writer.model)
        summaries: list[BaseNode] = [to_node(payload) for payload in payloads]
        embedded = {node.node_id: node.embedding for node in nodes if node.embedding}
        if len(embedded) == len(nodes):
            vectors = summary_vectors(payloads, embedded, self.embed_model)
            for summary in summaries:
                summary.embedding = vectors[summary.node_id].tolist()
        return summaries
