"""Taking turns with a resource that admits one process at a time.

The process that has the resource keeps it open, since opening is slow. One that wants it holds the
queue lock while it waits, which tells the holder to let go, and makes the holder queue up in its turn.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout

_T = TypeVar("_T")

_POLL_SECONDS = 0.03
_IDLE_SECONDS = 0.15  # A pause this long means that the holder is not in the middle of a query.
_TURN_SECONDS = 1.5  # A busy holder keeps the resource this long after another has asked for it.


class TurnTaker(Generic[_T]):
    """Threads of one process take turns too, so each `turn` sees no change but its own."""

    def __init__(self, folder: Path, open_it: Callable[[], _T], close_it: Callable[[_T], None]) -> None:
        self._open, self._close = open_it, close_it
        self._held = FileLock(folder / "open.lock", thread_local=False)
        self._queue = FileLock(folder / "queue.lock", thread_local=False)
        self._in_use = threading.RLock()
        self._depth = 0
        self._resource: _T | None = None
        self._last_used = 0.0
        self._wanted_since: float | None = None
        self._released = threading.Event()

    @contextmanager
    def turn(self, timeout: float) -> Iterator[_T]:
        """Raises `filelock.Timeout` if another process does not let go in time."""
        with self._in_use:
            if self._depth == 0 and self._turn_is_over():
                self.release()
            resource = self._resource if self._resource is not None else self._acquire(timeout)
            self._depth += 1
            try:
                yield resource
            finally:
                self._depth -= 1
                self._last_used = time.monotonic()

    def release(self) -> None:
        with self._in_use:
            resource, self._resource, self._wanted_since = self._resource, None, None
            if resource is not None:
                self._released.set()
                try:
                    self._close(resource)
                finally:
                    self._held.release()

    def _acquire(self, timeout: float) -> _T:
        deadline = time.monotonic() + timeout
        with self._queue.acquire(timeout, poll_interval=_POLL_SECONDS):
            self._held.acquire(max(deadline - time.monotonic(), 0), poll_interval=_POLL_SECONDS)
        try:
            resource = self._resource = self._open()
        except BaseException:
            self._held.release()
            raise
        self._released = threading.Event()
        threading.Thread(target=self._watch, args=[self._released], name="alexandria-turns", daemon=True).start()
        return resource

    def _watch(self, released: threading.Event) -> None:
        queue = FileLock(self._queue.lock_file)
        while not released.wait(_POLL_SECONDS):
            try:
                with queue.acquire(blocking=False):
                    self._wanted_since = None
                    continue
            except Timeout:
                self._wanted_since = self._wanted_since or time.monotonic()
            except OSError:
                return  # The folder is gone, and nobody can be waiting for it.
            if self._in_use.acquire(blocking=False):
                try:
                    if not released.is_set() and time.monotonic() - self._last_used > _IDLE_SECONDS:
                        self.release()
                finally:
                    self._in_use.release()

    def _turn_is_over(self) -> bool:
        since = self._wanted_since
        return since is not None and time.monotonic() - since > _TURN_SECONDS
