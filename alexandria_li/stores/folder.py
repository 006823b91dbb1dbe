"""A collection's folder on disk: a stamp that says what wrote it, the shard, and lock files."""

import atexit
import json
import shutil
import threading
from importlib.metadata import version
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import qdrant_edge as edge
from filelock import FileLock

from alexandria_li.errors import StoreError
from alexandria_li.stores.header import FORMAT_VERSION, check_format
from alexandria_li.stores.shard_layout import create_shard
from alexandria_li.stores.turns import TurnTaker
from alexandria_li.stores.upkeep import Upkeep

_ENGINE = "qdrant-edge-py"
_ENGINE_VERSION = version(_ENGINE)


class CollectionFolder:
    """One for each folder in a process, because the engine refuses to open a shard twice."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.turns = TurnTaker(path, self._load, lambda shard: shard.close())
        self.write_lock = FileLock(path / "write.lock")
        self._stamp_path, self._shard_path = path / "alexandria.json", path / "shard"
        self.upkeep = Upkeep(self._shard_path)

    def exists(self) -> bool:
        return self._shard_path.is_dir()

    def stamp(self) -> dict[str, Any]:
        try:
            stamp: dict[str, Any] = json.loads(self._stamp_path.read_text(encoding="utf-8"))
            check_format(int(stamp["format"]), str(self.path))
            written_by = stamp["engine_version"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StoreError(
                f"{self._stamp_path} is missing or damaged. Restore it from a backup, or use another library."
            ) from error
        if written_by != _ENGINE_VERSION:
            raise StoreError(
                f"{self.path} was written by {_ENGINE} {written_by}, and {_ENGINE_VERSION} is installed. "
                "Run `alexandria export` with the first and `alexandria import` with the second."
            )
        return stamp

    def create(self, dimension: int) -> None:
        """The shard is built aside and renamed, so that a crash leaves all of it or none."""
        draft = self.path / "shard.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        create_shard(draft, dimension)
        stamp = {"format": FORMAT_VERSION, "engine_version": _ENGINE_VERSION, "dimension": dimension}
        self._stamp_path.write_text(json.dumps(stamp, indent=2), encoding="utf-8")
        draft.rename(self._shard_path)

    def _load(self) -> edge.EdgeShard:
        self.stamp()
        self.upkeep.finish()
        return edge.EdgeShard.load(str(self._shard_path))


_folders: WeakValueDictionary[Path, CollectionFolder] = WeakValueDictionary()
_folders_lock = threading.Lock()


def shared_folder(path: Path) -> CollectionFolder:
    with _folders_lock:
        return _folders.get(path) or _folders.setdefault(path, CollectionFolder(path))


@atexit.register
def _close_all() -> None:
    for folder in list(_folders.values()):
        folder.turns.release()
