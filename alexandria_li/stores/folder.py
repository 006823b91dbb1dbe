"""A collection's folder on disk: a stamp that says what wrote it, the shard, our records of it, and lock files."""

import atexit
import errno
import json
import os
import shutil
import threading
import time
import uuid
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakValueDictionary

import qdrant_edge as edge
from filelock import FileLock

from alexandria_li.errors import StoreError
from alexandria_li.stores.damage import DamageError, Inventory
from alexandria_li.stores.edge_types import from_record, to_filter
from alexandria_li.stores.files import copy_sparse, replacing
from alexandria_li.stores.header import FORMAT_VERSION, check_format
from alexandria_li.stores.optimizer import Optimizer
from alexandria_li.stores.process_lock import ProcessLock
from alexandria_li.stores.records import RECORDED, Records, deserves_record
from alexandria_li.stores.shard_layout import DATATYPE, VectorKind, create_shard

_ENGINE = "qdrant-edge-py"
_ENGINE_VERSION = version(_ENGINE)
_MOST_BOOKS = 1_000_000
_SET_ASIDE = "damaged-"


class CollectionFolder:
    """One for each folder in a process, because the engine refuses to open a shard twice.

    The engine writes even to read, so for a folder that is read-only, `path` is a temporary copy.
    """

    def __init__(self, location: Path) -> None:
        self.location = location
        self._copy = _temporary_copy(location) if _is_read_only(location) else None
        self.path = path = Path(self._copy.name) if self._copy else location
        self.shard_path, self._stamp_path, self._repaired = path / "shard", path / "alexandria.json", path / "repaired"
        self.records = Records(path / "records")
        self.inventory = Inventory(path / "inventory.json", self.shard_path)
        self.optimizer = Optimizer(self.shard_path)
        self.make_locks()

    def make_locks(self) -> None:
        self.lock = ProcessLock(self.path, self._load, self._close)
        self.write_lock = FileLock(self.path / "write.lock")

    @property
    def is_read_only(self) -> bool:
        return self._copy is not None

    def exists(self) -> bool:
        return self.shard_path.is_dir() or self.records.folder.is_dir() or self._repaired.is_dir()

    def stamp(self) -> dict[str, Any]:
        try:
            stamp: dict[str, Any] = json.loads(self._stamp_path.read_text(encoding="utf-8"))
            check_format(int(stamp["format"]), str(self.location))
            written_by = stamp["engine_version"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamageError.at(self.location, f"{self._stamp_path.name} is missing or unreadable") from error
        if written_by != _ENGINE_VERSION:
            raise StoreError(
                f"{self.location} was written by {_ENGINE} {written_by}, and {_ENGINE_VERSION} is installed. "
                "Run `alexandria export` with the first and `alexandria import` with the second."
            )
        return stamp

    def stamped_vector_kind(self) -> VectorKind:
        stamp = self.stamp()
        return VectorKind(int(stamp["dimension"]), stamp.get("datatype", "float32"))

    def create(self, dimension: int) -> None:
        """The shard is built aside and renamed, so that a crash leaves all of it or none."""
        draft = self.path / "shard.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        create_shard(draft, dimension)
        self._write_stamp(dimension)
        self.inventory.discard()
        draft.rename(self.shard_path)

    def check_files(self) -> None:
        if cause := self.inventory.find_damage():
            raise DamageError.at(self.location, cause)

    def check_records(self, shard: edge.EdgeShard) -> None:
        """Raise if a recorded book is not in the shard, and record any that is only there."""
        found, _ = shard.scroll(edge.ScrollRequest(None, _MOST_BOOKS, to_filter(RECORDED), False, False))
        stored, recorded = {str(each.id) for each in found}, self.records.ids()
        if lost := recorded - stored:
            raise DamageError.at(self.location, f"it has lost {len(lost)} of its {len(recorded)} records of books")
        with suppress(StoreError):  # A full disk is no reason not to read.
            for point in filter(deserves_record, map(from_record, shard.retrieve([*stored - recorded], True, False))):
                self.records.put(point)

    def replace_shard(self, shard: Path, dimension: int) -> Path:
        """Put a repaired shard in place, and return where the old one is. The caller has the lock."""
        self._write_stamp(dimension)
        shard.rename(self._repaired)
        return self._finish_repair()

    def finish_moves(self) -> None:
        """Complete a repair or an optimisation that has only renames left to do. The caller has the lock."""
        if self._repaired.exists():
            self._finish_repair()
        if self.optimizer.has_committed:
            self.inventory.discard()
        self.optimizer.finish()

    def _finish_repair(self) -> Path:
        aside = self.path / f"{_SET_ASIDE}{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:4]}"
        aside.mkdir()
        self.inventory.discard()
        for old in (self.shard_path, self.records.folder):
            if old.exists():
                old.rename(aside / old.name)
        self._repaired.rename(self.shard_path)
        return aside

    def _write_stamp(self, dimension: int) -> None:
        stamp = {
            "format": FORMAT_VERSION,
            "engine_version": _ENGINE_VERSION,
            "dimension": dimension,
            "datatype": DATATYPE,
        }
        with replacing(self._stamp_path) as stream:
            stream.write(json.dumps(stamp, indent=2).encode())

    def _load(self) -> edge.EdgeShard:
        self.stamp()
        self.finish_moves()
        self.check_files()
        shard = edge.EdgeShard.load(str(self.shard_path))
        try:
            self.check_records(shard)
            self.inventory.update(shard.info().points_count)
        except BaseException:
            shard.close()
            raise
        return shard

    def _close(self, shard: edge.EdgeShard) -> None:
        points = shard.info().points_count
        shard.close()
        self.inventory.update(points)


def _is_read_only(folder: Path) -> bool:
    """Found by trying, since permissions do not tell on Windows or on a share."""
    probe = folder / f".{uuid.uuid4().hex}"
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and os.path.isdir(folder / "shard")  # noqa: PTH112
    return False


def _temporary_copy(folder: Path) -> "TemporaryDirectory[str]":
    copy = TemporaryDirectory(prefix="alexandria-", ignore_cleanup_errors=True)
    for parent, folders, names in os.walk(folder):  # Not `copytree`, which would make the copy read-only too.
        folders[:] = [name for name in folders if not name.startswith(_SET_ASIDE)]
        (target := Path(copy.name) / Path(parent).relative_to(folder)).mkdir(exist_ok=True)
        for name in names:
            if not name.endswith(".lock"):
                copy_sparse(Path(parent, name), target / name)
    return copy


_folders: WeakValueDictionary[Path, CollectionFolder] = WeakValueDictionary()
_folders_lock = threading.Lock()
_forking: list[CollectionFolder] = []
_inherited: list[object] = []


def shared_folder(path: Path) -> CollectionFolder:
    with _folders_lock:
        return _folders.get(path) or _folders.setdefault(path, CollectionFolder(path))


@atexit.register
def _close_all() -> None:
    for folder in list(_folders.values()):
        folder.lock.release()


def _before_fork() -> None:
    """A child would inherit the engine's own lock without its threads, so shards are closed first."""
    _folders_lock.acquire()
    for folder in list(_folders.values()):
        _forking.append(folder)
        folder.lock.pause()


def _after_fork_in_parent() -> None:
    while _forking:
        _forking.pop().lock.resume()
    _folders_lock.release()


def _after_fork_in_child() -> None:
    while _forking:
        _inherited.append((folder := _forking.pop()).lock)  # If its shard was in use, dropping it would write.
        folder.make_locks()
    _folders_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
