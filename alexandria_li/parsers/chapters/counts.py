"""Numbered headings that the markup sets as plain text, found by the gaps that they leave in a count."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from alexandria_li.book import Book, Heading
from alexandria_li.parsers.chapters.numbering import WORDED, labels_in_context, one_title_each
from alexandria_li.readers.labels import DIVISIONS, Label, label_of, role_of
from alexandria_li.readers.line_headings import line_headings

_Labels = Sequence[Label | None]

_LINE = re.compile(r"^\S.{0,299}$", re.MULTILINE)
# In characters.
_LONG_ENTRY = 60_000
_PART_OPENING = 600
_SHORTEST_CHAPTER = 300  # The lines of a contents list are closer together.
_MOST_OF_A_BOOK = 2 / 3


def with_counts_completed(book: Book, headings: Sequence[Heading]) -> list[Heading]:
    found = one_title_each(book, sorted(headings, key=lambda each: each.offset))
    for missing in (_skipped, _after_the_last, _inside_long_entries, _divisions_before_firsts, _first_divisions):
        # A part that starts where its first chapter does comes before it.
        found = sorted([*missing(book, found, labels_in_context(found)), *found], key=lambda each: each.offset)
    return found


def _labelled_lines(text: str, start: int, end: int) -> Iterator[tuple[re.Match[str], Label]]:
    return ((line, label) for line in _LINE.finditer(text, start, end) if (label := label_of(line[0])))


def _skipped(book: Book, headings: Sequence[Heading], labels: _Labels) -> Iterator[Heading]:
    """The "Chapter 4" between 3 and 5, and the first chapters before a count that opens with the third."""
    last: dict[str, tuple[int, int]] = {}  # By kind, the number and the offset of the latest.
    for heading, label in zip(headings, labels, strict=True):
        if not (label and label.number):
            continue
        number, start = last.get(label.kind, (0, -1))
        last[label.kind] = label.number, heading.offset
        if label.number <= number + 1 or (not number and label.kind != "chapter"):
            continue
        end, lines = heading.offset, list(_labelled_lines(book.text, start + 1, heading.offset))
        wanted = label.number - 1
        for line, own in reversed(lines):
            is_plain_enough = own.kind in WORDED or not own.name  # "4. Beat the eggs" may be a list's.
            if own[:2] == (label.kind, wanted) and is_plain_enough and wanted > number:
                if end - line.end() < _SHORTEST_CHAPTER:
                    break
                yield Heading(line.start(), line[0], heading.depth)
                end, wanted = line.start(), wanted - 1


def _after_the_last(book: Book, headings: Sequence[Heading], labels: _Labels) -> Iterator[Heading]:
    """The chapters that count on from the last one that is marked."""
    chapters = [
        (each, label.number) for each, label in zip(headings, labels, strict=True) if label and label.kind == "chapter"
    ]
    for last, number in chapters[-1:]:
        start, end = last.offset, next((each.offset for each in headings if each.offset > last.offset), len(book.text))
        for line, label in _labelled_lines(book.text, start + 1, end):
            if number and label[:2] == ("chapter", number + 1) and line.start() - start > _SHORTEST_CHAPTER:
                yield Heading(line.start(), line[0], last.depth)
                start, number = line.start(), number + 1


def _inside_long_entries(book: Book, headings: Sequence[Heading], labels: _Labels) -> Iterator[Heading]:
    """Where a heading has most of the book, it is no guide, and the text's lines are read by themselves instead."""
    ends = [*(each.offset for each in headings[1:]), len(book.text)]
    for heading, own, end in zip(headings, labels, ends, strict=False):
        is_long = _LONG_ENTRY < end - heading.offset < _MOST_OF_A_BOOK * len(book.text)
        if not is_long or role_of(heading.title) not in (None, "prose"):
            continue
        lines = (
            (line, label_of(line.title)) for line in line_headings(book.text, heading.offset + len(heading.title), end)
        )
        inner = [
            (line, label)
            for line, label in lines
            if label and label.kind in WORDED and not (own and own.kind == label.kind)
        ]
        steps = sum(a.kind == b.kind and (a.number or 0) + 1 == b.number for (_, a), (_, b) in pairwise(inner))
        if steps >= max(2, len(inner) / 2):
            yield from (line._replace(depth=heading.depth + 1) for line, _ in inner)


def _divisions_before_firsts(book: Book, headings: Sequence[Heading], labels: _Labels) -> Iterator[Heading]:
    """Where chapters are counted from 1 several times, the "VOL. II" just before each first one."""
    firsts = [at for at, label in enumerate(labels) if label and label.is_first and label.kind not in DIVISIONS]
    for index in firsts if len(firsts) > 1 else ():
        heading, start = headings[index], max(headings[index].offset - _PART_OPENING, 0)
        if any(labels[at] and headings[at].offset >= start - _PART_OPENING for at in range(max(index - 3, 0), index)):
            continue
        lines = _labelled_lines(book.text, start, heading.offset)
        for line in [line for line, label in lines if label.kind in DIVISIONS and not label.name][-1:]:
            yield Heading(line.start(), line[0], heading.depth)


def _first_divisions(book: Book, headings: Sequence[Heading], labels: _Labels) -> Iterator[Heading]:
    """Before "Book II", the "Book I" that only a title page or the contents page names."""
    for kind in DIVISIONS:
        index = next((at for at, label in enumerate(labels) if label and label.kind == kind), 0)
        following = next(filter(None, labels[index + 1 :]), None)
        if not (index and following and (own := labels[index]) and own.number == 2):
            continue
        firsts = [
            each
            for each, label in zip(headings, labels[:index], strict=False)
            if label and label[:2] == (following.kind, 1)
        ]
        for first in firsts[-1:] if following.kind != kind else ():
            named = [line for line, label in _labelled_lines(book.text, 0, first.offset) if label[:2] == (kind, 1)]
            for line in named[-1:]:
                yield Heading(first.offset, line[0].strip(" —"), min(first.depth, headings[index].depth))
