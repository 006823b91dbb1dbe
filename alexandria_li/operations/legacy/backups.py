"""The saved copies of legacy chunks that have been replaced or removed: for each book an export, and a record."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from alexandria_li.errors import ReadError
from alexandria_li.nodes import stable_id
from alexandria_li.operations.export_file import read_archive, write_archive
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.beside import names_of
from alexandria_li.stores.files import move, replacing
from alexandria_li.stores.points import Point

ROLLED_BACK = "rolled-back"


@dataclass(frozen=True)
class Record:
    book_id: str
    book_title: str
    legacy_title: str
    added_book: bool  # False if the library had the book already, and only the chunks were taken out.
    ids: dict[str, list[str]]  # From each old chunk to the passages that hold its text.


class Backups:
    """Each library has its own folder under `root`. Earlier ones, named after its addresses, are read too."""

    def __init__(self, root: str | Path, store: PointStore) -> None:
        self._root, self._store = Path(root).expanduser().absolute(), store

    @property
    def folder(self) -> Path:
        return self._folders()[0]

    def save(self, record: Record, chunks: Sequence[Point]) -> None:
        # It is named after its chunks, so what a half-done deletion leaves cannot take a whole copy's place.
        file = self.folder / f"{stable_id(record.legacy_title, *sorted(record.ids))}.json"
        if file.exists() and (earlier := _read(file)).added_book and earlier.book_id == record.book_id:
            record = replace(record, added_book=True)  # A rollback was cut short.
        write_archive(_chunks_file(file), {"dimension": self._store.dimension}, chunks)
        with replacing(file) as stream:
            stream.write(json.dumps(asdict(record), ensure_ascii=False).encode())

    def records(self) -> Iterator[tuple[Path, Record]]:
        return ((file, _read(file)) for folder in self._folders() for file in sorted(folder.glob("[0-9a-f]*.json")))

    def chunks(self, file: Path) -> list[Point]:
        return list(read_archive(_chunks_file(file)))

    def set_aside(self, file: Path) -> None:
        """After a rollback. They are not deleted, since a restored snapshot of the library has the same id."""
        (folder := file.parent / ROLLED_BACK).mkdir(exist_ok=True)
        for each in (file, _chunks_file(file)):
            move(each, folder / each.name)

    def _folders(self) -> list[Path]:
        identity, addresses = names_of(self._store)
        return [self._root / name for name in (*filter(None, [identity]), *map(_folder_name, addresses))]


def _folder_name(address: str) -> str:
    readable = re.sub(r"\W+", "-", address)[-60:].strip("-")
    return f"{readable}-{stable_id(address)[:8]}"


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
