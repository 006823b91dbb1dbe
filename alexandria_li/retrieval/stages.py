"""The optional stages that a search's options switch on."""

from collections.abc import Callable

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM
from llama_index.core.postprocessor.types import BaseNodePostprocessor

from alexandria_li.options import SearchOptions

# The language model for a stage: the named one, or for None the one that answers. None if there is none.
LLMFor = Callable[[str | None], LLM | None]


def with_query_stages(retriever: BaseRetriever, options: SearchOptions, llm_for: LLMFor) -> BaseRetriever:
    return retriever


def rerankers(
    options: SearchOptions, embed_model: BaseEmbedding, llm_for: LLMFor
) -> list[BaseNodePostprocessor]:
    return []
