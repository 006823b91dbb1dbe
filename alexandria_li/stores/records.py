"""A copy of a library's header and manifest entries outside the engine's files, one small file for each.

It tells when a book has gone missing, and what to rebuild it from. It may lag behind the engine but is
never ahead: a record is added once its point is on the disk, and dropped before its point is deleted.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from alexandria_li.nodes import Level, Payload
from alexandria_li.stores.files import replacing
from alexandria_li.stores.filters import at_level
from alexandria_li.stores.points import Point

RECORDED = at_level(Level.LIBRARY, Level.BOOK)

_OF_A_WRITE_UNDER_WAY = ("state", "replaces")


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __contains__(self, point_id: str) -> bool:
        return self._file(point_id).exists()

    def __iter__(self) -> Iterator[Point]:
        """Those that can be read."""
        return (Point(each, payload) for each in sorted(self.ids()) if (payload := self.get(each)))

    def ids(self) -> set[str]:
        return {file.stem for file in self.folder.glob("*.json")}

    def get(self, point_id: str) -> Payload | None:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._file(point_id).read_bytes()))
        return None

    def put(self, point: Point) -> None:
        payload = {key: value for key, value in point.payload.items() if key not in _OF_A_WRITE_UNDER_WAY}
        if payload != self.get(point.id):
            with replacing(self._file(point.id)) as stream:
                stream.write(json.dumps(payload).encode())

    def drop(self, point_id: str) -> None:
        self._file(point_id).unlink(missing_ok=True)

    def _file(self, point_id: str) -> Path:
        return self.folder / f"{point_id}.json"


def deserves_record(point: Point) -> bool:
    """True of the header, and of an entry that commits a book."""
    level = point.payload.get("chunk_level")
    return level == Level.LIBRARY or (level == Level.BOOK and bool(point.payload.get("revision")))
