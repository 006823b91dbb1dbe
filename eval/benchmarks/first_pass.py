"""The first pass over a large folder of real books: its CPU, its disk, and what the library then costs to use."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from eval.benchmarks.measuring import MB, Figures, command, disk_bytes, report

_PROGRAM = Path(__file__).with_name("first_pass_run.py")


def measure(python: str, books: Path) -> Figures:
    """The figures of the Alexandria that this interpreter has installed."""
    with TemporaryDirectory() as folder:
        library = Path(folder, "library")
        figures: Figures = {}
        for step in ("ingest", "again", "ask"):
            run = [python, "-P", str(_PROGRAM), step, str(books.resolve()), str(library)]
            figures |= json.loads(subprocess.run(run, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
            print(figures, flush=True)
        index = sum(map(disk_bytes, library.glob("*/shard")))
        return figures | {"disk_mb": round(disk_bytes(library) / MB, 1), "of_which_index_mb": round(index / MB, 1)}


def compare(books: Path, other: str | None) -> Figures:
    ours = measure(sys.executable, books)
    if other is None:
        return {"ours": ours}
    theirs = measure(other, books)
    return {
        "ours": ours,
        "other": theirs,
        "ratios": {key: round(ours[key] / theirs[key], 2) for key in ours if theirs[key]},
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("first_pass", __doc__)
    parser.add_argument("books", type=Path, help="a folder of them")
    parser.add_argument("--beside", metavar="PYTHON", help="an interpreter that has another version installed")
    given = parser.parse_args(arguments)
    report(given.out, lambda: compare(given.books, given.beside))


if __name__ == "__main__":
    main()
