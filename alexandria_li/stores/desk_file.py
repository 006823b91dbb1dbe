"""The SQLite file in which a library's conversations and notes are kept, and its twin.

They cannot be made again from anything. So each change goes to both files in one transaction, and each row has a
checksum that tells which of the two is right.
"""

import os
import random
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

from filelock import FileLock

from alexandria_li.errors import StoreError
from alexandria_li.nodes import Payload
from alexandria_li.stores import desk_rows
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.beside import file_beside
from alexandria_li.stores.damage import DamageError, Mended
from alexandria_li.stores.desk_rows import VERSION, Contents, Rows, connect, unpacked, version_of
from alexandria_li.stores.files import move, replacing


class Change:
    """One transaction on both files."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, table: str, row_id: str) -> Payload | None:
        row = self._connection.execute(f"SELECT * FROM {table} WHERE id = ?", [row_id]).fetchone()
        return row and unpacked(desk_rows.verified(table, dict(row)))

    def put(self, table: str, row: Payload, *, is_edit: bool = True) -> None:
        """What is no edit keeps its `changed_at`, and so does not win against another desk's edit."""
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        self._store(table, row | {"changed_at": now} if is_edit else row)

    def update(self, table: str, row_id: str, **changes: Any) -> None:
        """A row that has been deleted stays so."""
        if row := self.get(table, row_id):
            self.put(table, row | changes)

    def delete(self, table: str, column: str, value: str) -> list[tuple[str, Payload]]:
        """The rows that have gone, each with its table."""
        rows = self._connection.execute(f"SELECT * FROM {table} WHERE {column} = ?", [value]).fetchall()
        for file in ("main", "twin"):
            self._connection.execute(f"DELETE FROM {file}.{table} WHERE {column} = ?", [value])
        return [(table, unpacked(dict(row))) for row in rows]

    def take_in(self, row: Payload, *, overwrite: bool) -> bool:
        """Add a row of an export. False if the one that is here differs, and stays."""
        own, row = self.get(row["table"], row["id"]), {"changed_at": None} | row
        if own and "updated_at" in own and own["updated_at"] != row["updated_at"]:  # The turns of both are kept.
            own["updated_at"] = row["updated_at"] = max(own["updated_at"], row["updated_at"])
            self._store(row["table"], own)
        if own is None or (overwrite and _changed_at(row) > _changed_at(own)):
            self._store(row["table"], row)
            return True
        return all(own[name] == row[name] for name in own if name != "changed_at")

    def _store(self, table: str, row: Payload) -> None:
        row = desk_rows.packed(table, row)
        for file in ("main", "twin"):
            desk_rows.insert(self._connection, file, table, row)


