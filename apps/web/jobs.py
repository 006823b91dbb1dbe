"""Long work on the library. It belongs to the server, so it goes on when its page is closed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from alexandria_li import CheckReport, IngestReport, UsageError

from ..failures import explain


class StoppedError(Exception):
    """Its message, if it has one, says what was left undone."""


@dataclass
class Job:
    title: str
    request: object = None  # The same again, as from a double click, is this job.
    step: str = "Starting"
    share_done: float | None = None
    books_done: int = 0
    report: IngestReport | None = None
    checked: CheckReport | None = None
    outcome: str | None = None
    error: str | None = None
    began: float = field(default_factory=time.monotonic)
    finished: Event = field(default_factory=Event)
    stop_wanted: Event = field(default_factory=Event)

    def advance(self, step: str, share_done: float, books_done: int = 0) -> None:
        """The work calls this as it goes, which is also where it is stopped."""
        self.step, self.share_done, self.books_done = step, share_done, books_done
        if self.stop_wanted.is_set():
            raise StoppedError


class Jobs:
    """One at a time, which leaves the machine some room for questions."""

    def __init__(self) -> None:
        self.latest: Job | None = None
        self._lock = Lock()

    @property
    def running(self) -> Job | None:
        return job if (job := self.latest) and not job.finished.is_set() else None

    def start(self, title: str, work: Callable[[Job], str], request: object = None) -> None:
        """`work` returns a line that says what it did."""
        with self._lock:
            if not (job := self.running):
                self.latest = Job(title, request)
                Thread(target=_run, args=[self.latest, work], daemon=True).start()
            elif (job.title, job.request) != (title, request):
                raise UsageError(f"The library is busy: {job.title}. Wait for that, or stop it.")

    def dismiss(self) -> None:
        """Forget the report of a job that has ended."""
        with self._lock:
            self.latest = self.running

    def stop(self, wait_seconds: float = 0) -> None:
        if job := self.running:
            job.stop_wanted.set()
            job.finished.wait(wait_seconds)


def _run(job: Job, work: Callable[[Job], str]) -> None:
    try:
        job.outcome = work(job)
    except StoppedError as stopped:
        job.outcome = f"Stopped. What was finished is kept. {str(stopped) or 'The same request resumes.'}"
    except Exception as error:
        job.error = explain(error)
    finally:
        job.finished.set()
