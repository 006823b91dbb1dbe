"""Contents lists and indexes that nothing marks, told by what they hold."""

import re
from collections.abc import Iterator, Sequence

from alexandria_li.book import Book, Heading, MatterSpan
from alexandria_li.parsers.chapters.measures import SOME_PROSE, prose_lines, refers_to_places
from alexandria_li.readers.labels import is_index, is_initials, label_of, letters, role_of

_LINE = re.compile(r"^[^\S\n]*(\S.*)\s*", re.MULTILINE)
_PAGE_NUMBER = re.compile(r"[\s.·…_|]+\d{1,4}$")
_LONGEST_ENTRY = 200  # Characters, as is the next.
_EDGE = 30_000
_FEWEST_ENTRIES = 4
_MOST_STRAYS = 2  # Lines in a row that a list may have besides its entries.


def contents_lists(book: Book, headings: Sequence[Heading]) -> Iterator[MatterSpan]:
    """Runs of lines, near either end of the book, that repeat headings from all over it."""
    text, starts = book.text, {heading.offset for heading in headings}
    places: dict[str, list[int]] = {}
    for heading in sorted({*headings, *book.layout.headings}):
        label = label_of(heading.title)
        for name in filter(None, (letters(heading.title), label and letters(label.name))):
            places.setdefault(name, []).append(heading.offset)
    edge = min(_EDGE, len(text) // 2)
    for first, last in ((0, edge), (len(text) - edge, len(text))):
        for start, end, named in _runs(text, first, last, places, starts):
            if len(set(named)) >= _FEWEST_ENTRIES and 3 * (max(named) - min(named)) > len(text):
                yield MatterSpan(start, end, "back" if first else "front")


def indexes(book: Book) -> Iterator[MatterSpan]:
    """From a line such as "Index", late in the book, up to the next title or running prose."""
    text, layout = book.text, book.layout
    titles = (each for each in (*layout.toc, *layout.headings) if not is_initials(each.title))
    titled = {each.offset for each in titles if len(letters(each.title)) > 1}
    end = 0
    for line in _LINE.finditer(text, text.rfind("\n", 0, len(text) // 3) + 1):
        if line.start() < end or len(line[1]) > 60 or not is_index(line[1]):
            continue
        if line.start() not in titled and not role_of(line[1]):
            continue
        later = (each.start() for each in _LINE.finditer(text, line.end()) if _is_title(each, titled))
        end = next(later, len(text))
        # A note on its use may come first.
        prose = [each for each in prose_lines(text, line.end(), end) if not refers_to_places(text, *each)]
        running = (each.start for each in prose if each.start > line.end() + SOME_PROSE and _is_long(*each))
        end = next((start for start in running if end - start > SOME_PROSE), end)
        in_prose = sum(each.end - each.start for each in prose if each.start < end)
        entries = len(re.findall(r",|\d+|\b[Ss]ee\b", text[line.end() : end]))
        size = len(re.sub(r"[\s.]", "", text[line.end() : end]))  # Without its leaders.
        if entries >= 5 * _FEWEST_ENTRIES and 3 * in_prose < size < 40 * entries:
            yield MatterSpan(line.start(), end, "back")


def _is_long(start: int, end: int) -> bool:
    return end - start > _LONGEST_ENTRY


def _is_title(line: re.Match[str], titled: set[int]) -> bool:
    label = label_of(line[1]) if len(line[1]) < _LONGEST_ENTRY else None
    is_worded = line[1][0].isupper() and (role_of(line[1]) or (label and label.kind == "chapter"))
    return line.start() in titled or bool(is_worded and not is_index(line[1]))


def _runs(
    text: str, first: int, last: int, places: dict[str, list[int]], starts: set[int]
) -> Iterator[tuple[int, int, list[int]]]:
    """The start and end of each run of entries, and the offsets of the headings that it names."""
    start, end, named, strays = 0, 0, list[int](), 0
    for line in _LINE.finditer(text, first, last):
        is_short = len(line[1]) <= _LONGEST_ENTRY and line.start(1) not in starts and line.start() not in starts
        if is_short and (found := _named_by(line[1], places)):
            start, end, strays = start if named else line.start(), line.end(), 0
            named.append(found[-1])
        elif named and (not is_short or (strays := strays + 1) > _MOST_STRAYS):
            yield start, end, named
            named = []
    if named:
        yield start, end, named


def _named_by(line: str, places: dict[str, list[int]]) -> list[int] | None:
    bare = _PAGE_NUMBER.sub("", line)
    label = label_of(bare)
    return places.get(letters(line)) or places.get(letters(bare)) or places.get(letters(label.name) if label else "")
