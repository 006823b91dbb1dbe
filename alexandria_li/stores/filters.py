"""Filters, written in Qdrant's JSON form, which both the embedded engine and a server take."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from alexandria_li.codec import APEX_STATE, GENERATION
from alexandria_li.nodes import BookInfo, Level, node_id

Filter = dict[str, Any]

_PAST_THE_END = 2**31


def all_of(*conditions: Filter | None) -> Filter:
    """One `all_of` inside another is flattened, since the engine checks a nested filter more slowly."""
    parts = (each["must"] if each.keys() == {"must"} else [each] for each in conditions if each)
    return {"must": list(chain.from_iterable(parts))}


def any_of(first: Filter, *others: Filter) -> Filter:
    """It takes at least one condition, because to Qdrant an empty `should` matches everything."""
    return {"should": [first, *others]}


def none_of(*conditions: Filter) -> Filter:
    return {"must_not": list(conditions)}


def equals(key: str, value: str | int) -> Filter:
    return {"key": key, "match": {"value": str(value) if isinstance(value, str) else value}}


def one_of(key: str, values: Iterable[str] | Iterable[int]) -> Filter:
    return {"key": key, "match": {"any": list(values)}}


def between(key: str, first: float, last: float) -> Filter:
    return {"key": key, "range": {"gte": first, "lte": last}}


def is_empty(key: str) -> Filter:
    return {"is_empty": {"key": key}}


def has_id(ids: Iterable[str]) -> Filter:
    return {"has_id": list(ids)}


def written_before(generation: int) -> Filter:
    """Points that bear no generation are older than any."""
    return none_of({"key": GENERATION, "range": {"gte": generation}})


def at_level(*levels: Level) -> Filter:
    return one_of("chunk_level", [level.value for level in levels])


def of_book(book: BookInfo, level: Level) -> Filter:
    """One level of this revision of the book."""
    return all_of(equals("book_id", book.id), at_level(level), equals("revision", book.revision))


def points_between(book: BookInfo, first: Sequence[int], last: Sequence[int]) -> Filter:
    """The passages from one `Address` to another, with their chapters and those chapters' sections."""
    chapters = [node_id(book.revision, Level.CHAPTER, at) for at in range(first[0], last[0] + 1)]
    sections = all_of(at_level(Level.SECTION, Level.ABSTRACT), one_of("parent_id", chapters))  # They only vote.
    return any_of(passages_between(book, first, last), has_id(chapters), sections)


def passages_between(book: BookInfo, first: Sequence[int], last: Sequence[int]) -> Filter:
    """The passages from one `Address` to another."""

    def in_chapter(index: int, start: int, end: int) -> Filter:
        chapter = equals("parent_id", node_id(book.revision, Level.CHAPTER, index))
        return all_of(chapter, between("sequence_index", start, end))

    if first[0] == last[0]:
        return all_of(at_level(Level.PASSAGE), in_chapter(first[0], first[1], last[1]))
    inner = [node_id(book.revision, Level.CHAPTER, index) for index in range(first[0] + 1, last[0])]
    ends = (in_chapter(first[0], first[1], _PAST_THE_END), in_chapter(last[0], 0, last[1]))
    return all_of(at_level(Level.PASSAGE), any_of(*ends, one_of("parent_id", inner)))


LEGACY = all_of(is_empty("chunk_level"), is_empty("parent_id"))
NODES = none_of(at_level(Level.LIBRARY, Level.BOOK, Level.REPLY))  # All but our own bookkeeping.
APEXES = equals("state", APEX_STATE)
