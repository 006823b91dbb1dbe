"""Building books on a Dask cluster. Workers get a file's bytes and give back points; only this side writes."""

import math
import pickle
import threading
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import cast

from pydantic import SecretStr

from alexandria_li.book import Book
from alexandria_li.errors import AlexandriaError, ReadError, UsageError
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.operations.ingest.jobs import Job, opening
from alexandria_li.operations.ingest.trees import OnStep, build_best, cut_book, embed_book, first_pass
from alexandria_li.operations.ingest.worker_process import WorkerProcess
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.readers import read_book
from alexandria_li.readers.scratch import scratch_folder
from alexandria_li.settings import AlexandriaSettings

try:
    import cloudpickle
    import distributed
except ImportError as error:
    raise UsageError('A scheduler needs Dask. Run: pip install "alexandria-li[dask]"') from error

_DISTRIBUTION = "alexandria-li"
_MOST_BOOKS_AT_ONCE = 64  # Each may wait here, built, for its turn to be stored.
_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 120
_POLL_SECONDS = 1

_worker_thread = threading.local()


class ClusterBuilder:
    """Dask gives a lost worker's book to another, and gives up on a book that has outlived several."""

    def __init__(self, address: str, parser: HierarchyNodeParser, settings: AlexandriaSettings) -> None:
        self._address = address
        secrets = {name: None for name, value in settings if isinstance(value, SecretStr)}
        self._settings = settings.model_copy(update=secrets)
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AlexandriaError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or check the address."
            ) from error
        # As a task's result, the model travels to each worker once, and outlives the loss of any.
        self._parser = self._client.submit(pickle.loads, cloudpickle.dumps(parser), pure=False)
        self.capacity = min(max(sum(self._client.nthreads().values()), 1) + 1, _MOST_BOOKS_AT_ONCE)
        self._threads = ThreadPoolExecutor(self.capacity, "alexandria-cluster")
        self._places, self._entrance = threading.Semaphore(self.capacity), threading.Lock()
        self._closed = threading.Event()

    def submit(self, job: Job, on_step: OnStep) -> Future[BuiltBook]:
        return self._threads.submit(build_best, job, self._build)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def _build(self, job: Job) -> BuiltBook:
        file = job.source.name
        with opening(file):
            content = b"".join(each.read_bytes() for each in job.source.files)  # A Document has none.
        with suppress(distributed.KilledWorker):
            return self._run(job, content, places=1)
        try:
            # Dask blames every book that a dying worker had, so only a run alone finds the one at fault.
            return self._run(job, content, places=self.capacity)
        except distributed.KilledWorker:
            raise ReadError(
                file, "every worker that took it died. Give the workers more memory, or ingest it without a scheduler."
            ) from None

    def _run(self, job: Job, content: bytes, places: int) -> BuiltBook:
        with ExitStack() as held:
            with self._entrance:
                for _ in range(places):
                    held.enter_context(self._places)
            try:
                packed = pickle.dumps((_portable(job), self._settings, version(_DISTRIBUTION)))
                return self._result(self._client.submit(_build_here, packed, content, self._parser, pure=False))
            except AlexandriaError:
                raise
            except Exception as error:
                # Workers that die while they load the model say nothing about the book.
                if isinstance(error, distributed.KilledWorker) and error.task != self._parser.key:
                    raise
                cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
                raise AlexandriaError(
                    f"The Dask cluster at {self._address} failed ({cause}). Check that it is running and that "
                    "all of its machines have Alexandria installed, and run this again to resume."
                ) from error

    def _result(self, task: "distributed.Future[BuiltBook]") -> BuiltBook:
        deadline = math.inf
        while not self._closed.is_set():
            with suppress(TimeoutError):
                task.exception(_POLL_SECONDS)  # A limit on `result` would also cut short the download.
                built: BuiltBook = task.result()
                return built
            now = time.monotonic()
            deadline = math.inf if self._client.nthreads() else min(deadline, now + _SECONDS_WITHOUT_WORKERS)
            if now > deadline:
                raise AlexandriaError(
                    f"The Dask scheduler at {self._address} has no workers. "
                    f"Start some with `dask worker {self._address}`, and run this again to resume."
                )
        raise CancelledError


def _portable(job: Job) -> Job:
    """The job with paths that are only names, since a WindowsPath cannot be unpickled on Linux, nor the reverse."""
    names = (
        PureWindowsPath(file) if isinstance(file, PureWindowsPath) else PurePosixPath(file) for file in job.source.files
    )
    return replace(job, source=replace(job.source, files=cast(tuple[Path, ...], tuple(names))))


def _build_here(packed: bytes, content: bytes, parser: HierarchyNodeParser) -> BuiltBook:
    """What a worker runs. `packed` is packed, or Dask would walk through it in search of other tasks."""
    job, settings, coordinator_version = pickle.loads(packed)
    if (own_version := version(_DISTRIBUTION)) != coordinator_version:
        raise AlexandriaError(
            f"A Dask worker has Alexandria {own_version}, and this machine has {coordinator_version}. "
            "Install one version on all of them."
        )

    def read(original: Path) -> Book:
        with scratch_folder() as folder:
            copy = Path(folder, original.name)  # A book without a title is named after its file.
            copy.write_bytes(content)
            try:
                return _reader(settings.alexandria_read_timeout).run(copy, copy)
            except ReadError as error:
                raise ReadError(original, error.reason) from None

    return embed_book(cut_book(job, partial(first_pass(parser, settings), read=read)), job, parser.embed_model)


def _reader(timeout: float) -> WorkerProcess[Path, Book]:
    """Each of a worker's threads keeps its reader from book to book. It ends when the worker does."""
    readers: dict[float, WorkerProcess[Path, Book]] = vars(_worker_thread).setdefault("readers", {})
    return readers.setdefault(timeout, WorkerProcess(read_book, timeout))
