"""Finding damage to a shard's files before the engine loads them.

The engine takes many a missing or shortened file for an empty one, and then deletes what refers to it.
What is known here of its files holds for the one version of the engine that Alexandria runs on.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from alexandria_li.errors import StoreError
from alexandria_li.notices import Notice
from alexandria_li.stores.files import replacing, size_of

CONFIG = "edge_config.json"
MEBIBYTE = 2**20
REPAIR = "alexandria repair"

_IN_WHOLE_MEBIBYTES = re.compile(r".*/(tracker|page_\d+)\.dat")
_PASSING = re.compile(r"/\.|\.tmp$|/tracker_journal\.dat$")  # Files that come and go.
_LOG_HEADER_BYTES = 8
_IDS_ON_DISK = ("id_tracker.e2i", "id_tracker.i2e", "id_tracker.is_uuid")


class DamageError(StoreError):
    """Something that was stored is gone or unreadable, and `repair` is the remedy."""

    cause = ""

    @classmethod
    def at(cls, location: object, cause: str) -> "DamageError":
        error = cls(Notice(f"The library at {location} is damaged: {cause}. It needs a repair.", REPAIR))
        error.cause = cause
        return error


class Inventory:
    """The names and sizes of a shard's files. While a segment lasts, its files stay and do not shrink."""

    def __init__(self, file: Path, shard: Path) -> None:
        self._file, self._shard = file, shard

    def find_damage(self) -> str | None:
        """What is wrong with the shard's files, in a few words, if anything is."""
        found, expected = _sizes(self._shard), self._read().get("files", {})
        for name, size in expected.items():
            if name not in found:
                return f"{name} is missing"
            # Settings are written anew each time, and so are judged by whether they can be read.
            if found[name] < size and not (name.endswith(".json") and _read_json(self._shard / name)):
                return f"{name} is cut short"
        return next(_flaws(self._shard, found), None)

    @property
    def points(self) -> int:
        """How many the shard had when it was last opened or closed. 0 if that is not known."""
        return int(self._read().get("points", 0))

    def update(self, points: int) -> None:
        """Add new files and growth. Losses are never taken in, or they would pass for normal."""
        before = self._read()
        expected = before.get("files", {})
        grown = {name: size for name, size in _sizes(self._shard).items() if size > expected.get(name, -1)}
        if grown or points != before.get("points"):
            with suppress(StoreError), replacing(self._file) as stream:  # On a full disk, the old one still holds.
                stream.write(json.dumps({"points": points, "files": expected | grown}).encode())

    def discard(self) -> None:
        """Comes before segments are replaced."""
        self._file.unlink(missing_ok=True)

    def _read(self) -> dict[str, Any]:
        return _read_json(self._file) or {}


def segments_of(shard: Path) -> list[Path]:
    """A shard's segments, without those that the engine has begun to delete."""
    return sorted(each for each in shard.glob("segments/*") if each.is_dir() and "." not in each.name)


def _sizes(shard: Path) -> dict[str, int]:
    sizes = {CONFIG: size} if (size := size_of(shard / CONFIG)) else {}
    for segment in segments_of(shard):
        if (segment / "version.info").exists():  # The engine writes it last.
            sizes.update(_files_under(str(segment), f"segments/{segment.name}"))
    return sizes


def _files_under(folder: str, place: str) -> Iterator[tuple[str, int]]:
    """Without pathlib, which would take three times as long over the thousands of files of a large library."""
    with os.scandir(folder) as entries:
        for entry in entries:
            name = f"{place}/{entry.name}"
            if entry.is_dir():
                yield from _files_under(entry.path, name)
            elif not _PASSING.search(name):
                yield name, os.path.getsize(entry.path)  # noqa: PTH202 (on Windows, a listing's sizes may be stale)


def _flaws(shard: Path, sizes: dict[str, int]) -> Iterator[str]:
    """What shows without an inventory, as in a library that has not had one yet."""
    if not (segments := segments_of(shard)):
        yield "its segments are missing"
    for segment in segments:
        name, has_points = f"segments/{segment.name}", any(map(size_of, segment.glob("*id_tracker.*")))
        if has_points and not (segment / "version.info").exists():
            yield f"{name}/version.info is missing"
        has_ids = any(segment.glob("*id_tracker.mappings")) or all((segment / each).exists() for each in _IDS_ON_DISK)
        if any(map(size_of, segment.glob("*id_tracker.versions"))) and not has_ids:
            yield f"{name} has lost the ids of its points"
    for name, size in sizes.items():
        if size % MEBIBYTE and _IN_WHOLE_MEBIBYTES.fullmatch(name):
            yield f"{name} is cut short"
    if (start := shard / "wal/first-index").exists() and _read_json(start) is None:
        yield "wal/first-index is cut short"
    # The engine numbers each write by the log, and ignores one that seems older than what it would change.
    states = filter(None, (_read_json(segment / "segment.json") for segment in segments))
    if max((state.get("version") or 0 for state in states), default=0) > _last_logged(shard / "wal"):
        yield "the end of its write-ahead log is missing"


def _last_logged(log: Path) -> int:
    """The number of the last write in the log. A closed file is named after its first, and open ones follow."""
    starts = [int(file.name.removeprefix("closed-")) for file in log.glob("closed-*")]
    files = [*([log / f"closed-{max(starts)}"] if starts else []), *log.glob("open-*")]
    return max(starts, default=0) + sum(map(_entries_in, files)) - 1


def _entries_in(file: Path) -> int:
    """An entry is a length in 8 bytes, that much data and a checksum in 4, padded to a multiple of 8."""
    count, offset, size = 0, _LOG_HEADER_BYTES, size_of(file)
    with file.open("rb") as stream:
        while stream.seek(offset) and (length := int.from_bytes(stream.read(8), "little")):
            if (offset := offset + (8 + length + 4 + 7) // 8 * 8) > size:
                break
            count += 1
    return count


def _read_json(file: Path) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, ValueError):
        if isinstance(content := json.loads(file.read_bytes()), dict):
            return content
    return None
