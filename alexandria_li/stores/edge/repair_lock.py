"""The lock by which others learn that a library is being repaired, and is not to be judged by what it has so far."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from alexandria_li.errors import StoreError

_WAIT_SECONDS = 2  # Others take it too, for a moment, to see that it is free.


class RepairLock:
    def __init__(self, file: Path, location: Path) -> None:
        self._lock, self._location = FileLock(file, _WAIT_SECONDS), location
        self._holder: int | None = None  # The thread, if it is one of this process.

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._acquired():
            outer, self._holder = self._holder, threading.get_ident()
            try:
                yield
            finally:
                self._holder = outer

    def turn_away_other_processes(self) -> None:
        if self._holder is None:
            with self._acquired():
                pass

    def turn_away_other_threads(self) -> None:
        if self._holder not in (None, threading.get_ident()):
            with self._acquired():
                pass

    @contextmanager
    def _acquired(self) -> Iterator[None]:
        try:
            self._lock.acquire()
        except Timeout:
            raise StoreError(
                f"A repair or an upgrade of the library at {self._location} is running. Try again when it has finished."
            ) from None
        try:
            yield
        finally:
            self._lock.release()
