"""The one loop that has books built side by side, and hands them back one at a time."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from alexandria_li.errors import ReadError
from alexandria_li.operations.ingest.builders import Builder
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.operations.ingest.jobs import Job, Policy, job_for
from alexandria_li.operations.ingest.reuse import stored_vectors
from alexandria_li.operations.ingest.sources import Source
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.refusals import RefusedError

_PROGRESS_SECONDS = 0.2


class Task(NamedTuple):
    """A source, and what to do when its book is ready or cannot be read."""

    source: Source
    policy: Policy
    finish: Callable[[Job, BuiltBook | None], None]  # With None if there was nothing to build.
    fail: Callable[[ReadError], None]
    rebuilds: bool = True  # False: a book that the library has, in whatever version, is left as it is.


@dataclass
class BuildQueue:
    """Its callbacks all run on the caller's thread, which is therefore the only one that writes."""

    store: PointStore
    builder: Builder
    on_wait: Callable[[Source], None] = lambda source: None
    shares_done: dict[str, float] = field(default_factory=dict)  # Of the books under way, by their source's name.
    _under_way: deque[tuple[Task, Job, Future[BuiltBook]]] = field(default_factory=deque)

    @property
    def next_due(self) -> Source | None:
        return self._under_way[0][0].source if self._under_way else None

    def submit(self, task: Task) -> None:
        """Start on a task, once there is room for it."""
        try:
            job = job_for(self.store, task.source, task.policy)
            while any(_concern_one_book(job, other) for _, other, _ in self._under_way):
                self._finish_oldest()
                job = job_for(self.store, task.source, task.policy)
            if job.action != "build" or (job.stored and not task.rebuilds):
                _finish(task, job, None)
                return
        except ReadError as error:
            task.fail(error)
            return
        if job.stored:
            job = replace(job, known_vectors=stored_vectors(self.store, job.stored))
        on_step = partial(self.shares_done.__setitem__, task.source.name)
        self._under_way.append((task, job, self.builder.submit(job, on_step)))
        if len(self._under_way) > self.builder.capacity:
            self._finish_oldest()

    def drain(self) -> None:
        """Finish every task, and any that their callbacks submit."""
        while self._under_way:
            self._finish_oldest()

    def _finish_oldest(self) -> None:
        task, job, future = self._under_way.popleft()
        while wait([future], _PROGRESS_SECONDS).not_done:
            self.on_wait(task.source)
        self.shares_done.pop(task.source.name, None)
        try:
            _finish(task, job, future.result())
        except ReadError as error:
            task.fail(error)


def _finish(task: Task, job: Job, built: BuiltBook | None) -> None:
    try:
        task.finish(job, built)
    except RefusedError as error:  # The store is sound, and takes the other books.
        raise ReadError(task.source.name, f"it was not stored. {error}") from error


def _concern_one_book(first: Job, second: Job) -> bool:
    return first.provenance.content_hash == second.provenance.content_hash or first.book_id == second.book_id
