"""A copy of every point in a format of our own, so that no library hangs on the engine's files or on its version.

Each group of points is one file of two Zstandard frames, with their checksums: a `Label` in JSON, and then a line of
JSON for each point. A tree's keyword vectors are left out, since its text gives them.

A copy is never ahead of the engine, and is behind only while `changing.json` lists its group.
"""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import zstandard
from pydantic_core import to_json

from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Level, Payload, stable_id
from alexandria_li.stores.edge.groups import GROUP_KEYS, Group, points_in
from alexandria_li.stores.edge.layout import dense_fields
from alexandria_li.stores.edge.shard import PAGE, Shard
from alexandria_li.stores.files import replacing, sync_folder
from alexandria_li.stores.point_lines import HALF, from_line, to_line
from alexandria_li.stores.points import Point, batches, tree_of, with_keywords

_SUFFIX = ".zst"
_COMPRESSION = 3  # Its window reaches from a passage back to the same words in its chapter.
_UNREADABLE = (FileNotFoundError, EOFError, zstandard.ZstdError, ValueError)


class Label(NamedTuple):
    group: Group
    points: int
    dimension: int
    body_bytes: int
    entry: Payload | None  # A book's, which names it even if the rest is lost.


class Copies:
    """Callers have the lock on the folder."""

    def __init__(self, folder: Path, shard_path: Path) -> None:
        self.folder, self._changing, self._shard_path = folder, folder / "changing.json", shard_path

    def files(self) -> list[Path]:
        return sorted(self.folder.glob(f"*{_SUFFIX}"))

    def labels(self) -> Iterator[Label]:
        """Those that can be read."""
        for file in self.files():
            with suppress(*_UNREADABLE), file.open("rb") as stream:
                yield _label(stream)

    def is_whole(self, label: Label) -> bool:
        """As far as its size tells."""
        with suppress(*_UNREADABLE), self._file(label.group).open("rb") as stream:
            return _label(stream).body_bytes + stream.tell() == os.fstat(stream.fileno()).st_size
        return False

    def read(self, group: Group) -> list[Point] | None:
        """None if there is no sound copy."""
        with suppress(*_UNREADABLE), self._file(group).open("rb") as stream:
            dimension = _label(stream).dimension
            return [from_line(json.loads(line), dimension, HALF) for line in _frame(stream).splitlines()]
        return None

    def restored(self, group: Group) -> list[Point] | None:
        """The same with their keyword vectors."""
        if (points := self.read(group)) is not None:
            with_keywords([point for point in points if tree_of(point)])
        return points

    def write(self, shard: Shard, groups: Iterable[Group], dimension: int) -> None:
        """Copy what the shard has of these groups. Deletions come last, since points may have moved between them."""
        emptied = [group for group in groups if not self._write(group, self._stored(shard, group), dimension)]
        for group in emptied:
            self._file(group).unlink(missing_ok=True)
        if emptied and self.folder.exists():
            sync_folder(self.folder)

    def differs(self, shard: Shard, group: Group) -> bool | None:
        """Whether the shard has anything else than the copy. None if there is no sound copy."""
        if (copied := self.read(group)) is None:
            return None
        stored = list(self._stored(shard, group))
        return len(stored) != len(copied) or not all(map(_is_same_point, stored, copied))

    def count_beside(self, shard: Shard) -> int:
        """How many points the shard should have."""
        changing = self.changing()
        settled = sum(label.points for label in self.labels() if label.group not in changing)
        return settled + sum(1 for group in changing for _ in points_in(shard, group, GROUP_KEYS))

    def changing(self) -> set[Group]:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return {Group(*each) for each in json.loads(self._changing.read_bytes())}
        return set()

    def mark(self, groups: set[Group]) -> None:
        """Comes before the engine changes them."""
        with replacing(self._changing) as stream:
            stream.write(json.dumps(list(groups | self.changing())).encode())

    def catch_up(self, shard: Shard, dimension: int) -> None:
        """For a shard that has been flushed."""
        self.write(shard, self.changing(), dimension)
        self._changing.unlink(missing_ok=True)

    def _stored(self, shard: Shard, group: Group) -> Iterator[Point]:
        """What the shard has, as a copy has it. Reading a tree's keyword vectors would double the time."""
        found = points_in(shard, group, vectors=list(dense_fields(self._shard_path)))
        for page in batches(found, PAGE):
            others = shard.retrieve([point.id for point in page if not tree_of(point)], vectors=True)
            whole = {point.id: point for point in others}
            yield from (whole.get(point.id, point) for point in page)

    def _file(self, group: Group) -> Path:
        return self.folder / f"{stable_id(json.dumps(group))}{_SUFFIX}"

    def _write(self, group: Group, points: Iterable[Point], dimension: int) -> bool:
        packer, parts, entry = _packer().compressobj(), [], None
        for point in points:
            entry = point.payload if point.payload.get("chunk_level") == Level.BOOK else entry
            parts.append(packer.compress(to_json(to_line(point, HALF)) + b"\n"))
        if not parts:
            return False
        body = b"".join([*parts, packer.flush()])
        label = Label(group, len(parts), dimension, len(body), entry)
        with replacing(self._file(group)) as stream:
            stream.writelines([_packer().compress(json.dumps(label._asdict()).encode()), body])
        return True


def _packer() -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(_COMPRESSION, write_checksum=True)


def _label(stream: IO[bytes]) -> Label:
    fields = json.loads(_frame(stream))
    return Label(**fields | {"group": Group(*fields["group"])})


def _frame(stream: IO[bytes]) -> bytes:
    unpacker, parts = zstandard.ZstdDecompressor().decompressobj(), []
    while not unpacker.eof:
        if not (block := stream.read(2**14)):
            raise EOFError
        parts.append(unpacker.decompress(block))
    stream.seek(-len(unpacker.unused_data), os.SEEK_CUR)
    return b"".join(parts)


def _is_same_point(stored: Point, copied: Point) -> bool:
    return (
        stored.id == copied.id
        and _is_same_value(stored.payload, copied.payload)
        and _is_same_vector(stored.dense, copied.dense)
        and _is_same_vector(stored.muvera, copied.muvera)
    )


def _is_same_vector(first: DenseVector | None, second: DenseVector | None) -> bool:
    """The engine scales a vector again when it moves it, which rounds it once more."""
    if first is None or second is None:
        return first is second
    return bool(np.allclose(first, second, rtol=5e-3, atol=1e-5))


def _is_same_value(first: Any, second: Any) -> bool:
    """The engine parses a payload again when it moves it, which can change a number's last digit."""
    if first == second:
        return True
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_is_same_value(first[key], second[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_is_same_value, first, second))
    return isinstance(first, float) and isinstance(second, float) and math.isclose(first, second)
