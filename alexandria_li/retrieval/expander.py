"""`ContextExpander`: from matches to cited runs of text that fit a token budget."""

import asyncio
import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode
from pydantic import Field, PrivateAttr, ValidationError

from alexandria_li import metrics
from alexandria_li.errors import StoreError
from alexandria_li.models.tokens import Tokenizer, counter_for
from alexandria_li.nodes import Level, Payload, stable_id, to_payload
from alexandria_li.notices import warn
from alexandria_li.retrieval.budget import ASSURED_MATCHES, Budget, assemble, leading_matches
from alexandria_li.retrieval.expansion import Expansion, describe, run_holding, wants_chapter
from alexandria_li.retrieval.pieces import chapter_maps, located, piece_of
from alexandria_li.settings import ContextMode, explain_invalid
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.opening import as_library_store
from alexandria_li.stores.points import PARENT_MAX_TOKENS
from alexandria_li.stores.texts import fetch_chapters, fetch_passages

logger = logging.getLogger(__name__)

MISSING_PARENT = "Extended context unavailable for this result"
PARTIAL_CONTEXT = "Partial context retrieved"
MATCHES_WITH_SIBLINGS = 3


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
        is_precise = self.context_mode == "precise"
        assured = self.limit or ASSURED_MATCHES
        count = cache(counter_for(self.tokenizer))  # Most texts are weighed more than once.
        budget = Budget(self.max_context_tokens, assured, self.parent_max_tokens, count)
        matches = _matches(nodes, assured if is_precise else self.limit)

        with self._store.session():
            leading = [] if is_precise else leading_matches(matches, budget)
            stored = self._fetch_chapters(leading)
            matches = [located(match, stored.get(match.get("parent_id", ""))) for match in matches]
            siblings = self._fetch_siblings(leading, stored) if self.context_mode == "comprehensive" else {}
            asked = {match.get("parent_id") for match in leading}
            while True:
                context = assemble(
                    matches, chapter_maps(stored, matches), _nearest_first(leading, siblings), budget
                )
                placed = [
                    (match, run) for match in matches if (run := run_holding(piece_of(match), context.runs))
                ]
                # Some matches get in on a share that went unused. A runbook's then needs room for its section.
                late = (
                    []
                    if is_precise
                    else [match for match, _ in placed if match.get("parent_id") not in asked]
                )
                asked.update(match.get("parent_id") for match in late)
                stored |= (fetched := self._fetch_chapters(late))
                if not any(chapter.get("is_runbook") for chapter in fetched.values()):
                    break

        chapters = chapter_maps(stored, matches)
        results = [
            describe(match, run, chapters, siblings.get(match["id"], []), budget) for match, run in placed
        ]
        passages = [result for result in results if result.get("chunk_level") != Level.SUMMARY]
        orphaned = not is_precise and any(
            wants_chapter(each) and each["parent_id"] not in stored for each in passages
        )
        if orphaned:
            warn(MISSING_PARENT)
        parentless = [each for each in passages if not each.get("parent_id")]
        return Expansion(
            context=context,
            results=results,
            citations=[
                run.citation([each for each in results if each["citation"] == run.number])
                for run in context.runs
            ],
            chapters=stored,
            siblings_fetched=len({sibling["id"] for each in siblings.values() for sibling in each}),
            fallback_used=orphaned
            or any(not is_precise or not each.get("chunk_level") for each in parentless),
        )

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return citation_nodes(self.expand(nodes))

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._postprocess_nodes, nodes)

    def _fetch_chapters(self, matches: Sequence[Payload]) -> dict[str, Payload]:
        if not (ids := [match["parent_id"] for match in matches if wants_chapter(match)]):
            return {}
        try:
            with metrics.timed(metrics.PARENT_LATENCY):
                return fetch_chapters(self._store, ids)
        except (StoreError, TimeoutError) as error:
            logger.info("Chapters could not be fetched: %s", error)
            return {}

    def _fetch_siblings(
        self, matches: Sequence[Payload], chapters: dict[str, Payload]
    ) -> dict[str, list[Payload]]:
        top = [match for match in matches if match.get("chunk_level") != Level.SUMMARY][
            :MATCHES_WITH_SIBLINGS
        ]
        try:
            with metrics.timed(metrics.SIBLING_LATENCY):
                return {
                    match["id"]: [
                        located(sibling, chapters[match["parent_id"]])
                        for sibling in fetch_siblings(
                            self._store, match["parent_id"], match["sequence_index"], self.sibling_window
                        )
                    ]
                    for match in top
                    if match.get("parent_id") in chapters and "sequence_index" in match
                }
        except (StoreError, TimeoutError) as error:
            logger.info("Siblings could not be fetched: %s", error)
            warn(PARTIAL_CONTEXT)
            return {}


def fetch_siblings(store: PointStore, parent_id: str, centre: int, window: int) -> list[Payload]:
    around = fetch_passages(store, parent_id, range(centre - window, centre + window + 1))
    return [passage for passage in around if passage["sequence_index"] != centre]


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


def _nearest_first(matches: Sequence[Payload], siblings: dict[str, list[Payload]]) -> list[Payload]:
    by_distance = [
        (abs(sibling["sequence_index"] - match["sequence_index"]), sibling)
        for match in matches
        for sibling in siblings.get(match["id"], ())
    ]
    return [sibling for _, sibling in sorted(by_distance, key=lambda each: each[0])]
