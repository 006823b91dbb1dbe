"""One step of the benchmark `first_pass`, which prints its figures as JSON. It uses only what every release has.

Usage: first_pass_run.py ingest|again|ask BOOKS LIBRARY
"""

import gc
import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from statistics import median
from typing import Any, NamedTuple

import psutil

from alexandria_li import Library

_BOOKS_AT_EACH_END = 100
_QUESTIONS = (
    "Why do people obey unjust laws?",
    "What does a sailor fear most at sea?",
    "How does jealousy destroy a marriage?",
    "Why did the Roman republic fall?",
    "What makes a friendship last?",
)
_COMMAND = [sys.executable, "-P", "-m", "alexandria_apps.cli"]


class _Cpu(NamedTuple):
    """Seconds so far."""

    writer: float
    workers: float
    ended: float  # Of child processes. Until the workers end, they are those that built an index.


def _cpu() -> _Cpu:
    own, workers = psutil.Process(), 0.0
    for child in own.children(recursive=True):
        with suppress(psutil.Error):
            workers += sum(child.cpu_times()[:2])
    return _Cpu(time.process_time(), workers, sum(own.cpu_times()[2:4]))


def _ingest(books: str, location: str) -> dict[str, Any]:
    marks: dict[int, _Cpu] = {}  # By the number of books stored.

    def note(progress: Any) -> None:
        if (count := len(progress.report.added)) not in marks:
            marks[count] = _cpu()

    started = time.perf_counter()
    with Library.open(location) as library:
        added = library.ingest(books, embed=False, on_progress=note).added
    seconds, end, count, some = time.perf_counter() - started, _cpu(), len(added), min(_BOOKS_AT_EACH_END, len(added))
    first, last = (sum(each["token_count"] for each in part) for part in (added[:some], added[-some:]))

    def last_over_first(finish: _Cpu, seconds_in: Callable[[_Cpu], float]) -> float:
        early = seconds_in(marks[some]) - seconds_in(marks[0])
        late = seconds_in(finish) - seconds_in(marks[count - some])
        return float(round(late / last / (early / first), 2))

    return {
        "books": count,
        "passages": sum(each["child_count"] for each in added),
        "tokens": sum(each["token_count"] for each in added),
        "seconds": round(seconds, 1),
        "cpu_seconds": round(sum(end), 1),
        "writers_share": round(end.writer / sum(end), 2),
        "workers_share": round(marks[count].workers / sum(end), 2),
        "last_books_over_first": last_over_first(end, sum),
        # An index is built for a hundred books at a time, which may fall to either end.
        "the_same_without_indexing": last_over_first(marks[count], lambda cpu: cpu.writer + cpu.workers),
    }


def _again(books: str, location: str) -> dict[str, Any]:
    started = time.perf_counter()
    with Library.open(location) as library:
        library.books()
        opened = time.perf_counter()
        unchanged = library.ingest(books, embed=False).unchanged
        ended = time.perf_counter()
    return {
        "open_seconds": round(opened - started, 2),
        "again_seconds": round(ended - opened, 2),
        "unchanged": len(unchanged),
    }


def _ask(_: str, location: str) -> dict[str, Any]:
    def seconds(questions: tuple[str, ...]) -> float:
        times = []
        for question in questions:
            started = time.perf_counter()
            subprocess.run([*_COMMAND, "ask", question, "--library", location], capture_output=True, check=True)
            times.append(time.perf_counter() - started)
        return round(median(times), 2)

    alone = seconds(_QUESTIONS)
    serve = [*_COMMAND, "serve", "--port", "0", "--json", "--library", location]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout is not None
            server.stdout.readline()
            seconds(("Is the server warm yet?",) * 2)
            return {"ask_seconds": alone, "ask_beside_serve_seconds": seconds(_QUESTIONS)}
        finally:
            server.terminate()


if __name__ == "__main__":
    gc.set_threshold(500_000)  # As the command line has it.
    step, *arguments = sys.argv[1:]
    print(json.dumps({"ingest": _ingest, "again": _again, "ask": _ask}[step](*arguments)))
