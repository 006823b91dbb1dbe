"""The peers: LlamaIndex's stock parts, with their defaults and the same model.

Doubts are settled in their favour. They are handed clean text, so they pay nothing for reading files,
and their store is qdrant-client's local mode in memory, so they pay nothing for the disk.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from llama_index.core import Document, VectorStoreIndex
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import NodeParser, SemanticSplitterNodeParser, SentenceSplitter
from llama_index.core.schema import TextNode
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import QdrantClient

from alexandria_li.errors import ModelError
from alexandria_li.settings import DEFAULT_EMBEDDING_MODEL
from alexandria_li.stores.points import Point


def embedder() -> BaseEmbedding:
    try:
        from llama_index.embeddings.huggingface import HuggingFaceEmbedding
    except ImportError as error:
        raise ModelError("The stock peers need PyTorch: pip install '.[huggingface]'") from error
    from huggingface_hub.constants import HF_HUB_CACHE

    name = f"sentence-transformers/{DEFAULT_EMBEDDING_MODEL}"
    model: BaseEmbedding = HuggingFaceEmbedding(name, cache_folder=HF_HUB_CACHE)
    return model


def splitter(embed_model: BaseEmbedding, *, semantic: bool) -> NodeParser:
    if semantic:
        return SemanticSplitterNodeParser.from_defaults(embed_model=embed_model)
    # The default overlap of 200 tokens would have it embed everything several times.
    return SentenceSplitter(chunk_size=256, chunk_overlap=20)


def ingest(texts: Sequence[str], parser: NodeParser, embed_model: BaseEmbedding) -> int:
    """Returns the number of chunks stored."""
    pipeline = IngestionPipeline(transformations=[parser, embed_model], vector_store=_store(), disable_cache=True)
    return len(pipeline.run(documents=[Document(text=text) for text in texts]))


def top_five(passages: Iterable[Point], embed_model: BaseEmbedding) -> BaseRetriever:
    """Over Alexandria's own passages and vectors, with no metadata and no filter."""
    store = _store()
    nodes = (
        TextNode(id_=each.id, text=each.payload["text"], embedding=list(each.dense))
        for each in passages
        if each.dense is not None
    )
    while batch := list(islice(nodes, 1024)):
        store.add(list(batch))
    return VectorStoreIndex.from_vector_store(store, embed_model).as_retriever(similarity_top_k=5)


def _store() -> QdrantVectorStore:
    return QdrantVectorStore("stock", client=QdrantClient(":memory:"))
