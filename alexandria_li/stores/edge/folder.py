"""A collection's folder on disk, and how its shard is opened and closed.

alexandria.json   the stamp, which says what wrote the folder
books/            our own copy of every point
shard/            the engine's files, which can all be made again from the copy
seal/             their checksums
"""

import errno
import json
import logging
import os
import shutil
import time
import uuid
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from filelock import FileLock

from alexandria_li.errors import StoreError
from alexandria_li.stores.damage import DamageError
from alexandria_li.stores.edge import apart, version_1
from alexandria_li.stores.edge.copies import Copies
from alexandria_li.stores.edge.dictionary import DICTIONARY
from alexandria_li.stores.edge.failures import in_short
from alexandria_li.stores.edge.groups import Group
from alexandria_li.stores.edge.layout import create_shard
from alexandria_li.stores.edge.optimizer import Optimizer
from alexandria_li.stores.edge.process_lock import ProcessLock
from alexandria_li.stores.edge.repair_lock import RepairLock
from alexandria_li.stores.edge.seal import STAMP, Seal, Sealed
from alexandria_li.stores.edge.shard import Shard
from alexandria_li.stores.files import copy_sparse, move, replacing, without_length_limit

logger = logging.getLogger(__name__)

FOLDER_FORMAT = 2
_ENGINE = "qdrant-edge-py"
_ENGINE_VERSION = version(_ENGINE)
_DEEPEST = 190  # Characters in the longest path under the folder, which an index has during a repair.
_SET_ASIDE, _LOSSY = "damaged-", "not-all-was-saved"


