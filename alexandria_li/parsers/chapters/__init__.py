"""Chapter detection: from a book's marks to the chapters that a reader would name.

Each kind of evidence goes the same way: `hierarchy` makes a tree of it, `levels` picks the chapters
and `matter` sets title pages, licences and notes apart. The first usable result wins.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from alexandria_li.book import Book, Heading, Layout
from alexandria_li.parsers.chapters.fallback import cut_by_tokens, headings_at_breaks
from alexandria_li.parsers.chapters.hierarchy import build_tree
from alexandria_li.parsers.chapters.levels import draft_chapters
from alexandria_li.parsers.chapters.matter import settle_matter
from alexandria_li.parsers.chapters.measures import body_size
from alexandria_li.parsers.chapters.model import Chapter, Outline, Place
from alexandria_li.readers.labels import DIVISIONS, label_of, letters, role_of
from alexandria_li.readers.line_headings import line_headings
from alexandria_li.readers.lone_titles import lone_titles
from alexandria_li.settings import ChapterStrategy

__all__ = ["FALLBACK", "Chapter", "Outline", "Place", "detect_chapters"]

FALLBACK = "fallback_tokens"

_LONG_CHAPTER = 15_000  # Tokens.
_TITLE_BLOCK = 150  # Characters in which a chapter's number, name and subtitle stand.
_PART_OPENING = 600  # And a part's name and motto.


def detect_chapters(book: Book, strategy: ChapterStrategy = "auto", fallback_tokens: int = 5000) -> Outline:
    """`strategy` names the evidence to start from. "epub_toc" also accepts a TOC that is too coarse."""
    partial: list[Outline] = []
    for method, headings in _evidence(book, strategy, fallback_tokens):
        is_toc = headings is book.layout.toc
        is_unnamed = method in ("calibre", FALLBACK)
        if not headings or (is_unnamed and partial and body_size(book, 0, len(book.text)) < fallback_tokens):
            continue
        chapters = _chapters(book, _with_parts_filled(book, _completed(book.layout)) if is_toc else headings)
        if is_toc:
            chapters = [_with_subheadings(chapter, book.layout.headings) for chapter in chapters]
        body = [chapter for chapter in chapters if chapter.matter == "body"]
        sizes = [body_size(book, chapter.start, chapter.end) for chapter in body]
        is_trusted = book.layout.markdown or (strategy == "epub_toc" and is_toc)
        if is_trusted or (_is_usable(sizes) and not (is_toc and _hides_chapters(book, sizes))):
            return Outline(method, chapters)
        if not is_unnamed and any(each.start <= heading.offset < each.end for each in body for heading in headings):
            partial.append(Outline(method, chapters))

    # What little the book names is kept, and the rest is cut up.
    best = partial[0] if partial else Outline(FALLBACK, _chapters(book, []))
    sections = cut_by_tokens(book, best.chapters, fallback_tokens)
    return best if partial and len(sections) == len(best.chapters) else Outline(FALLBACK, sections)


def _evidence(book: Book, strategy: ChapterStrategy, tokens: int) -> Iterator[tuple[str, Sequence[Heading]]]:
    layout = book.layout
    if strategy in ("auto", "epub_toc"):
        yield layout.toc_method, layout.toc
    if strategy != "fallback":
        yield layout.headings_method, layout.headings
    if strategy != "fallback" and not layout.markdown:
        yield "text_headings", _numbered_lines(book.text)
        yield "calibre", headings_at_breaks(book, layout.calibre_breaks, tokens, titled=True)
        yield FALLBACK, headings_at_breaks(book, layout.file_starts, tokens, titled=False)
        if not layout.pages:  # Print leaves too many short lines of other kinds.
            yield "text_headings", lone_titles(book.text)


def _numbered_lines(text: str) -> list[Heading]:
    """Headings that the markup sets as plain paragraphs. "1. Beat the eggs" is too weak a sign here."""
    found = [(heading, label_of(heading.title)) for heading in line_headings(text)]
    numbered = {
        heading
        for heading, label in found
        if label and (label.kind not in ("number", "decimal") or not label.name or label.name.isupper())
    }
    return [each for each, _ in found if each in numbered or role_of(each.title)] if len(numbered) > 1 else []


def _completed(layout: Layout) -> list[Heading]:
    """A converter's TOC lists only what is called a chapter. Add the like headings before and after those."""
    toc = layout.toc
    depths = {heading.offset: heading.depth for heading in layout.headings}
    ((depth, count),) = Counter(depths.get(entry.offset) for entry in toc).most_common(1)
    if count < max(len(toc), 3) or not all(label_of(entry.title) for entry in toc):
        return toc
    others = [each for each in layout.headings if not toc[0].offset <= each.offset <= toc[-1].offset]
    added = [each._replace(depth=toc[0].depth) for each in others if each.depth == depth]
    return sorted([*toc, *added], key=lambda each: each.offset)


def _with_parts_filled(book: Book, toc: list[Heading]) -> list[Heading]:
    """Where a TOC stops at "Part One", and the part is only a row of headed pieces, those are added below it."""
    headings, added = book.layout.headings, list[Heading]()
    for entry, following in pairwise([*toc, Heading(len(book.text), "", 0)]):
        label = label_of(entry.title)
        if label is None or label.kind not in DIVISIONS or following.depth > entry.depth:
            continue
        inside = [each for each in headings if entry.offset < each.offset < following.offset]
        depth = min((each.depth for each in inside), default=0)
        pieces = [each._replace(depth=entry.depth + 1) for each in inside if each.depth == depth]
        if len(pieces) > 1 and pieces[0].offset - entry.offset < _PART_OPENING:
            added += pieces
    return [*toc, *added]


def _chapters(book: Book, headings: Sequence[Heading]) -> list[Chapter]:
    return settle_matter(book, draft_chapters(book, build_tree(book, headings)))


def _is_usable(sizes: list[int]) -> bool:
    """There are several chapters, and no long one holds nearly everything."""
    return len(sizes) > 1 and (max(sizes) < _LONG_CHAPTER or 5 * max(sizes) < 4 * sum(sizes))


def _hides_chapters(book: Book, sizes: list[int]) -> bool:
    """Whether a TOC lists only volumes, while the text heads their chapters."""
    if median(sizes) < _LONG_CHAPTER:
        return False
    labels = [label_of(heading.title) for heading in book.layout.headings]
    return sum(label is not None and label.kind == "chapter" for label in labels) > 2 * len(sizes)


def _with_subheadings(chapter: Chapter, headings: list[Heading]) -> Chapter:
    """Where the TOC stops at a chapter, the headings in its text go on below it."""
    if len(chapter.places) > chapter.own_place + 1:
        return chapter
    start = chapter.places[-1].offset + (0 if chapter.matter == "notes" else _TITLE_BLOCK)
    first, last = (bisect_left(headings, at, key=lambda each: each.offset) for at in (start, chapter.end))
    places, trail = list(chapter.places), list[Heading]()
    for heading in headings[first:last]:
        if letters(heading.title) not in letters(chapter.title):
            trail = [*(above for above in trail if above.depth < heading.depth), heading]
            places.append(Place(heading.offset, (*chapter.breadcrumbs, *(each.title for each in trail))))
    return replace(chapter, places=tuple(places))
