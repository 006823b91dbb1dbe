"""The sizes and checksums of the engine's files, taken whenever it closes.

The engine trusts its files. Given a damaged one it may delete what it cannot place, answer wrongly, abort or fill the
disk. So they are checked before it sees them. Their bytes mean nothing here: only a few of their names do.
"""

import errno
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import zstandard

from alexandria_li.stores.files import MEBIBYTE, replacing, sizes_under, sync_folder

STAMP = "alexandria.json"
# Opening checks every size, and the head of each file in the segments that changed last. So it stays quick in a
# library of any size, and covers what the engine parses as it loads.
HEAD_BYTES, _RECENT_SEGMENTS = MEBIBYTE, 6

_BLOCK = 2**16
_EMPTY_BLOCK = bytes(_BLOCK)
_TRACKER = "_tracker"  # Files of ids and of terms, which are parsed to their end and so are all head.
_SEGMENT_STATE = "segment.json"  # It changes with every write to its segment.
_IN_A_SEGMENT = re.compile(r"shard/segments/([^/]+)/")
_LITTER = re.compile(r"/\.|\.tmp$|^shard/segments(\.|/[^/]*\.)|/(desktop\.ini|Thumbs\.db)$")
_JOURNAL = "_journal.dat"  # It comes and goes.


class Sums(NamedTuple):
    size: int
    head: int
    whole: int


class Sealed(NamedTuple):
    points: int
    files: dict[str, Sums]
    recent: list[str]  # Segments, by how lately they changed.


