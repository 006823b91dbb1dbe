"""The store for large libraries: a collection on a Qdrant server or cluster."""

import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from pydantic import PrivateAttr
from qdrant_client import QdrantClient, models

from alexandria_li.errors import StoreError, UsageError
from alexandria_li.nodes import Level, Payload
from alexandria_li.notices import upkeep, warn
from alexandria_li.settings import DEFAULT_COLLECTION, AlexandriaSettings
from alexandria_li.stores.filters import Filter, all_of, at_level, is_empty, none_of
from alexandria_li.stores.points import WRITE_BATCH, Fields, Hit, Point, Search, batches, point_id
from alexandria_li.stores.server import indexes, moving
from alexandria_li.stores.server import schema as schemas
from alexandria_li.stores.server.client_types import from_record, to_batches, to_filter, to_selector, to_vector_update
from alexandria_li.stores.server.collection import Collection
from alexandria_li.stores.server.connection import Connection
from alexandria_li.stores.server.failures import TimeLimitError
from alexandria_li.stores.server.halving import in_halves
from alexandria_li.stores.server.searching import to_hits, to_requests
from alexandria_li.stores.vector_store import LibraryStore

logger = logging.getLogger(__name__)

_MAX_DISTINCT = 1_000_000
_HAS_VECTOR_SINCE = (1, 13)  # The version that can filter by whether a point has a vector.
_TALLY_PAGE = 4096


