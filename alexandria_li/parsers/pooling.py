"""Vectors for a whole tree from its passages alone."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.schema import BaseNode, TransformComponent
from numpy.typing import NDArray
from pydantic import Field, SerializeAsAny

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.nodes import Level, Payload, to_payload

_BATCH = 512  # Bounds the memory that vectors take while they are lists of Python floats.


class HierarchyEmbedder(TransformComponent):
    """The embedding step for an IngestionPipeline. A plain embedder would read only a chapter's start."""

    embed_model: SerializeAsAny[BaseEmbedding] = Field(default_factory=OnnxEmbedding)

    def __call__(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        vectors = embed_tree([to_payload(node) for node in nodes], self.embed_model)
        for node in nodes:
            node.embedding = vectors[node.node_id].tolist()
        return nodes

    async def acall(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        return await asyncio.to_thread(self, nodes)


def embed_tree(payloads: Sequence[Payload], embed_model: BaseEmbedding) -> dict[str, NDArray[np.float32]]:
    """Encode the leaves. A section or chapter gets the mean of its passages, which covers all its text."""
    members: dict[str, list[str]] = defaultdict(list)
    for payload in payloads:
        if payload.get("chunk_level") == Level.PASSAGE:
            for owner in filter(None, (payload.get("parent_id"), payload.get("section_id"))):
                members[owner].append(payload["id"])

    leaves = [payload for payload in payloads if payload["id"] not in members]
    vectors: dict[str, NDArray[np.float32]] = {}
    for start in range(0, len(leaves), _BATCH):
        batch = leaves[start : start + _BATCH]
        encoded = embed_model.get_text_embedding_batch([payload["text"] for payload in batch])
        vectors.update(zip([payload["id"] for payload in batch], np.array(encoded, np.float32), strict=True))
    for owner, ids in members.items():
        mean = np.mean([vectors[each] for each in ids], axis=0)
        vectors[owner] = mean / (np.linalg.norm(mean) or 1)
    return vectors
