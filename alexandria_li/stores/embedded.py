"""The default store: Qdrant's engine in this process, on a folder that several processes can share."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import qdrant_edge as edge
from filelock import Timeout
from pydantic import Field, PrivateAttr

from alexandria_li.errors import AlexandriaError, StoreError, UsageError
from alexandria_li.nodes import Payload
from alexandria_li.settings import DEFAULT_COLLECTION
from alexandria_li.stores.edge_types import (
    from_record,
    point_id,
    to_edge_point,
    to_filter,
    to_request,
    to_selector,
)
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.folder import CollectionFolder, shared_folder
from alexandria_li.stores.points import Fields, Hit, Point, Search
from alexandria_li.stores.shard_layout import POINTS_BEFORE_INDEXING, POINTS_BETWEEN_UPKEEP, upkeep_limits
from alexandria_li.stores.vector_store import LibraryStore

_T = TypeVar("_T")

_WRITE_BATCH = 256  # The engine holds the GIL while it writes, and queries get in between batches.
_MAX_DISTINCT = 1_000_000
_WRITE_WAIT_SECONDS = 600
_LONGEST_CAUSE = 300
_FREE_BYTES_NEEDED = 256 * 2**20  # The engine maps its files, and would die of a full disk with no error.


class EmbeddedQdrantStore(LibraryStore):
    """A LlamaIndex vector store in `path`/`collection_name`, which the first write creates."""

    path: str
    collection_name: str = DEFAULT_COLLECTION
    timeout: float = Field(default=60, ge=0, description="Seconds to wait for another process to let go.")

    _folder: CollectionFolder = PrivateAttr()
    _written: int = PrivateAttr(default=0)  # Points, since the last upkeep.

    def __init__(self, path: str | Path, collection_name: str = DEFAULT_COLLECTION, **options: Any) -> None:
        root = Path(path).expanduser().resolve()
        if not re.fullmatch(r"\w[\w .-]{0,100}", collection_name):
            raise UsageError(f"{collection_name!r} cannot name a collection. Use letters, digits, '-' and '_'.")
        if root.exists() and not root.is_dir():
            raise UsageError(f"{root} is a file, and a library is a folder. Name a folder, new or existing.")
        super().__init__(path=str(root), collection_name=collection_name, **options)  # type: ignore[call-arg]
        self._folder = shared_folder(root / collection_name)
        if self._folder.exists():
            self._folder.stamp()

    @classmethod
    def class_name(cls) -> str:
        return "EmbeddedQdrantStore"

    @property
    def client(self) -> "EmbeddedQdrantStore":
        """The shard is not handed out, since it closes whenever another process takes a turn."""
        return self

    @property
    def location(self) -> str:
        return self.path if self.collection_name == DEFAULT_COLLECTION else str(self._folder.path)

    @property
    def dimension(self) -> int | None:
        return int(self._folder.stamp()["dimension"]) if self._folder.exists() else None

    def create(self, dimension: int) -> None:
        with self.writing(), self._explained():
            if not self._folder.exists():
                self._check_space()
                self._folder.create(dimension)

    def upsert(self, points: Sequence[Point]) -> None:
        for start in range(0, len(points), _WRITE_BATCH):
            self._check_space()
            batch = [to_edge_point(point) for point in points[start : start + _WRITE_BATCH]]
            with self.writing(), self._shard() as shard:
                shard.update(edge.UpdateOperation.upsert_points(batch))
                self._written += len(batch)
            if self._written >= POINTS_BETWEEN_UPKEEP:
                self.optimize()

    def set_payload(self, where: Filter, values: Payload, under: str | None = None) -> None:
        self._update(edge.UpdateOperation.set_payload_by_filter(to_filter(where), values, under))

    def delete_points(self, where: Filter) -> None:
        self._update(edge.UpdateOperation.delete_points_by_filter(to_filter(where)))

    def retrieve(self, ids: Sequence[str], fields: Fields = None, *, vectors: bool = False) -> list[Point]:
        wanted = [point_id(each) for each in ids]
        records = self._if_exists(lambda shard: shard.retrieve(wanted, to_selector(fields), vectors)) if ids else []
        return [from_record(record) for record in records or ()]

    def scroll(
        self, where: Filter | None, fields: Fields = None, *, vectors: bool = False, page_size: int = 512
    ) -> Iterator[Point]:
        offset = None
        while self._folder.exists():
            with self._shard() as shard:
                request = edge.ScrollRequest(offset, page_size, to_filter(where), to_selector(fields), vectors)
                records, offset = shard.scroll(request)
            yield from map(from_record, records)
            if offset is None:
                return

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        batch = edge.QueryBatchRequest([to_request(search) for search in searches])
        found = self._if_exists(lambda shard: shard.query_batch(batch)) or [[] for _ in searches]
        return [[Hit(str(hit.id), hit.score, hit.payload or {}) for hit in hits] for hits in found]

    def count(self, where: Filter | None = None) -> int:
        return self._if_exists(lambda shard: shard.count(edge.CountRequest(True, to_filter(where)))) or 0

    def distinct(self, key: str, where: Filter | None = None) -> dict[str, int]:
        request = edge.FacetRequest(key, _MAX_DISTINCT, False, to_filter(where))
        hits = self._if_exists(lambda shard: shard.facet(request).hits) or []
        return {str(hit.value): hit.count for hit in hits if hit.count}

    def session(self) -> AbstractContextManager[object]:
        return self._turn() if self._folder.exists() else nullcontext()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._explained():
            self._folder.path.mkdir(parents=True, exist_ok=True)
            self._folder.write_lock.acquire(_WRITE_WAIT_SECONDS)
        try:
            with self._explained():
                self._folder.upkeep.clear(_WRITE_WAIT_SECONDS)
            yield
        finally:
            self._folder.write_lock.release()

    def flush(self) -> None:
        self._if_exists(lambda shard: shard.flush())

    def optimize(self) -> None:
        """Other writers wait for this, and queries do not."""
        if not (dimension := self.dimension):
            return
        upkeep = self._folder.upkeep
        with self.writing(), self._explained():
            with self._shard() as shard:
                size, written, self._written = shard.info(), self._written, 0
                shard.flush()
                if size.points_count < POINTS_BEFORE_INDEXING or not (draft := upkeep.draft()):
                    shard.optimize()
                    return
            limits = upkeep_limits(dimension, size.points_count, size.segments_count, written)
            try:
                if upkeep.optimize(draft, limits):
                    with self._turn():
                        upkeep.commit(draft)
                        self._folder.turns.release()
            finally:
                upkeep.clear()

    def close(self) -> None:
        """Let go of the folder. A later call, by this store or another on the same folder, opens it again."""
        with self._explained():
            self._folder.turns.release()

    def _update(self, operation: edge.UpdateOperation) -> None:
        if self._folder.exists():
            with self.writing(), self._shard() as shard:
                shard.update(operation)

    def _if_exists(self, action: Callable[[edge.EdgeShard], _T]) -> _T | None:
        if not self._folder.exists():
            return None
        with self._shard() as shard:
            return action(shard)

    @contextmanager
    def _turn(self) -> Iterator[edge.EdgeShard]:
        with ExitStack() as stack:
            with self._explained():
                shard = stack.enter_context(self._folder.turns.turn(self.timeout))
            yield shard

    @contextmanager
    def _shard(self) -> Iterator[edge.EdgeShard]:
        with self._turn() as shard, self._explained():
            yield shard

    def _check_space(self) -> None:
        if (free := shutil.disk_usage(self._folder.path).free) < _FREE_BYTES_NEEDED:
            raise StoreError(
                f"The disk that holds {self.location} is full ({free // 2**20} MB left). "
                "No stored book is harmed. Free some space, and run this again to resume."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except AlexandriaError:
            raise
        except Timeout as error:
            raise StoreError(
                f"Another process has kept the library at {self.location} busy for too long. "
                "Try again, or stop that process if it is stuck."
            ) from error
        except Exception as error:  # The engine raises bare Exceptions.
            cause = " ".join(str(error).split())
            if len(cause) > _LONGEST_CAUSE:  # The system's own reason comes last.
                cause = f"…{cause[-_LONGEST_CAUSE:]}"
            raise StoreError(
                f"The library at {self.location} cannot be used: {cause}. "
                "Check the folder's permissions and free space, and run this again. "
                "If that does not help, restore it from an export."
            ) from error
