"""The NodeParsers that turn Documents into trees."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from llama_index.core.node_parser import NodeParser
from llama_index.core.schema import BaseNode, Document
from llama_index.core.utils import get_tqdm_iterable
from pydantic import Field

from alexandria_li.book import Book
from alexandria_li.codec import encode, encode_book, own_metadata, to_llama
from alexandria_li.models.embedders import EmbedModel, window_of
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.vectors import unit
from alexandria_li.nodes import DEFAULT_DOMAIN, Abstract, BookInfo, Node, Payload, stable_id
from alexandria_li.parsers.chapters import Chapter, Outline, detect_chapters
from alexandria_li.parsers.merging import merge_small_chapters
from alexandria_li.parsers.quality import Quality, assess
from alexandria_li.parsers.spans import keep_blocks_whole
from alexandria_li.parsers.tree import cut_chapter
from alexandria_li.parsers.tree_nodes import tree_nodes, uncut_chapters
from alexandria_li.parsers.word_sizes import with_word_memory
from alexandria_li.readers.documents import LAYOUT_KEY, text_digest, to_book
from alexandria_li.settings import ChapterStrategy, PassageSplitter

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ParsedBook:
    """A book's nodes, and how they came about."""

    book: BookInfo
    nodes: list[Node]
    method: str
    merges: int  # Chapters, and a runbook's headings, that were joined to a neighbour.
    splits: int  # Sections that start at no heading.
    is_runbook: bool
    quality: Quality

    @property
    def common(self) -> Payload:
        """The stored fields that all of the nodes share."""
        return encode_book(self.book)

    @property
    def payloads(self) -> list[Payload]:
        return [encode(node) for node in self.nodes]


class ChapterNodeParser(NodeParser):
    """Cuts each Document into chapters only, ready for any other splitter. It needs no model."""

    strategy: ChapterStrategy = "auto"
    fallback_tokens: int = Field(default=5000, gt=0)
    min_chapter_tokens: int = Field(default=500, ge=0)
    all_matter: bool = Field(default=False, description="Keep title pages, licences, indexes and the like.")
    # Ids follow from a node's place in its tree, so there is no function to use or to save.
    id_func: Any = Field(default=None, exclude=True)

    @classmethod
    def class_name(cls) -> str:
        return "ChapterNodeParser"

    def _chapters(self, book: Book) -> tuple[Outline, list[Chapter], list[Chapter]]:
        """All chapters, those to index, and the same after merging the small ones."""
        method, detected = detect_chapters(book, self.strategy, self.fallback_tokens)
        detected = keep_blocks_whole(detected, book.layout.blocks)
        with_text = [chapter for chapter in detected if book.text[chapter.start : chapter.end].strip()]
        body_count = sum(chapter.matter == "body" for chapter in with_text)
        logger.info("Chapter detection: %s, found %d chapters", method, body_count)
        searched = [chapter for chapter in with_text if chapter.matter in ("body", "notes")]
        wanted = with_text if self.all_matter or not searched else searched
        return Outline(method, with_text), wanted, merge_small_chapters(book.text, wanted, self.min_chapter_tokens)

    def _nodes(self, document: BaseNode) -> list[Node]:
        book = to_book(document)
        _, _, chapters = self._chapters(book)
        revision = _revision(document.node_id, book.text, chapters)
        return uncut_chapters(book, chapters, _book_info(book, document.node_id, revision, document.metadata))

    def _parse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> list[BaseNode]:
        documents = get_tqdm_iterable(nodes, show_progress, "Parsing books")
        return [to_llama(node) for document in documents for node in self._nodes(document)]

    async def _aparse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> list[BaseNode]:
        return await asyncio.to_thread(self._parse_nodes, nodes, show_progress)

    def _postprocess_parsed_nodes(self, nodes: list[BaseNode], parent_doc_map: dict[str, Document]) -> list[BaseNode]:
        # The stock step finds offsets again by text search and chains neighbours across levels.
        return nodes


