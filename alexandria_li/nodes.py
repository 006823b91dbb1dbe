"""The tree: its kinds of node, a book's manifest entry, and their ids. `codec` stores and loads them."""

import hashlib
import uuid
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple, TypeVar

from alexandria_li.book import Matter, PageLabel, Span

Payload = dict[str, Any]  # A point's stored fields.
Address = tuple[int, int]  # A chapter's index in its book, and a passage's index in that chapter.
Note = tuple[int, str]  # The offset in its chapter at which a footnote is called, and the footnote's text.

DEFAULT_DOMAIN = "general"
EXTRACTIVE = "extractive"  # The `model` of a summary that is made of its book's own sentences.

_NAMESPACE = uuid.UUID("7d1c5a0e-3b0f-5f43-9a57-a1e8a9d21a00")
_T = TypeVar("_T")


class Level(StrEnum):
    """The values of `chunk_level`. A point without one is a legacy chunk."""

    LIBRARY = "library"
    BOOK = "book"
    SUMMARY = "summary"
    CHAPTER = "parent"
    SECTION = "section"
    ABSTRACT = "abstract"
    PASSAGE = "child"
    REPLY = "reply"  # What a model wrote for a summary. Its `parent_id` is its book.


def stable_id(*parts: object) -> str:
    """A UUID that depends on `parts` alone."""
    return str(uuid.uuid5(_NAMESPACE, "/".join(map(str, parts))))


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def node_id(revision: str, level: Level, *indexes: int) -> str:
    """The id of the node at this place in a tree. Links between nodes therefore need not be stored."""
    return stable_id(revision, level.value, *indexes)


def in_force(changes: Sequence[tuple[int, _T]], offset: int) -> _T | None:
    """The value that holds at an offset, given the offsets at which it changes."""
    index = bisect_right(changes, offset, key=lambda change: change[0])
    return changes[index - 1][1] if index else None


class Stretch(NamedTuple):
    first: Address
    last: Address


@dataclass(frozen=True, kw_only=True)
class BookInfo:
    """What every node says of its book. What a chunk does not say is empty."""

    id: str = ""
    revision: str = ""  # Names one text with one set of cuts.
    title: str = ""
    author: str = ""
    domain: str = ""
    language: str = ""
    ingested_at: str = ""
    source: str | None = None
    calibre_id: int | None = None
    embedding_model: str | None = None  # Set by a pipeline, which has no other way to tell the store.
    metadata: Mapping[str, Any] = field(default_factory=dict)  # The document's own: tags, series and the like.
    # A work of a volume is looked up as a book: the volume under the work's title, and only these passages of it.
    stretch: Stretch | None = None

    @property
    def names(self) -> list[str]:
        """All by which someone might look for it in a list."""
        tags = self.metadata.get("tags") or ()
        return [self.title, self.author, self.domain, str(self.metadata.get("series") or ""), *map(str, tags)]


@dataclass(frozen=True, kw_only=True)
class Node:
    """Any text that a search can find."""

    level: ClassVar[Level | None] = None

    id: str
    text: str
    book: BookInfo
    chapter_title: str = ""
    chapter_index: int = 0
    breadcrumbs: Sequence[str] = ()
    matter: Matter = "body"
    work: str | None = None  # In a volume of several works, the title of the one that it belongs to.
    page: PageLabel | None = None
    notes: Sequence[Note] | None = None  # Of a chapter or a passage.
    token_count: int = 0
    # A chapter's opening or a section's abstract, once its whole `text` has been fetched or rebuilt.
    stored_text: str | None = None


def work_at(node: Node, breadcrumbs: Sequence[str]) -> str | None:
    """The work to which a place in a node belongs. A chapter may have taken in a short piece of another."""
    return node.work if node.work in breadcrumbs else None


@dataclass(frozen=True, kw_only=True)
class Chapter(Node):
    """With its cuts, headings and pages, a chapter alone is enough to expand and cite any match in it."""

    level: ClassVar[Level] = Level.CHAPTER

    chapter_start: int = 0  # In its book's text. Every other offset counts from here.
    sibling_count: int = 1
    passage_count: int = 0
    passage_ends: Sequence[int] = ()
    section_ends: Sequence[int] = ()
    places: Sequence[tuple[int, Sequence[str]]] = ()  # From each offset on, the breadcrumbs.
    pages: Sequence[tuple[int, PageLabel | None]] = ()
    is_runbook: bool = False  # Its sections are procedures, which travel whole.

    def passage_at(self, offset: int) -> int:
        """The index of the passage that holds a character."""
        return min(bisect_right(self.passage_ends, offset), max(len(self.passage_ends) - 1, 0))

    def passage_ids(self, span: Span) -> list[str]:
        indexes = range(self.passage_at(span.start), self.passage_at(max(span.end - 1, span.start)) + 1)
        return [node_id(self.book.revision, Level.PASSAGE, self.chapter_index, each) for each in indexes]


@dataclass(frozen=True, kw_only=True)
class _InChapter(Node):
    chapter_id: str | None = None  # None in a book that was ingested flat.
    chapter_start: int
    index: int  # Among its chapter's nodes of this level.
    sibling_count: int


