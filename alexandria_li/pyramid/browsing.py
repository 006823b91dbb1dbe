"""Reading a stored pyramid."""

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.nodes import Payload
from alexandria_li.stores.base import PointStore


def summaries_of(store: PointStore, book_id: str) -> list[Payload]:
    """The apex first, then each lower level in reading order."""
    return []


def retrieve_context(
    store: PointStore, embed_model: BaseEmbedding, node_id: str, query: str, token_budget: int
) -> list[Payload]:
    raise NotImplementedError
