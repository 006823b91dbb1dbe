"""`ContextExpander`: the second half of a search, as a LlamaIndex postprocessor."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Unpack

from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode
from llama_index.core.storage.docstore import BaseDocumentStore
from pydantic import Field, SerializeAsAny

from alexandria_li.codec import from_llama
from alexandria_li.errors import UsageError
from alexandria_li.models.tokens import Tokenizer
from alexandria_li.nodes import Node, stable_id
from alexandria_li.retrieval.expansion import Expander, Expansion, StoredTexts, TextSource, sibling_ids
from alexandria_li.retrieval.matches import Match, origin_of, to_match
from alexandria_li.retrieval.requests import Requests
from alexandria_li.retrieval.retriever import Retrieval
from alexandria_li.settings import (
    DEFAULT_MAX_CONTEXT_TOKENS,
    DEFAULT_SIBLING_WINDOW,
    PARENT_MAX_TOKENS,
    ContextMode,
    Validated,
)
from alexandria_li.stores.opening import as_library_store
from alexandria_li.stores.vector_store import LibraryStore
from alexandria_li.types import ExpanderArguments


class ContextExpander(Validated, BaseNodePostprocessor):
    """Turns matches into one node for each merged run, whose text starts with its citation header.

    The nodes' texts, joined by blank lines, stay within `max_context_tokens`. Put rerankers before it.

    Args:
        vector_store: The Qdrant store that holds the matches' chapters.
        docstore: In its place, a docstore that holds all of `HierarchyNodeParser`'s nodes. The matches may
            then come from any vector store.
        **options: The fields below.
    """

    vector_store: SerializeAsAny[LibraryStore] | None = None
    docstore: BaseDocumentStore | None = Field(default=None, exclude=True)
    context_mode: ContextMode = "contextual"
    max_context_tokens: int = Field(default=DEFAULT_MAX_CONTEXT_TOKENS, ge=1)
    sibling_window: int = Field(default=DEFAULT_SIBLING_WINDOW, ge=0)
    limit: int | None = Field(default=None, ge=1, description="None: matches may fill their share.")
    parent_max_tokens: int = Field(default=PARENT_MAX_TOKENS, ge=1)
    tokenizer: Tokenizer | None = Field(default=None, exclude=True)
    callback_manager: CallbackManager = Field(default_factory=lambda: CallbackManager([]), exclude=True)

    def __init__(
        self,
        vector_store: Any = None,
        *,
        docstore: BaseDocumentStore | None = None,
        **options: Unpack[ExpanderArguments],
    ) -> None:
        if isinstance(vector_store, BaseDocumentStore):
            vector_store, docstore = None, vector_store
        if vector_store is None and docstore is None:
            raise UsageError("ContextExpander needs the chapters' text. Give it a vector store or a docstore.")
        store = as_library_store(vector_store) if docstore is None else None
        super().__init__(vector_store=store, docstore=docstore, **options)

    @classmethod
    def class_name(cls) -> str:
        return "ContextExpander"

    def expand(self, nodes: Sequence[NodeWithScore]) -> Expansion:
        """The context for these matches, which are best first, with its results and citations."""
        expander = Expander(
            self._texts(),
            self.context_mode,
            self.max_context_tokens,
            self.sibling_window,
            self.limit,
            self.parent_max_tokens,
            self.tokenizer,
        )
        matches, origin = [to_match(node) for node in nodes], origin_of(nodes[0]) if nodes else None
        with self.vector_store.session() if self.vector_store else nullcontext():
            # Nodes that a postprocessor has taken out, or added, mean that the choice is the caller's.
            if isinstance(origin, Retrieval) and origin.shown == {node.node_id for node in nodes}:
                return origin.finish(matches, expander)
            return expander.expand(matches)

    def _texts(self) -> TextSource:
        if self.vector_store is not None:
            return StoredTexts(Requests(self.vector_store))
        assert self.docstore is not None
        return _DocstoreTexts(self.docstore)

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return citation_nodes(self.expand(nodes))

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._postprocess_nodes, nodes)


@dataclass(frozen=True)
class _DocstoreTexts:
    docstore: BaseDocumentStore

    def expect(self, matches: Sequence[Match], window: int) -> None:
        """A docstore gives one node at a time."""

    def chapters(self, ids: Iterable[str]) -> Mapping[str, Node]:
        return self._nodes(ids)

    def siblings(self, passage: Match, window: int) -> Sequence[Node]:
        return list(self._nodes(sibling_ids(passage, window)).values())

    def _nodes(self, ids: Iterable[str]) -> dict[str, Node]:
        found = (self.docstore.get_document(each, raise_error=False) for each in ids)
        return {node.node_id: from_llama(node) for node in found if node is not None}


def citation_nodes(expansion: Expansion) -> list[NodeWithScore]:
    """One node for each run. Its metadata is its document's own, and its citation."""
    nodes = []
    for run, citation in zip(expansion.context.runs, expansion.citations, strict=True):
        metadata = citation["metadata"] | {key: value for key, value in citation.items() if key != "text"}
        node = TextNode(
            id_=stable_id("run", *run.pieces[0].key, run.pieces[-1].end),
            text=run.rendered,
            metadata=metadata,
            excluded_embed_metadata_keys=list(metadata),
            excluded_llm_metadata_keys=list(metadata),  # The header says it, within the budget.
        )
        if citation["book_id"]:
            node.relationships[NodeRelationship.SOURCE] = RelatedNodeInfo(node_id=citation["book_id"])
        nodes.append(NodeWithScore(node=node, score=citation["score"] or 0.0))
    return nodes
