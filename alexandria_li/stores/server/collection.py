"""Requests to one collection, and its layout as last seen."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from qdrant_client import models

from alexandria_li.stores.filters import Filter
from alexandria_li.stores.points import Fields, Point, batches
from alexandria_li.stores.server import indexes
from alexandria_li.stores.server.client_types import from_record, to_filter, to_selector
from alexandria_li.stores.server.connection import Connection
from alexandria_li.stores.server.failures import NoIndexError, NoPointError, TimeLimitError
from alexandria_li.stores.server.halving import in_halves
from alexandria_li.stores.server.schema import Schema, read_schema

_SCHEMA_SECONDS = 10  # How long a change that another process makes to the layout may go unseen.
_QUERY_BATCH = 256
_SERVER_TIMEOUT_SECONDS = 60  # Its own limit on a request that names none.


class Collection:
    """It may not exist. `dense_name` chooses among several dense vectors."""

    def __init__(self, connection: Connection, name: str, dense_name: str | None, timeout: int) -> None:
        self.connection, self.name = connection, name
        self._dense_name, self._timeout = dense_name, timeout
        self._known: tuple[float, Schema] | None = None

    def schema(self) -> Schema | None:
        """None if there is no such collection."""
        if (known := self._known) and time.monotonic() - known[0] < _SCHEMA_SECONDS:
            return known[1]
        return self.fresh_schema()

    def fresh_schema(self) -> Schema | None:
        schema = read_schema(self.connection, self.name, self._dense_name)
        self._known = (time.monotonic(), schema) if schema else None
        return schema

    def call(self, method: str, **arguments: Any) -> Any:
        """The answer of this method of the client. A failure for want of an index says how to add it."""
        if self._timeout > _SERVER_TIMEOUT_SECONDS:
            arguments["timeout"] = self._timeout
        schema = known[1] if (known := self._known) else None
        try:
            return self.connection.call(lambda client: getattr(client, method)(self.name, **arguments))
        except NoIndexError as error:
            remedy = indexes.remedy(self.name, schema, error.key) if schema else indexes.ADDING
            raise NoIndexError(f"{error} {remedy}", error.status) from None
        except TimeLimitError:
            if schema and schema.is_large and not schema.has_index("chunk_level"):  # Most requests filter by it.
                raise self.too_slow(schema, "chunk_level") from None
            raise

    def too_slow(self, schema: Schema, key: str) -> TimeLimitError:
        """The error for a scan that ran out of time, which a longer limit would only put off."""
        cause = f"Qdrant at {self.connection.address} did not answer in time, since it had no index to go by."
        return TimeLimitError(f"{cause} {indexes.remedy(self.name, schema, key)}", may_pass=True)

    def write(self, method: str, **arguments: Any) -> None:
        if self.schema():
            # One replica orders all writes to its shard, or two of them could each let a different writer win.
            self.call(method, wait=True, ordering=models.WriteOrdering.STRONG, **arguments)

    def scroll(self, where: Filter | None, fields: Fields, vectors: bool, page_size: int) -> Iterator[Point]:
        offset = None
        while schema := self.schema():
            records, offset = self.call(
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

    def query(self, requests: Sequence[models.QueryRequest]) -> Iterator[models.QueryResponse]:
        """An answer to each, in as few round trips as the server allows and can answer within its time limit."""
        for batch in batches(requests, _QUERY_BATCH):
            for answers in in_halves(batch, lambda part: self.call("query_batch_points", requests=part)):
                yield from answers

    def update_vectors(self, updates: Sequence[models.PointVectors], only_if: Filter | None = None) -> None:
        """A point that another writer has deleted is passed over."""
        condition = None if only_if is None else to_filter(only_if)
        try:
            in_halves(updates, lambda part: self.write("update_vectors", points=part, update_filter=condition))
        except NoPointError:
            found = self.call("retrieve", ids=[each.id for each in updates], with_payload=False)
            if len(present := {record.id for record in found}) == len(updates):
                raise
            self.update_vectors([each for each in updates if each.id in present], only_if)
