"""One step of the benchmark `first_pass`, which prints its figures as JSON. It uses only what every release has.

Usage: first_pass_run.py ingest|again|ask BOOKS LIBRARY
"""

import gc
import json
import subprocess
import sys
import time
from contextlib import suppress
from statistics import median
from typing import Any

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


def _cpu_of_all() -> float:
    """The seconds of this process and its children, living or not."""
    own = psutil.Process()
    seconds = sum(own.cpu_times()[:4])
    for child in own.children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:2])
    return float(seconds)


def _ingest(books: str, location: str) -> dict[str, Any]:
    marks: dict[int, float] = {}  # By the number of books stored, the CPU until then.

    def note(progress: Any) -> None:
        if (count := len(progress.report.added)) not in marks:
            marks[count] = _cpu_of_all()

    started = time.perf_counter()
    with Library.open(location) as library:
        added = library.ingest(books, embed=False, on_progress=note).added
    seconds, cpu, some = time.perf_counter() - started, _cpu_of_all(), min(_BOOKS_AT_EACH_END, len(added))

    def for_each_token(first: int, cpu_at_the_end: float) -> float:
        return (cpu_at_the_end - marks[first]) / sum(each["token_count"] for each in added[first : first + some])

    return {
        "books": len(added),
        "passages": sum(each["child_count"] for each in added),
        "tokens": sum(each["token_count"] for each in added),
        "seconds": round(seconds, 1),
        "cpu_seconds": round(cpu, 1),
        "writers_share": round(time.process_time() / cpu, 2),
        "last_books_over_first": round(for_each_token(len(added) - some, cpu) / for_each_token(0, marks[some]), 2),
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
