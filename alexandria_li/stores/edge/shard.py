"""An open shard, in our own types, by the engine's public calls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from alexandria_li.nodes import Payload
from alexandria_li.stores.edge.conversions import (
    from_payload,
    from_record,
    from_scored,
    to_edge_point,
    to_filter,
    to_payload,
    to_request,
    to_selector,
    to_vector_update,
)
from alexandria_li.stores.edge.dictionary import CODE, DICTIONARY, Dictionary
from alexandria_li.stores.edge.layout import HALF
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.points import Fields, Hit, Point, Search, point_id

PAGE = 512
Vectors = bool | list[str]  # All, none, or those in the fields of these names.

_MOST_DISTINCT = 1_000_000


class Shard:
    """One that was made in format version 1 is not encoded: it keeps every field in every point."""

    def __init__(self, path: Path, dictionary: Path | None = None) -> None:
        self._dictionary = Dictionary(dictionary := dictionary or path / DICTIONARY)
        self.engine = edge.EdgeShard.load(str(path))
        self._is_encoded = dictionary.exists() or CODE in self.engine.info().payload_schema  # Either may be lost.

    def size(self) -> int:
        return self.engine.info().points_count

    def count(self, where: Filter | None = None) -> int:
        return self.engine.count(edge.CountRequest(True, self._filter(where)))

    def distinct(self, key: str, where: Filter | None = None) -> dict[str, int]:
        if self._is_encoded and self._dictionary.has_all_values_of(key):
            return self._dictionary.tally(key, self._facet(CODE, where))
        return self._facet(key, where)

    def retrieve(self, ids: Sequence[str], fields: Fields = None, vectors: bool = False) -> list[Point]:
        records = self.engine.retrieve(list(map(point_id, ids)), self._selector(fields), vectors)
        return [from_record(each, self._payload(each.payload, fields)) for each in records]

    def page(
        self, offset: Any, size: int, where: Filter | None, fields: Fields, vectors: Vectors
    ) -> tuple[list[Point], Any]:
        """Some points, and the offset of the next page or None."""
        request = edge.ScrollRequest(offset, size, self._filter(where), self._selector(fields), vectors)
        records, following = self.engine.scroll(request)
        return [from_record(each, self._payload(each.payload, fields)) for each in records], following

    def scroll(self, where: Filter | None, fields: Fields = None, vectors: Vectors = False) -> Iterator[Point]:
        offset = None
        while True:
            points, offset = self.page(offset, PAGE, where, fields, vectors)
            yield from points
            if offset is None:
                return

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        requests = [to_request(each, self._filter(each.where), self._selector(each.fields)) for each in searches]
        return [
            [from_scored(hit, search, self._payload(hit.payload, search.fields)) for hit in hits]
            for search, hits in zip(searches, self.engine.query_batch(edge.QueryBatchRequest(requests)), strict=True)
        ]

    def encode(self, points: Sequence[Point]) -> list[Point]:
        """The points as `upsert` takes them. What they have in common is stored once, so give a whole book."""
        payloads = [to_payload(point.payload) for point in points]
        payloads = self._dictionary.encode(payloads) if self._is_encoded else payloads
        return [replace(point, payload=payload) for point, payload in zip(points, payloads, strict=True)]

    def upsert(self, encoded: Sequence[Point], only_if: Filter | None = None) -> None:
        self.engine.update(edge.UpdateOperation.upsert_points(list(map(to_edge_point, encoded)), self._filter(only_if)))

    def set_vectors(self, points: Sequence[Point]) -> None:
        self.engine.update(edge.UpdateOperation.update_vectors(list(map(to_vector_update, points))))

    def delete(self, where: Filter) -> None:
        self.engine.update(edge.UpdateOperation.delete_points_by_filter(self._filter(where)))

    def add_dense_field(self, name: str, size: int) -> None:
        self.engine.update(edge.UpdateOperation.create_dense_vector(name, size, edge.Distance.Dot, datatype=HALF))
        self.flush()

    def count_undecodable(self) -> int:
        """How many points have a code that the dictionary has lost."""
        codes = self._facet(CODE) if self._is_encoded else {}
        return sum(count for code, count in codes.items() if code not in self._dictionary)

    def tidy_dictionary(self) -> None:
        """Forget the fields that no point has any more. It must have been flushed."""
        if self._is_encoded and len(codes := self._facet(CODE)) < _MOST_DISTINCT:  # Or there may be more.
            self._dictionary.keep_only(codes.keys())

    def flush(self) -> None:
        self.engine.flush()

    def close(self) -> None:
        self.engine.close()

    def _facet(self, key: str, where: Filter | None = None) -> dict[str, int]:
        hits = self.engine.facet(edge.FacetRequest(key, _MOST_DISTINCT, False, self._filter(where))).hits
        return {str(hit.value): hit.count for hit in hits if hit.count}

    def _filter(self, where: Filter | None) -> Any:
        return to_filter(self._dictionary.translate(where) if self._is_encoded and where is not None else where)

    def _selector(self, fields: Fields) -> bool | list[str]:
        if (keys := to_selector(fields)) is None:
            return True
        return [*keys, CODE] if keys else False

    def _payload(self, stored: Payload | None, fields: Fields) -> Payload:
        return from_payload(self._dictionary.decode(stored or {}, to_selector(fields)))
