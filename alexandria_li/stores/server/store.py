"""The store for large libraries: a collection on a Qdrant server or cluster."""

import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import PrivateAttr
from qdrant_client import QdrantClient, models

from alexandria_li.errors import StoreError, UsageError
from alexandria_li.nodes import Level, Payload
from alexandria_li.notices import warn
from alexandria_li.settings import DEFAULT_COLLECTION, AlexandriaSettings
from alexandria_li.stores.filters import Filter, all_of, at_level, is_empty, none_of
from alexandria_li.stores.points import WRITE_BATCH, Fields, Hit, Point, Search, point_id
from alexandria_li.stores.server import schema as schemas
from alexandria_li.stores.server.client_types import (
    from_record,
    from_scored,
    to_batches,
    to_filter,
    to_request,
    to_selector,
    to_vector_update,
)
from alexandria_li.stores.server.connection import Connection
from alexandria_li.stores.vector_store import LibraryStore

NO_INDEXES = (
    "This collection has no payload indexes, so searching it is slow. "
    "`alexandria migrate --apply --limit 0` adds them and changes no text."
)
_SCHEMA_SECONDS = 10  # How long a change that another process makes to the layout may go unseen.
_MAX_DISTINCT = 1_000_000
_HAS_VECTOR_SINCE = (1, 13)  # The version that can filter by whether a point has a vector.
_TALLY_PAGE = 4096
_SERVER_TIMEOUT_SECONDS = 60  # Its own limit on a request that names none.


