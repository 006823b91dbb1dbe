"""Peak memory of an ingest, with every process that it starts: a tenth of the books, then all of them."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from alexandria_li import Library
from eval.benchmarks.measuring import MB, Figures, command, files_in, in_fresh_process, passages_added, report

_SAMPLE_SECONDS = 0.1


def compare(files: Sequence[Path]) -> Figures:
    few, many = _watched(files[::10]), _watched(files)
    return {"few": few, "many": many, "many_over_few": round(many["peak_mb"] / few["peak_mb"], 2)}


def _watched(files: Sequence[Path]) -> Figures:
    """Resident memory counts the library's mapped files too, which the system can take back."""
    peak = 0
    with ThreadPoolExecutor(1) as waiter:
        run = waiter.submit(in_fresh_process, _ingest, files)
        while not run.done():
            with suppress(psutil.Error):  # A process has just ended.
                family = psutil.Process().children(recursive=True)
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(_SAMPLE_SECONDS)
    return {"books": len(files), **run.result(), "peak_mb": round(peak / MB)}


def _ingest(files: Sequence[Path]) -> Figures:
    started = time.perf_counter()
    with TemporaryDirectory() as folder, Library.open(folder) as library:
        passages = passages_added(library.ingest(files))
    return {"passages": passages, "seconds": round(time.perf_counter() - started, 1)}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("memory", __doc__)
    parser.add_argument("books", type=Path, nargs="+", help="files, or folders of them")
    given = parser.parse_args(arguments)
    report(given.out, lambda: compare(files_in(given.books)))


if __name__ == "__main__":
    main()