class CollectionFolder:
    """The engine writes even to read, so for a folder that is read-only, `path` is a temporary copy."""

    def __init__(self, location: Path) -> None:
        self.location = location
        self._copy = _temporary_copy(location) if _is_read_only(location) else None
        self.path = path = without_length_limit(Path(self._copy.name) if self._copy else location, _DEEPEST)
        self.shard_path, self._rebuilt = path / "shard", path / "rebuilt"
        self.copies, self.seal = Copies(path / "books", self.shard_path), Seal(path)
        self.optimizer = Optimizer(self.shard_path, self._seal_new_segments)
        self._sealed: Sealed | None = None  # What the open shard is known to have started from,
        self._compared: set[Group] = set()  # and the groups that have since been found to match their copies.
        self.make_locks()

    def make_locks(self) -> None:
        self.lock = ProcessLock(self.path, self._load, self._close)
        self.write_lock = FileLock(self.path / "write.lock")
        self.repair_lock = RepairLock(self.path / "repair.lock", self.location)

    @property
    def is_read_only(self) -> bool:
        return self._copy is not None

    def exists(self) -> bool:
        return any(
            map(Path.is_dir, (self.shard_path, self.copies.folder, self._rebuilt, self.path / version_1.RECORDS))
        )

    @property
    def lossy_repairs(self) -> list[Path]:
        """The folders that were set aside by repairs which could not save everything."""
        return [mark.parent for mark in self.path.glob(f"{_SET_ASIDE}*/{_LOSSY}")]

    def damaged(self, cause: str) -> DamageError:
        return DamageError.at(self.location, cause)

    def stamp(self) -> dict[str, Any]:
        try:
            stamp: dict[str, Any] = json.loads((self.path / STAMP).read_bytes())
            is_newer, written_by, _ = stamp["format"] > FOLDER_FORMAT, stamp["engine_version"], int(stamp["dimension"])
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise self.damaged(f"{STAMP} is missing or unreadable") from error
        if is_newer:
            raise StoreError(
                f"{self.location} is in format version {stamp['format']}, and this Alexandria reads up to version "
                f"{FOLDER_FORMAT}. It was left untouched. Upgrade Alexandria to open it. If no newer one has opened "
                f"it, its {STAMP} is damaged: delete that file, and repair the library."
            )
        if written_by != _ENGINE_VERSION:
            cause = f"its index is for {_ENGINE} {written_by}, and {_ENGINE_VERSION} is installed"
            message = f"The library at {self.location} needs a repair, which builds its index again: {cause}."
            raise DamageError.saying(message, cause)
        return stamp

    def create(self, dimension: int) -> None:
        """The shard is built aside and renamed, so that a crash leaves all of it or none."""
        draft = self.path / "shard.new"
        for leftover in (draft, self.seal.path):
            shutil.rmtree(leftover, ignore_errors=True)
        draft.mkdir(parents=True)
        create_shard(draft, dimension)
        self._write_stamp(dimension)
        move(draft, self.shard_path)
        self.seal.renew(0, None)

    # With the shard open

    def before_changing(self, shard: Shard, groups: set[Group]) -> None:
        """Their copies are about to be replaced by what the shard has, so that must be sound."""
        if groups and (fresh := groups - self.copies.changing()):
            for group in fresh - self._compared:
                self.compare(shard, group)
            self.copies.mark(fresh)

    def copy_changes(self, shard: Shard) -> None:
        shard.flush()
        self.copies.catch_up(shard, self.stamp()["dimension"])

    def compare(self, shard: Shard, group: Group) -> bool:
        """Whether the group has a sound copy. Raises if the shard differs from that."""
        if differs := self.copies.differs(shard, group):
            raise self.damaged(f"its index differs from its copy of {group.key} {group.value}")
        self._compared.add(group)
        return differs is not None

    def check_count(self, shard: Shard) -> int:
        """Raise if the shard has lost points. Returns how many it has that no copy accounts for."""
        found, expected = shard.size(), self.copies.count_beside(shard)
        if found < expected:
            raise self.damaged(f"its index has lost {expected - found:,} of its {expected:,} points")
        return found - expected

    # With the shard closed and locked

    def replace_with(self, rebuilt: Path, *, is_lossy: bool) -> Path:
        """Take the files of another closed folder, and return where the old ones are."""
        if is_lossy:
            (rebuilt / _LOSSY).touch()
        move(rebuilt, self._rebuilt)
        return self._finish_replacing()

    def finish_moves(self) -> None:
        """Complete a repair or an optimisation that has only renames left to do."""
        if self._rebuilt.exists():
            self._finish_replacing()
        self.optimizer.finish()

    def verify_seal(self) -> Sealed | None:
        """The seal, if the files match it. None if a write was cut off, or there is none. Raises on damage."""
        if cause := self.seal.verdict():
            raise self.damaged(cause)
        if not self.shard_path.is_dir():
            raise self.damaged(f"its folder {self.shard_path.name} is missing")
        if (sealed := self.seal.read()) is None:
            return None
        change, left_open_in = self.seal.find_change(sealed), self.seal.left_open_in()
        if change is None and not (left_open_in and self.copies.changing()):
            return sealed
        if change and not left_open_in:
            raise self.damaged(change)
        if loss := self.seal.find_loss(sealed):
            raise self.damaged(loss)
        if left_open_in != {self._identity} and (self.copies.changing() or self.seal.was_written(sealed)):
            raise self.damaged("it was copied while it was open for writing")  # Its files may be of different moments.
        return None

    @property
    def _identity(self) -> int:
        return self.location.stat().st_ino

    def _load(self) -> Shard:
        self.finish_moves()
        if (stamp := self.stamp())["format"] < FOLDER_FORMAT:
            self._upgrade(stamp["dimension"])
        self._sealed, self._compared = self.verify_seal(), set()
        self.seal.open(self._identity)
        if self._sealed is None:
            self._put_on_trial()
        shard = Shard(self.shard_path)
        with ExitStack() as unless_sound:
            unless_sound.callback(shard.close)
            if lost := shard.count_undecodable():
                raise self.damaged(f"{DICTIONARY} has lost the fields of {lost:,} points")
            unless_sound.pop_all()
        return shard

    def _put_on_trial(self) -> None:
        """No checksum vouches for the files, so the engine first opens them where it can do no harm."""
        try:
            if cause := apart.try_out("open", self.shard_path, self.path / "trial.lock"):
                raise self.damaged(in_short(cause, self.path))
            with closing(Shard(self.shard_path)) as shard:
                self.check_count(shard)
        except DamageError as error:
            self.seal.condemn(error.cause)
            raise

    def _close(self, shard: Shard) -> None:
        with closing(shard):
            points = shard.size()
            if self.copies.changing() and not self.write_lock.is_locked:  # A write was cut off,
                with suppress(StoreError, OSError), self.write_lock.acquire(blocking=False):  # or another is at it.
                    self.copy_changes(shard)
        # What is not sealed now is checked by whoever opens it next. A loss must not pass for normal.
        with suppress(StoreError, OSError):
            if not (self._sealed and self.seal.find_loss(self._sealed)):
                self.seal.renew(points, self._sealed)
                self.seal.close()

    def _seal_new_segments(self) -> None:
        if earlier := self.seal.read():
            self.seal.renew(earlier.points, earlier)

    def _upgrade(self, dimension: int) -> None:
        with self.repair_lock.hold():
            logger.info("Making a copy of the books, for format version %d. This is done once.", FOLDER_FORMAT)
            if cause := version_1.copy_books(self.path, self.copies, dimension):
                raise self.damaged(cause)
            shutil.rmtree(self.seal.path, ignore_errors=True)
            self._write_stamp(dimension)
            version_1.tidy(self.path)

    def _finish_replacing(self) -> Path:
        aside = Path(mkdtemp(dir=self.path, prefix=f"{_SET_ASIDE}{time.strftime('%Y-%m-%d')}-"))
        for name in (*version_1.NAMES, self.copies.folder.name, self.shard_path.name, self.seal.path.name, STAMP):
            new, old = self._rebuilt / name, self.path / name
            if old.exists() and (new.exists() or name in version_1.NAMES):
                move(old, aside / name)
            if new.exists():
                move(new, old)
        if (self._rebuilt / _LOSSY).exists():
            (aside / _LOSSY).touch()
        shutil.rmtree(self._rebuilt)
        return aside

    def _write_stamp(self, dimension: int) -> None:
        stamp = {"format": FOLDER_FORMAT, "engine_version": _ENGINE_VERSION, "dimension": dimension}
        with replacing(self.path / STAMP) as stream:
            stream.write(json.dumps(stamp, indent=2).encode())


def _is_read_only(folder: Path) -> bool:
    """Found by trying, since permissions do not tell on Windows or on a share."""
    probe = folder / f".{uuid.uuid4().hex}"
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and os.path.isdir(folder / "shard")  # noqa: PTH112
    return False


def _temporary_copy(folder: Path) -> "TemporaryDirectory[str]":
    copy = TemporaryDirectory(prefix="alexandria-", ignore_cleanup_errors=True)
    for parent, folders, names in os.walk(folder):  # Not `copytree`, which would make the copy read-only too.
        folders[:] = [name for name in folders if not name.startswith(_SET_ASIDE)]
        (target := Path(copy.name) / Path(parent).relative_to(folder)).mkdir(exist_ok=True)
        for name in names:
            if not name.endswith(".lock"):
                copy_sparse(Path(parent, name), target / name)
    return copy