class Seal:
    """Callers have the lock on the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.path = folder, folder / "seal"
        self._file, self._verdict = self.path / "sums.json.zst", self.path / "damage.txt"

    def read(self) -> Sealed | None:
        with suppress(FileNotFoundError, zstandard.ZstdError):
            points, files, recent = json.loads(zstandard.decompress(self._file.read_bytes()))
            return Sealed(points, {name: Sums(*sums) for name, sums in files.items()}, recent)
        return None

    def find_change(self, sealed: Sealed) -> str | None:
        """A difference from the seal that the quick check finds, in a few words."""
        names = [name for name in sealed.files if segment_of(name) in (None, *sealed.recent)]
        sizes = self._sizes()
        for name, sums in sealed.files.items():
            if name not in sizes:
                return f"{name} is missing"
            if sizes[name] != sums.size and not name.endswith(".json"):
                return f"{name} is {'cut short' if sizes[name] < sums.size else 'too long'}"
        return next((f"{name} has changed" for name in names if self._head(name) != sealed.files[name].head), None)

    def find_change_in(self, segment: str | None) -> str | None:
        """The same, reading every byte of one segment, or with None of the files outside them."""
        files = sealed.files if (sealed := self.read()) else {}
        found = (name for name, sums in files.items() if segment_of(name) == segment and self._sums(name) != sums)
        return next((f"{name} has changed" for name in found), None)

    def was_written(self, sealed: Sealed) -> bool:
        """Whether the engine has stored anything since. Merely by opening, it changes other files."""
        states = (name for name in sealed.files if name.endswith(f"/{_SEGMENT_STATE}"))
        return any(self._head(name) != sealed.files[name].head for name in states)

    def find_loss(self, sealed: Sealed) -> str | None:
        """A difference that no write explains."""
        return find_loss({name: sums.size for name, sums in sealed.files.items()}, self._sizes())

    def renew(self, points: int, earlier: Sealed | None) -> None:
        """Take the files as they are. Those that cannot have changed since the `earlier` seal are not read."""
        sizes, (_, before, recent) = self._sizes(), earlier or Sealed(0, {}, [])

        def is_as_before(name: str, *, by_head: bool) -> bool:
            sums = before.get(name)
            return sums is not None and sums.size == sizes[name] and not (by_head and sums.head != self._head(name))

        states = (name for name in sizes if name.endswith(f"/{_SEGMENT_STATE}"))
        written = [segment_of(name) or "" for name in states if not is_as_before(name, by_head=True)]
        files = {}
        for name in sizes:
            segment = segment_of(name)
            is_kept = segment not in (None, *written) and is_as_before(name, by_head=segment in recent)
            files[name] = before[name] if is_kept else self._sums(name)
        segments = set(map(segment_of, sizes))
        recent = [each for each in dict.fromkeys([*written, *recent]) if each in segments]
        sealed = Sealed(points, files, recent[: max(len(written), _RECENT_SEGMENTS)])
        if sealed != earlier:
            with replacing(self._file) as stream:
                stream.write(zstandard.ZstdCompressor(write_checksum=True).compress(json.dumps(sealed).encode()))

    # While the engine has the files, they need not match.

    def open(self, identity: int) -> None:
        """The mark is an empty file, which a full disk still has room for."""
        self.path.mkdir(exist_ok=True)
        (self.path / f"open-{identity}").touch()
        for other in self.left_open_in() - {identity}:
            (self.path / f"open-{other}").unlink()
        sync_folder(self.path)

    def close(self) -> None:
        for mark in self.path.glob("open-*"):
            mark.unlink()

    def left_open_in(self) -> set[int]:
        """The identities of the folders in which it was opened and never closed. A copy of a folder has another."""
        return {int(mark.name.removeprefix("open-")) for mark in self.path.glob("open-*")}

    # A trial that fails is not made twice, since each may do more harm.

    def condemn(self, cause: str) -> None:
        with replacing(self._verdict) as stream:
            stream.write(cause.encode())

    def verdict(self) -> str | None:
        return self._verdict.read_text("utf-8", "replace") if self._verdict.exists() else None

    def _sizes(self) -> dict[str, int]:
        return shard_sizes(self._folder / "shard") | {STAMP: (self._folder / STAMP).stat().st_size}

    def _head(self, name: str) -> int:
        return self._sums(name, whole=False).head

    def _sums(self, name: str, *, whole: bool = True) -> Sums:
        file = self._folder / name
        # The engine writes these anew each time, with their keys in any order. A tracker is written once, and is large.
        if name.endswith(".json") and _TRACKER not in name:
            with suppress(ValueError):
                crc = zlib.crc32(json.dumps(json.loads(content := file.read_bytes()), sort_keys=True).encode())
                return Sums(len(content), crc, crc)
        size = file.stat().st_size
        head_bytes, head, crc = size if _TRACKER in name else HEAD_BYTES, 0, 0
        for offset, block in _blocks(file, range(0, size if whole else min(size, head_bytes), _BLOCK)):
            crc = zlib.crc32(block, zlib.crc32(offset.to_bytes(8), crc))
            head = crc if offset < head_bytes else head
        return Sums(size, head, crc)


def shard_sizes(shard: Path) -> dict[str, int]:
    return {name: size for name, size in sizes_under(shard, "shard/") if not _LITTER.search(name)}


def find_loss(before: Mapping[str, int], now: Mapping[str, int]) -> str | None:
    """While a segment lasts, its files stay and do not shrink."""
    for name, size in before.items():
        if segment_of(name) and not name.endswith(_JOURNAL):
            if name not in now:
                return f"{name} is missing"
            if now[name] < size and not name.endswith(".json"):
                return f"{name} is cut short"
    return None


def segment_of(name: str) -> str | None:
    return found[1] if (found := _IN_A_SEGMENT.match(name)) else None


def _blocks(file: Path, offsets: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Those that hold anything. Most of a small library is holes, which are stepped over where the system can."""
    with file.open("rb", buffering=0) as stream:
        data = 0
        for offset in offsets:
            if offset + _BLOCK > data and hasattr(os, "SEEK_DATA"):
                try:
                    data = stream.seek(offset, os.SEEK_DATA)
                except OSError as error:  # Otherwise this file system cannot tell.
                    if error.errno == errno.ENXIO:
                        return
            if offset + _BLOCK > data:
                stream.seek(offset)
                if not _EMPTY_BLOCK.startswith(block := stream.read(_BLOCK)):
                    yield offset, block
