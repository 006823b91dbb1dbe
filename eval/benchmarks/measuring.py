"""What every benchmark needs: a fresh process, the hardware's name, and a report."""

import json
import os
import platform
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime
import psutil

from alexandria_li import HierarchyNodeParser
from alexandria_li.errors import AlexandriaError, UsageError
from alexandria_li.models.onnx import usable_cores
from alexandria_li.operations.ingest.report import IngestReport
from alexandria_li.readers import read_book
from alexandria_li.readers.documents import to_document

_T = TypeVar("_T")
Figures = dict[str, Any]

MB = 10**6


def command(name: str, description: str | None) -> ArgumentParser:
    parser = ArgumentParser(prog=f"python -m eval.benchmarks.{name}", description=description)
    parser.add_argument(
        "--out", type=Path, default=Path("build/benchmarks", f"{name}.json"), help="default: %(default)s"
    )
    return parser


def report(out: Path, measure: Callable[[], Figures]) -> None:
    """Print the hardware, measure, and print and save the figures."""
    machine, load_before = hardware(), _load()
    print(", ".join(f"{key}: {value}" for key, value in machine.items()), flush=True)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        figures = measure()
        load = [load_before, _load()]
        print(json.dumps({"load_average": load, **figures}, indent=2))
        out.write_text(json.dumps({"hardware": machine, "load_average": load, **figures}, indent=2) + "\n")
    except (AlexandriaError, OSError) as error:
        sys.exit(str(error))


def hardware() -> Figures:
    return {
        "cpu": _processor(),
        "cores": usable_cores(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpu": _gpu(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "onnxruntime": onnxruntime.__version__,
        **{package: version(package) for package in ("qdrant-edge-py", "llama-index-core")},
    }


def in_fresh_process(work: Callable[..., _T], *arguments: object) -> _T:
    """No contender inherits another's caches, threads or memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def percentiles(seconds: Sequence[float]) -> Figures:
    return {f"p{rank}_ms": round(1000 * float(np.percentile(seconds, rank)), 1) for rank in (50, 95)}


def disk_bytes(folder: Path) -> int:
    """Space that is really taken: the engine's files are sparse."""
    sizes = (path.stat() for path in folder.rglob("*"))
    return sum(size.st_blocks * 512 if hasattr(size, "st_blocks") else size.st_size for size in sizes)


def files_in(paths: Sequence[Path]) -> list[Path]:
    files = [file for path in paths for file in sorted([path, *path.rglob("*")]) if file.is_file()]
    if not files:
        raise UsageError(f"There are no files in {', '.join(map(str, paths))}. Name a folder of books.")
    return files


def passages_of(file: Path) -> list[str]:
    parsed = HierarchyNodeParser(flat=True).parse_book(to_document(read_book(file), file.name, {}))
    return [payload["text"] for payload in parsed.payloads]


def passages_added(ingested: IngestReport) -> int:
    """A run that skipped a file would look faster than it is."""
    if ingested.failed:
        path, reason = (ingested.failed[0][key] for key in ("path", "reason"))
        raise UsageError(f"{path} could not be read ({reason}) Leave it out of the benchmark.")
    return sum(entry["child_count"] for entry in ingested.added)


def _load() -> float | None:
    """Windows keeps no such figure, and psutil's stand-in for it starts at zero."""
    return round(os.getloadavg()[0], 1) if hasattr(os, "getloadavg") else None


def _processor() -> str:
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return platform.processor()


def _gpu() -> str | None:
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return None
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True, check=False).stdout.strip() or None
