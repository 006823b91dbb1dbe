"""Reading an open shard, by the engine's public calls."""

from collections.abc import Iterator, Sequence
from typing import Any

import qdrant_edge as edge

from alexandria_li.stores.edge.conversions import from_record, to_filter, to_selector
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.points import Fields, Point, point_id

PAGE = 512
Vectors = bool | list[str]  # All, none, or those in the fields of these names.


def page_of(
    shard: edge.EdgeShard, offset: Any, size: int, where: Filter | None, fields: Fields, vectors: Vectors
) -> tuple[list[Point], Any]:
    """Some points, and the offset of the next page or None."""
    records, following = shard.scroll(edge.ScrollRequest(offset, size, to_filter(where), to_selector(fields), vectors))
    return [from_record(record) for record in records], following


def scroll(
    shard: edge.EdgeShard, where: Filter | None, fields: Fields = None, vectors: Vectors = False
) -> Iterator[Point]:
    offset = None
    while True:
        points, offset = page_of(shard, offset, PAGE, where, fields, vectors)
        yield from points
        if offset is None:
            return


def retrieve(shard: edge.EdgeShard, ids: Sequence[str], fields: Fields = None, vectors: bool = False) -> list[Point]:
    return [from_record(each) for each in shard.retrieve(list(map(point_id, ids)), to_selector(fields), vectors)]


def count(shard: edge.EdgeShard, where: Filter | None = None) -> int:
    return shard.count(edge.CountRequest(True, to_filter(where)))
