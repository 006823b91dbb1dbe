"""Which note each mark in a text calls, by its link or by its number. Pure functions."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from alexandria_li.book import Book, NoteCall

_NAME = r"\d{1,4}[a-z]?|[A-Za-z]|[*†‡]{1,3}"
_MARK = re.compile(rf"[\[{{](?:\^([\w-]{{1,30}})|({_NAME}))[\]}}]")
_OPENING = re.compile(
    rf"^[^\S\n]*(?:\[\^([\w-]{{1,30}})\]:|\[?(?:Footnote|Note) ({_NAME}):|[\[{{]({_NAME})[\]}}]:?)[^\S\n]+(?=\S)",
    re.MULTILINE,
)
_PARAGRAPH_END = re.compile(r"\n\s*\n|\Z")
_LONGEST_NOTE = 20_000  # Characters.


def note_calls(text: str, links: Iterable[tuple[int, int]], bounds: Iterable[int]) -> list[NoteCall]:
    """The calls for pairs of a mark's offset and an offset in its note's first line.

    A note ends where the next begins, or at one of `bounds`. If nothing ends it, it is one paragraph.
    """
    starts = sorted((mark, text.rfind("\n", 0, target) + 1) for mark, target in links)
    ends = sorted({*bounds, *(start for _, start in starts)})

    def end_of(start: int) -> int:
        index = bisect_right(ends, start)
        is_bounded = index < len(ends) and ends[index] - start < _LONGEST_NOTE
        return ends[index] if is_bounded else paragraph_end(text, start)

    calls = (NoteCall(mark, start, end_of(start)) for mark, start in starts)
    return [call for call in calls if not call.start <= call.offset < call.end]


def with_unlinked_notes(book: Book) -> Book:
    """The book with calls for marks in plain text: "[12]", for a line that opens "[12]" or "[Footnote 12:"."""
    text, layout = book.text, book.layout
    linked = {call.start for call in layout.calls}
    openings = [each for each in _OPENING.finditer(text) if each.start() not in linked]
    if not openings:
        return book
    calls = [
        NoteCall(mark, opening.start(), end)
        for mark, opening, end in _paired(text, openings)
        if not any(block.start <= mark < block.end for block in layout.blocks)  # As in "items[1]".
    ]
    return replace(book, layout=replace(layout, calls=sorted([*layout.calls, *calls])))


def _paired(text: str, openings: Sequence[re.Match[str]]) -> Iterator[tuple[int, re.Match[str], int]]:
    """Each mark's offset, with the opening and the end of its note. A mark that two notes could answer gets none."""
    notes, marks = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for index, opening in enumerate(openings):
        notes[opening[opening.lastindex or 0]].append(index)
    for mark in _MARK.finditer(text):
        if mark.start() and text[mark.start() - 1] != "\n":
            marks[mark[1] or mark[2]].append(mark.start())
    numbers = {int(name) for name in notes if name.isdecimal()}
    for name, indexes in notes.items():
        if name.isdecimal() and name != "1" and numbers.isdisjoint((int(name) - 1, int(name) + 1)):
            continue  # Notes count on, where the line numbers of a poem go in fives.
        for offset, index in _in_turn(marks[name], [openings[each].start() for each in indexes]):
            opening, following = openings[indexes[index]], openings[indexes[index] + 1 :][:1]
            end = paragraph_end(text, opening.start())
            yield offset, opening, min([end, *(each.start() for each in following)])


def _in_turn(marks: list[int], notes: list[int]) -> Iterator[tuple[int, int]]:
    """Marks of one name, each with the index of its note. The numbers may start again in each chapter."""
    if len(marks) == len(notes) and all(mark < note for mark, note in zip(marks, notes, strict=True)):
        yield from zip(marks, range(len(notes)), strict=True)
    else:
        for index, (previous, note) in enumerate(zip([0, *notes], notes, strict=False)):
            between = marks[bisect_left(marks, previous) : bisect_left(marks, note)]
            yield from ((mark, index) for mark in between if len(between) == 1)


def paragraph_end(text: str, start: int) -> int:
    found = _PARAGRAPH_END.search(text, start)
    return found.start() if found else len(text)
