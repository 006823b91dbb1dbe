"""Where books are built while the main thread stores the ones before them."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from queue import LifoQueue
from threading import Event
from typing import Protocol

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.book import Book
from alexandria_li.operations.ingest.jobs import Job
from alexandria_li.operations.ingest.reader_process import ReaderProcess
from alexandria_li.operations.ingest.trees import BuiltBook, build_best, build_book
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.settings import AlexandriaSettings


class Builder(Protocol):
    capacity: int  # Books under way at one time, which is what bounds memory.

    def submit(self, job: Job, on_step: Callable[[float], None]) -> Future[BuiltBook]: ...

    def close(self) -> None:
        """Abandon whatever is under way."""


class LocalBuilder:
    """Two books at once, so that one is read and cut while the other keeps the encoder busy."""

    capacity = 2

    def __init__(self, parser: HierarchyNodeParser, settings: AlexandriaSettings) -> None:
        self._parser, self._settings = parser, settings
        self._threads = ThreadPoolExecutor(self.capacity, "alexandria-ingest")
        self._readers = [ReaderProcess(settings.alexandria_read_timeout) for _ in range(self.capacity)]
        self._idle_readers: LifoQueue[ReaderProcess] = LifoQueue()
        for reader in self._readers:
            self._idle_readers.put(reader)
        self._closed = Event()

    def submit(self, job: Job, on_step: Callable[[float], None]) -> Future[BuiltBook]:
        return self._threads.submit(self._build, job, on_step)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        for reader in self._readers:
            reader.close()

    def _build(self, job: Job, on_step: Callable[[float], None]) -> BuiltBook:
        def step(share: float) -> None:
            self._stop_if_closed()
            on_step(share)

        return build_best(job, lambda one: build_book(one, self._read, self._parser, self._settings, step))

    def _read(self, path: Path) -> Book:
        self._stop_if_closed()
        reader = self._idle_readers.get()
        try:
            return reader.read(path)
        finally:
            self._idle_readers.put(reader)

    def _stop_if_closed(self) -> None:
        if self._closed.is_set():
            raise CancelledError


def builder_for(scheduler: str | None, parser: HierarchyNodeParser, settings: AlexandriaSettings) -> Builder:
    """A builder on this machine, or on the Dask cluster at `scheduler`."""
    if not scheduler:
        return LocalBuilder(parser, settings)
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
