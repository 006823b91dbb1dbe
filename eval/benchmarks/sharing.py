"""How long questions wait while another process adds synthetic books to a library and builds their index."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

from alexandria_li import Library
from alexandria_li.errors import UsageError
from eval.benchmarks.grow import grow
from eval.benchmarks.measuring import Figures, command, in_fresh_process, percentiles, report
from eval.benchmarks.queries import QUESTIONS

_PAUSE_SECONDS = 1


def ask_while_growing(source: Path, target: Path, passages: int) -> Figures:
    questions, waits = cycle(QUESTIONS.read_text(encoding="utf-8").splitlines()), []
    with Library.open(target) as library, ThreadPoolExecutor(1) as waiter:
        books = library.books()
        if not any("(synthetic " in entry["book_title"] for entry in books):
            raise UsageError(f"Synthetic books would spoil {target}. Name a library that `grow` has made.")
        before = sum(entry["child_count"] for entry in books)
        library.search(next(questions))
        growth = waiter.submit(in_fresh_process, grow, source, target, before + passages)
        while not growth.done():
            started = time.perf_counter()
            library.search(next(questions))
            waits.append(time.perf_counter() - started)
            time.sleep(_PAUSE_SECONDS)
    longest = {"longest_ms": round(1000 * max(waits))}
    return {
        "passages_before": before,
        **growth.result(),
        "questions": len(waits),
        **percentiles(waits),
        **longest,
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("sharing", __doc__)
    parser.add_argument("source", type=Path, help="a library, which is only read")
    parser.add_argument("target", type=Path, help="a library that `grow` has made")
    parser.add_argument("--passages", type=int, default=20_000, help="how many to add")
    given = parser.parse_args(arguments)
    report(given.out, lambda: ask_while_growing(given.source, given.target, given.passages))


if __name__ == "__main__":
    main()
