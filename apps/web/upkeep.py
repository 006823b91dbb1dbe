"""What `serve --watch` and `serve --embed` do behind the running app."""

import logging
from collections.abc import Iterator

from alexandria_li import CalibreWatch

from ..failures import explain
from ..listing import outcomes_of
from .jobs import Job, StoppedError
from .librarian import Librarian

logger = logging.getLogger("alexandria_li")

SECONDS_BETWEEN_LOOKS = 10.0


def keep_up(librarian: Librarian, job: Job, *, embed: bool, watch: bool) -> str:
    """It goes on until the job is stopped."""
    calibre, trouble, last = librarian.library.watch_calibre(), "", None
    while not job.stop_wanted.is_set():
        try:
            last = librarian.embedding.latest or last  # One that was stopped stays so when its report is closed.
            is_due = embed and not librarian.embedding.running and not (last and last.stop_wanted.is_set())
            if is_due and librarian.awaiting_vectors():
                librarian.start_embedding()
                last = librarian.embedding.latest
            for line in _news(calibre, job) if watch else ():
                logger.info("Calibre: %s", line)
        except StoppedError:
            break
        except Exception as error:
            if trouble != (trouble := explain(error)):
                logger.warning("%s It will be tried again.", trouble)
        job.stop_wanted.wait(SECONDS_BETWEEN_LOOKS)
    return "Stopped."


def _news(calibre: CalibreWatch, job: Job) -> Iterator[str]:
    for report in calibre.catch_up(lambda progress: job.advance(progress.path, 0)):
        if report.added or report.updated or report.failed:
            yield outcomes_of(report)
        yield from (f"{each['path']}: {each['reason']}" for each in report.failed)
        yield from report.warnings
