"""The saved copies of migrated chunks. For each book: an export of its chunks, and a record beside it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from alexandria_li.errors import ReadError
from alexandria_li.nodes import stable_id
from alexandria_li.operations.export_file import read_archive, write_archive
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.files import replacing
from alexandria_li.stores.points import Point


@dataclass(frozen=True)
class Record:
    book_id: str
    book_title: str
    legacy_title: str
    added_book: bool  # False if the library had the book already, and only the chunks were taken out.
    ids: dict[str, list[str]]  # From each old chunk to the passages that hold its text.


class Backups:
    """Each collection has its own folder under `root`."""

    def __init__(self, root: str | Path, store: PointStore) -> None:
        readable = re.sub(r"\W+", "-", store.location)[-60:].strip("-")
        self.folder = Path(root).expanduser().absolute() / f"{readable}-{stable_id(store.location)[:8]}"
        self._store = store

    def save(self, record: Record, chunks: Sequence[Point]) -> None:
        # It is named after its chunks, so what a half-done deletion leaves cannot take a whole copy's place.
        file = self.folder / f"{stable_id(record.legacy_title, *sorted(record.ids))}.json"
        if file.exists() and (earlier := _read(file)).added_book and earlier.book_id == record.book_id:
            record = replace(record, added_book=True)  # A rollback was cut short.
        write_archive(_chunks_file(file), {"dimension": self._store.dimension}, chunks)
        with replacing(file) as stream:
            stream.write(json.dumps(asdict(record), ensure_ascii=False).encode())

    def records(self) -> Iterator[tuple[Path, Record]]:
        return ((file, _read(file)) for file in sorted(self.folder.glob("[0-9a-f]*.json")))

    def chunks(self, file: Path) -> list[Point]:
        return list(read_archive(_chunks_file(file)))

    def discard(self, file: Path) -> None:
        file.unlink()
        _chunks_file(file).unlink()


def _chunks_file(record_file: Path) -> Path:
    return record_file.with_suffix(".jsonl.gz")


def _read(file: Path) -> Record:
    try:
        return Record(**json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ReadError(
            file,
            f"this record of a migration cannot be read. Move it away; `alexandria import "
            f"{_chunks_file(file).name}` brings back its chunks.",
        ) from error
