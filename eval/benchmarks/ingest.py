"""Words a second from file to searchable: Alexandria, its first pass, flat mode and bare encoder, and the peers."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from alexandria_li import AlexandriaSettings, Library, OnnxEmbedding
from eval.benchmarks import stock
from eval.benchmarks.measuring import (
    MB,
    Figures,
    command,
    disk_bytes,
    files_in,
    in_fresh_process,
    passages_added,
    passages_of,
    report,
)

Passages = Sequence[Sequence[str]]  # Of each book.

_WARM_UP = ["Every contender has loaded and run its model before the clock starts."] * 32


def _alexandria(files: Sequence[Path], _: Passages, *, flat: bool = False, embed: bool = True) -> Figures:
    embedder = _warm_embedder()
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        settings = AlexandriaSettings(hierarchy_enabled=not flat)
        with Library.open(folder, embed_model=embedder, settings=settings) as library:
            chunks = passages_added(library.ingest(files, embed=embed))
        seconds = time.perf_counter() - started
        log = sum(map(disk_bytes, Path(folder).glob("*/shard/wal")))
        disk = {"disk_mb": round(disk_bytes(Path(folder)) / MB, 1), "of_which_log_mb": round(log / MB, 1)}
    return {"seconds": seconds, "chunks": chunks, "on_gpu": embedder.uses_gpu, **disk}


def _encoder(_: Sequence[Path], books: Passages) -> Figures:
    embedder, texts = _warm_embedder(), [text for book in books for text in book]
    started = time.perf_counter()
    embedder.get_text_embedding_batch(texts)
    return {"seconds": time.perf_counter() - started, "chunks": len(texts), "on_gpu": embedder.uses_gpu}


def _stock(_: Sequence[Path], books: Passages, *, semantic: bool = False) -> Figures:
    embedder = stock.embedder()
    splitter = stock.splitter(embedder, semantic=semantic)
    stock.ingest([" ".join(_WARM_UP)], splitter, embedder)
    started = time.perf_counter()
    chunks = stock.ingest(["".join(book) for book in books], splitter, embedder)
    return {"seconds": time.perf_counter() - started, "chunks": chunks}


CONTENDERS: dict[str, Callable[[Sequence[Path], Passages], Figures]] = {
    "alexandria": _alexandria,
    "keywords": partial(_alexandria, embed=False),
    "flat": partial(_alexandria, flat=True),
    "encoder": _encoder,
    "stock": _stock,
    "semantic": partial(_stock, semantic=True),
}


def compare(files: Sequence[Path], names: Sequence[str], rounds: int, semantic_share: float) -> Figures:
    """Contenders take turns, so that a busy spell does not fall on one of them. Times are medians."""
    books = [passages_of(file) for file in files]
    openings = [book[: max(round(len(book) * semantic_share), 1)] for book in books]
    given = {name: openings if name == "semantic" else books for name in names}
    runs: dict[str, list[Figures]] = {name: [] for name in names}
    for _ in range(rounds):
        for name in names:
            runs[name].append(in_fresh_process(CONTENDERS[name], files, given[name]))
            print(f"{name}: {runs[name][-1]['seconds']:.1f} s", flush=True)
    results = {name: _summary(runs[name], given[name]) for name in names}
    return {"books": [file.name for file in files], **results, **_ratios(results)}


def _warm_embedder() -> OnnxEmbedding:
    embedder = OnnxEmbedding()
    embedder.get_text_embedding_batch(_WARM_UP)
    return embedder


def _summary(runs: Sequence[Figures], books: Passages) -> Figures:
    words, times = sum(len(text.split()) for book in books for text in book), [run["seconds"] for run in runs]
    speed = {"words": words, "words_a_second": round(words / median(times))}
    return {**runs[0], "seconds": [round(each, 2) for each in times], **speed}


def _ratios(results: dict[str, Figures]) -> Figures:
    if not (ours := results.get("alexandria")):
        return {}
    others = {name: each for name, each in results.items() if each is not ours}
    ratios = {f"speed_over_{name}": ours["words_a_second"] / each["words_a_second"] for name, each in others.items()}
    if {"keywords", "stock"} <= others.keys():
        ratios["keywords_over_stock"] = others["keywords"]["words_a_second"] / others["stock"]["words_a_second"]
    if "flat" in others:
        ratios["disk_over_flat"] = ours["disk_mb"] / others["flat"]["disk_mb"]
    return {name: round(ratio, 2) for name, ratio in ratios.items()}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("ingest", __doc__)
    parser.add_argument("books", type=Path, nargs="+", help="files, or folders of them")
    parser.add_argument("--only", nargs="+", choices=list(CONTENDERS), default=list(CONTENDERS))
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=1, metavar="1-9")
    parser.add_argument(
        "--semantic-share", type=float, default=0.25, help="how much of each book the semantic splitter gets"
    )
    given = parser.parse_args(arguments)
    report(given.out, lambda: compare(files_in(given.books), given.only, given.rounds, given.semantic_share))


if __name__ == "__main__":
    main()
