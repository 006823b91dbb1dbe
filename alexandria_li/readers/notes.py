"""Which note each mark in a text calls, by its link or by its number. Pure functions."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from unicodedata import normalize

from alexandria_li.book import Book, Heading, Layout, NoteCall, Span
from alexandria_li.nodes import in_force
from alexandria_li.readers.labels import role_of

_NAME = r"\d{1,4}[a-z]?|[A-Za-z]|[*†‡]{1,3}"
_RAISED = "[⁰¹²³⁴-⁹]{1,4}"
# A raised number follows a word or a stop, where an exponent follows a symbol, a figure or a unit.
_AFTER_PROSE = "(?=[⁰¹²³⁴-⁹])(?:(?<=[a-z]{4})|(?<=[.,;:!?”’]))"
_MARK = re.compile(rf"[\[{{](?:\^([\w-]{{1,30}})|({_NAME}))[\]}}]|{_AFTER_PROSE}({_RAISED})")
_OPENING = re.compile(
    rf"^[^\S\n]*(?:\[\^([\w-]{{1,30}})\]:|\[?(?:Footnote|Note) ({_NAME}):|[\[{{]({_NAME})[\]}}]:?"
    rf"|({_RAISED})|(?P<listed>\d{{1,4}})[.)])(?:[^\S\n]+|(?<=[⁰¹²³⁴-⁹]))(?=[^\s⁰¹²³⁴-⁹])",
    re.MULTILINE,
)
_PARAGRAPH_END = re.compile(r"\n\s*\n|\Z")
_LONE_NUMBER = re.compile(rf"[\[(]?(?:{_NAME})[\]).]*\n\s*")
_OWN_NUMBER = re.compile(r"(\[?)([0-9]{1,4})([\].]\s)")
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
        return _before_next_number(text, start, ends[index] if is_bounded else paragraph_end(text, start))

    calls = (NoteCall(mark, start, end_of(start)) for mark, start in starts)
    return [call for call in calls if not call.start <= call.offset < call.end]


def _before_next_number(text: str, start: int, end: int) -> int:
    """Where a note ends, if one that no link leads to follows it within this range."""
    if not (own := _OWN_NUMBER.match(text, start)):
        return end
    found = text.find(f"\n{own[1]}{int(own[2]) + 1}{own[3]}", start, end)
    return end if found < 0 else found


def where_notes_stand(layout: Layout, length: int) -> list[tuple[int, bool]]:
    """From each offset on, whether a text of this length is marked as notes, or stands under such a heading."""
    spans = [Span(start, end) for start, end, matter in layout.matter if matter == "notes"]
    opened: Heading | None = None
    for heading in [*layout.headings, Heading(length, "", 0)]:
        # Endnotes may be divided by chapter. Early in a book, a smaller heading is more likely a chapter's own.
        if opened and (heading.depth <= opened.depth or 3 * opened.offset < length):
            spans.append(Span(opened.offset, heading.offset))
            opened = None
        opened = opened or (heading if role_of(heading.title) == "notes" else None)
    return _where(spans)


def _where(spans: Iterable[Span]) -> list[tuple[int, bool]]:
    """From each offset on, whether any of the spans holds it."""
    edges = sorted(edge for start, end in spans for edge in ((start, 1), (end, -1)))
    return [(at, depth > 0) for (at, _), depth in zip(edges, accumulate(step for _, step in edges), strict=True)]


def with_unlinked_notes(book: Book) -> Book:
    """The book with calls for marks that have no link: "[12]" or "¹²".

    Their note is a line that opens in the same way, or with "[Footnote 12:", or among notes with "12.".
    """
    text, layout = book.text, book.layout
    linked = {call.start for call in layout.calls}
    among_notes = where_notes_stand(layout, len(text))
    openings = [
        each
        for each in _OPENING.finditer(text)
        if each.start() not in linked and (not each["listed"] or in_force(among_notes, each.start()))
    ]
    if not openings:
        return book
    in_code = _where(layout.blocks)
    calls = [
        NoteCall(mark, opening.start(), end)
        for mark, opening, end in _paired(text, openings)
        if not in_force(in_code, mark)  # As in "items[1]".
    ]
    return replace(book, layout=replace(layout, calls=sorted([*layout.calls, *calls])))


def _paired(text: str, openings: Sequence[re.Match[str]]) -> Iterator[tuple[int, re.Match[str], int]]:
    """Each mark's offset, with the opening and the end of its note. A mark that two notes could answer gets none."""
    notes, marks = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for index, opening in enumerate(openings):
        notes[_name(opening)].append(index)
    for mark in _MARK.finditer(text):
        if mark.start() and text[mark.start() - 1] != "\n":
            marks[_name(mark)].append(mark.start())
    numbers = {int(name) for name in notes if name.isdecimal()}
    for name, indexes in notes.items():
        if name.isdecimal() and name != "1" and numbers.isdisjoint((int(name) - 1, int(name) + 1)):
            continue  # Notes count on, where the line numbers of a poem go in fives.
        for offset, index in _in_turn(marks[name], [openings[each].start() for each in indexes]):
            opening, following = openings[indexes[index]], openings[indexes[index] + 1 : indexes[index] + 2]
            end = paragraph_end(text, opening.start())
            yield offset, opening, min([end, *(each.start() for each in following)])


def _name(mark: re.Match[str]) -> str:
    return normalize("NFKC", mark[mark.lastindex or 0])


def _in_turn(marks: list[int], notes: list[int]) -> Iterator[tuple[int, int]]:
    """Marks of one name, each with the index of its note. The numbers may start again in each chapter."""
    if len(marks) == len(notes) and all(mark < note for mark, note in zip(marks, notes, strict=True)):
        yield from zip(marks, range(len(notes)), strict=True)
    else:
        for index, (previous, note) in enumerate(zip([0, *notes], notes, strict=False)):
            between = marks[bisect_left(marks, previous) : bisect_left(marks, note)]
            yield from ((mark, index) for mark in between if len(between) == 1)


def paragraph_end(text: str, start: int) -> int:
    """Where the paragraph that holds an offset ends. A note's number that stands alone is no paragraph."""
    number = _LONE_NUMBER.match(text, start)
    found = _PARAGRAPH_END.search(text, number.end() if number else start)
    return found.start() if found else len(text)