class HierarchyNodeParser(ChapterNodeParser):
    """Cuts each Document into chapters, sections and passages, linked as LlamaIndex nodes.

    Passages are sized for `embed_model`. Only the semantic splitter runs it here.
    """

    embed_model: EmbedModel = Field(default_factory=OnnxEmbedding)
    splitter: PassageSplitter = "paragraph"
    flat: bool = Field(default=False, description="Make passages only.")

    @classmethod
    def class_name(cls) -> str:
        return "HierarchyNodeParser"

    def parse_book(self, document: BaseNode) -> ParsedBook:
        """A Document's tree, with how its chapters were found."""
        return self.parse(to_book(document), document.node_id, document.metadata)

    def parse(self, book: Book, book_id: str, metadata: Mapping[str, Any]) -> ParsedBook:
        """The same for a `Book`. Every node gets the `metadata`."""
        outline, wanted, chapters = self._chapters(book)
        window = with_word_memory(window_of(self.embed_model))
        cohesion = self._cohesion if self.splitter == "semantic" else None
        trees = [cut_chapter(book, chapter, window, cohesion) for chapter in chapters]
        cuts = [([passage.end for passage in tree.passages], tree.sections) for tree in trees]
        info = _book_info(book, book_id, _revision(book_id, book.text, chapters, cuts, self.flat), metadata)

        section_starts = {
            tree.chapter.start + tree.passages[section[0]].start for tree in trees for section in tree.sections
        }
        heading_starts = {tree.chapter.start + place.offset for tree in trees for place in tree.places}
        return ParsedBook(
            book=info,
            nodes=list(tree_nodes(book, trees, info, flat=self.flat)),
            method=outline.method,
            merges=len(heading_starts - section_starts) if book.layout.markdown else len(wanted) - len(chapters),
            splits=len(section_starts - heading_starts),
            is_runbook=book.layout.markdown,
            quality=assess(book, outline, wanted),
        )

    def _nodes(self, document: BaseNode) -> list[Node]:
        # An abstract is a second key to its section and no part of the text, so it is no node.
        return [each for each in self.parse_book(document).nodes if not isinstance(each, Abstract)]

    def _cohesion(self, sentences: Sequence[str]) -> list[float]:
        vectors = unit(self.embed_model.get_text_embedding_batch(list(sentences)))
        return [0.0, *np.clip((vectors[:-1] * vectors[1:]).sum(axis=1), 0, 1).tolist()]


def _revision(book_id: str, text: str, chapters: Sequence[Chapter], *cuts: object) -> str:
    """The name of this text with these cuts. Equal revisions have equal nodes under equal ids.

    Stored ids and summaries depend on the exact string that is hashed, so it is spelled out here and
    does not follow the classes' own names.
    """

    def spelled(chapter: Chapter) -> str:
        places = [f"Place(offset={offset}, breadcrumbs={trail!r})" for offset, trail in chapter.places]
        return (
            f"Chapter(title={chapter.title!r}, start={chapter.start}, end={chapter.end}, places={_tuple(places)}, "
            f"matter={chapter.matter!r}, own_place={chapter.own_place})"
        )

    described = _tuple([f"[{', '.join(map(spelled, chapters))}]", *map(repr, cuts)])
    return stable_id(book_id, text_digest(text), text_digest(described))


def _tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"


def _book_info(book: Book, book_id: str, revision: str, metadata: Mapping[str, Any]) -> BookInfo:
    own = own_metadata(metadata)
    own.pop(LAYOUT_KEY, None)
    return BookInfo(
        id=book_id,
        revision=revision,
        title=book.title,
        author=book.author,
        domain=metadata.get("domain") or DEFAULT_DOMAIN,
        language=book.language,
        ingested_at=datetime.now(UTC).isoformat(timespec="seconds"),
        source=own.pop("source", None) or own.get("file_path"),
        calibre_id=own.pop("calibre_id", None),
        metadata=own,
    )
