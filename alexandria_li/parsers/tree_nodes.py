"""The nodes of a book's tree, from its chapters and their cuts."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from alexandria_li import nodes
from alexandria_li.book import Book, Span
from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Abstract, BookInfo, Level, Node, Passage, Section, in_force, node_id, work_at
from alexandria_li.parsers.abstracts import extract_abstract, runbook_abstract
from alexandria_li.parsers.chapters import Chapter
from alexandria_li.parsers.chunk_types import chunk_type
from alexandria_li.parsers.notes import Notes
from alexandria_li.parsers.sections import position_in_chapter
from alexandria_li.parsers.tree import ChapterTree

_SectionsByHeading = dict[tuple[str, ...], str]  # The id of the section in which each heading stands.


def uncut_chapters(book: Book, chapters: Sequence[Chapter], info: BookInfo) -> list[Node]:
    """Chapters that are cut no further."""
    bare = (_chapter(book, chapters, index, info) for index in range(len(chapters)))
    return [replace(chapter, token_count=count_tokens(chapter.text)) for chapter in bare]


def tree_nodes(book: Book, trees: Sequence[ChapterTree], info: BookInfo, *, flat: bool = False) -> Iterator[Node]:
    """Every node of a book: each chapter, then its sections, then their abstracts and passages."""
    chapters = [tree.chapter for tree in trees]
    by_heading: _SectionsByHeading = {}
    notes = Notes(book, chapters)
    for index, tree in enumerate(trees):
        chapter = _with_cuts(_chapter(book, chapters, index, info), book, tree, notes)
        if flat:
            yield from (replace(_passage(chapter, tree, each), chapter_id=None) for each in range(len(tree.passages)))
            continue
        sections = [_section(book, chapter, tree, each, by_heading) for each in range(len(tree.sections))]
        yield chapter
        yield from sections
        for section, passages in zip(sections, tree.sections, strict=True):
            if book.layout.markdown and len(passages) > 1:
                yield _abstract(section)
            yield from (_passage(chapter, tree, each, section.id) for each in passages)


def _chapter(book: Book, chapters: Sequence[Chapter], index: int, info: BookInfo) -> nodes.Chapter:
    chapter = chapters[index]
    # A merged chapter is named after its largest part, which may not be its first.
    own = (place.breadcrumbs for place in chapter.places if place.breadcrumbs[-1:] == (chapter.title,))
    return nodes.Chapter(
        id=node_id(info.revision, Level.CHAPTER, index),
        text=book.text[chapter.start : chapter.end],
        book=info,
        chapter_title=chapter.title,
        chapter_index=index,
        chapter_start=chapter.start,
        breadcrumbs=next(own, chapter.breadcrumbs),
        matter=chapter.matter,
        work=chapter.work,
        page=in_force(book.layout.pages, chapter.start),
        sibling_count=len(chapters),
    )


def _with_cuts(chapter: nodes.Chapter, book: Book, tree: ChapterTree, notes: Notes) -> nodes.Chapter:
    pages, start = book.layout.pages, chapter.chapter_start
    first = max(bisect_right(pages, start, key=lambda page: page.offset) - 1, 0)
    last = bisect_left(pages, tree.chapter.end, key=lambda page: page.offset)
    spans = (Span(start + passage.start, start + passage.end) for passage in tree.passages)
    return replace(
        chapter,
        notes=[note for span in spans for note in notes.called_in(span, start)] or None,
        token_count=tree.token_count(range(len(tree.passages))),
        passage_count=len(tree.passages),
        passage_ends=[passage.end for passage in tree.passages],
        section_ends=[tree.span_of(section).end for section in tree.sections],
        places=tree.places,
        pages=[(max(offset - start, 0), label) for offset, label in pages[first:last]],
        # Markdown with no heading, list or code is plain prose, and its sections need not travel whole.
        is_runbook=book.layout.markdown and bool(book.layout.headings or tree.blocks),
    )


def _range_of(chapter: nodes.Chapter, tree: ChapterTree, level: Level, index: int, passages: range) -> dict[str, Any]:
    """The fields that sections and passages share: each is a range of its chapter."""
    start, end = tree.span_of(passages)
    return {
        "id": node_id(chapter.book.revision, level, chapter.chapter_index, index),
        "text": tree.text[start:end],
        "book": chapter.book,
        "chapter_id": chapter.id,
        "chapter_title": chapter.chapter_title,
        "chapter_index": chapter.chapter_index,
        "chapter_start": chapter.chapter_start,
        "matter": chapter.matter,
        "page": in_force(chapter.pages, start),
        "index": index,
        "start": start,
        "end": end,
        "token_count": tree.token_count(passages),
    }


def _section(
    book: Book, chapter: nodes.Chapter, tree: ChapterTree, index: int, by_heading: _SectionsByHeading
) -> Section:
    """Its own headings are added to `by_heading`, for the sections that follow."""
    passages = tree.sections[index]
    span = tree.span_of(passages)
    sentences = [sentence for each in passages for sentence in tree.passages[each].sentences]
    if book.layout.markdown:
        abstract = runbook_abstract(tree.text, sentences, tree.blocks)
    else:
        abstract = extract_abstract([tree.text[start:end] for start, end in sentences])
    section = Section(
        **_range_of(chapter, tree, Level.SECTION, index, passages),
        sibling_count=len(tree.sections),
        passage_range=(passages[0], passages[-1]),
        breadcrumbs=tree.breadcrumbs_at(span.start),
        parent_section_id=_parent_section(tree, span, by_heading),
        abstract=abstract,
        position=position_in_chapter(index, len(tree.sections)),
        chunk_type=chunk_type(tree.text[span.start : span.end], book.language),
    )
    by_heading.update((place.breadcrumbs, section.id) for place in tree.places_in(span))
    return section


def _parent_section(tree: ChapterTree, span: Span, by_heading: _SectionsByHeading) -> str | None:
    """The section that holds the nearest heading above this one, in any earlier chapter too."""
    own_places, trail = tree.places_in(span), tree.breadcrumbs_at(span.start)
    if own_places and own_places[0].offset == span.start:
        trail = trail[:-1]
    return next(filter(None, (by_heading.get(trail[:depth]) for depth in range(len(trail), 0, -1))), None)


def _abstract(section: Section) -> Abstract:
    shared = {name: value for name, value in vars(section).items() if name not in ("abstract", "start", "end")}
    return replace(
        Abstract(**shared, section_id=section.id),
        id=node_id(section.book.revision, Level.ABSTRACT, section.chapter_index, section.index),
        text=section.abstract,
        token_count=count_tokens(section.abstract),
    )


def _passage(chapter: nodes.Chapter, tree: ChapterTree, index: int, section_id: str | None = None) -> Passage:
    passage = tree.passages[index]
    return Passage(
        **_range_of(chapter, tree, Level.PASSAGE, index, range(index, index + 1)),
        section_id=section_id,
        work=work_at(chapter, tree.breadcrumbs_at(passage.end - 1)),
        notes=[each for each in chapter.notes or () if passage.start < each[0] <= passage.end] or None,
        sibling_count=len(tree.passages),
        sentence_range=(passage.first_sentence, passage.first_sentence + len(passage.sentences) - 1),
        # A passage holds more than one heading only if they are stacked, and then the last is the fullest.
        breadcrumbs=tree.breadcrumbs_at(passage.end - 1),
    )