class ServerQdrantStore(LibraryStore):
    """A LlamaIndex vector store in a collection at a URL, or behind a `QdrantClient`.

    The collection may be another program's. Reading never changes it, and the first write adds the
    payload indexes and vector fields that it lacks.
    """

    url: str
    collection_name: str = DEFAULT_COLLECTION
    dense_vector_name: str | None = None

    _connection: Connection = PrivateAttr()
    _settings: AlexandriaSettings = PrivateAttr()
    _collection: Collection = PrivateAttr()
    _writer: threading.RLock = PrivateAttr(default_factory=threading.RLock)
    _depth: int = PrivateAttr(default=0)
    _can_fence: bool = PrivateAttr(default=False)
    _has_moved_upper: bool = PrivateAttr(default=False)

    def __init__(
        self,
        server: str | QdrantClient | None = None,
        collection_name: str = DEFAULT_COLLECTION,
        *,
        settings: AlexandriaSettings | None = None,
        **options: Any,
    ) -> None:
        if not re.fullmatch(r'(?!\.+$)[^<>:"/\\|?*\x00-\x1f]{1,255}', collection_name):
            raise UsageError(f"{collection_name!r} cannot name a collection. Use letters, digits, '-' and '_'.")
        settings = settings or AlexandriaSettings()
        saved_url = options.pop("url", "")  # As `from_json` and `pickle` give it.
        connection = Connection(saved_url if server is None else server, settings)
        super().__init__(url=connection.address, collection_name=collection_name, **options)  # type: ignore[call-arg]
        self._connection, self._settings = connection, settings
        self._collection = Collection(
            connection, collection_name, self.dense_vector_name, settings.alexandria_qdrant_timeout
        )

    @classmethod
    def class_name(cls) -> str:
        return "ServerQdrantStore"

    @property
    def client(self) -> QdrantClient:
        return self._connection.client

    @property
    def location(self) -> str:
        return f"{self.url}/collections/{self.collection_name}"

    @property
    def dimension(self) -> int | None:
        return schema.dimension if (schema := self._collection.schema()) else None

    @property
    def has_keywords(self) -> bool:
        return schema.has_keywords if (schema := self._collection.schema()) else True

    @property
    def has_muvera(self) -> bool:
        return schema.has_muvera if (schema := self._collection.schema()) else False

    @property
    def excludes_other_writers(self) -> bool:
        return False

    def size(self) -> int:
        """It is the server's own estimate, which may be too high while it rebuilds a segment."""
        return schema.size if (schema := self._collection.fresh_schema()) else 0

    def can_filter_by(self, key: str) -> bool:
        if (schema := self._collection.schema()) is None or self._connection.is_local_mode:
            return True
        return schema.has_index(key) or not (schema.is_large or schema.is_strict)

    def add_muvera_field(self, size: int) -> None:
        raise UsageError(
            "MUVERA is not offered on a server, where its field would cost every point about 9 kB, encoded or not. "
            "Embed without it, and rerank with the cross-encoder, or keep these books in a folder."
        )

    def shortcomings(self) -> list[str]:
        if (schema := self._collection.fresh_schema()) is None:
            return []
        found = schemas.shortcomings(self._connection, schema)
        if not self.can_filter_by("chunk_level"):
            return [*found, indexes.NO_INDEXES]
        can_move = schema.has_pooled or schemas.can_add_fields(self._connection.version())
        if can_move and self.can_filter_by("revision") and self.first(moving.unmoved(schema.dense_name), ()):
            found.append(moving.NOT_MOVED)
        return found

    def add_keyword_fields(self) -> bool:
        with self.writing():
            if (schema := self._collection.schema()) and not schema.has_keywords:
                schemas.add_keyword_fields(self._connection, self.collection_name, schema)
                self._collection.fresh_schema()
        return self.has_keywords

    def books_without_keywords(self) -> list[str]:
        can_tell = self.has_keywords and (self._connection.version() or _HAS_VECTOR_SINCE) >= _HAS_VECTOR_SINCE
        return super().books_without_keywords() if can_tell else []

    def create(self, dimension: int) -> None:
        with self.writing():
            if (schema := self._collection.schema()) is None:
                schemas.create_collection(self._connection, self.collection_name, dimension, self._settings)
                self._prepare()
            # Passages that are stored without keywords would lose every vote to newer ones.
            elif not (schema.has_keywords or self.first(at_level(Level.PASSAGE), ()) or self.add_keyword_fields()):
                warn(*map(upkeep, self.shortcomings()))

    def upsert(self, points: Sequence[Point], only_if: Filter | None = None) -> None:
        if (schema := self._collection.schema()) is None:
            raise StoreError(f"There is no collection at {self.location}. Run this again to make it anew.")
        condition = None if only_if is None else to_filter(only_if)
        for batch in to_batches(points, schema):
            in_halves(batch, lambda part: self._collection.write("upsert", points=part, update_filter=condition))

    def set_payload(self, where: Filter, values: Payload, under: str | None = None) -> None:
        self._collection.write("set_payload", payload=values, points=to_filter(where), key=under)

    def set_vectors(self, points: Sequence[Point]) -> None:
        """A point that another writer has deleted is passed over."""
        if schema := self._collection.schema():
            for batch in batches(points, WRITE_BATCH):
                self._collection.update_vectors([to_vector_update(point, schema) for point in batch])

    def delete_points(self, where: Filter) -> None:
        self._collection.write("delete", points_selector=to_filter(where))

    def retrieve(self, ids: Sequence[str], fields: Fields = None, *, vectors: bool = False) -> list[Point]:
        if not ids or (schema := self._collection.schema()) is None:
            return []
        wanted = list(dict.fromkeys(each.lower() for each in ids))
        parts = in_halves(
            [point_id(each) for each in wanted],
            lambda part: self._collection.call(
                "retrieve", ids=part, with_payload=to_selector(fields), with_vectors=vectors
            ),
        )
        found = {str(record.id): from_record(record, schema, fields) for record in chain.from_iterable(parts)}
        return [found[each] for each in wanted if each in found]

    def scroll(
        self, where: Filter | None, fields: Fields = None, *, vectors: bool = False, page_size: int = 512
    ) -> Iterator[Point]:
        return self._collection.scroll(where, fields, vectors, page_size)

    def firsts(self, filters: Sequence[Filter], fields: Fields = None) -> list[Point | None]:
        if (schema := self._collection.schema()) is None:
            return [None for _ in filters]
        selector = to_selector(fields)
        requests = [models.QueryRequest(filter=to_filter(each), limit=1, with_payload=selector) for each in filters]
        answers = self._collection.query(requests)
        return [from_record(each.points[0], schema, fields) if each.points else None for each in answers]

    def _search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        if (schema := self._collection.schema()) is None:
            return [[] for _ in searches]
        if not self.can_filter_by("chunk_level"):
            warn(indexes.NO_INDEXES)
        groups = [to_requests(search, schema) for search in searches]
        requests = list(chain.from_iterable(groups))
        if self._connection.is_local_mode:  # It searches exactly, and warns if it is told how to approximate.
            requests = [request.model_copy(update={"params": None}) for request in requests]
        answers = self._collection.query(requests)
        return [
            to_hits(search, list(islice(answers, len(group))), schema)
            for search, group in zip(searches, groups, strict=True)
        ]

    def count(self, where: Filter | None = None) -> int:
        return self._collection.call("count", count_filter=to_filter(where)).count if self._collection.schema() else 0

    def distinct(self, key: str, where: Filter | None = None) -> dict[str, int]:
        if (schema := self._collection.schema()) is None:
            return {}
        if schema.indexes.get(key) == models.PayloadSchemaType.KEYWORD:
            facet = self._collection.call("facet", key=key, facet_filter=to_filter(where), limit=_MAX_DISTINCT)
            return {str(hit.value): hit.count for hit in facet.hits if hit.count}
        # The server counts only by an index, and making one is not a reader's business.
        remedy = indexes.remedy(self.collection_name, schema, key)
        if is_slow := schema.is_large and not self._connection.is_local_mode:
            logger.warning(
                "Reading up to %s points, since %s has no keyword index. %s", f"{schema.size:,}", key, remedy
            )
        tally: Counter[str] = Counter()
        try:
            for point in self.scroll(all_of(where, none_of(is_empty(key))), [key], page_size=_TALLY_PAGE):
                values = value if isinstance(value := point.payload.get(key), list) else [value]
                tally.update({each for each in values if isinstance(each, str)})
        except TimeLimitError:
            if is_slow:
                raise self._collection.too_slow(schema, key) from None
            raise
        return dict(tally)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps out only this store's other threads, since a server has no locks."""
        with self._writer:
            self._depth += 1
            try:
                if self._depth == 1:
                    self._prepare()
                yield
            finally:
                self._depth -= 1

    def flush(self) -> None:
        """Each write has waited for the server to log and apply it."""

    def optimize(self) -> None:
        """The server optimises by itself. It only has to be told if quantization is now wanted."""
        schema = self._collection.schema()
        if schema and self._settings.alexandria_qdrant_quantization and not schema.is_quantized:
            schemas.quantize(self._connection, self.collection_name, schema)
            self._collection.fresh_schema()

    def close(self) -> None:
        self._connection.close()

    def _prepare(self) -> None:
        """Make the collection ready for writing, if it exists."""
        if not self._can_fence:
            schemas.check_can_fence(self._connection)
            self._can_fence = True
        if (schema := self._collection.fresh_schema()) is None:  # Another writer may have changed the layout.
            return
        has_new_index = indexes.add_missing(self._connection, self.collection_name, schema)
        has_new_field = not schema.has_pooled and schemas.add_pooled_field(self._connection, self.collection_name)
        if has_new_index or has_new_field:
            self._collection.fresh_schema()
        if has_new_field or (schema.has_pooled and not self._has_moved_upper):
            moving.move_upper_vectors(self._collection, schema.dense_name)
            self._has_moved_upper = True
