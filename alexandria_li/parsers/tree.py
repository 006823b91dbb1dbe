"""One chapter, cut into sections and passages."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from alexandria_li.book import Book, PageLabel, PageStart, Span
from alexandria_li.models.embedders import Window
from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.parsers.abstracts import extract_abstract
from alexandria_li.parsers.chapters import Chapter, Place
from alexandria_li.parsers.chunk_types import chunk_type
from alexandria_li.parsers.passages import Cohesion, Passage, cut_passages, is_inside
from alexandria_li.parsers.sections import cut_sections, position_in_chapter


@dataclass(frozen=True)
class ChapterTree:
    """A chapter with its cuts. Offsets count from the chapter's start."""

    chapter: Chapter
    text: str
    places: list[Place]
    blocks: list[Span]
    passages: list[Passage]
    token_counts: list[int]
    sections: list[range]  # Of passage indexes.

    def breadcrumbs_of(self, passage: Passage) -> list[str]:
        # A passage holds more than one heading only if they are stacked, and then the last is the fullest.
        index = bisect_right(self.places, passage.end - 1, key=lambda place: place.offset)
        return list(self.places[max(index - 1, 0)].breadcrumbs)



def cut_chapter(book: Book, chapter: Chapter, window: Window, cohesion: Cohesion | None = None) -> ChapterTree:
    origin, text = chapter.start, book.text[chapter.start : chapter.end]
    places = [Place(offset - origin, breadcrumbs) for offset, breadcrumbs in chapter.places]
    blocks = [
        Span(max(start - origin, 0), min(end - origin, len(text)))
        for start, end in book.layout.blocks
        if start < chapter.end and end > origin
    ]
    passages = cut_passages(
        text,
        window,
        language=book.language,
        headings=[place.offset for place in places],
        blocks=blocks,
        cohesion=cohesion,
    )
    token_counts = [count_tokens(text[passage.start : passage.end]) for passage in passages]
    sections = cut_sections(
        text,
        [passage.start for passage in passages],
        token_counts,
        heading_depths={place.offset: max(len(place.breadcrumbs), 1) for place in places},
        blocks=blocks,
        runbook=book.layout.markdown,
    )
    return ChapterTree(
        chapter, text, places, blocks, passages, token_counts, sections
    )
