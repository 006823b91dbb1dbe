"""The SQLite file in which a library's conversations and notes are kept."""

import json
import lzma
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from alexandria_li.errors import StoreError
from alexandria_li.nodes import Payload
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.opening import file_beside

VERSION = 1

_WAIT_SECONDS = 30
# What is listed or searched has a column. The rest is in `details`, as compressed JSON.
_COLUMNS = {
    "conversations": ("id", "person", "title", "updated_at"),
    "turns": ("id", "conversation_id", "asked_at", "question", "answer", "details"),
    "notes": ("id", "person", "kept_at", "details"),
}
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS conversations (id TEXT PRIMARY KEY, person TEXT, title TEXT, updated_at TEXT);
CREATE TABLE IF NOT EXISTS turns (
    id TEXT PRIMARY KEY, conversation_id TEXT, asked_at TEXT, question TEXT, answer TEXT, details BLOB
);
CREATE TABLE IF NOT EXISTS notes (id TEXT PRIMARY KEY, person TEXT, kept_at TEXT, details BLOB);
CREATE INDEX IF NOT EXISTS turns_of_conversation ON turns (conversation_id, asked_at);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class DeskFile:
    """Each call is one transaction on a connection of its own, so threads and processes may share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, store: PointStore) -> Self:
        return cls(file_beside(store, "desk.sqlite"))

    def select(self, query: str, *values: object) -> list[Payload]:
        """The query's rows. If there is no file yet there are none, and none is made."""
        if not self.path.exists():
            return []
        with self._connected() as connection:
            return [_unpacked(row) for row in connection.execute(query, values)]

    def change(self, *statements: tuple[str, *tuple[object, ...]]) -> None:
        """Run the statements, each given with its values: all of them or none."""
        with self._connected() as connection:
            for statement, *values in statements:
                connection.execute(statement, values)

    def rows(self) -> Iterator[Payload]:
        """Everything, for an export. Each row names its `table`. Others may write between two rows."""
        for table in _COLUMNS:
            for each in self.select(f"SELECT id FROM {table}"):
                for row in self.select(f"SELECT * FROM {table} WHERE id = ?", each["id"]):
                    yield {"table": table, "version": VERSION, **row}

    def add_rows(self, rows: Iterable[Payload], *, overwrite: bool) -> None:
        """Take in what `rows` gave. Of two with one id, the one that is here stays unless `overwrite` is set."""
        for row in rows:
            self._check_version(row["version"])
            self.change(insertion(row["table"], row, "REPLACE" if overwrite else "IGNORE"))

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, _WAIT_SECONDS)) as connection, connection:
                connection.row_factory = sqlite3.Row
                connection.execute("PRAGMA secure_delete = ON")
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                self._check_version(version)
                if version < VERSION:
                    connection.executescript(_SCHEMA)
                yield connection
        except (sqlite3.Error, OSError, lzma.LZMAError) as error:
            raise StoreError(
                f"{self.path}, which keeps conversations and notes, cannot be used ({error}). "
                "Check its permissions and the free space. If it is damaged, move it away and import an export."
            ) from error

    def _check_version(self, version: int) -> None:
        if version > VERSION:
            raise StoreError(
                f"The conversations and notes are in version {version}, and this Alexandria reads up to version "
                f"{VERSION}. {self.path} was left untouched. Upgrade Alexandria."
            )


def insertion(table: str, row: Mapping[str, Any], on_clash: str = "REPLACE") -> tuple[str, *tuple[object, ...]]:
    """The statement that stores a row, for `DeskFile.change`."""
    values = [packed(row[name]) if name == "details" else row[name] for name in _COLUMNS[table]]
    return f"INSERT OR {on_clash} INTO {table} VALUES ({', '.join('?' * len(values))})", *values


def packed(details: Payload) -> bytes:
    """A result repeats its chapters' text several times, further apart than zlib looks."""
    return lzma.compress(json.dumps(details, default=str).encode(), preset=1)


def _unpacked(row: sqlite3.Row) -> Payload:
    fields = dict(row)
    return fields | {"details": json.loads(lzma.decompress(fields["details"]))} if "details" in fields else fields
