"""The default store: Qdrant's engine in this process, on a folder that several processes can share."""

import logging
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, PrivateAttr

from alexandria_li.errors import StoreError, UsageError
from alexandria_li.nodes import Payload
from alexandria_li.notices import upkeep, warn
from alexandria_li.settings import DEFAULT_COLLECTION
from alexandria_li.stores.damage import DamageError, Mended
from alexandria_li.stores.edge import checking
from alexandria_li.stores.edge.failures import explained, in_short
from alexandria_li.stores.edge.folder import CollectionFolder
from alexandria_li.stores.edge.groups import GROUP_KEYS, Group, groups_of
from alexandria_li.stores.edge.layout import (
    MOST_POINTS_BETWEEN_OPTIMIZING,
    POINTS_BETWEEN_OPTIMIZING,
    dense_fields,
    may_need_optimizing,
    optimizer_limits,
)
from alexandria_li.stores.edge.rebuilding import refill
from alexandria_li.stores.edge.shard import PAGE, Shard
from alexandria_li.stores.edge.sharing import shared_folder
from alexandria_li.stores.files import MEBIBYTE, check_space
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.points import (
    INTEGER_INDEXES,
    KEYWORD_INDEXES,
    MUVERA,
    WRITE_BATCH,
    Fields,
    Hit,
    Point,
    Search,
    batches,
)
from alexandria_li.stores.vector_store import LibraryStore
from alexandria_li.text.words import counted

logger = logging.getLogger(__name__)

_T = TypeVar("_T")

