"""The payloads that describe a book's tree. docs/architecture.md lists their fields."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from alexandria_li.book import Book
from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.parsers.abstracts import extract_abstract
from alexandria_li.parsers.chapters import Chapter
from alexandria_li.parsers.chunk_types import chunk_type
from alexandria_li.parsers.passages import is_inside
from alexandria_li.parsers.sections import position_in_chapter
from alexandria_li.parsers.tree import ChapterTree

_ENOUGH_PROSE_CHARACTERS = 700  # With less, an abstract must draw on code, tables and steps too.


def chapter_payload(book: Book, chapters: Sequence[Chapter], index: int, common: Payload) -> Payload:
    chapter = chapters[index]
    text = book.text[chapter.start : chapter.end]
    # A merged chapter is named after its largest part, which may not be its first.
    own = (place.breadcrumbs for place in chapter.places if place.breadcrumbs[-1:] == (chapter.title,))
    return {
        **_in_chapter(chapter, index, common),
        **_page(book, chapter.start),
        "id": node_id(common["revision"], Level.CHAPTER, index),
        "chunk_level": Level.CHAPTER.value,
        "strategy": "hierarchical",
        "text": text,
        "token_count": count_tokens(text),
        "breadcrumbs": list(next(own, chapter.breadcrumbs)),
        "sibling_count": len(chapters),
    }


def tree_payloads(
    book: Book, trees: Sequence[ChapterTree], common: Payload, *, flat: bool = False
) -> Iterator[Payload]:
    """Every node of a book: each chapter, then its sections, then their abstracts and passages."""
    chapters = [tree.chapter for tree in trees]
    for index, tree in enumerate(trees):
        shared = _in_chapter(tree.chapter, index, common)
        if flat:
            yield from _passages(book, tree, shared, range(len(tree.passages)))
            continue
        chapter = chapter_payload(book, chapters, index, common) | _chapter_map(book, tree)
        shared |= {"parent_id": chapter["id"], "metadata": {**common["metadata"], "parent_id": chapter["id"]}}
        sections = _sections(book, tree, shared)
        yield chapter
        yield from sections
        for section, indexes in zip(sections, tree.sections, strict=True):
            if book.layout.markdown and len(indexes) > 1:
                yield _abstract(section)
            yield from _passages(book, tree, {**shared, "section_id": section["id"]}, indexes)


def _in_chapter(chapter: Chapter, index: int, common: Payload) -> Payload:
    return {**common, "section_name": chapter.title, "section_index": index, "matter": chapter.matter}


def _page(book: Book, offset: int) -> Payload:
    index = bisect_right(book.layout.pages, offset, key=lambda page: page.offset)
    return {"page": book.layout.pages[index - 1].label} if index else {}


def _chapter_map(book: Book, tree: ChapterTree) -> Payload:
    """With its cuts, headings and pages, a chapter alone is enough to expand and cite any match in it."""
    pages, chapter = book.layout.pages, tree.chapter
    first = max(bisect_right(pages, chapter.start, key=lambda page: page.offset) - 1, 0)
    last = bisect_left(pages, chapter.end, key=lambda page: page.offset)
    return {
        "child_count": len(tree.passages),
        "passage_ends": [passage.end for passage in tree.passages],
        "section_ends": [tree.passages[section[-1]].end for section in tree.sections],
        "places": [[offset, list(breadcrumbs)] for offset, breadcrumbs in tree.places],
        "pages": [[max(offset - chapter.start, 0), label] for offset, label in pages[first:last]],
        "is_runbook": book.layout.markdown,
    }


def _part(book: Book, tree: ChapterTree, shared: Payload, level: Level, passages: range, **own: Any) -> Payload:
    """A section or passage: a range of its chapter."""
    first, last = tree.passages[passages[0]], tree.passages[passages[-1]]
    return {
        **shared,
        **_page(book, tree.chapter.start + first.start),
        "id": node_id(shared["revision"], level, shared["section_index"], own["sequence_index"]),
        "chunk_level": level.value,
        "text": tree.text[first.start : last.end],
        "start": first.start,
        "end": last.end,
        "token_count": sum(tree.token_counts[passages.start : passages.stop]),
        "breadcrumbs": tree.breadcrumbs_of(first),
        **own,
    }


def _sections(book: Book, tree: ChapterTree, shared: Payload) -> list[Payload]:
    sections: list[Payload] = []
    for index, indexes in enumerate(tree.sections):
        sentences = [span for each in indexes for span in tree.passages[each].sentences]
        prose = [span for span in sentences if not is_inside(span.start + 1, tree.blocks)]
        has_enough_prose = sum(end - start for start, end in prose) >= _ENOUGH_PROSE_CHARACTERS
        section = _part(
            book,
            tree,
            shared,
            Level.SECTION,
            indexes,
            strategy="hierarchical",
            sequence_index=index,
            sibling_count=len(tree.sections),
            child_range=[indexes[0], indexes[-1]],
            abstract=extract_abstract([tree.text[a:b] for a, b in (prose if has_enough_prose else sentences)]),
            position=position_in_chapter(index, len(tree.sections)),
        )
        section["section_id"] = section["id"]
        section["parent_section_id"] = _enclosing_section(section, sections)
        section["chunk_type"] = "exposition" if book.layout.markdown else chunk_type(section["text"], book.language)
        sections.append(section)
    return sections


def _enclosing_section(section: Payload, earlier: Sequence[Payload]) -> str | None:
    """The section that opens with the nearest heading above this section's own."""
    trail = section["breadcrumbs"]
    above = [each for each in earlier if each["breadcrumbs"] == trail[: len(each["breadcrumbs"])] != trail]
    return max(above, key=lambda each: len(each["breadcrumbs"]))["id"] if above else None


def _abstract(section: Payload) -> Payload:
    return {
        **{key: value for key, value in section.items() if key not in ("abstract", "start", "end")},
        "id": node_id(section["revision"], Level.ABSTRACT, section["section_index"], section["sequence_index"]),
        "chunk_level": Level.ABSTRACT.value,
        "text": section["abstract"],
        "token_count": count_tokens(section["abstract"]),
    }


def _passages(book: Book, tree: ChapterTree, shared: Payload, indexes: range) -> Iterator[Payload]:
    for index in indexes:
        first, count = tree.passages[index].first_sentence, len(tree.passages[index].sentences)
        yield _part(
            book,
            tree,
            shared,
            Level.PASSAGE,
            range(index, index + 1),
            strategy="universal-semantic",
            sequence_index=index,
            sibling_count=len(tree.passages),
            sentence_range=[first, first + count - 1],
        )
