"""Folders in format version 1, which have no copy of the books. Their first opening makes one."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from alexandria_li.stores.edge import apart
from alexandria_li.stores.edge.copies import Copies
from alexandria_li.stores.edge.failures import in_short
from alexandria_li.stores.edge.groups import all_groups
from alexandria_li.stores.edge.seal import find_loss, shard_sizes
from alexandria_li.stores.edge.shard import Shard
from alexandria_li.stores.files import MEBIBYTE, check_space, copy_sparse, space_used
from alexandria_li.stores.points import Point

# The header and each book's entry, and the names and sizes of the shard's files. The oldest folders have neither.
NAMES = RECORDS, _INVENTORY = "records", "inventory.json"


def records(folder: Path) -> Iterator[Point]:
    for file in sorted(folder.glob(f"{RECORDS}/*.json")):
        if payload := _read(file):
            yield Point(file.stem, payload)


def last_size(folder: Path) -> int:
    return int(_read(folder / _INVENTORY).get("points", 0))


def copy_books(folder: Path, copies: Copies, dimension: int) -> str | None:
    """Returns what is damaged, if anything is. The engine would make that worse, so it is given a copy of the files."""
    shard, sizes = folder / "shard", shard_sizes(folder / "shard")
    if not sizes:
        return "its folder shard is missing"
    listed = {f"shard/{name}": size for name, size in _read(folder / _INVENTORY).get("files", {}).items()}
    if loss := find_loss(listed, sizes) or next(_flaws(sizes), None):
        return loss
    check_space(folder, 2 * space_used(shard) + 64 * MEBIBYTE)
    shutil.rmtree(scratch := folder / "upgrading", ignore_errors=True)
    try:
        shutil.copytree(shard, scratch, copy_function=copy_sparse)
        if cause := apart.try_out("read", scratch, folder / "trial.lock") or find_loss(sizes, shard_sizes(scratch)):
            return in_short(cause, scratch)
        with closing(Shard(scratch)) as opened:
            recorded = [each.id for each in records(folder)]
            if lost := len(recorded) - len(opened.retrieve(recorded, ())):
                return f"it has lost {lost} of its {len(recorded)} records of books"
            if lost := sum(not point.payload for point in opened.scroll(None)):
                return f"{lost:,} of its points cannot be read"
            shutil.rmtree(copies.folder, ignore_errors=True)  # Those of an upgrade that was stopped.
            copies.write(opened, all_groups(opened), dimension)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return None


def tidy(folder: Path) -> None:
    shutil.rmtree(folder / RECORDS, ignore_errors=True)
    (folder / _INVENTORY).unlink(missing_ok=True)


def _flaws(sizes: dict[str, int]) -> Iterator[str]:
    """What the engine of that time would take for an empty file, in a folder that has no inventory."""
    for name, size in sizes.items():
        if size % MEBIBYTE and re.search(r"/(tracker|page_\d+)\.dat$", name):
            yield f"{name} is cut short"
        if size and (ids := name.replace("mutable_id_tracker.versions", "mutable_id_tracker.mappings")) not in sizes:
            yield f"{ids} is missing"


def _read(file: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads(file.read_bytes()))
    return {}
