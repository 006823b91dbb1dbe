"""One `CollectionFolder` for each folder in a process, because the engine refuses to open a shard twice."""

import atexit
import os
import threading
from pathlib import Path
from weakref import WeakValueDictionary

from alexandria_li.stores.edge.folder import CollectionFolder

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
