"""A PDF's bookmarks, placed at the headings that they point to."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from alexandria_li.book import Heading, MatterSpan
from alexandria_li.readers.labels import letters
from alexandria_li.readers.pdf.headings import is_label
from alexandria_li.readers.pdf.page import Paragraph, Style, commonest_style
from alexandria_li.readers.pdf.spelling import plain_characters

# Scanners and merging tools leave a bookmark for each page or file.
_MECHANICAL = re.compile(
    r"(?:page|p\.?|seite|scan|img|image)[ _-]*\d+|.*\.(?:tiff?|jpe?g|png|djvu)|0\d+", re.IGNORECASE
)
_TOP_ARGUMENT = {
    raw.PDFDEST_VIEW_XYZ: 1,
    raw.PDFDEST_VIEW_FITH: 0,
    raw.PDFDEST_VIEW_FITBH: 0,
    raw.PDFDEST_VIEW_FITR: 3,
}
_REACH = 40  # Pages. A bookmark may count from the first printed page number, and so miss by the front matter.
_ABOVE_TARGET = 2  # Points by which a heading's baseline may lie above the spot that its bookmark points to.
_LONGEST_HEADING = 400  # Characters.
_SHORTEST_MATCH = 4  # Letters.
_NUMBER_ROOM = 16  # Characters by which a printed heading and its bookmark may differ: "Chapter 12".


class Bookmark(NamedTuple):
    title: str
    depth: int
    page: int
    y: float


def read_bookmarks(document: pdfium.PdfDocument) -> list[Bookmark]:
    bookmarks = _without_tag_tree(list(_bookmarks(document)))
    named = [bookmark for bookmark in bookmarks if not _MECHANICAL.fullmatch(bookmark.title)]
    return named if len(named) > len(bookmarks) / 2 else []


def place_bookmarks(
    bookmarks: list[Bookmark], paragraphs: list[Paragraph], contents: list[MatterSpan]
) -> list[Heading]:
    """Each bookmark at its heading: on the page that it names, else on one nearby, else just where it points."""
    pages = [paragraph.page for paragraph in paragraphs]

    def on_pages(first: int, last: int) -> range:
        return range(bisect_left(pages, first), bisect_left(pages, last + 1))

    def below(bookmark: Bookmark) -> list[int]:
        own = on_pages(bookmark.page, bookmark.page)
        return [index for index in own if paragraphs[index].lines[0].baseline >= bookmark.y - _ABOVE_TARGET]

    def heading_among(indexes: Iterable[int], bookmark: Bookmark) -> int | None:
        wanted = letters(bookmark.title)
        unlisted = (at for at in indexes if not any(each.start < paragraphs[at].offset < each.end for each in contents))
        return next((index for index in unlisted if _is_heading(paragraphs[index], wanted)), None)

    found = [heading_among([*below(each), *on_pages(each.page, each.page)], each) for each in bookmarks]
    headings, previous, body = [], -1, commonest_style(line for each in paragraphs for line in each.lines)
    for number, (bookmark, index) in enumerate(zip(bookmarks, found, strict=True)):
        title, own = bookmark.title, on_pages(bookmark.page, bookmark.page)
        if index is None:
            limit = next((each for each in found[number:] if each is not None), len(paragraphs))
            near = on_pages(bookmark.page - _REACH, bookmark.page + _REACH)
            set_off = (at for at in near if previous < at < limit and _is_set_off(paragraphs[at], body))
            index = heading_among(sorted(set_off, key=lambda at: abs(pages[at] - bookmark.page)), bookmark)
        if index is None:
            index = next(iter(below(bookmark)), own.stop)
        else:
            previous, printed = index, paragraphs[index].one_line
            if letters(printed) == letters(title) and _lost_accents(title, printed):
                title = printed
            if index and pages[index - 1] == pages[index] and is_label(paragraphs[index - 1].text):
                index -= 1
        if index < len(paragraphs):
            headings.append(Heading(paragraphs[index].offset, title, bookmark.depth))
    return sorted(headings, key=lambda heading: heading.offset)


def _without_tag_tree(bookmarks: list[Bookmark]) -> list[Bookmark]:
    """Word's export adds a bookmark for every tagged element, under one root. Any others are better."""
    kept, root = [], ""
    for bookmark in bookmarks:
        root = bookmark.title if bookmark.depth == 1 else root
        kept += [bookmark] if root != "Structure Bookmarks" else []
    return kept or bookmarks


def _is_set_off(paragraph: Paragraph, body: Style) -> bool:
    return paragraph.style > body or paragraph.text.isupper()


def _bookmarks(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    waiting: list[tuple[str, int]] = []  # A part with no destination of its own starts with its first chapter.
    for entry in document.get_toc():
        waiting = [(title, depth) for title, depth in waiting if depth <= entry.level]
        try:
            title = plain_characters(" ".join(entry.get_title().split()))
        except UnicodeDecodeError:
            continue
        if title:
            waiting.append((title, entry.level + 1))
        destination = entry.get_dest()
        index = destination.get_index() if destination else None
        if index is not None and index < len(document):
            y = _height_on_page(document, index, destination)
            yield from (Bookmark(title, depth, index + 1, y) for title, depth in waiting)
            waiting = []


def _height_on_page(document: pdfium.PdfDocument, index: int, destination: pdfium.PdfDest) -> float:
    mode, arguments = destination.get_view()
    position = _TOP_ARGUMENT.get(mode, len(arguments))
    if position >= len(arguments) or not arguments[position]:
        return 0
    try:
        with closing(document[index]) as page:
            return float(page.get_bbox()[3] - arguments[position])
    except pdfium.PdfiumError:
        return 0


def _is_heading(paragraph: Paragraph, wanted: str) -> bool:
    for text in (paragraph.text[:_LONGEST_HEADING], paragraph.lines[0].text):
        shorter, longer = sorted((letters(text), wanted), key=len)
        close = len(shorter) >= _SHORTEST_MATCH and len(longer) - len(shorter) <= _NUMBER_ROOM
        if shorter and (shorter == longer or (close and longer.endswith(shorter))):
            return True
    return False


def _lost_accents(title: str, printed: str) -> bool:
    """TeX drops from bookmarks the accents that it prints."""
    return sum(c.isalpha() and not c.isascii() for c in title) < sum(c.isalpha() and not c.isascii() for c in printed)