_EDIT_BATCH = 8192  # Points. All but the longest books are edited in one step, which a kill cannot divide.
_WRITE_WAIT_SECONDS = 600
_ON_WINDOWS = os.name == "nt"
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\..*)?|.*[. ]")
# The engine maps its files, and would die of a full disk with no error. NTFS gives a new segment 400 MB at once.
_ROOM_TO_ADD = (768 if _ON_WINDOWS else 256) * MEBIBYTE
_ROOM_TO_REMOVE = 4 * MEBIBYTE
_NOT_OPTIMIZED = (
    "The library's index could not be optimised ({}). Every book is stored and is found, but a large library is "
    "slower. The next ingest tries again. If it keeps failing, free some space or move the library to a local disk."
)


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
        if _ON_WINDOWS and _RESERVED_ON_WINDOWS.fullmatch(collection_name):
            raise UsageError(f"Windows cannot have a folder named {collection_name!r}. Name the collection otherwise.")
        if root.exists() and not root.is_dir():
            raise UsageError(f"{root} is a file, and a library is a folder. Name a folder, new or existing.")
        super().__init__(path=str(root), collection_name=collection_name, **options)  # type: ignore[call-arg]
        with self._explained():
            self._folder = shared_folder(root / collection_name)
        if self._folder.exists():
            with suppress(DamageError), self._explained():  # Its first use says so, unless that is a repair.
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
        return self.path if self.collection_name == DEFAULT_COLLECTION else str(self.folder)

    @property
    def dimension(self) -> int | None:
        return int(self._folder.stamp()["dimension"]) if self._folder.exists() else None

    @property
    def folder(self) -> Path:
        return Path(self.path, self.collection_name)

    @property
    def excludes_other_writers(self) -> bool:
        return True

    def size(self) -> int:
        return self._if_exists(lambda shard: shard.size()) or 0  # `count` would visit every point.

    def can_filter_by(self, key: str) -> bool:
        return key in (*KEYWORD_INDEXES, *INTEGER_INDEXES)

    @property
    def has_unit_vectors(self) -> bool:
        return True

    @property
    def has_muvera(self) -> bool:
        with self._explained():
            return self._folder.exists() and MUVERA in dense_fields(self._folder.shard_path)

    def add_muvera_field(self, size: int) -> None:
        if self._folder.exists():
            with self._changing() as shard:
                shard.add_dense_field(MUVERA, size)

    def shortcomings(self) -> list[str]:
        return [_NOT_OPTIMIZED.format(cause)] if (cause := self._folder.optimizer.failure) else []

    @property
    def lossy_repairs(self) -> list[Path]:
        return self._folder.lossy_repairs

    def check(self, *, deep: bool = False) -> str | None:
        return _lacks_copies(uncopied) if self._folder.exists() and (uncopied := self._check(deep=deep)) else None

    @contextmanager
    def repairing(self) -> Iterator[Mended]:
        with ExitStack() as stack:
            mended = Mended()
            if self._folder.exists():
                with self.writing(), self._explained():
                    stack.enter_context(self._folder.repair_lock.hold())
                    mended = self._mend()
                    self.memory.clear()
            yield mended

    def create(self, dimension: int) -> None:
        with self.writing(), self._explained():
            if not self._folder.exists():
                self._check_space(_ROOM_TO_ADD)
                self._folder.create(dimension)

    def upsert(self, points: Sequence[Point], only_if: Filter | None = None) -> None:
        with self.writing():
            if points:
                self._write(points, only_if, WRITE_BATCH)

    def set_payload(self, where: Filter, values: Payload, under: str | None = None) -> None:
        """The points are written anew, since a key may be in the dictionary. The engine would move them anyway."""
        with self.writing():
            for ids in batches([point.id for point in self.scroll(where, ())], _EDIT_BATCH):
                points = self.retrieve(ids, vectors=True)
                edited = [replace(point, payload=_edited(point.payload, values, under)) for point in points]
                self._write(edited, None, _EDIT_BATCH)

    def set_vectors(self, points: Sequence[Point]) -> None:
        with self.writing():
            for batch in batches(points if self._folder.exists() else (), WRITE_BATCH):
                with self._changing(partial(self._stored_groups, batch)) as shard:
                    shard.set_vectors(batch)
                self._count_written(len(batch))

    def delete_points(self, where: Filter) -> None:
        if self._folder.exists():
            with self._changing(lambda: groups_of(self.scroll(where, GROUP_KEYS)), _ROOM_TO_REMOVE) as shard:
                shard.delete(where)

    def retrieve(self, ids: Sequence[str], fields: Fields = None, *, vectors: bool = False) -> list[Point]:
        return (ids and self._if_exists(lambda shard: shard.retrieve(ids, fields, vectors))) or []

    def scroll(
        self, where: Filter | None, fields: Fields = None, *, vectors: bool = False, page_size: int = PAGE
    ) -> Iterator[Point]:
        offset = None
        while self._folder.exists():
            with self._shard() as shard:
                points, offset = shard.page(offset, page_size, where, fields, vectors)
            yield from points
            if offset is None:
                return

    def _search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        return self._if_exists(lambda shard: shard.search(searches)) or [[] for _ in searches]

    def count(self, where: Filter | None = None) -> int:
        return self._if_exists(lambda shard: shard.count(where)) or 0

    def distinct(self, key: str, where: Filter | None = None) -> dict[str, int]:
        return self._if_exists(lambda shard: shard.distinct(key, where)) or {}

    def session(self) -> AbstractContextManager[object]:
        self._folder.repair_lock.turn_away_other_threads()
        return self._hold(for_query=True) if self._folder.exists() else nullcontext()

    @contextmanager
    def writing(self) -> Iterator[None]:
        folder = self._folder
        if folder.is_read_only:
            raise StoreError(f"The library at {self.location} is read-only. Check its permissions, or change a copy.")
        with self._explained():
            folder.path.mkdir(parents=True, exist_ok=True)
            if is_outermost := not folder.write_lock.is_locked:
                folder.repair_lock.turn_away_other_processes()
            folder.write_lock.acquire(_WRITE_WAIT_SECONDS)
        try:
            with self._explained():
                folder.optimizer.clear(_WRITE_WAIT_SECONDS)
            yield
            if is_outermost and folder.copies.changing():
                self._copy_changes()
        finally:
            folder.write_lock.release()

    def flush(self) -> None:
        self._if_exists(lambda shard: shard.flush())

    def optimize(self) -> None:
        """Other writers wait for this, and queries do not. If it fails, it warns and leaves the library as it was."""
        if self.dimension is None:
            return
        optimizer = self._folder.optimizer
        with self.writing(), self._explained():
            try:
                self._optimize_aside()
                optimizer.failure = ""
            except DamageError:
                raise
            except (OSError, StoreError) as error:
                warn(upkeep(_NOT_OPTIMIZED.format(cause := in_short(error, self._folder.path).rstrip("."))))
                with suppress(OSError):
                    optimizer.failure = cause
            finally:
                optimizer.clear()

    def close(self) -> None:
        """Let go of the folder. A later call, by this store or another on the same folder, opens it again."""
        with self._explained():
            self._folder.lock.release()

    def _write(self, points: Sequence[Point], only_if: Filter | None, batch_size: int) -> None:
        if not self._folder.exists():
            raise StoreError(f"The library at {self.location} has gone. Check that its disk is there.")
        room = _ROOM_TO_ADD if any(point.vectors() for point in points) else _ROOM_TO_REMOVE
        with self._changing(lambda: groups_of(points) | self._stored_groups(points), room) as shard:
            encoded = shard.encode(points)
        for batch in batches(encoded, batch_size):
            with self._changing(room=room) as shard:
                shard.upsert(batch, only_if)
        self._count_written(len(points))

    def _count_written(self, points: int) -> None:
        """A long write is indexed in ever larger steps, since small segments would only be built again when merged."""
        self._written += points
        if self._written < POINTS_BETWEEN_OPTIMIZING or self._folder.optimizer.failure:
            return
        if self._written >= min(self.size() // 2, MOST_POINTS_BETWEEN_OPTIMIZING):
            self.optimize()

    def _optimize_aside(self) -> None:
        path, lock, optimizer = self._folder.shard_path, self._folder.lock, self._folder.optimizer
        with self._shard() as shard:
            size, written, self._written = shard.engine.info(), self._written, 0
            shard.flush()
            shard.tidy_dictionary()
            if not may_need_optimizing(path, size.points_count):
                return
            draft = optimizer.draft(_ROOM_TO_ADD)
        # Windows does not unlink a file that is mapped, by any of its names.
        with lock.hold_closed(self.timeout) if _ON_WINDOWS else nullcontext():
            was_due = optimizer.optimize(draft, optimizer_limits(path, size.points_count, size.segments_count, written))
            if not was_due:
                optimizer.clear()
                return
        with lock.hold_closed(self.timeout):
            optimizer.commit(draft)
            optimizer.clear()

    @contextmanager
    def _changing(self, groups: Callable[[], set[Group]] = set, room: int = _ROOM_TO_ADD) -> Iterator[Shard]:
        """`groups` gives those that will change. Even an edit needs room: the point may move to another segment."""
        with self.writing(), self._shard() as shard:
            self._check_space(room)
            self._folder.before_changing(shard, groups())
            yield shard

    def _stored_groups(self, points: Iterable[Point]) -> set[Group]:
        return groups_of(self.retrieve([point.id for point in points], GROUP_KEYS))

    def _copy_changes(self) -> None:
        with self._shard() as shard:
            try:
                self._folder.copy_changes(shard)
            except StoreError as error:
                warn(upkeep(f"The change is stored, but its spare copy has to wait. {error}"))

    def _check(self, *, deep: bool) -> set[Group]:
        with self._explained():
            self._folder.repair_lock.turn_away_other_processes()
            return checking.check(self._folder, self.timeout, deep=deep)

    def _mend(self) -> Mended:
        try:
            uncopied = self._check(deep=True)
        except DamageError as error:
            logger.info("Building the index again, because %s", error.cause)
            return replace(self._rebuild(), damage=error.cause)
        with self._shard() as shard:
            shard.flush()
            self._folder.copies.write(shard, uncopied, self.dimension or 0)
        return Mended(_lacks_copies(uncopied) if uncopied else None)

    def _rebuild(self) -> Mended:
        """Nothing is changed until the new files are complete. The old ones are then set aside."""
        folder, scratch = self._folder, self._folder.path / "repairing"
        with folder.lock.hold_closed(self.timeout):
            folder.finish_moves()
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                with closing(EmbeddedQdrantStore(scratch, "new")) as target:
                    mended = refill(target, folder, scratch / "old")
                    target.optimize()
                aside = folder.replace_with(target._folder.path, is_lossy=mended.is_lossy)
                return replace(mended, set_aside=str(aside))
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _if_exists(self, action: Callable[[Shard], _T]) -> _T | None:
        if not self._folder.exists():
            return None
        with self._shard() as shard:
            return action(shard)

    @contextmanager
    def _hold(self, *, for_query: bool = False) -> Iterator[Shard]:
        lock, is_writer = self._folder.lock, self._folder.write_lock.is_locked
        gives_way = for_query and not is_writer
        with ExitStack() as stack:
            with self._explained():
                if not lock.is_open:
                    self._folder.repair_lock.turn_away_other_processes()
                held = lock.hold_for_query(self.timeout) if gives_way else lock.hold(self.timeout, is_writer=is_writer)
                shard = stack.enter_context(held)
            yield shard

    @contextmanager
    def _shard(self) -> Iterator[Shard]:
        with self._hold() as shard, self._explained():
            yield shard

    def _check_space(self, room: int) -> None:
        check_space(self._folder.path, room)

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self.location)


def _lacks_copies(groups: set[Group]) -> str:
    return f"{counted(len(groups), 'file')} of its spare copy cannot be read"


def _edited(payload: Payload, values: Payload, under: str | None) -> Payload:
    """As in Qdrant, None removes a key."""
    if under:
        return payload | {under: _edited(inner if isinstance(inner := payload.get(under), dict) else {}, values, None)}
    return {key: value for key, value in (payload | values).items() if value is not None or key not in values}
