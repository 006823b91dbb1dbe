"""One SQLite file of conversations and notes: its tables, and how a row is stored and known to be sound."""

import json
import lzma
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from alexandria_li.nodes import Payload

VERSION = 2  # Version 1 had no `changed_at` and no `checksum`.
WAIT_SECONDS = 30
FAILURES = (sqlite3.Error, lzma.LZMAError, UnicodeError)

# What is listed or searched has a column. The rest is in `details`, as compressed JSON.
_COLUMNS = {
    "conversations": ("id", "person", "title", "updated_at", "changed_at"),
    "turns": ("id", "conversation_id", "asked_at", "question", "answer", "details", "changed_at"),
    "notes": ("id", "person", "kept_at", "details", "changed_at"),
}
_SCHEMA = f"""
CREATE TABLE conversations (
    id TEXT PRIMARY KEY, person TEXT, title TEXT, updated_at TEXT, changed_at TEXT, checksum INTEGER
);
CREATE TABLE turns (
    id TEXT PRIMARY KEY, conversation_id TEXT, asked_at TEXT, question TEXT, answer TEXT, details BLOB,
    changed_at TEXT, checksum INTEGER
);
CREATE TABLE notes (id TEXT PRIMARY KEY, person TEXT, kept_at TEXT, details BLOB, changed_at TEXT, checksum INTEGER);
CREATE INDEX turns_of_conversation ON turns (conversation_id, asked_at);
PRAGMA user_version = {VERSION};
"""
_OF_THE_SYSTEM = ("BUSY", "LOCKED", "FULL", "PERM", "CANTOPEN", "IOERR", "READONLY", "NOMEM")  # In SQLite's names.

Rows = dict[tuple[str, str], Payload]  # By table and id, with `details` packed.


class Contents(NamedTuple):
    rows: Rows  # Those that are sound.
    flaw: str | None
    identity: int = 0


@contextmanager
def connect(file: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(file, WAIT_SECONDS)) as connection:
        connection.row_factory = sqlite3.Row
        yield connection


def version_of(file: Path) -> int:
    """0 if it is not there, or is no desk."""
    return _pragma(file, "user_version")


def identity_of(file: Path) -> int:
    """The number that a desk is given when it is begun. Those of version 1 all have 0."""
    return _pragma(file, "application_id")


def read_all(file: Path) -> Contents:
    """All that can be read of a file, which may be damaged."""
    if not file.exists():
        return Contents({}, f"{file.name} is missing")
    rows: Rows = {}
    flaws = [] if (version := version_of(file)) in (1, VERSION) else ["it is empty, or of an unknown kind"]
    with connect(file) as connection:
        with _noting(flaws):
            flaws += [text for (text,) in connection.execute("PRAGMA integrity_check(1)") if text != "ok"]
        for table in _COLUMNS:
            with _noting(flaws):
                for row in connection.execute(f"SELECT * FROM {table}"):
                    with _noting(flaws):
                        rows[table, row["id"]] = verified(table, dict(row), has_checksum=version != 1)
    flaw = f"{file.name} cannot be read ({' '.join(flaws[0].split())})" if flaws else None
    return Contents(rows, flaw, identity_of(file))


def write_all(file: Path, rows: Rows, identity: int) -> None:
    """Into a new file."""
    with connect(file) as connection, connection:
        connection.executescript(f"{_SCHEMA} PRAGMA application_id = {identity:d};")
        for (table, _), row in rows.items():
            insert(connection, "main", table, row)


def insert(connection: sqlite3.Connection, database: str, table: str, row: Payload) -> None:
    values = [*(row[name] for name in _COLUMNS[table]), _checksum(table, row)]
    connection.execute(f"REPLACE INTO {database}.{table} VALUES ({', '.join('?' * len(values))})", values)


def verified(table: str, stored: Payload, *, has_checksum: bool = True) -> Payload:
    row = {name: stored.get(name) for name in _COLUMNS[table]}
    if not has_checksum:
        unpacked(row)  # Its `details` have one.
    elif stored.get("checksum") != _checksum(table, row):
        raise sqlite3.DataError(f"one of its {table} has changed")
    return row


def packed(table: str, row: Payload) -> Payload:
    """A result repeats its chapters' text several times, further apart than zlib looks."""
    if "details" not in _COLUMNS[table]:
        return row
    return row | {"details": lzma.compress(json.dumps(row["details"], default=str).encode(), preset=1)}


def unpacked(row: Mapping[str, object]) -> Payload:
    if "details" not in row:
        return dict(row)
    if not isinstance(details := row["details"], bytes):
        raise sqlite3.DataError("a row has lost its details")
    return {**row, "details": json.loads(lzma.decompress(details))}


def is_the_systems(error: Exception) -> bool:
    return isinstance(error, OSError) or any(each in getattr(error, "sqlite_errorname", "") for each in _OF_THE_SYSTEM)


def _pragma(file: Path, name: str) -> int:
    if file.exists():
        with _noting([]), connect(file) as connection:
            return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
    return 0


def _checksum(table: str, row: Payload) -> int:
    values = (row[name] for name in _COLUMNS[table])
    return zlib.crc32(b"\0".join(each if isinstance(each, bytes) else str(each).encode() for each in values))


@contextmanager
def _noting(flaws: list[str]) -> Iterator[None]:
    try:
        yield
    except (*FAILURES, IndexError) as error:  # The last is for a column that has lost its name.
        if is_the_systems(error):
            raise
        flaws.append(str(error))
