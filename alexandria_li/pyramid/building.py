"""Building a book's pyramid."""

from dataclasses import dataclass
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM

from alexandria_li.nodes import Payload
from alexandria_li.stores.base import PointStore


@dataclass
class SummaryReport:
    levels: list[int]
    apex: str | None
    llm_calls: int
    cost: float | None


def summarize(
    store: PointStore, entry: Payload, embed_model: BaseEmbedding, llm: LLM | None, **options: Any
) -> SummaryReport:
    raise NotImplementedError
