"""A lock on a resource that admits one process at a time, which opens and closes the resource.

The process that has the resource keeps it open, since opening is slow. One that wants it holds the
queue lock while it waits, which tells the holder to let go, and makes the holder queue up in its turn.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout

_T = TypeVar("_T")

_POLL_SECONDS = 0.03
_IDLE_SECONDS = 0.15  # A pause this long means that the holder is not in the middle of a query.
_TURN_SECONDS = 1.5  # A busy holder keeps the resource this long after another has asked for it.
_WRITER_PAUSE_SECONDS = 0.05  # A writer that has been away this long is not in the middle of a book.
_GIVE_WAY_SECONDS = 0.25  # The longest that a query waits for such a pause.


class ProcessLock(Generic[_T]):
    """Threads of one process take turns too, so each holder sees no change but its own."""

    def __init__(self, folder: Path, open_it: Callable[[], _T], close_it: Callable[[_T], None]) -> None:
        self._open, self._close = open_it, close_it
        self._held = FileLock(folder / "open.lock", thread_local=False)
        self._queue = FileLock(folder / "queue.lock", thread_local=False)
        self._in_use = threading.RLock()
        self._queries = threading.RLock()
        self._thread: int | None = None  # The one that is using it.
        self._last_written = 0.0
        self._resource: _T | None = None
        self._last_used = 0.0
        self._wanted_since: float | None = None
        self._released = threading.Event()

    @property
    def is_open(self) -> bool:
        return self._resource is not None

    @contextmanager
    def hold(self, timeout: float, *, is_writer: bool = False) -> Iterator[_T]:
        """The open resource. Raises `filelock.Timeout` if another process does not let go in time."""
        with self._in_use:
            if (outer := self._thread) is None and self._turn_is_over():
                self.release()
            resource = self._resource if self._resource is not None else self._open_locked(timeout)
            self._thread = threading.get_ident()
            try:
                yield resource
            finally:
                self._thread, self._last_used = outer, time.monotonic()
                if is_writer:
                    self._last_written = self._last_used

    @contextmanager
    def hold_for_query(self, timeout: float) -> Iterator[_T]:
        """As `hold`, behind other threads. A write takes many short steps, and each would wait for every query."""
        is_nested = self._thread == threading.get_ident()
        with nullcontext() if is_nested else self._queries:
            latest = time.monotonic() + (0 if is_nested else _GIVE_WAY_SECONDS)
            while (wait := min(self._last_written + _WRITER_PAUSE_SECONDS, latest) - time.monotonic()) > 0:
                time.sleep(wait)
            with self.hold(timeout) as resource:
                yield resource

    @contextmanager
    def hold_closed(self, timeout: float) -> Iterator[None]:
        """Keep everyone from the resource, so that its files can be moved."""
        with self._in_use:
            self.release()
            self._lock(timeout)
            try:
                yield
            finally:
                self._held.release()

    def pause(self) -> None:
        """Close the resource, unless this very thread is using it, and keep other threads out until `resume`."""
        self._in_use.acquire()
        if self._thread is None:
            self.release()

    def resume(self) -> None:
        self._in_use.release()

    def release(self) -> None:
        with self._in_use:
            resource, self._resource, self._wanted_since = self._resource, None, None
            if resource is not None:
                self._released.set()
                try:
                    self._close(resource)
                finally:
                    self._held.release()

    def _lock(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        with self._queue.acquire(timeout, poll_interval=_POLL_SECONDS):
            self._held.acquire(max(deadline - time.monotonic(), 0), poll_interval=_POLL_SECONDS)

    def _open_locked(self, timeout: float) -> _T:
        self._lock(timeout)
        try:
            resource = self._resource = self._open()
        except BaseException:
            self._held.release()
            raise
        self._released = threading.Event()
        threading.Thread(target=self._watch, args=[self._released], name="alexandria-lock", daemon=True).start()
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
