"""The payloads that describe a book's tree. docs/architecture.md lists their fields."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from alexandria_li.book import Book, Span
from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.parsers.abstracts import extract_abstract, runbook_abstract
from alexandria_li.parsers.chapters import Chapter
from alexandria_li.parsers.chunk_types import chunk_type
from alexandria_li.parsers.sections import position_in_chapter
from alexandria_li.parsers.tree import ChapterTree

# Fields that place a node in its tree. A Document's metadata must not pass for them.
TREE_FIELDS = frozenset(
    {
        *("id", "chunk_level", "text", "full_text", "start", "end", "page", "parent_id", "section_id"),
        *("parent_section_id", "sequence_index", "child_count", "child_range", "sentence_range", "abstract"),
        *("position", "chunk_type", "passage_ends", "section_ends", "places", "pages", "is_runbook"),
    }
)

_SectionsByHeading = dict[tuple[str, ...], str]  # The id of the section in which each heading stands.


def chapter_payload(book: Book, chapters: Sequence[Chapter], index: int, common: Payload) -> Payload:
    """A chapter that is not cut any further."""
    payload = _chapter(book, chapters, index, common)
    return payload | {"token_count": count_tokens(payload["text"])}


def tree_payloads(
    book: Book, trees: Sequence[ChapterTree], common: Payload, *, flat: bool = False
) -> Iterator[Payload]:
    """Every node of a book: each chapter, then its sections, then their abstracts and passages."""
    chapters = [tree.chapter for tree in trees]
    by_heading: _SectionsByHeading = {}
    for index, tree in enumerate(trees):
        shared = _in_chapter(tree.chapter, index, common)
        if flat:
            yield from (_passage(book, tree, shared, each) for each in range(len(tree.passages)))
            continue
        chapter = _chapter(book, chapters, index, common) | _chapter_map(book, tree)
        shared |= {"parent_id": chapter["id"], "metadata": {**common["metadata"], "parent_id": chapter["id"]}}
        sections = [_section(book, tree, shared, each) for each in range(len(tree.sections))]
        _link_sections(tree, sections, by_heading)
        yield chapter
        yield from sections
        for section, passages in zip(sections, tree.sections, strict=True):
            if book.layout.markdown and len(passages) > 1:
                yield _abstract(section)
            in_section = {**shared, "section_id": section["id"]}
            yield from (_passage(book, tree, in_section, each) for each in passages)


def _in_chapter(chapter: Chapter, index: int, common: Payload) -> Payload:
    return {
        **common,
        "section_name": chapter.title,
        "section_index": index,
        "chapter_start": chapter.start,
        "matter": chapter.matter,
    }


def _page(book: Book, offset: int) -> Payload:
    index = bisect_right(book.layout.pages, offset, key=lambda page: page.offset)
    return {"page": book.layout.pages[index - 1].label} if index else {}


def _chapter(book: Book, chapters: Sequence[Chapter], index: int, common: Payload) -> Payload:
    chapter = chapters[index]
    # A merged chapter is named after its largest part, which may not be its first.
    own = (place.breadcrumbs for place in chapter.places if place.breadcrumbs[-1:] == (chapter.title,))
    return {
        **_in_chapter(chapter, index, common),
        **_page(book, chapter.start),
        "id": node_id(common["revision"], Level.CHAPTER, index),
        "chunk_level": Level.CHAPTER.value,
        "strategy": "hierarchical",
        "text": book.text[chapter.start : chapter.end],
        "breadcrumbs": list(next(own, chapter.breadcrumbs)),
        "sibling_count": len(chapters),
    }


def _chapter_map(book: Book, tree: ChapterTree) -> Payload:
    """With its cuts, headings and pages, a chapter alone is enough to expand and cite any match in it."""
    pages, chapter = book.layout.pages, tree.chapter
    first = max(bisect_right(pages, chapter.start, key=lambda page: page.offset) - 1, 0)
    last = bisect_left(pages, chapter.end, key=lambda page: page.offset)
    return {
        "token_count": tree.token_count(range(len(tree.passages))),
        "child_count": len(tree.passages),
        "passage_ends": [passage.end for passage in tree.passages],
        "section_ends": [tree.span_of(section).end for section in tree.sections],
        "places": [[offset, list(breadcrumbs)] for offset, breadcrumbs in tree.places],
        "pages": [[max(offset - chapter.start, 0), label] for offset, label in pages[first:last]],
        # Markdown with no heading, list or code is plain prose, and its sections need not travel whole.
        "is_runbook": book.layout.markdown and bool(book.layout.headings or tree.blocks),
    }


def _part(book: Book, tree: ChapterTree, shared: Payload, level: Level, index: int, passages: range) -> Payload:
    """What sections and passages share: each is a range of its chapter."""
    start, end = tree.span_of(passages)
    return {
        **shared,
        **_page(book, tree.chapter.start + start),
        "id": node_id(shared["revision"], level, shared["section_index"], index),
        "chunk_level": level.value,
        "sequence_index": index,
        "text": tree.text[start:end],
        "start": start,
        "end": end,
        "token_count": tree.token_count(passages),
    }


def _section(book: Book, tree: ChapterTree, shared: Payload, index: int) -> Payload:
    passages = tree.sections[index]
    section = _part(book, tree, shared, Level.SECTION, index, passages)
    sentences = [span for each in passages for span in tree.passages[each].sentences]
    if book.layout.markdown:
        abstract = runbook_abstract(tree.text, sentences, tree.blocks)
    else:
        abstract = extract_abstract([tree.text[start:end] for start, end in sentences])
    return section | {
        "strategy": "hierarchical",
        "section_id": section["id"],
        "sibling_count": len(tree.sections),
        "child_range": [passages[0], passages[-1]],
        "breadcrumbs": list(tree.breadcrumbs_at(section["start"])),
        "abstract": abstract,
        "position": position_in_chapter(index, len(tree.sections)),
        "chunk_type": chunk_type(section["text"], book.language),
    }


def _link_sections(tree: ChapterTree, sections: Sequence[Payload], by_heading: _SectionsByHeading) -> None:
    """A section's parent is the one that holds the nearest heading above it, in any earlier chapter too."""
    for section in sections:
        own_places = tree.places_in(Span(section["start"], section["end"]))
        trail = tuple(section["breadcrumbs"])
        if own_places and own_places[0].offset == section["start"]:
            trail = trail[:-1]
        above = (by_heading.get(trail[:depth]) for depth in range(len(trail), 0, -1))
        section["parent_section_id"] = next(filter(None, above), None)
        by_heading.update((place.breadcrumbs, section["id"]) for place in own_places)


def _abstract(section: Payload) -> Payload:
    return {
        **{key: value for key, value in section.items() if key not in ("abstract", "start", "end")},
        "id": node_id(section["revision"], Level.ABSTRACT, section["section_index"], section["sequence_index"]),
        "chunk_level": Level.ABSTRACT.value,
        "text": section["abstract"],
        "token_count": count_tokens(section["abstract"]),
    }


def _passage(book: Book, tree: ChapterTree, shared: Payload, index: int) -> Payload:
    passage = tree.passages[index]
    return _part(book, tree, shared, Level.PASSAGE, index, range(index, index + 1)) | {
        "strategy": "universal-semantic",
        "sibling_count": len(tree.passages),
        "sentence_range": [passage.first_sentence, passage.first_sentence + len(passage.sentences) - 1],
        # A passage holds more than one heading only if they are stacked, and then the last is the fullest.
        "breadcrumbs": list(tree.breadcrumbs_at(passage.end - 1)),
    }
