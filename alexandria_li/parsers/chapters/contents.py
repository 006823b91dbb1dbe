"""A table of contents, held against the headings in the text and completed from them."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from alexandria_li.book import Book, Heading
from alexandria_li.parsers.chapters.measures import SOME_PROSE, is_printed, prose_length
from alexandria_li.parsers.chapters.model import Chapter, Place
from alexandria_li.readers.labels import DIVISIONS, label_of, letters, role_of

_TITLE_BLOCK = 150  # Characters in which a chapter's number, name and subtitle stand.
_PART_OPENING = 600  # And a part's name and motto.
_LONGEST_MARK = 3
_NOTE_MARK = re.compile(r" ?(?:\[\d{1,4}\]|<\d{1,3}>)")
_FILE_NAME = re.compile(r"\S+\.x?html?|[a-z_-]*(?:_\d+|0\d{2,})|untitled.{0,12}|unknown", re.IGNORECASE)


def checked_contents(book: Book) -> list[Heading]:
    """The book's contents with the entries that they leave out. There are none if they only name its files."""
    toc = book.layout.toc
    if 2 * sum(bool(_FILE_NAME.fullmatch(entry.title)) for entry in toc) > len(toc):
        return []
    toc = sorted(_at_their_headings(book), key=lambda entry: entry.offset)
    for missing in (_omitted, _on_the_contents_page):
        toc = sorted([*toc, *missing(book, toc)], key=lambda entry: entry.offset)
    return [*toc, *_pieces_of_parts(book, toc)]


def with_subheadings(chapter: Chapter, headings: list[Heading]) -> Chapter:
    """Where the contents stop at a chapter, the headings in its text go on below it."""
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


def _with_ends(book: Book) -> Iterator[tuple[Heading, int]]:
    """Each heading in the text, and where the next one starts."""
    headings = book.layout.headings
    return zip(headings, [*(each.offset for each in headings[1:]), len(book.text)], strict=False)


def _at_their_headings(book: Book) -> Iterator[Heading]:
    """An entry that points far from the one heading with its title moves there, unless another entry has."""
    toc, places = book.layout.toc, defaultdict[str, list[int]](list)
    for heading, end in _with_ends(book):
        if end - heading.offset > len(heading.title) + _TITLE_BLOCK:  # Not a line of a contents page.
            places[letters(heading.title)].append(heading.offset)
    uses, taken = Counter(letters(entry.title) for entry in toc), {entry.offset for entry in toc}
    printed = {heading.offset: heading.title for heading in book.layout.headings}
    for entry in toc:
        entry = entry._replace(title=_without_marks(entry.title, printed.get(entry.offset, "")))
        found = places[name := letters(entry.title)]
        is_stray = len(found) == uses[name] == 1 and found[0] not in taken and name != letters(book.title)
        is_stray = is_stray and not 0 <= found[0] - entry.offset <= _PART_OPENING
        yield entry._replace(offset=found[0]) if is_stray else entry


def _without_marks(title: str, printed: str) -> str:
    """An entry that was made from its heading has that heading's note marks and links too, as plain text."""
    title = _NOTE_MARK.sub("", title).strip() or title
    extra = title.removeprefix(printed) if printed else ""
    is_stuck_on = 0 < len(extra) <= _LONGEST_MARK and extra.isalnum() and not printed[-1].isdigit()
    return printed if is_stuck_on else title


def _on_the_contents_page(book: Book, toc: list[Heading]) -> Iterator[Heading]:
    """The titles that the book's own contents page links to, if the contents have most of its others."""
    offsets = [entry.offset for entry in toc]

    def entry_at(offset: int) -> Heading | None:
        index = bisect_left(offsets, offset - _TITLE_BLOCK)
        return toc[index] if index < len(toc) and offsets[index] < offset + _TITLE_BLOCK else None

    pairs = [(each, entry_at(each.offset)) for each in book.layout.listed]
    depths = Counter(entry.depth for _, entry in pairs if entry)
    if 3 * depths.total() < 2 * len(pairs):
        return
    for each, entry in pairs:
        if entry is None and is_printed(each.title, book.text, each.offset) and letters(each.title):
            yield each._replace(depth=depths.most_common(1)[0][0])


def _omitted(book: Book, toc: list[Heading]) -> Iterator[Heading]:
    """The headings that are set like those in the contents, and are missing from them.

    Outside the listed chapters any such heading counts. Between them a subheading may be set like a
    chapter's, so the contents must list most of its kind, and in print it must also be worded as one.
    """
    listed: defaultdict[int, set[Heading]] = defaultdict(set)  # Entries, by their heading's depth in the text.
    unlisted: list[tuple[Heading, int]] = []  # With the end of the text under each.
    matched: set[Heading] = set()
    for heading, end in _with_ends(book):
        before = bisect_right(toc, heading.offset, key=lambda entry: entry.offset)
        if before and heading.offset - toc[before - 1].offset < len(toc[before - 1].title) + _TITLE_BLOCK // 3:
            listed[heading.depth] |= {toc[before - 1]} - matched  # Later ones are its subtitles.
            matched.add(toc[before - 1])
        elif not any(start <= heading.offset < stop for start, stop, _ in book.layout.matter):
            unlisted.append((heading, end))
    first, last = (toc[0].offset, toc[-1].offset) if toc else (0, 0)
    missing = Counter(each.depth for each, _ in unlisted if first < each.offset < last)
    for heading, end in unlisted:
        peers, role = listed[heading.depth], role_of(heading.title)
        is_between = first < heading.offset < last
        if len(peers) < max(2, (3 if is_between else 1) * missing[heading.depth]):
            continue
        if is_between and any(entry.title == heading.title for entry in peers):  # A quoted heading, or a running one.
            continue
        needs_wording = is_between and book.layout.toc_method == "pdf_outline"
        heads_prose = not needs_wording and prose_length(book.text, heading.offset, end) > SOME_PROSE
        if role or label_of(heading.title) or heads_prose:
            depth = Counter(entry.depth for entry in sorted(peers)).most_common(1)[0][0]
            is_outermost = heading.offset < first or (heading.offset > last and role and not _has_sections(peers))
            yield heading._replace(depth=toc[0].depth if is_outermost else depth)


def _has_sections(entries: set[Heading]) -> bool:
    """Whether these are a chapter's sections, among which "Notes" and "Conclusion" recur."""
    return any(role_of(entry.title) and entry.depth > 1 for entry in entries)


def _pieces_of_parts(book: Book, toc: list[Heading]) -> Iterator[Heading]:
    """Where the contents stop at "Part One", and the part is only a row of headed pieces, those go below it."""
    for entry, following in pairwise([*toc, Heading(len(book.text), "", 0)]):
        label = label_of(entry.title)
        if label is None or label.kind not in DIVISIONS or following.depth > entry.depth:
            continue
        inside = [each for each in book.layout.headings if entry.offset < each.offset < following.offset]
        depth = min((each.depth for each in inside), default=0)
        pieces = [each._replace(depth=entry.depth + 1) for each in inside if each.depth == depth]
        if len(pieces) > 1 and pieces[0].offset - entry.offset < _PART_OPENING:
            yield from pieces
