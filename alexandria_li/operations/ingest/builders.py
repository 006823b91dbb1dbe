"""Where books are built while the main thread stores the ones before them."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from queue import LifoQueue
from threading import Event, Semaphore
from typing import Any, Protocol

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.models.onnx import usable_cores
from alexandria_li.operations.ingest.cutting import BuiltBook, Order
from alexandria_li.operations.ingest.jobs import Job
from alexandria_li.operations.ingest.sources import Source
from alexandria_li.operations.ingest.trees import OnStep, build_best, cut_book, embed_book, first_pass
from alexandria_li.operations.ingest.worker_process import WorkerProcess
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.readers import read_book
from alexandria_li.settings import AlexandriaSettings

_MOST_WORKERS = 32  # One process stores all that they make, and more would only wait for it.
_WORTH_A_WORKER = 1_000_000  # Characters in all. Less is cut before a worker has loaded its tokenizers.


class Builder(Protocol):
    capacity: int  # Books under way at one time, which is what bounds memory.

    def submit(self, job: Job, on_step: OnStep) -> Future[BuiltBook]: ...

    def close(self) -> None:
        """Abandon whatever is under way."""


class LocalBuilder:
    """A worker process for each core runs first passes, and this process embeds what they give back."""

    def __init__(self, parser: HierarchyNodeParser, settings: AlexandriaSettings, characters: float) -> None:
        self._embed_model, self._first_pass = parser.embed_model, first_pass(parser, settings)
        # The semantic splitter needs the model, which is here. Then the workers only read.
        self._cuts_here = parser.splitter == "semantic" or characters < _WORTH_A_WORKER
        work: Callable[[Any], Any] = read_book if self._cuts_here else self._first_pass
        count = 2 if self._cuts_here else min(usable_cores(), _MOST_WORKERS)
        self._workers = [WorkerProcess(work, settings.alexandria_read_timeout) for _ in range(count)]
        self._idle: LifoQueue[WorkerProcess[Any, Any]] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self.capacity = 2 * count  # Books are stored in order, and one long book must not leave the workers idle.
        self._threads = ThreadPoolExecutor(self.capacity, "alexandria-ingest")
        self._encoder = Semaphore(2)  # One book uses every core, and a second fills the gaps between its batches.
        self._closed = Event()

    def submit(self, job: Job, on_step: OnStep) -> Future[BuiltBook]:
        return self._threads.submit(self._build, job, on_step)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _build(self, job: Job, on_step: OnStep) -> BuiltBook:
        def step(share: float) -> None:
            self._stop_if_closed()
            on_step(share)

        built = build_best(job, lambda one: cut_book(one, self._cut))
        with self._encoder:
            return embed_book(built, job, self._embed_model, step)

    def _cut(self, order: Order) -> BuiltBook:
        if self._cuts_here:
            return self._first_pass(order, lambda path: self._in_worker(path, path))
        built: BuiltBook = self._in_worker(order, order.name)
        return built

    def _in_worker(self, request: Order | Path, path: str | Path) -> Any:
        worker = self._idle.get()
        try:
            self._stop_if_closed()
            return worker.run(request, path)
        finally:
            self._idle.put(worker)

    def _stop_if_closed(self) -> None:
        if self._closed.is_set():
            raise CancelledError


def builder_for(
    scheduler: str | None, parser: HierarchyNodeParser, settings: AlexandriaSettings, sources: Iterable[Source]
) -> Builder:
    """A builder for these sources, on this machine or on the Dask cluster at `scheduler`."""
    if not scheduler:
        return LocalBuilder(parser, settings, sum(source.characters for source in sources))
    from alexandria_li.operations.ingest.cluster import ClusterBuilder  # Dask is an extra.

    return ClusterBuilder(scheduler, parser, settings)


def configured_parser(settings: AlexandriaSettings, embed_model: BaseEmbedding) -> HierarchyNodeParser:
    return HierarchyNodeParser(
        embed_model=embed_model,
        strategy=settings.chapter_detection_strategy,
        fallback_tokens=settings.chapter_fallback_token_count,
        min_chapter_tokens=settings.chapter_min_size_tokens,
        all_matter=settings.alexandria_index_all_matter,
        splitter=settings.alexandria_passage_splitter,
        flat=not settings.hierarchy_enabled,
    )
