"""Vectors for a whole tree from its passages alone."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.schema import BaseNode, TransformComponent
from pydantic import Field

from alexandria_li.codec import from_llama, note_embedder
from alexandria_li.models.embedders import EmbedModel
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.vectors import Vectors, mean_direction
from alexandria_li.nodes import Node, Passage

_BATCH = 512  # Bounds the memory that vectors take while they are lists of Python floats.


class HierarchyEmbedder(TransformComponent):
    """The embedding step for an IngestionPipeline. A plain embedder would read only a chapter's start."""

    embed_model: EmbedModel = Field(default_factory=OnnxEmbedding)

    def __call__(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        vectors = embed_tree([from_llama(node) for node in nodes], self.embed_model)
        for node in nodes:
            node.embedding = vectors[node.node_id].tolist()
            note_embedder(node, self.embed_model.model_name)
        return nodes

    async def acall(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        return await asyncio.to_thread(self, nodes)


def vector_key(text: str) -> str:
    """A form of a text that is equal for those that may share a vector."""
    return " ".join(text.split())


def embed_tree(
    nodes: Sequence[Node], embed_model: BaseEmbedding, known: Mapping[str, Vectors] | None = None
) -> dict[str, Vectors]:
    """Each node's vector, by id. A section or chapter gets the mean of its passages, which covers all its text.

    A text whose `vector_key` is in `known` is not encoded again.
    """
    members: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, Passage):
            for owner in filter(None, (node.chapter_id, node.section_id)):
                members[owner].append(node.id)

    leaves = [node for node in nodes if node.id not in members]
    keys = {node.id: vector_key(node.text) for node in leaves}
    vectors = {leaf: known[key] for leaf, key in keys.items() if key in known} if known else {}
    leaves = [node for node in leaves if node.id not in vectors]
    for start in range(0, len(leaves), _BATCH):
        batch = leaves[start : start + _BATCH]
        encoded = embed_model.get_text_embedding_batch([node.text for node in batch])
        vectors.update(zip([node.id for node in batch], np.array(encoded, np.float32), strict=True))
    return vectors | {owner: mean_direction([vectors[each] for each in ids]) for owner, ids in members.items()}
