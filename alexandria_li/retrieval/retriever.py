"""`HierarchicalRetriever`: the first half of a search, as a LlamaIndex retriever."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import MetadataFilters
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.options import DEFAULT_THRESHOLD, SearchOptions
from alexandria_li.retrieval.expansion import Expander, Expansion
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match, to_scored_node
from alexandria_li.retrieval.overview import BROAD, with_summaries
from alexandria_li.retrieval.plan import Plan
from alexandria_li.retrieval.search import Searcher, candidate_count
from alexandria_li.settings import no_such_option
from alexandria_li.stores.catalogue import Catalogue, consistently
from alexandria_li.stores.opening import as_library_store
from alexandria_li.types import QuestionScope

DEFAULT_MATCHES = 20


@dataclass(frozen=True)
class Retrieval:
    """A search that has been ranked. Its nodes carry it, so that `ContextExpander` can finish it for any budget."""

    searcher: Searcher
    index: Index
    plan: Plan
    options: SearchOptions
    count: int
    ranked: list[Match]
    shown: frozenset[str]  # The ids of the nodes that were returned.

    def finish(self, given: Sequence[Match], expander: Expander) -> Expansion:
        """The context for the nodes that were returned, in their order now, and the matches that came after them."""
        changes = {"context_mode": expander.mode, "max_context_tokens": expander.max_tokens}
        options = self.options.model_copy(update=changes | {"limit": expander.limit or self.options.limit})
        count = candidate_count(options)
        ranked = self.ranked if count == self.count else self.searcher.rank(self.index, self.plan, options, count)
        as_returned = [match.node for match in self.ranked if match.node.id in self.shown]
        ids = {node.id for node in as_returned}
        kept = [match for match in given if match.node.id in ids]
        is_broad = any(part.kind in BROAD for part in self.plan.parts)
        if not is_broad and [match.node for match in kept] != as_returned:  # A postprocessor has had its say.
            ranked = [*kept, *(match for match in ranked if match.node.id not in ids)]
        expander = replace(expander, limit=options.limit)
        return self.searcher.expand(self.index, self.plan, ranked, options.threshold, expander)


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
        **scope: Which books and chapters to search, `voice`, `hints` and `summaries`.
    """

    takes_hints = True  # As a query's `custom_embedding_strs`.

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
        searcher, options = Searcher(self.store, self.embed_model), self._options
        count = options.limit or candidate_count(options)

        def run(catalogue: Catalogue) -> tuple[Index, Plan, list[Match], list[Match]]:
            index = searcher.index(query_bundle, options, catalogue)
            plan = searcher.plan(index, query_bundle, options)
            ranked = searcher.rank(index, plan, options, count)
            return (
                index,
                plan,
                ranked,
                with_summaries(index, ranked, plan, options.threshold, searcher.expander(index, options)),
            )

        with self.store.session():
            index, plan, ranked, shown = consistently(self.store, run, lambda found: (each.node for each in found[-1]))
        shown = shown[: options.limit or DEFAULT_MATCHES]
        origin = Retrieval(searcher, index, plan, options, count, ranked, frozenset(each.node.id for each in shown))
        return [to_scored_node(match, origin) for match in shown]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
