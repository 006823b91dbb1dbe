"""Chapters for a book that names none: at the breaks of its files, or every so many tokens."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, count, pairwise
from statistics import median

from alexandria_li.book import Book, Heading
from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.chapters.measures import body_size
from alexandria_li.parsers.chapters.model import Chapter, Place

# From the best place to cut to the worst. A paragraph is cut only if it is too long for a section.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?]\s+|[。！？]", r"\s+", r"(?s).{200}")]
_TITLE_LINE = re.compile(r"[^\n]{0,79}[^\n.,;:!?。\"”»]\n\n")
_PAGE_TOKENS = 600
_MANY_BREAKS = 20
_MOST_SECTIONS_IN_A_FILE = 4


def headings_at_breaks(book: Book, breaks: Sequence[int], tokens: int, *, titled: bool) -> list[Heading]:
    """None if the breaks are only those of print pages, or of a file cut up for its size."""
    starts = sorted({0, *(offset for offset in breaks if 0 < offset < len(book.text))})
    sizes = {start: body_size(book, start, end) for start, end in pairwise([*starts, len(book.text)])}
    starts = [start for start in starts if sizes[start]]
    usual = median([sizes[start] for start in starts] or [0])
    if usual > _MOST_SECTIONS_IN_A_FILE * tokens or (len(starts) > _MANY_BREAKS and usual < _PAGE_TOKENS):
        return []
    lines = [_TITLE_LINE.match(book.text, start) for start in starts]
    # The first line of a file is its title only if most files start with one, each with its own.
    if not titled and len({line[0] for line in lines if line}) < max(0.75 * len(lines), 2):
        lines = [None] * len(lines)
    if not any(lines) and max(sizes.values()) > _MOST_SECTIONS_IN_A_FILE * tokens:
        return []
    return [
        Heading(start, line[0].strip() if line else section_title(number), 1)
        for number, (start, line) in enumerate(zip(starts, lines, strict=True), 1)
    ]


def section_title(number: int) -> str:
    return f"Section {number}"


def cut_by_tokens(book: Book, chapters: Sequence[Chapter], tokens: int) -> list[Chapter]:
    """Cut the body into even sections. A chapter with a title of its own keeps it, unless it is long."""
    numbers = count(1)
    result: list[Chapter] = []
    for chapter in chapters:
        is_titled = chapter.title != book.title
        cuts = _even_cuts(book.text, chapter.start, chapter.end, tokens) if chapter.matter == "body" else []
        if not cuts or (is_titled and len(cuts) <= 3):
            result.append(chapter)
            continue
        for start, end in pairwise(cuts):
            title, places = section_title(next(numbers)), chapter.cut(start, end).places
            above = chapter.breadcrumbs if is_titled else ()
            depth = len(chapter.breadcrumbs)
            places = tuple(Place(offset, (*above, title, *trail[depth:])) for offset, trail in places)
            own = Place(start, (*above, title))
            result.append(Chapter(title, start, end, places if places[0] == own else (own, *places), work=chapter.work))
    return result


def _even_cuts(text: str, start: int, end: int, tokens: int) -> list[int]:
    ends, sizes = zip(*_pieces(text, start, end, max(tokens // 2, 1), 0), strict=True)
    totals = list(accumulate(sizes))
    sections = max(round(totals[-1] / tokens), 1)
    cuts = {ends[bisect_left(totals, totals[-1] * index / sections)] for index in range(1, sections)}
    return sorted({start, *cuts, end})


def _pieces(text: str, start: int, end: int, limit: int, level: int) -> Iterator[tuple[int, int]]:
    """The end and token count of each paragraph, or of each smaller piece where that is over the limit."""
    inner = (found.end() for found in _BREAKS[level].finditer(text, start, end))
    for first, last in pairwise(sorted({start, *inner, end})):
        size = count_tokens(text[first:last]) if last - first < max(8 * limit, 400) else limit + 1
        if size > limit and level + 1 < len(_BREAKS):
            yield from _pieces(text, first, last, limit, level + 1)
        else:
            yield last, size
