"""Points in a file that depends on no engine: gzipped JSON lines. docs/server-and-migration.md has the format."""

import gzip
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from alexandria_li.errors import ReadError
from alexandria_li.nodes import Payload
from alexandria_li.stores.files import replacing
from alexandria_li.stores.header import check_format
from alexandria_li.stores.point_lines import from_line, to_line
from alexandria_li.stores.points import Point
from alexandria_li.text.controls import escape_controls

_KIND, _FORMAT = "alexandria-export", 1
_COMPRESSION = 3  # Vectors hardly compress, so more effort buys little.
_LONGEST_HEADER, _LONGEST_LINE = 2**20, 2**29
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, ValueError, KeyError, TypeError, AttributeError)


def write_archive(file: Path, header: Payload, points: Iterable[Point], desk: Iterable[Payload] = ()) -> int:
    """Returns the number of points. `header` must give the `dimension`."""
    count = 0
    with replacing(file) as raw, gzip.GzipFile("", "wb", _COMPRESSION, raw, mtime=0) as stream:
        stream.write(_line({"kind": _KIND, "format": _FORMAT, **header}))
        stream.writelines(_line({"desk": row}) for row in desk)
        for point in points:
            stream.write(_line(to_line(replace(point, muvera=None))))
            count += 1
        stream.write(_line({"points": count}))
    return count


def read_archive_header(file: Path) -> Payload:
    with _reading(file) as stream:
        return _header(file, stream)


def read_archive_desk(file: Path) -> Iterator[Payload]:
    """The conversations and notes, which come before the points."""
    with _reading(file) as stream:
        _header(file, stream)
        while "desk" in (record := json.loads(stream.readline(_LONGEST_LINE))):
            yield record["desk"]


def read_archive(file: Path) -> Iterator[Point]:
    """Only when the last point has been given is the file known to be whole."""
    with _reading(file) as stream:
        dimension, count = _header(file, stream)["dimension"], 0
        while "points" not in (record := json.loads(stream.readline(_LONGEST_LINE))):
            if "desk" not in record:
                yield from_line(record, dimension)
                count += 1
        if record["points"] != count or stream.read(1):  # Reading to the end is what checks gzip's checksum.
            raise ValueError


@contextmanager
def _reading(file: Path) -> Iterator[gzip.GzipFile]:
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises where it may not look)
        raise ReadError(file, "there is no such file. Check the path.")
    try:
        with gzip.GzipFile(file) as stream:
            yield stream
    except _DAMAGE as error:
        raise ReadError(file, "it is damaged or cut short. Copy or export it again.") from error
    except OSError as error:
        raise ReadError(file, f"it cannot be read ({error.strerror}). Check its permissions.") from error


def _header(file: Path, stream: gzip.GzipFile) -> Payload:
    try:
        header: Payload = json.loads(stream.readline(_LONGEST_HEADER))
    except (gzip.BadGzipFile, ValueError):
        header = {}
    if not isinstance(header, dict) or header.get("kind") != _KIND:
        raise ReadError(file, "`alexandria export` did not write it. To add a book, use `alexandria ingest`.")
    check_format(header["format"], _FORMAT, str(file))
    if not isinstance(header["dimension"], int) or header["dimension"] < 1:
        raise ValueError
    return header


def _line(record: Payload) -> bytes:
    return escape_controls(json.dumps(record, ensure_ascii=False, separators=(",", ":"))).encode() + b"\n"
