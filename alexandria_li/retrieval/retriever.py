"""`HierarchicalRetriever`: the first half of a search, as a LlamaIndex retriever."""

import asyncio
from typing import Unpack

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import MetadataFilters
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.options import DEFAULT_THRESHOLD, SearchOptions
from alexandria_li.retrieval.matches import to_scored_node
from alexandria_li.retrieval.search import Searcher
from alexandria_li.settings import no_such_option
from alexandria_li.stores.opening import as_library_store
from alexandria_li.types import QuestionScope

DEFAULT_MATCHES = 20


class HierarchicalRetriever(BaseRetriever):
    """Finds passages and legacy chunks, ranked by meaning and by keywords at every level of the tree.

    Args:
        vector_store: One of our stores, or a QdrantVectorStore.
        embed_model: The model that embedded the library. By default `OnnxEmbedding`.
        limit: The most matches to return. By default 20, and `ContextExpander` may draw on further ones.
        similarity_top_k: LlamaIndex's name for `limit`.
        threshold: The least score of a match.
        keyword_search: False ranks passages by their cosine alone.
        filters: Conditions on any payload field.
        callback_manager: Gets LlamaIndex's events.
        **scope: Which books and chapters to search.
    """

    def __init__(
        self,
        vector_store: BasePydanticVectorStore,
        embed_model: BaseEmbedding | None = None,
        *,
        limit: int | None = None,
        similarity_top_k: int | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        keyword_search: bool = True,
        filters: MetadataFilters | None = None,
        callback_manager: CallbackManager | None = None,
        **scope: Unpack[QuestionScope],
    ) -> None:
        super().__init__(callback_manager=callback_manager or CallbackManager([]))
        self.store = as_library_store(vector_store)
        self.embed_model = embed_model or OnnxEmbedding()
        if unknown := scope.keys() - QuestionScope.__optional_keys__:  # Any other option would be ignored here.
            raise no_such_option(min(unknown))
        limit = similarity_top_k if limit is None else limit
        self._options = SearchOptions(
            limit=limit, threshold=threshold, keyword_search=keyword_search, filters=filters, **scope
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        searcher = Searcher(self.store, self.embed_model)
        matches = searcher.rank(query_bundle, self._options, self._options.limit or DEFAULT_MATCHES)
        return [to_scored_node(match) for match in matches]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
