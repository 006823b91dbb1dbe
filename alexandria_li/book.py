"""What a reader makes of a file: clean text, and the marks in it that say how it is organised.

Every offset is a character index into `Book.text`. Readers only report marks; `parsers` decides
which of them are chapters.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Matter = Literal["front", "body", "notes", "back"]
PageLabel = int | str  # Print editions also number pages "xiv".

UNKNOWN_AUTHOR = "Unknown"
LAYOUT_KEY = "alexandria_layout"  # Under which a Document's metadata carries its `Layout`.


class Span(NamedTuple):
    start: int
    end: int


class Heading(NamedTuple):
    """A table-of-contents entry or a heading in the text. Depth 1 is the outermost."""

    offset: int
    title: str
    depth: int


class PageStart(NamedTuple):
    offset: int
    label: PageLabel | None  # None: from here on, the page is not known.


class MatterSpan(NamedTuple):
    start: int
    end: int
    matter: Matter


class NoteCall(NamedTuple):
    """Where a note's mark stood in the text, and where the text of that note lies."""

    offset: int
    start: int
    end: int


@dataclass
class Layout:
    """The evidence of structure that a file gives. Each list is in reading order."""

    toc: list[Heading] = field(default_factory=list)
    toc_method: str = "epub_ncx"
    listed: list[Heading] = field(default_factory=list)  # Where the lines of its own contents page lead.
    headings: list[Heading] = field(default_factory=list)
    headings_method: str = "html_headers"
    calibre_breaks: list[int] = field(default_factory=list)
    file_starts: list[int] = field(default_factory=list)  # Of the files in an EPUB.
    pages: list[PageStart] = field(default_factory=list)
    matter: list[MatterSpan] = field(default_factory=list)
    blocks: list[Span] = field(default_factory=list)  # Code, tables and procedures: best kept whole.
    calls: list[NoteCall] = field(default_factory=list)
    markdown: bool = False  # Sections then follow the runbook rules.


@dataclass
class Credits:
    """Who made a book and when, as its file says."""

    authors: list[str] = field(default_factory=list)
    translators: list[str] = field(default_factory=list)
    editors: list[str] = field(default_factory=list)
    sort_forms: list[str] = field(default_factory=list)  # Of any of these names: "Le Fanu, Joseph Sheridan".
    first_year: int | None = None  # In which the work was first published, in so many words.
    likely_year: int | None = None  # Of a title page or a copyright, where nothing shows a later edition.
    edition_year: int | None = None  # Of this edition or translation.
    file_dates: list[str] = field(default_factory=list)  # On which the e-book was released or converted.
    is_transcript: bool = False  # Volunteers typed it from print, so no recent date is the book's own.


@dataclass
class Book:
    """A file's text, with a blank line between paragraphs and its headings left in place."""

    title: str
    text: str
    author: str = UNKNOWN_AUTHOR
    language: str = "en"  # ISO 639-1, without a region.
    layout: Layout = field(default_factory=Layout)
    tags: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)  # A cataloguer's, which are too many and too long for tags.
    severity: str | None = None
    service_owner: str | None = None
    warnings: list[str] = field(default_factory=list)
    credits: Credits = field(default_factory=Credits)

    @property
    def stated_metadata(self) -> dict[str, Any]:
        """What the file says of itself beyond its title, author and language."""
        optional = {"tags": self.tags, "severity": self.severity, "service_owner": self.service_owner}
        return {key: value for key, value in optional.items() if value}
