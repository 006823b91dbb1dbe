"""Chapter detection: from a book's marks to the chapters that a reader would name.

`contents` checks a table of contents against the text, and `listings` finds unmarked contents and indexes.
Each kind of evidence then goes the same way: `hierarchy` makes a tree of it, `levels` picks the chapters
and `matter` sets title pages, licences and notes apart. The first usable result wins.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median

from alexandria_li.book import Book, Heading, MatterSpan
from alexandria_li.parsers.chapters.contents import checked_contents, with_subheadings
from alexandria_li.parsers.chapters.counts import with_counts_completed
from alexandria_li.parsers.chapters.fallback import cut_by_tokens, headings_at_breaks
from alexandria_li.parsers.chapters.hierarchy import build_tree
from alexandria_li.parsers.chapters.levels import draft_chapters
from alexandria_li.parsers.chapters.listings import contents_lists, indexes
from alexandria_li.parsers.chapters.matter import settle_matter
from alexandria_li.parsers.chapters.measures import body_size, is_printed
from alexandria_li.parsers.chapters.model import Chapter, Outline, Place
from alexandria_li.readers.labels import label_of, role_of
from alexandria_li.readers.line_headings import line_headings
from alexandria_li.readers.lone_titles import lone_titles
from alexandria_li.settings import ChapterStrategy

__all__ = ["FALLBACK", "Chapter", "Outline", "Place", "detect_chapters"]

FALLBACK = "fallback_tokens"

_LONG_CHAPTER = 15_000  # Tokens.
_MOST_FOR_ONE_CHAPTER, _MOST_FOR_ONE_CHAPTER_AGAIN = 0.8, 0.6  # Shares of the body.


def detect_chapters(book: Book, strategy: ChapterStrategy = "auto", fallback_tokens: int = 5000) -> Outline:
    """`strategy` names the evidence to start from. "epub_toc" also accepts a TOC that is too coarse."""
    if not book.layout.markdown:
        book = _with_matter(book, indexes(book))
    partial: list[Outline] = []
    for method, headings in _evidence(book, strategy, fallback_tokens):
        is_toc = method == book.layout.toc_method
        is_unnamed = method in ("calibre", FALLBACK)
        if not headings or (is_unnamed and partial and body_size(book, 0, len(book.text)) < fallback_tokens):
            continue
        chapters = _chapters(
            book, headings if is_unnamed or book.layout.markdown else with_counts_completed(book, headings)
        )
        if is_toc:
            chapters = [with_subheadings(chapter, book.layout.headings) for chapter in chapters]
        body = [chapter for chapter in chapters if chapter.matter == "body"]
        sizes = [body_size(book, chapter.start, chapter.end) for chapter in body]
        is_trusted = book.layout.markdown or (strategy == "epub_toc" and is_toc)
        if is_trusted or (
            _is_usable(sizes, is_second_best=bool(partial)) and not (is_toc and _hides_chapters(book, sizes))
        ):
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
        yield layout.toc_method, checked_contents(book)
    if strategy != "fallback":
        yield layout.headings_method, layout.headings
    if strategy != "fallback" and not layout.markdown:
        yield "text_headings", _numbered_lines(book.text)
        yield "calibre", headings_at_breaks(book, layout.calibre_breaks, tokens, titled=True)
        files = headings_at_breaks(book, layout.file_starts, tokens, titled=False)
        yield "text_headings" if any(is_printed(title, book.text, at) for at, title, _ in files) else FALLBACK, files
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
    counts_on = any(label and label.number != 1 for heading, label in found if heading in numbered)
    return (
        [each for each, _ in found if each in numbered or role_of(each.title)]
        if len(numbered) > 1 and counts_on
        else []
    )


def _chapters(book: Book, headings: Sequence[Heading]) -> list[Chapter]:
    chapters = settle_matter(book, draft_chapters(book, build_tree(book, headings)))
    body = [each for each in chapters if each.matter == "body" and not book.layout.markdown]
    lists = contents_lists(book, headings) if body else ()
    if unmarked := [span for span in lists if any(each.start <= span.start < each.end for each in body)]:
        book = _with_matter(book, unmarked)
        return settle_matter(book, draft_chapters(book, build_tree(book, headings)))
    return chapters


def _with_matter(book: Book, spans: Iterable[MatterSpan]) -> Book:
    """The book with these spans marked too, unless they begin in matter that it has."""
    known = book.layout.matter
    new = [span for span in spans if not any(each.start <= span.start < each.end for each in known)]
    clipped = [span._replace(end=min([span.end, *(at for at, _, _ in known if at > span.start)])) for span in new]
    return replace(book, layout=replace(book.layout, matter=sorted([*known, *clipped])))


def _is_usable(sizes: list[int], is_second_best: bool) -> bool:
    """There are several chapters, and no long one holds nearly everything. Weaker evidence has to do better."""
    most = _MOST_FOR_ONE_CHAPTER_AGAIN if is_second_best else _MOST_FOR_ONE_CHAPTER
    return len(sizes) > 1 and (max(sizes) < _LONG_CHAPTER or max(sizes) < most * sum(sizes))


def _hides_chapters(book: Book, sizes: list[int]) -> bool:
    """Whether a TOC lists only volumes, while the text heads their chapters."""
    if median(sizes) < _LONG_CHAPTER:
        return False
    labels = [label_of(heading.title) for heading in book.layout.headings]
    return sum(label is not None and label.kind == "chapter" for label in labels) > 2 * len(sizes)