class DeskFile:
    """Each call has a connection of its own, so threads and processes may share the files."""

    def __init__(self, path: Path) -> None:
        self.path, self._twin = path, path.with_suffix(".twin.sqlite")
        self._lock = FileLock(path.with_suffix(".lock"), desk_rows.WAIT_SECONDS)

    @classmethod
    def of(cls, store: PointStore) -> Self:
        return cls(file_beside(store, "desk.sqlite"))

    @property
    def exists(self) -> bool:
        return self.path.exists() or self._twin.exists()

    @property
    def identity(self) -> int | None:
        """Of two desks with the same one, what the later lacks was deleted, and not lost."""
        with self._explained():
            return desk_rows.identity_of(self.path) if self.exists else None

    def select(self, query: str, *values: object) -> list[Payload]:
        """The query's rows. If there is no file yet there are none, and none is made."""
        if not self.exists:
            return []
        with self._explained():
            if version_of(self.path) not in (1, VERSION):
                self._sound_rows()  # Which says what is wrong.
            with connect(self.path) as connection:
                return [unpacked(dict(row)) for row in connection.execute(query, values)]

    @contextmanager
    def changing(self) -> Iterator[Change]:
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._lock:
                if not self._is_ready():
                    self._write_anew(self._sound_rows(), self.identity)
                with connect(self.path) as connection:
                    connection.execute("ATTACH ? AS twin", [str(self._twin)])
                    connection.execute("PRAGMA secure_delete = ON")
                    with connection:
                        yield Change(connection)

    def check(self) -> None:
        """Raise `DamageError` unless both files are sound and agree."""
        with self._explained():
            self._sound_rows()

    def rows(self) -> Iterator[Payload]:
        """Everything, for an export. Each row names its `table`. A damaged desk raises at once."""
        with self._explained():
            rows = self._sound_rows()
        return ({"table": table, "version": VERSION, **unpacked(row)} for (table, _), row in rows.items())

    def add_rows(self, rows: Iterable[Payload], *, overwrite: bool) -> int:
        """Take in what `rows` gave. With `overwrite`, the later of two wins. Returns how many were passed over."""
        passed_over = 0
        for row in rows:
            self._check_version(row["version"])
            with self.changing() as change:
                passed_over += not change.take_in(row, overwrite=overwrite)
        return passed_over

    def repair(self) -> Mended:
        """Write both files anew from every row that is sound in either."""
        if not self.exists:
            return Mended()
        with self._explained(), self._lock:
            both = self._read_both()
            if (damage := _damage(both)) is None:
                return Mended()
            mended = Mended(damage)
            if all(each.flaw for each in both):
                mended.set_aside = mkdtemp(dir=self.path.parent, prefix=f"{self.path.stem}.damaged-{date.today()}-")
                for file in filter(Path.exists, (self.path, self._twin)):
                    shutil.copy(file, mended.set_aside)
            rows = sorted((item for each in both for item in each.rows.items()), key=lambda item: _changed_at(item[1]))
            self._write_anew(dict(rows), next((each.identity for each in both if not each.flaw), None))
            return mended

    def _is_ready(self) -> bool:
        return version_of(self.path) == version_of(self._twin) == VERSION

    def _sound_rows(self) -> Rows:
        if not self.exists:
            return {}
        if _damage(both := self._read_both()) and os.access(self.path.parent, os.W_OK):
            with self._lock:  # A change may have come between the two files.
                both = self._read_both()
        if damage := _damage(both):
            raise self._damaged(damage)
        return both[0].rows

    def _read_both(self) -> list[Contents]:
        """A twin that is not there is no damage: the next change makes it."""
        files = [self.path, *filter(Path.exists, [self._twin])]
        self._check_version(min(map(version_of, files)))  # If just one says that it is newer, it is damaged.
        return list(map(desk_rows.read_all, files))

    def _write_anew(self, rows: Rows, identity: int | None) -> None:
        (draft := self.path.with_suffix(".draft")).unlink(missing_ok=True)
        desk_rows.write_all(draft, rows, random.SystemRandom().randrange(1, 2**31) if identity is None else identity)
        content = draft.read_bytes()
        move(draft, self.path)
        with replacing(self._twin) as stream:
            stream.write(content)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, *desk_rows.FAILURES) as error:
            if not desk_rows.is_the_systems(error):
                raise self._damaged(str(error)) from error
            raise StoreError(
                f"{self.path}, which keeps conversations and notes, cannot be used ({error}). Check its permissions "
                "and the free space. If they are in order, move it away and repair the library."
            ) from error

    def _damaged(self, cause: str) -> DamageError:
        message = f"The conversations and notes in {self.path.parent} are damaged: {cause}. They need a repair."
        return DamageError.saying(message, cause)

    def _check_version(self, version: int) -> None:
        if version > VERSION:
            raise StoreError(
                f"The conversations and notes are in version {version}, and this Alexandria reads up to version "
                f"{VERSION}. {self.path} was left untouched. Upgrade Alexandria."
            )


def _damage(files: list[Contents]) -> str | None:
    flaw = next((each.flaw for each in files if each.flaw), None)
    return flaw or (None if files[0].rows == files[-1].rows else "their two files differ")


def _changed_at(row: Payload) -> str:
    """A row from before these times were kept is older than any other."""
    return row["changed_at"] or ""
