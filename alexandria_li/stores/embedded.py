"""The default store: Qdrant's engine in this process, on a folder that several processes can share."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import qdrant_edge as edge
from filelock import Timeout
from pydantic import Field, PrivateAttr

from alexandria_li.errors import AlexandriaError, StoreError, UsageError
from alexandria_li.nodes import Level, Payload
from alexandria_li.settings import DEFAULT_COLLECTION
from alexandria_li.stores.damage import MEBIBYTE, DamageError
from alexandria_li.stores.edge_types import (
    from_record,
    from_scored,
    is_engine_failure,
    point_id,
    to_edge_point,
    to_filter,
    to_request,
    to_selector,
    to_vector_update,
)
from alexandria_li.stores.filters import Filter, all_of
from alexandria_li.stores.folder import CollectionFolder, shared_folder
from alexandria_li.stores.optimizer import Limits
from alexandria_li.stores.points import MUVERA, WRITE_BATCH, Fields, Hit, Point, Search
from alexandria_li.stores.records import RECORDED, deserves_record
from alexandria_li.stores.salvage import Remains, remains_of, vector_kind_of
from alexandria_li.stores.shard_layout import (
    HALF,
    POINTS_BETWEEN_OPTIMIZING,
    dense_fields,
    may_need_optimizing,
    optimizer_limits,
)
from alexandria_li.stores.vector_store import LibraryStore

_T = TypeVar("_T")

_MAX_DISTINCT = 1_000_000
_WRITE_WAIT_SECONDS = 600
_LONGEST_CAUSE = 300
_ON_WINDOWS = os.name == "nt"
# The engine maps its files, and would die of a full disk with no error. NTFS gives a new segment 400 MB at once.
_ROOM_TO_ADD = (768 if _ON_WINDOWS else 256) * MEBIBYTE
_ROOM_TO_REMOVE = 4 * MEBIBYTE
_OF_THE_SYSTEM = re.compile(r"os error (?![23]\))|WouldBlock|No space left")  # But for a file that is not there.


class Rewrite(NamedTuple):
    """What there is to make a damaged library anew from."""

    records: list[Point]
    remains: Remains
    target: "EmbeddedQdrantStore"


class EmbeddedQdrantStore(LibraryStore):
    """A LlamaIndex vector store in `path`/`collection_name`, which the first write creates."""

    path: str
    collection_name: str = DEFAULT_COLLECTION
    timeout: float = Field(default=60, ge=0, description="Seconds to wait for another process to let go.")

    _folder: CollectionFolder = PrivateAttr()
    _written: int = PrivateAttr(default=0)  # Points, since the last optimisation.

    def __init__(self, path: str | Path, collection_name: str = DEFAULT_COLLECTION, **options: Any) -> None:
        root = Path(path).expanduser().resolve()
        if not re.fullmatch(r"\w[\w .-]{0,100}", collection_name):
            raise UsageError(f"{collection_name!r} cannot name a collection. Use letters, digits, '-' and '_'.")
        if root.exists() and not root.is_dir():
            raise UsageError(f"{root} is a file, and a library is a folder. Name a folder, new or existing.")
        super().__init__(path=str(root), collection_name=collection_name, **options)  # type: ignore[call-arg]
        with self._explained():
            self._folder = shared_folder(root / collection_name)
        if self._folder.exists():
            with suppress(DamageError):  # Its first use says so, unless that is a repair.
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
        return self.path if self.collection_name == DEFAULT_COLLECTION else str(Path(self.path, self.collection_name))

    @property
    def dimension(self) -> int | None:
        return int(self._folder.stamp()["dimension"]) if self._folder.exists() else None

    @property
    def has_unit_vectors(self) -> bool:
        return True

    @property
    def has_muvera(self) -> bool:
        with self._explained():
            return self._folder.exists() and MUVERA in dense_fields(self._folder.shard_path)

    def add_muvera_field(self, size: int) -> None:
        self._update(edge.UpdateOperation.create_dense_vector(MUVERA, size, edge.Distance.Dot, datatype=HALF))
        self.flush()

    @property
    def last_known_size(self) -> int:
        """The number of points that it last had, which is known even if it does not open. 0 if it is not."""
        return self._folder.inventory.points

    def check(self) -> None:
        if self._folder.exists():
            with self._shard() as shard:
                self._folder.check_files()
                self._folder.check_records(shard)

    def create(self, dimension: int) -> None:
        with self.writing(), self._explained():
            if not self._folder.exists():
                self._check_space(_ROOM_TO_ADD)
                self._folder.create(dimension)

    def upsert(self, points: Sequence[Point]) -> None:
        records = self._folder.records
        for start in range(0, len(points), WRITE_BATCH):
            batch = points[start : start + WRITE_BATCH]
            operation = edge.UpdateOperation.upsert_points([to_edge_point(point) for point in batch])
            has_vectors = any(point.vectors() for point in batch)
            recorded = list(filter(deserves_record, batch))
            with self._changing(_ROOM_TO_ADD if has_vectors else _ROOM_TO_REMOVE) as shard:
                for point in batch:
                    if point.payload.get("chunk_level") == Level.BOOK and not deserves_record(point):
                        records.drop(point.id)
                shard.update(operation)
                if any(point.id not in records for point in recorded):
                    shard.flush()
                for point in recorded:
                    records.put(point)
            self._count_written(len(batch))

    def set_payload(self, where: Filter, values: Payload, under: str | None = None) -> None:
        self._update(edge.UpdateOperation.set_payload_by_filter(to_filter(where), values, under))

    def set_vectors(self, points: Sequence[Point]) -> None:
        for start in range(0, len(points), WRITE_BATCH):
            batch = points[start : start + WRITE_BATCH]
            self._update(edge.UpdateOperation.update_vectors([to_vector_update(point) for point in batch]))
            self._count_written(len(batch))

    def delete_points(self, where: Filter) -> None:
        if self._folder.exists():
            with self._changing(_ROOM_TO_REMOVE) as shard:
                for point in self.scroll(all_of(where, RECORDED), ()):
                    self._folder.records.drop(point.id)
                shard.update(edge.UpdateOperation.delete_points_by_filter(to_filter(where)))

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
        return [[from_scored(hit, search) for hit in hits] for search, hits in zip(searches, found, strict=True)]

    def count(self, where: Filter | None = None) -> int:
        return self._if_exists(lambda shard: shard.count(edge.CountRequest(True, to_filter(where)))) or 0

    def distinct(self, key: str, where: Filter | None = None) -> dict[str, int]:
        request = edge.FacetRequest(key, _MAX_DISTINCT, False, to_filter(where))
        hits = self._if_exists(lambda shard: shard.facet(request).hits) or []
        return {str(hit.value): hit.count for hit in hits if hit.count}

    def session(self) -> AbstractContextManager[object]:
        return self._hold(for_query=True) if self._folder.exists() else nullcontext()

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self._folder.is_read_only:
            raise StoreError(f"The library at {self.location} is read-only. Check its permissions, or change a copy.")
        with self._explained():
            self._folder.path.mkdir(parents=True, exist_ok=True)
            self._folder.write_lock.acquire(_WRITE_WAIT_SECONDS)
        try:
            with self._explained():
                self._folder.optimizer.clear(_WRITE_WAIT_SECONDS)
            yield
        finally:
            self._folder.write_lock.release()

    def flush(self) -> None:
        self._if_exists(lambda shard: shard.flush())

    def optimize(self) -> None:
        """Other writers wait for this, and queries do not."""
        if self.dimension is None:
            return
        folder = self._folder
        with self.writing(), self._explained():
            with self._shard() as shard:
                size, written, self._written = shard.info(), self._written, 0
                shard.flush()
                if not may_need_optimizing(folder.shard_path, size.points_count) or self._free_bytes() < _ROOM_TO_ADD:
                    return
                if not (draft := folder.optimizer.draft()):
                    folder.inventory.discard()
                    shard.optimize()
                    return
            try:
                self._optimize_aside(
                    draft, optimizer_limits(folder.shard_path, size.points_count, size.segments_count, written)
                )
            finally:
                folder.optimizer.clear()

    def rewrite(self, fill: Callable[[Rewrite], None]) -> Path:
        """Make the library anew, and return the folder that has its old files. Until then nothing is changed."""
        folder = self._folder
        target = EmbeddedQdrantStore(scratch := folder.path / "repairing", "new")
        with self.writing(), self._explained(), folder.lock.hold_closed(self.timeout):
            folder.finish_moves()
            vectors = vector_kind_of(folder.shard_path) or folder.stamped_vector_kind()
            dimension = vectors.dimension
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                target.create(dimension)
                with remains_of(folder.shard_path, vectors, scratch / "old") as remains:
                    fill(Rewrite(list(folder.records), remains, target))
                target.optimize()
                target.flush()
                target.close()
                return folder.replace_shard(target._folder.shard_path, dimension)
            finally:
                target.close()
                shutil.rmtree(scratch, ignore_errors=True)

    def close(self) -> None:
        """Let go of the folder. A later call, by this store or another on the same folder, opens it again."""
        with self._explained():
            self._folder.lock.release()

    def _rough_count(self) -> int:
        return self._if_exists(lambda shard: shard.info().points_count) or 0  # `count` would visit every point.

    def _count_written(self, points: int) -> None:
        self._written += points
        if self._written >= POINTS_BETWEEN_OPTIMIZING:
            self.optimize()

    def _optimize_aside(self, draft: Path, limits: Limits) -> None:
        lock, optimizer = self._folder.lock, self._folder.optimizer
        # Windows does not unlink a file that is mapped, by any of its names.
        with lock.hold_closed(self.timeout) if _ON_WINDOWS else nullcontext():
            if not optimizer.optimize(draft, limits):
                optimizer.clear()
                return
        with lock.hold_closed(self.timeout):
            optimizer.commit(draft)
        self.check()  # Opening it puts the new segments in place, and in the inventory.

    def _update(self, operation: edge.UpdateOperation) -> None:
        if self._folder.exists():
            with self._changing(_ROOM_TO_ADD) as shard:  # A changed point may be copied to another segment.
                shard.update(operation)

    @contextmanager
    def _changing(self, room: int) -> Iterator[edge.EdgeShard]:
        with self.writing(), self._shard() as shard:
            self._check_space(room)
            yield shard

    def _if_exists(self, action: Callable[[edge.EdgeShard], _T]) -> _T | None:
        if not self._folder.exists():
            return None
        with self._shard() as shard:
            return action(shard)

    @contextmanager
    def _hold(self, *, for_query: bool = False) -> Iterator[edge.EdgeShard]:
        lock, is_writer = self._folder.lock, self._folder.write_lock.is_locked
        gives_way = for_query and not is_writer
        with ExitStack() as stack:
            with self._explained():
                held = lock.hold_for_query(self.timeout) if gives_way else lock.hold(self.timeout, is_writer=is_writer)
                shard = stack.enter_context(held)
            yield shard

    @contextmanager
    def _shard(self) -> Iterator[edge.EdgeShard]:
        with self._hold() as shard, self._explained():
            yield shard

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._folder.path).free

    def _check_space(self, room: int) -> None:
        if (free := self._free_bytes()) < room:
            raise StoreError(
                f"The disk that holds {self.location} is full ({free // MEBIBYTE} MB left). "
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
        except BaseException as error:
            if not is_engine_failure(error):
                raise
            cause = " ".join(str(error).replace(f"{self.path}{os.sep}", "").split())
            if len(cause) > _LONGEST_CAUSE:  # The system's own reason comes last.
                cause = f"…{cause[-_LONGEST_CAUSE:]}"
            # The engine raises bare Exceptions. Any other kind is about what it was given, or is the system's.
            is_the_engines = type(error) is Exception or not isinstance(error, Exception)
            if is_the_engines and not _OF_THE_SYSTEM.search(cause) and "Wrong input" not in cause:
                raise DamageError.at(self.location, cause) from error
            raise StoreError(
                f"The library at {self.location} cannot be used: {cause}. "
                "Check the folder's permissions and free space, and run this again."
            ) from error
