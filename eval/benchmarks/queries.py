"""Milliseconds from question to assembled context, in each mode, beside the stock top 5.

Also for each library: recall against exact search, the time to open it or to run `ask`, its memory and its disk.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from alexandria_li import Library
from alexandria_li.errors import UsageError
from alexandria_li.nodes import Level
from alexandria_li.stores.filters import at_level
from alexandria_li.stores.header import read_header
from alexandria_li.stores.points import Search
from eval.benchmarks import stock
from eval.benchmarks.measuring import MB, Figures, command, disk_bytes, in_fresh_process, percentiles, report

MODES = ("precise", "contextual", "comprehensive")
QUESTIONS = Path(__file__).with_name("questions.txt")

_PASSAGES = at_level(Level.PASSAGE)
_HALF_PRECISION = 2e-4  # How far a stored cosine may be off.
_PROCESSES = 5
_OF_A_MODEL = ("OPENROUTER_", "ALEXANDRIA_LLM_")
_RECALL_DEPTHS = (10, 100)
_WARM_UP = "What does the author say about the weather?"


def compare(libraries: Sequence[Path], questions: Sequence[str], *, with_stock: bool) -> Figures:
    """The peer gets the first library's passages, and the other libraries are measured against the first."""
    results = [in_fresh_process(_alexandria, library, questions) for library in libraries]
    for later in results[1:]:
        later["opening_over_first"] = round(later["open_ms"] / max(results[0]["open_ms"], 1), 2)
        later["p95_over_first"] = {mode: _ratio(later[mode], results[0][mode]) for mode in MODES}
    figures: Figures = {"questions": len(questions), "libraries": results}
    if with_stock:
        figures["stock"] = peer = in_fresh_process(_stock, libraries[0], questions)
        figures["stock_p95_over_ours"] = {mode: _ratio(peer, results[0][mode]) for mode in MODES}
    return figures


def _alexandria(folder: Path, questions: Sequence[str]) -> Figures:
    started = time.perf_counter()
    with Library.open(folder) as library:
        read_header(library.store)  # The first look-up opens it.
        opening, points = time.perf_counter() - started, library.store.count()
        if not (passages := library.store.count(_PASSAGES)):
            raise UsageError(f"{folder} holds no books. Make a library with `alexandria ingest` first.")
        # With no threshold, no question is cheap for having been refused.
        searches = {mode: partial(library.search, context_mode=mode, threshold=0) for mode in MODES}
        # The first pass also pays for reading the mapped files from disk, which would count against one mode alone.
        passes = {"first_pass": searches["precise"], **searches}
        modes = {name: _latency(search, questions) for name, search in passes.items()}
        memory = psutil.Process().memory_info()
        recall = _recall(library, questions)
    mapped = getattr(memory, "shared", 0)
    return {
        "passages": passages,
        "points": points,
        "open_ms": round(1000 * opening),
        "memory_mb": round((memory.rss - mapped) / MB),
        "mapped_files_mb": round(mapped / MB),
        "disk_mb": round(disk_bytes(Path(library.location)) / MB),
        **_whole_process(folder, questions[:_PROCESSES]),
        **recall,
        **modes,
    }


def _whole_process(folder: Path, questions: Sequence[str]) -> Figures:
    """`alexandria ask` from start to exit, with no language model, in turns with a bare import of LlamaIndex."""

    environment = {name: value for name, value in os.environ.items() if not name.startswith(_OF_A_MODEL)}

    def seconds(*arguments: str) -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, cwd=folder, env=environment)
        return time.perf_counter() - started

    ask = ("-m", "alexandria_apps.cli", "ask", "--library", str(folder.resolve()))
    pairs = [(seconds(*ask, question), seconds("-c", "import llama_index.core")) for question in questions]
    asking, importing = np.median(pairs, axis=0).tolist()
    return {"ask_seconds": round(asking, 2), "ask_over_import": round(asking / importing, 2)}


def _stock(folder: Path, questions: Sequence[str]) -> Figures:
    with Library.open(folder) as library:
        passages = library.store.scroll(_PASSAGES, ["text"], vectors=True, page_size=4096)
        retriever = stock.top_five(passages, stock.embedder())
    return _latency(lambda question: "\n\n".join(hit.text for hit in retriever.retrieve(question)), questions)


def _latency(ask: Callable[[str], object], questions: Sequence[str]) -> Figures:
    ask(_WARM_UP)
    times = []
    for question in questions:
        started = time.perf_counter()
        ask(question)
        times.append(time.perf_counter() - started)
    return percentiles(times)


def _recall(library: Library, questions: Sequence[str]) -> Figures:
    """Of the dense search for passages, against NumPy over every stored vector. Ties count as found."""
    asked = np.array([library.embed_model.get_query_embedding(each) for each in questions], np.float32)
    deepest = max(_RECALL_DEPTHS)
    best = np.empty((len(asked), 0), np.float32)
    stored = library.store.scroll(_PASSAGES, (), vectors=True, page_size=8192)
    while page := [point.dense for point in islice(stored, 8192)]:
        scores = np.hstack([best, asked @ np.array(page, np.float32).T])
        best = -np.sort(-scores)[:, :deepest]
    hits = [library.store.search([Search(vector, _PASSAGES, deepest)])[0] for vector in asked]
    found = np.array([[hit.score for hit in each] for each in hits])
    return {
        f"recall_at_{depth}": round(float((found[:, :depth] >= best[:, :depth][:, -1:] - _HALF_PRECISION).mean()), 3)
        for depth in _RECALL_DEPTHS
    }


def _ratio(one: Figures, other: Figures) -> float:
    return float(round(one["p95_ms"] / other["p95_ms"], 2))


def _lines(file: Path) -> list[str]:
    if lines := list(filter(str.strip, file.read_text(encoding="utf-8-sig", errors="replace").splitlines())):
        return lines
    raise UsageError(f"{file} is empty. Write one question on each line.")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("queries", __doc__)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--questions", type=Path, default=QUESTIONS, help="one on each line")
    parser.add_argument("--no-stock", action="store_true", help="leave out the peer, which needs PyTorch")
    given = parser.parse_args(arguments)
    with_stock = not given.no_stock
    report(given.out, lambda: compare(given.libraries, _lines(given.questions), with_stock=with_stock))


if __name__ == "__main__":
    main()
