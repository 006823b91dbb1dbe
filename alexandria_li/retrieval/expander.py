"""`ContextExpander`: from matches to cited runs of text that fit a token budget."""

import asyncio
from collections.abc import Sequence
from functools import cache
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode
from pydantic import Field, PrivateAttr, ValidationError

from alexandria_li import metrics
from alexandria_li.models.tokens import Tokenizer, counter_for
from alexandria_li.nodes import Level, Payload, stable_id, to_payload
from alexandria_li.notices import warn
from alexandria_li.retrieval.budget import ASSURED_MATCHES, Budget, Context, assemble, leading_matches
from alexandria_li.retrieval.expansion import Expansion, describe
from alexandria_li.retrieval.lookups import Lookups
from alexandria_li.retrieval.pieces import chapter_maps
from alexandria_li.settings import ContextMode, explain_invalid
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.opening import as_library_store
from alexandria_li.stores.points import PARENT_MAX_TOKENS

MISSING_PARENT = "Extended context unavailable for this result"


class ContextExpander(BaseNodePostprocessor):
    """Turns matches into one node for each merged run, whose text starts with its citation header.

    The nodes' texts, joined by blank lines, stay within `max_context_tokens`. Put rerankers before it.
    """

    context_mode: ContextMode = "contextual"
    max_context_tokens: int = Field(default=12_000, ge=1)
    sibling_window: int = Field(default=2, ge=0)
    limit: int | None = Field(default=None, ge=1, description="None: matches may fill their share.")
    parent_max_tokens: int = Field(default=PARENT_MAX_TOKENS, ge=1)
    tokenizer: Tokenizer | None = Field(default=None, exclude=True)
    callback_manager: CallbackManager = Field(default_factory=lambda: CallbackManager([]), exclude=True)

    _store: PointStore = PrivateAttr()

    def __init__(self, vector_store: Any, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise explain_invalid(error) from None
        self._store = as_library_store(vector_store)

    @classmethod
    def class_name(cls) -> str:
        return "ContextExpander"

    def expand(self, nodes: Sequence[NodeWithScore]) -> Expansion:
        """The context, with all that is known of how it was put together. `nodes` are best first."""
        is_precise, assured = self.context_mode == "precise", self.limit or ASSURED_MATCHES
        count = cache(counter_for(self.tokenizer))  # Most texts are weighed more than once.
        budget = Budget(self.max_context_tokens, assured, self.parent_max_tokens, count)
        matches, lookups = _matches(nodes, assured if is_precise else self.limit), Lookups(self._store)
        if is_precise:
            context = assemble(matches, {}, [], budget)
        else:
            with metrics.one_search(), self._store.session():
                matches, context = self._with_context(matches, lookups, budget)
        if lookups.lacks_a_chapter:
            warn(MISSING_PARENT)
        return describe(context, matches, lookups, budget, is_precise=is_precise)

    def _with_context(self, matches: list[Payload], lookups: Lookups, budget: Budget) -> tuple[list[Payload], Context]:
        leading = leading_matches(matches, budget)
        lookups.add_chapters(leading)
        siblings = lookups.add_siblings(leading, self.sibling_window) if self.context_mode == "comprehensive" else []
        matches = list(map(lookups.place, matches))
        while True:
            context = assemble(matches, chapter_maps(lookups.chapters, matches), siblings, budget)
            # Some matches get in on a share that went unused. A runbook's then needs room for its section.
            late = lookups.add_chapters([match for match in matches if context.run_of(match)])
            if not any(chapter.get("is_runbook") for chapter in late):
                return matches, context

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return citation_nodes(self.expand(nodes))

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._postprocess_nodes, nodes)


def citation_nodes(expansion: Expansion) -> list[NodeWithScore]:
    nodes = []
    for run, citation in zip(expansion.context.runs, expansion.citations, strict=True):
        metadata = {key: value for key, value in citation.items() if key != "text"}
        node = TextNode(
            id_=stable_id("run", *run.pieces[0].key, run.pieces[-1].end),
            text=run.render(),
            metadata=metadata,
            excluded_embed_metadata_keys=list(metadata),
            excluded_llm_metadata_keys=list(metadata),  # The header says it, within the budget.
        )
        if citation["book_id"]:
            node.relationships[NodeRelationship.SOURCE] = RelatedNodeInfo(node_id=citation["book_id"])
        nodes.append(NodeWithScore(node=node, score=citation["score"] or 0.0))
    return nodes


def _matches(nodes: Sequence[NodeWithScore], limit: int | None) -> list[Payload]:
    """Summaries have a budget of their own, and do not count towards the limit."""
    payloads = [{**to_payload(each.node), "score": each.score or 0.0} for each in nodes]
    kept = [each for each in payloads if each.get("chunk_level") != Level.SUMMARY][:limit]
    return kept + [each for each in payloads if each.get("chunk_level") == Level.SUMMARY]
