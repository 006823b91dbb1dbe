"""Chapter detection: from a book's marks to the chapters that a reader would name."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from alexandria_li.book import Book, Heading, Matter
from alexandria_li.models.tokens import count_tokens
from alexandria_li.settings import ChapterStrategy


class Place(NamedTuple):
    """From this offset on, text stands under these headings, outermost first."""

    offset: int
    breadcrumbs: tuple[str, ...]


@dataclass(frozen=True)
class Chapter:
    """A range of the book's text. Its first place is at `start`; the others are its subheadings."""

    title: str
    start: int
    end: int
    places: tuple[Place, ...]
    matter: Matter = "body"

    @property
    def breadcrumbs(self) -> tuple[str, ...]:
        """The levels above the chapter, then its own title."""
        return self.places[0].breadcrumbs


class Outline(NamedTuple):
    """Chapters tile the book's text: no gap, no overlap."""

    method: str
    chapters: list[Chapter]


def detect_chapters(book: Book, strategy: ChapterStrategy = "auto", fallback_tokens: int = 5000) -> Outline:
    layout = book.layout
    if layout.toc and strategy in ("auto", "epub_toc"):
        return Outline(layout.toc_method, _from_headings(book, layout.toc))
    if layout.headings and strategy != "fallback":
        return Outline(layout.headings_method, _from_headings(book, layout.headings))
    return Outline("fallback_tokens", _from_headings(book, _every(fallback_tokens, book.text)))


def _from_headings(book: Book, headings: list[Heading]) -> list[Chapter]:
    depths = sorted(heading.depth for heading in headings)
    chapter_depth = depths[min(1, len(depths) - 1)]
    groups: list[list[Place]] = []
    trail: list[Heading] = []
    for heading in headings:
        trail = [*(above for above in trail if above.depth < heading.depth), heading]
        place = Place(heading.offset if groups else 0, tuple(each.title for each in trail))
        if heading.depth <= chapter_depth or not groups:
            groups.append([])
        groups[-1].append(place)
    bounds = pairwise([*(group[0].offset for group in groups), len(book.text)])
    return [
        Chapter(group[0].breadcrumbs[-1], start, end, tuple(group))
        for group, (start, end) in zip(groups, bounds, strict=True)
    ]


def _every(tokens: int, text: str) -> list[Heading]:
    starts, size = [0], 0
    for start, end in pairwise([0, *(gap.end() for gap in re.finditer(r"\n\n+", text))]):
        size += count_tokens(text[start:end])
        if size >= tokens and end < len(text):
            starts.append(end)
            size = 0
    return [Heading(start, f"Section {number}", 1) for number, start in enumerate(starts, 1)]
