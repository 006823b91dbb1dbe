"""Dividing a shard's points into the sets that are written together: as a rule, a book."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from alexandria_li.nodes import Payload
from alexandria_li.stores.edge.shard import Shard, Vectors
from alexandria_li.stores.filters import all_of, equals, is_empty
from alexandria_li.stores.points import Fields, Point

# A book's tree and entry, another parser's document, a legacy book, a book's saved replies, the header.
GROUP_KEYS = ("book_id", "doc_id", "book_title", "parent_id", "chunk_level")


class Group(NamedTuple):
    """The first of `GROUP_KEYS` that a point has, and its value if a filter can match that."""

    key: str
    value: str | int | None


def group_of(payload: Payload) -> Group:
    for key in GROUP_KEYS:
        if (value := payload.get(key)) not in (None, []):
            can_match = isinstance(value, str) or (type(value) is int and abs(value) < 2**63)
            return Group(key, value if can_match else None)
    return Group("", None)


def groups_of(points: Iterable[Point]) -> set[Group]:
    return {group_of(point.payload) for point in points}


def all_groups(shard: Shard) -> set[Group]:
    return groups_of(shard.scroll(None, GROUP_KEYS))


def points_in(shard: Shard, group: Group, fields: Fields = None, vectors: Vectors = False) -> Iterator[Point]:
    """By id."""
    earlier = GROUP_KEYS[: GROUP_KEYS.index(group.key)] if group.key else GROUP_KEYS
    where = all_of(None if group.value is None else equals(group.key, group.value), *map(is_empty, earlier))
    found = shard.scroll(where, fields, vectors)
    return (point for point in found if group_of(point.payload) == group)
