"""Running the engine in a child process, where it can hold the GIL, crash or run wild without harm to this one."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from alexandria_li.stores.edge import child
from alexandria_li.stores.edge.failures import is_the_systems
from alexandria_li.stores.files import MEBIBYTE, check_space, sizes_under

_POLL_SECONDS = 0.1
# Bounds on a trial. Given a wrong id, the engine may fill a file up to that place.
_MOST_GROWTH = 512 * MEBIBYTE
_ROOM_TO_JUDGE = 16 * MEBIBYTE
_LEAST_SECONDS, _BYTES_A_SECOND = 120, 5 * MEBIBYTE


# SIGILL, SIGABRT, SIGBUS on Linux and on macOS, and SIGSEGV. On Windows a fault, an abort and a failed page.
_CRASHES = (-4, -6, -7, -10, -11, 0xC0000005, 0xC0000409, 0xC0000006)


class _EngineError(OSError):
    """It was the engine that failed in the child, and not Python, Ctrl-C or a kill."""


def run(
    job: Literal["optimize", "open", "read"], shard: Path, lock: Path, watch: Callable[[], None] = lambda: None
) -> bool:
    """Whether there was anything to do. `watch` is called again and again, and stops the child by raising."""
    with subprocess.Popen(
        [sys.executable, "-P", child.__file__, job, str(shard), str(lock)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "RUST_BACKTRACE": "0"},
    ) as process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    _, said = process.communicate(timeout=_POLL_SECONDS)
                    break
                watch()
        finally:
            process.kill()
    if process.returncode not in (0, child.NOTHING_DUE):
        lines = [line for line in said.decode(errors="replace").splitlines() if line and not line.startswith("note:")]
        cause = lines[-1] if lines else "the engine's process died"
        is_the_engines = process.returncode in (child.REFUSED, *_CRASHES) and not is_the_systems(cause)
        raise (_EngineError if is_the_engines else OSError)(cause)
    return process.returncode == 0


def try_out(job: Literal["open", "read"], shard: Path, lock: Path) -> str | None:
    """What goes wrong when the engine opens the shard, or reads all of it, if anything. It may change the files."""

    def size() -> int:
        with suppress(PermissionError):  # Windows refuses to list a folder while the engine moves or deletes it.
            return sum(size for _, size in sizes_under(shard))
        return 0

    def watch() -> None:
        if size() > before + _MOST_GROWTH:
            raise _EngineError("the engine writes without end when it opens the files")
        if time.monotonic() > deadline:
            raise _EngineError("the engine never finishes opening the files")

    before = size()
    deadline = time.monotonic() + _LEAST_SECONDS + before / _BYTES_A_SECOND
    try:
        run(job, shard, lock, watch)
        watch()
    except _EngineError as error:
        check_space(shard, _ROOM_TO_JUDGE)  # A disk that is full makes sound files fail too.
        return str(error)
    return None
