"""Long work on the library. It belongs to the server, so it goes on when its page is closed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from alexandria_li import CheckReport, IngestReport, UsageError

from .failures import explain


class _StoppedError(Exception):
    pass


@dataclass
class Job:
    title: str
    step: str = "Starting"
    share_done: float | None = None
    report: IngestReport | None = None
    checked: CheckReport | None = None
    outcome: str | None = None
    error: str | None = None
    finished: Event = field(default_factory=Event)
    stop_wanted: Event = field(default_factory=Event)

    def advance(self, step: str, share_done: float) -> None:
        """The work calls this as it goes, which is also where it is stopped."""
        self.step, self.share_done = step, share_done
        if self.stop_wanted.is_set():
            raise _StoppedError


class Jobs:
    """One at a time, which leaves the machine some room for questions."""

    def __init__(self) -> None:
        self.latest: Job | None = None
        self._lock = Lock()

    def start(self, title: str, work: Callable[[Job], str]) -> None:
        """`work` returns a line that says what it did."""
        with self._lock:
            if self.latest and not self.latest.finished.is_set():
                raise UsageError(f"The library is busy: {self.latest.title}. Wait for that, or stop it.")
            self.latest = Job(title)
            Thread(target=_run, args=[self.latest, work], daemon=True).start()

    def dismiss(self) -> None:
        """Forget the report of a job that has ended."""
        with self._lock:
            if self.latest and self.latest.finished.is_set():
                self.latest = None

    def stop(self, wait_seconds: float = 0) -> None:
        if job := self.latest:
            job.stop_wanted.set()
            job.finished.wait(wait_seconds)


def _run(job: Job, work: Callable[[Job], str]) -> None:
    try:
        job.outcome = work(job)
    except _StoppedError:
        job.outcome = "Stopped. What was finished is kept, and the same request resumes."
    except Exception as error:
        job.error = explain(error)
    finally:
        job.finished.set()