@dataclass(frozen=True, kw_only=True)
class _OfSection(_InChapter):
    passage_range: Sequence[int]  # Its first and last passage.
    parent_section_id: str | None = None
    position: str
    chunk_type: str
    abstract_model: str | None = None  # None: the abstract is an extract.


@dataclass(frozen=True, kw_only=True)
class Section(_OfSection):
    level: ClassVar[Level] = Level.SECTION

    start: int
    end: int
    abstract: str


@dataclass(frozen=True, kw_only=True)
class Abstract(_OfSection):
    """A runbook section's abstract, as a second key to that section. It is never put in a context."""

    level: ClassVar[Level] = Level.ABSTRACT

    section_id: str


@dataclass(frozen=True, kw_only=True)
class Passage(_InChapter):
    level: ClassVar[Level] = Level.PASSAGE

    start: int
    end: int
    section_id: str | None = None
    sentence_range: Sequence[int]

    @property
    def address(self) -> Address:
        return self.chapter_index, self.index

    @property
    def chapter_key(self) -> str:
        """Its chapter's id, or in a flat book the id that its chapter would have."""
        return self.chapter_id or node_id(self.book.revision, Level.CHAPTER, self.chapter_index)


@dataclass(frozen=True, kw_only=True)
class Summary(Node):
    level: ClassVar[Level] = Level.SUMMARY

    index: int  # From the apex, which is 0, down through each level in reading order.
    height: int  # 1 covers sections.
    model: str
    is_apex: bool
    covers: Sequence[str]
    covered_by: str | None = None
    first_passage: Sequence[int]  # An `Address`.
    last_passage: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Chunk(Node):
    """A point that is in none of our trees: a legacy chunk, or another program's parent or child."""

    payload: Mapping[str, Any]
    chapter_id: str | None = None
    index: int | None = None
    start: int | None = None  # In its parent's text, once it has been found there.
    is_legacy: bool = True  # It claims no place in any hierarchy.
    is_parent: bool = False


@dataclass(frozen=True, kw_only=True)
class ChapterInfo:
    """A line of a book's contents: a chapter without its text."""

    id: str
    chapter_title: str
    chapter_index: int
    breadcrumbs: Sequence[str]
    matter: Matter
    page: PageLabel | None = None
    token_count: int
    passage_count: int = 0


@dataclass(frozen=True, kw_only=True)
class NodePlace:
    """Where a passage or a section stands, which is all that a vote needs of it."""

    book_id: str = ""
    revision: str = ""  # Empty for another program's passage.
    chapter_id: str | None = None
    chapter_index: int = 0
    section_id: str | None = None
    index: int = 0
    passage_range: Sequence[int] = (0, -1)
    breadcrumbs: Sequence[str] = ()

    @property
    def chapter_key(self) -> str:
        """Equal for the passages of one chapter, also in a book that was ingested flat."""
        return self.chapter_id or f"{self.revision}/{self.chapter_index}"


@dataclass(frozen=True, kw_only=True)
class ManifestEntry:
    """What the library knows of a book as a whole. Writing it commits the book."""

    book: BookInfo
    hierarchy_enabled: bool
    token_count: int
    chapter_count: int
    section_count: int
    passage_count: int
    section_sizes: Sequence[int]  # A histogram.
    is_runbook: bool
    detection_method: str = "unknown"
    merges: int = 0  # Chapters, and a runbook's headings, that were joined to a neighbour.
    splits: int = 0  # Sections that start at no heading.
    # How it was read. A book from before these were recorded has version 0 and no figures.
    reader_version: int = 0
    searchable_share: float | None = None
    structure_confidence: float | None = None
    reading_warnings: Sequence[str] = field(default_factory=list)  # As it is stored, so that entries compare equal.
    subjects: Sequence[str] = field(default_factory=list)  # As its file gives them. Only the entry has them.
    works: Sequence[Sequence[Any]] | None = None  # Of a volume of several: each one's title, first and last `Address`.
    stated_credits: Mapping[str, Any] = field(default_factory=dict)  # Its file's `Credits`, less the empty ones.
    # Where it came from, by which an ingest knows whether there is anything to do.
    content_hash: str | None = None
    text_hash: str | None = None  # Of an EPUB, without what Calibre's viewer writes into it.
    signature: str | None = None
    recipe: str | None = None
    calibre_uuid: str | None = None
    given: Mapping[str, Any] = field(default_factory=dict)  # The metadata that overrules the file's.
    stored_by: str | None = None
    summary_model: str | None = None
    summary_levels: Sequence[int] | None = None
    awaits_vectors: bool = False  # From `ingest(embed=False)` until `embed` has been there.
    stand_ins: Sequence[str] | None = None  # The ids of the legacy books that it replaces once it has them.
    edited_at: str | None = None  # When its title, tags or the like were last changed, if ever since the ingest.

    @property
    def works_as_books(self) -> list[BookInfo]:
        stretches = ((title, Stretch(tuple(first), tuple(last))) for title, first, last in self.works or ())
        return [replace(self.book, title=title, stretch=stretch) for title, stretch in stretches]

    @property
    def source(self) -> str:
        return self.book.source or ""
