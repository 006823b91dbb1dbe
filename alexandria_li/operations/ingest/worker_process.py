"""Work on files in a child process. It has a core to itself, and a parser that hangs or crashes costs one file."""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from logging.handlers import QueueHandler
from pathlib import Path
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import IO, Any, Generic, TypeVar, cast

from alexandria_li.errors import AlexandriaError, ReadError
from alexandria_li.readers import heartbeat

_Request = TypeVar("_Request")
_Result = TypeVar("_Result")

# Not `-m`, under which this module would be there twice, and its signs with it.
_COMMAND = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
_START_SECONDS = 60  # On a busy machine Python is slow to start, which is no fault of the file.
_REMEDY = "The file may be damaged: open it in a reader, or convert it with Calibre."
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 would have it walk a growing tree again and again.
# Each worker has one core, so threads of its own would only get in the others' way.
_ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"}


class _Sign(Enum):
    ALIVE = auto()
    HAS_READ = auto()
    GONE = auto()


class WorkerProcess(Generic[_Request, _Result]):
    """Starts on first use, and again after a file has killed it. One thread at a time may use it."""

    def __init__(self, work: Callable[[_Request], _Result], read_timeout: float) -> None:
        self._work, self._timeout = work, read_timeout
        self._child: subprocess.Popen[bytes] | None = None
        self._replies: SimpleQueue[Any] = SimpleQueue()

    def run(self, request: _Request, path: str | Path) -> _Result:
        """`work(request)`. If that hangs, crashes or raises, the `ReadError` is about the file at `path`."""
        running = self._child if self._child and self._child.poll() is None else None
        child = running or self._start()
        patience: float | None = self._timeout + (0 if running else _START_SECONDS)
        with suppress(OSError):  # If the child has just died, its silence says so below.
            if not running:
                _send(child.stdin, self._work)
            _send(child.stdin, (request, path))
        while True:
            match reply := self._next_reply(patience, path):
                case _Sign.ALIVE | _Sign.HAS_READ:
                    patience = self._timeout if reply is _Sign.ALIVE else None
                case _Sign.GONE:
                    self.close()
                    raise ReadError(path, f"the parser crashed on it. {_REMEDY}")
                case logging.LogRecord():
                    if (logger := logging.getLogger(reply.name)).isEnabledFor(reply.levelno):
                        logger.handle(reply)
                case AlexandriaError():
                    raise reply
                case _:
                    return cast(_Result, reply)

    def _next_reply(self, patience: float | None, path: str | Path) -> Any:
        try:
            return self._replies.get(timeout=patience)
        except Empty:
            self.close()
            raise ReadError(
                path,
                f"reading it made no progress in {self._timeout:g} seconds. {_REMEDY} "
                "If it is only very large, raise ALEXANDRIA_READ_TIMEOUT.",
            ) from None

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
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            # Ctrl-C must not reach it, or its death would be blamed on the file. Each system ignores the other's way.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._replies = SimpleQueue()
        threading.Thread(target=_relay, args=[self._child.stdout, self._replies], daemon=True).start()
        return self._child


def _send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe is not None
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _relay(pipe: IO[bytes], messages: SimpleQueue[Any]) -> None:
    with pipe, suppress(Exception):  # It has ended, or was cut off in the middle of a message.
        while True:
            messages.put(pickle.load(pipe))
    messages.put(_Sign.GONE)


def _serve() -> None:
    # The pipes move aside, so that a parser that prints, or a program that it starts, cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    received: SimpleQueue[Any] = SimpleQueue()
    sending = threading.Lock()  # Pages are read by OCR on several threads.

    def reply(message: object) -> None:
        with sending:
            _send(replies, message)

    def listen() -> None:
        _relay(requests, received)
        os._exit(0)  # The parent is gone, and a parser that hangs must not outlive it.

    threading.Thread(target=listen, daemon=True).start()
    heartbeat.on_beat(lambda is_last: reply(_Sign.HAS_READ if is_last else _Sign.ALIVE))
    logger = logging.getLogger("alexandria_li")
    logger.addHandler(QueueHandler(SimpleNamespace(put_nowait=reply)))
    logger.setLevel(logging.INFO)
    work = received.get()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    reply(_Sign.ALIVE)
    for request, path in iter(received.get, _Sign.GONE):
        try:
            reply(work(request))
        except AlexandriaError as error:
            reply(error)
        except Exception as error:
            reply(unexpected(path, error))


def unexpected(path: str | Path, error: Exception) -> ReadError:
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return ReadError(path, f"the parser failed on it ({cause}). {_REMEDY}")
