"""Stretches of a book, from one passage to another, as filters."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.pyramid.shape import split_evenly
from alexandria_li.stores.filters import Filter, all_of, any_of, at_level, between, equals, one_of

Place = Sequence[int]  # A chapter's index, and a passage's index in that chapter.

_PAST_THE_END = 2**31


def passages_between(revision: str, first: Place, last: Place) -> Filter:
    def in_chapter(index: int, start: int, end: int) -> Filter:
        chapter = equals("parent_id", node_id(revision, Level.CHAPTER, index))
        return all_of(chapter, between("sequence_index", start, end))

    if first[0] == last[0]:
        return all_of(at_level(Level.PASSAGE), in_chapter(first[0], first[1], last[1]))
    inner = [node_id(revision, Level.CHAPTER, index) for index in range(first[0] + 1, last[0])]
    ends = (in_chapter(first[0], first[1], _PAST_THE_END), in_chapter(last[0], 0, last[1]))
    return all_of(at_level(Level.PASSAGE), any_of(*ends, one_of("parent_id", inner)))


def equal_stretches(chapters: Sequence[Payload], count: int) -> list[tuple[Place, Place]]:
    """The first and last passages of `count` stretches that tile these chapters."""
    starts = list(accumulate((chapter["child_count"] for chapter in chapters), initial=0))

    def place(passage: int) -> Place:
        index = bisect_right(starts, passage) - 1
        return chapters[index]["section_index"], passage - starts[index]

    return [(place(part[0]), place(part[-1])) for part in split_evenly(range(starts[-1]), count)]
