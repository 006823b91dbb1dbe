"""The NodeParsers that turn Documents into trees."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.node_parser import NodeParser
from llama_index.core.schema import BaseNode, Document
from llama_index.core.utils import get_tqdm_iterable
from pydantic import Field, SerializeAsAny

from alexandria_li.book import Book
from alexandria_li.models.embedders import window_of
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.nodes import DEFAULT_DOMAIN, Level, Payload, stable_id, to_node
from alexandria_li.parsers.chapters import Chapter, detect_chapters
from alexandria_li.parsers.merging import merge_small_chapters
from alexandria_li.parsers.payloads import TREE_FIELDS, chapter_payload, tree_payloads
from alexandria_li.parsers.spans import keep_blocks_whole
from alexandria_li.parsers.tree import cut_chapter
from alexandria_li.parsers.word_sizes import with_word_memory
from alexandria_li.readers.documents import LAYOUT_KEY, text_digest, to_book
from alexandria_li.settings import ChapterStrategy, PassageSplitter

logger = logging.getLogger(__name__)

_NOT_INHERITED = TREE_FIELDS | {LAYOUT_KEY}


@dataclass(frozen=True)
class ParsedBook:
    """A book's nodes as payloads, and how they came about."""

    common: Payload  # The fields that all of them share.
    payloads: list[Payload]
    method: str
    merges: int  # Chapters, and a runbook's headings, that were joined to a neighbour.
    splits: int  # Sections that start at no heading.
    is_runbook: bool


class ChapterNodeParser(NodeParser):
    """Cuts each Document into chapters only, ready for any other splitter. It needs no model."""

    strategy: ChapterStrategy = "auto"
    fallback_tokens: int = Field(default=5000, gt=0)
    min_chapter_tokens: int = Field(default=500, ge=0)
    all_matter: bool = Field(default=False, description="Keep title pages, licences, indexes and the like.")

    @classmethod
    def class_name(cls) -> str:
        return "ChapterNodeParser"

    def _chapters(self, book: Book) -> tuple[str, list[Chapter], int]:
        """The detection method, the chapters to index, and how many small ones were merged away."""
        method, detected = detect_chapters(book, self.strategy, self.fallback_tokens)
        detected = keep_blocks_whole(detected, book.layout.blocks)
        with_text = [chapter for chapter in detected if book.text[chapter.start : chapter.end].strip()]
        body_count = sum(chapter.matter == "body" for chapter in with_text)
        logger.info("Chapter detection: %s, found %d chapters", method, body_count)
        searched = [chapter for chapter in with_text if chapter.matter in ("body", "notes")]
        wanted = with_text if self.all_matter or not searched else searched
        chapters = merge_small_chapters(book.text, wanted, self.min_chapter_tokens)
        return method, chapters, len(wanted) - len(chapters)

    def _payloads(self, document: BaseNode) -> list[Payload]:
        book = to_book(document)
        _, chapters, _ = self._chapters(book)
        common = _common_fields(document, book, _revision(document.node_id, book.text, chapters))
        return [chapter_payload(book, chapters, index, common) for index in range(len(chapters))]

    def _parse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> list[BaseNode]:
        documents = get_tqdm_iterable(nodes, show_progress, "Parsing books")
        return [to_node(payload) for document in documents for payload in self._payloads(document)]

    async def _aparse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> list[BaseNode]:
        return await asyncio.to_thread(self._parse_nodes, nodes, show_progress)

    def _postprocess_parsed_nodes(self, nodes: list[BaseNode], parent_doc_map: dict[str, Document]) -> list[BaseNode]:
        # The stock step finds offsets again by text search and chains neighbours across levels.
        return nodes


class HierarchyNodeParser(ChapterNodeParser):
    """Cuts each Document into chapters, sections and passages, linked as LlamaIndex nodes.

    Passages are sized for `embed_model`. Only the semantic splitter runs it here.
    """

    embed_model: SerializeAsAny[BaseEmbedding] = Field(default_factory=OnnxEmbedding)
    splitter: PassageSplitter = "paragraph"
    flat: bool = Field(default=False, description="Make passages only.")

    @classmethod
    def class_name(cls) -> str:
        return "HierarchyNodeParser"

    def parse_book(self, document: BaseNode) -> ParsedBook:
        book = to_book(document)
        method, chapters, merged_chapters = self._chapters(book)
        window = with_word_memory(window_of(self.embed_model))
        cohesion = self._cohesion if self.splitter == "semantic" else None
        trees = [cut_chapter(book, chapter, window, cohesion) for chapter in chapters]
        cuts = [([passage.end for passage in tree.passages], tree.sections) for tree in trees]
        common = _common_fields(document, book, _revision(document.node_id, book.text, chapters, cuts, self.flat))

        section_starts = {
            tree.chapter.start + tree.passages[section[0]].start for tree in trees for section in tree.sections
        }
        heading_starts = {tree.chapter.start + place.offset for tree in trees for place in tree.places}
        return ParsedBook(
            common=common,
            payloads=list(tree_payloads(book, trees, common, flat=self.flat)),
            method=method,
            merges=len(heading_starts - section_starts) if book.layout.markdown else merged_chapters,
            splits=len(section_starts - heading_starts),
            is_runbook=book.layout.markdown,
        )

    def _payloads(self, document: BaseNode) -> list[Payload]:
        # An abstract is a second key to its section and no part of the text, so it is no node.
        return [each for each in self.parse_book(document).payloads if each["chunk_level"] != Level.ABSTRACT]

    def _cohesion(self, sentences: Sequence[str]) -> list[float]:
        vectors = np.array(self.embed_model.get_text_embedding_batch(list(sentences)), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        return [0.0, *np.clip((vectors[:-1] * vectors[1:]).sum(axis=1), 0, 1).tolist()]


def _revision(book_id: str, text: str, *cuts: object) -> str:
    """Names this text with these cuts. Equal revisions have equal nodes under equal ids."""
    return stable_id(book_id, text_digest(text), text_digest(repr(cuts)))


def _common_fields(document: BaseNode, book: Book, revision: str) -> Payload:
    given = {key: value for key, value in document.metadata.items() if key not in _NOT_INHERITED}
    domain = given.get("domain") or DEFAULT_DOMAIN
    source, calibre_id = given.pop("source", None) or given.get("file_path"), given.pop("calibre_id", None)
    return {
        **given,
        "book_id": document.node_id,
        "revision": revision,
        "book_title": book.title,
        "author": book.author,
        "domain": domain,
        "language": book.language,
        "ingested_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "metadata": {"source": source, "domain": domain, "calibre_id": calibre_id},
    }