class ServerQdrantStore(LibraryStore):
    """A LlamaIndex vector store in a collection at a URL, or behind a `QdrantClient`.

    The collection may be another program's. Reading never changes it, and the first write adds the
    payload indexes and keyword fields that it lacks.
    """

    url: str
    collection_name: str = DEFAULT_COLLECTION
    dense_vector_name: str | None = None

    _connection: Connection = PrivateAttr()
    _settings: AlexandriaSettings = PrivateAttr()
    _known: tuple[float, schemas.Schema] | None = PrivateAttr(default=None)
    _writer: threading.RLock = PrivateAttr(default_factory=threading.RLock)
    _depth: int = PrivateAttr(default=0)
    _can_fence: bool = PrivateAttr(default=False)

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
        return schema.dimension if (schema := self._schema()) else None

    @property
    def has_keywords(self) -> bool:
        return schema.has_keywords if (schema := self._schema()) else True

    @property
    def has_muvera(self) -> bool:
        return schema.has_muvera if (schema := self._schema()) else False

    @property
    def excludes_other_writers(self) -> bool:
        return False

    def size(self) -> int:
        """It is the server's own estimate, which may be too high while it rebuilds a segment."""
        self._known = None
        return schema.size if (schema := self._schema()) else 0

    def can_filter_by(self, key: str) -> bool:
        if (schema := self._schema()) is None or self._connection.is_local_mode:
            return True
        return schema.has_index(key) or not (schema.is_large or schema.is_strict)

    def add_muvera_field(self, size: int) -> None:
        with self.writing():
            schemas.add_muvera_field(self._connection, self.collection_name, size)
            self._known = None

    def shortcomings(self) -> list[str]:
        return schemas.shortcomings(self._connection, schema) if (schema := self._schema()) else []

    def add_keyword_fields(self) -> bool:
        with self.writing():
            if (schema := self._schema()) and not schema.has_keywords:
                schemas.add_keyword_fields(self._connection, self.collection_name, schema)
                self._known = None
        return self.has_keywords

    def books_without_keywords(self) -> list[str]:
        can_tell = self.has_keywords and (self._connection.version() or _HAS_VECTOR_SINCE) >= _HAS_VECTOR_SINCE
        return super().books_without_keywords() if can_tell else []

    def create(self, dimension: int) -> None:
        with self.writing():
            if (schema := self._schema()) is None:
                schemas.create_collection(self._connection, self.collection_name, dimension, self._settings)
                self._prepare()
            # Passages that are stored without keywords would lose every vote to newer ones.
            elif not (schema.has_keywords or self.first(at_level(Level.PASSAGE), ()) or self.add_keyword_fields()):
                for shortcoming in self.shortcomings():
                    warn(shortcoming)

    def upsert(self, points: Sequence[Point], only_if: Filter | None = None) -> None:
        if (schema := self._schema()) is None:
            raise StoreError(f"There is no collection at {self.location}. Run this again to make it anew.")
        for batch in to_batches(points, schema):
            self._write("upsert", points=batch, update_filter=None if only_if is None else to_filter(only_if))

    def set_payload(self, where: Filter, values: Payload, under: str | None = None) -> None:
        self._write("set_payload", payload=values, points=to_filter(where), key=under)

    def set_vectors(self, points: Sequence[Point]) -> None:
        if schema := self._schema():
            for start in range(0, len(points), WRITE_BATCH):
                batch = points[start : start + WRITE_BATCH]
                self._write("update_vectors", points=[to_vector_update(point, schema) for point in batch])

    def delete_points(self, where: Filter) -> None:
        self._write("delete", points_selector=to_filter(where))

    def retrieve(self, ids: Sequence[str], fields: Fields = None, *, vectors: bool = False) -> list[Point]:
        if not ids or (schema := self._schema()) is None:
            return []
        wanted = list(dict.fromkeys(each.lower() for each in ids))
        records = self._call(
            "retrieve",
            ids=[point_id(each) for each in wanted],
            with_payload=to_selector(fields),
            with_vectors=vectors,
        )
        found = {str(record.id): from_record(record, schema, fields) for record in records}
        return [found[each] for each in wanted if each in found]

    def scroll(
        self, where: Filter | None, fields: Fields = None, *, vectors: bool = False, page_size: int = 512
    ) -> Iterator[Point]:
        offset = None
        while schema := self._schema():
            records, offset = self._call(
                "scroll",
                scroll_filter=to_filter(where),
                limit=page_size,
                offset=offset,
                with_payload=to_selector(fields),
                with_vectors=vectors,
            )
            yield from (from_record(record, schema, fields) for record in records)
            if offset is None:
                return

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        found: list[list[Hit]] = [[] for _ in searches]
        if (schema := self._schema()) is None:
            return found
        if schema.is_large and "chunk_level" not in schema.indexes and not self._connection.is_local_mode:
            warn(NO_INDEXES)
        possible = {index: each for index, each in enumerate(searches) if schema.has_field(each.using)}
        requests = [to_request(search, schema) for search in possible.values()]
        if self._connection.is_local_mode:  # It searches exactly, and warns if it is told how to approximate.
            requests = [request.model_copy(update={"params": None}) for request in requests]
        responses = self._call("query_batch_points", requests=requests) if requests else []
        for (index, search), response in zip(possible.items(), responses, strict=True):
            found[index] = [from_scored(hit, search, schema) for hit in response.points]
        return found

    def count(self, where: Filter | None = None) -> int:
        return self._call("count", count_filter=to_filter(where)).count if self._schema() else 0

    def distinct(self, key: str, where: Filter | None = None) -> dict[str, int]:
        schema = self._schema()
        if schema and schema.indexes.get(key) == models.PayloadSchemaType.KEYWORD:
            facet = self._call("facet", key=key, facet_filter=to_filter(where), limit=_MAX_DISTINCT)
            return {str(hit.value): hit.count for hit in facet.hits if hit.count}
        # The server counts only by an index, and making one is not a reader's business.
        tally: Counter[str] = Counter()
        for point in self.scroll(all_of(where, none_of(is_empty(key))), [key], page_size=_TALLY_PAGE):
            values = value if isinstance(value := point.payload.get(key), list) else [value]
            tally.update({each for each in values if isinstance(each, str)})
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
        schema = self._schema()
        if schema and self._settings.alexandria_qdrant_quantization and not schema.is_quantized:
            schemas.quantize(self._connection, self.collection_name, schema)
            self._known = None

    def close(self) -> None:
        self._connection.close()

    def _schema(self) -> schemas.Schema | None:
        if (known := self._known) and time.monotonic() - known[0] < _SCHEMA_SECONDS:
            return known[1]
        schema = schemas.read_schema(self._connection, self.collection_name, self.dense_vector_name)
        self._known = (time.monotonic(), schema) if schema else None
        return schema

    def _prepare(self) -> None:
        """Make the collection ready for writing, if it exists."""
        if not self._can_fence:
            schemas.check_can_fence(self._connection)
            self._can_fence = True
        self._known = None  # Another writer may have changed the layout.
        if (schema := self._schema()) and schemas.add_indexes(self._connection, self.collection_name, schema):
            self._known = None

    def _call(self, method: str, **arguments: Any) -> Any:
        if (timeout := self._settings.alexandria_qdrant_timeout) > _SERVER_TIMEOUT_SECONDS:
            arguments["timeout"] = timeout
        return self._connection.call(lambda client: getattr(client, method)(self.collection_name, **arguments))

    def _write(self, method: str, **arguments: Any) -> None:
        if self._schema():
            # One replica orders all writes to its shard, or two of them could each let a different writer win.
            self._call(method, wait=True, ordering=models.WriteOrdering.STRONG, **arguments)
