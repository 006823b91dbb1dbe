"""Reading files in a child process, where a parser that hangs or crashes costs one file and not the run."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from alexandria_li.book import Book
from alexandria_li.errors import ReadError
from alexandria_li.readers import heartbeat, read_book

_COMMAND = [sys.executable, "-P", "-m", __name__]
_ALIVE, _GONE = "alive", "gone"
_START_SECONDS = 60  # On a busy machine Python is slow to start, which is no fault of the file.
_REMEDY = "The file may be damaged: open it in a reader, or convert it with Calibre."


class ReaderProcess:
    """Starts on first use, and again after a file has killed it. One thread at a time may read with it."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: subprocess.Popen[bytes] | None = None
        self._replies: SimpleQueue[Any] = SimpleQueue()

    def read(self, path: Path) -> Book:
        running = self._child if self._child and self._child.poll() is None else None
        child, patience = (running, self._timeout) if running else (self._start(), self._timeout + _START_SECONDS)
        with suppress(OSError):  # If the child has just died, its silence says so below.
            _send(child.stdin, path)
        try:
            while (reply := self._replies.get(timeout=patience)) == _ALIVE:
                patience = self._timeout
        except Empty:
            self.close()
            raise ReadError(
                path,
                f"reading it made no progress in {self._timeout:g} seconds. {_REMEDY} "
                "If it is only very large, raise ALEXANDRIA_READ_TIMEOUT.",
            ) from None
        if isinstance(reply, Book):
            return reply
        if reply == _GONE:
            self.close()
            raise ReadError(path, f"the parser crashed on it. {_REMEDY}")
        raise reply

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError):  # Its group includes any OCR or converter that it has started.
                if hasattr(os, "killpg"):
                    os.killpg(child.pid, signal.SIGKILL)
                else:
                    subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
            child.kill()
            child.wait()
            with suppress(OSError):
                child.stdin.close()  # type: ignore[union-attr]

    def _start(self) -> "subprocess.Popen[bytes]":
        self.close()
        self._child = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )
        self._replies = SimpleQueue()
        threading.Thread(target=_relay, args=[self._child.stdout, self._replies], daemon=True).start()
        return self._child


def _send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe is not None
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _relay(pipe: IO[bytes], messages: SimpleQueue[Any]) -> None:
    with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(_GONE)


def _serve() -> None:
    # The pipes move aside, so that a parser that prints, or a program that it starts, cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    paths: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        _relay(requests, paths)
        os._exit(0)  # The parent is gone, and a parser that hangs must not outlive it.

    threading.Thread(target=listen, daemon=True).start()
    heartbeat.on_beat(lambda: _send(replies, _ALIVE))
    _send(replies, _ALIVE)
    while (path := paths.get()) != _GONE:
        try:
            _send(replies, read_book(path))
        except ReadError as error:
            _send(replies, error)
        except Exception as error:
            _send(replies, unexpected(path, error))


def unexpected(path: Path, error: Exception) -> ReadError:
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return ReadError(path, f"the parser failed on it ({cause}). {_REMEDY}")


if __name__ == "__main__":
    _serve()
