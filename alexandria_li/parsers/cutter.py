"""From a `Book` to its tree. Nothing here imports LlamaIndex, so a worker process starts quickly."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from alexandria_li.book import LAYOUT_KEY, Book
from alexandria_li.codec import encode, encode_book, own_metadata
from alexandria_li.models.window import Window, with_word_memory
from alexandria_li.nodes import DEFAULT_DOMAIN, BookInfo, Node, Payload, stable_id, text_digest
from alexandria_li.parsers.chapters import Chapter, Outline, detect_chapters
from alexandria_li.parsers.merging import merge_small_chapters
from alexandria_li.parsers.passages import Cohesion
from alexandria_li.parsers.quality import Quality, assess
from alexandria_li.parsers.spans import keep_blocks_whole
from alexandria_li.parsers.tree import cut_chapter
from alexandria_li.parsers.tree_nodes import tree_nodes, uncut_chapters
from alexandria_li.settings import ChapterStrategy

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


@dataclass(frozen=True)
class ChapterRules:
    strategy: ChapterStrategy
    fallback_tokens: int
    min_tokens: int
    all_matter: bool

    def chapters(self, book: Book) -> tuple[Outline, list[Chapter], list[Chapter]]:
        """All chapters, those to index, and the same after merging the small ones."""
        method, detected = detect_chapters(book, self.strategy, self.fallback_tokens)
        detected = keep_blocks_whole(detected, book.layout.blocks)
        with_text = [chapter for chapter in detected if book.text[chapter.start : chapter.end].strip()]
        body_count = sum(chapter.matter == "body" for chapter in with_text)
        logger.info("Chapter detection: %s, found %d chapters", method, body_count)
        searched = [chapter for chapter in with_text if chapter.matter in ("body", "notes")]
        wanted = with_text if self.all_matter or not searched else searched
        return Outline(method, with_text), wanted, merge_small_chapters(book.text, wanted, self.min_tokens)


@dataclass(frozen=True)
class Cutter:
    rules: ChapterRules
    window: Window
    cohesion: Cohesion | None
    flat: bool

    def cut(self, book: Book, book_id: str, metadata: Mapping[str, Any]) -> ParsedBook:
        """The book's tree. Every node gets the `metadata`."""
        outline, wanted, chapters = self.rules.chapters(book)
        window = with_word_memory(self.window)
        trees = [cut_chapter(book, chapter, window, self.cohesion) for chapter in chapters]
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


def chapter_nodes(book: Book, book_id: str, metadata: Mapping[str, Any], rules: ChapterRules) -> list[Node]:
    """The book's chapters, cut no further."""
    _, _, chapters = rules.chapters(book)
    revision = _revision(book_id, book.text, chapters)
    return uncut_chapters(book, chapters, _book_info(book, book_id, revision, metadata))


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
        ingested_at=datetime.now(UTC).isoformat(timespec="milliseconds"),  # An import keeps the later of two versions.
        source=own.pop("source", None) or own.get("file_path"),
        calibre_id=own.pop("calibre_id", None),
        metadata=own,
    )
