"""Optimising a shard beside it, so that queries go on meanwhile, and a kill or a failure leaves it as it was.

The engine's `optimize()` holds the GIL and the shard for as long as it runs. It only reads old segments,
writes new ones and unlinks the old, so a child process can run it on hard links to the shard's files.
The segments that result then take the place of the old ones. Nobody may write in between.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from alexandria_li.stores.edge import apart
from alexandria_li.stores.edge.layout import CONFIG, Limits, read_config
from alexandria_li.stores.files import check_space, copy_sparse, move, space_used


class Optimizer:
    """`on_replaced` is called once there are new segments, and again if it is killed."""

    def __init__(self, shard: Path, on_replaced: Callable[[], None]) -> None:
        self._shard, self._on_replaced = shard, on_replaced
        self._drafts, self._lock = shard.with_name("upkeep"), shard.with_name("upkeep.lock")
        self._segments, self._old, self._failure = shard / "segments", shard / "segments.old", shard / ".failure"

    @property
    def failure(self) -> str:
        """Why the last attempt failed, if it did."""
        return self._failure.read_text("utf-8", "replace") if self._failure.exists() else ""

    @failure.setter
    def failure(self, cause: str) -> None:
        self._failure.write_text(cause, "utf-8") if cause else self._failure.unlink(missing_ok=True)

    def draft(self, room: int) -> Path:
        """A new folder with the flushed shard's files: links to them, or copies on a file system that has no links."""
        check_space(self._shard, room)
        try:
            shutil.copytree(self._segments, (draft := self._new_draft()) / "segments", copy_function=_link)
        except OSError:
            check_space(self._shard, room + space_used(self._segments))
            shutil.copytree(self._segments, (draft := self._new_draft()) / "segments", copy_function=copy_sparse)
        return draft

    def optimize(self, draft: Path, limits: Limits) -> bool:
        """Whether anything was due."""
        config = read_config(self._shard) | {"optimizers": limits._asdict()}
        (draft / CONFIG).write_text(json.dumps(config), encoding="utf-8")
        return apart.run("optimize", draft, self._lock)

    def commit(self, draft: Path) -> None:
        """For the process that has the lock on the closed shard."""
        try:
            move(self._segments, self._old)
            move(draft / "segments", self._segments)
        finally:
            self.finish()

    def finish(self) -> None:
        """Complete a commit or take it back. For whoever opens the shard next. It can be killed and run again."""
        if not self._old.exists():
            return
        if self._segments.exists():
            self._on_replaced()
            move(self._old, self._new_draft() / "segments")
        else:
            move(self._old, self._segments)

    def clear(self, timeout: float = -1) -> None:
        """Comes before any write, since the child of a killed writer may still be at the linked files."""
        if self._drafts.exists():
            with FileLock(self._lock, timeout):
                shutil.rmtree(self._drafts, ignore_errors=True)  # Windows keeps a link to a file that is mapped.

    def _new_draft(self) -> Path:
        self._drafts.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._drafts))


def _link(source: str, target: str) -> None:
    """But for the one kind of file that the engine changes in place as it loads, which would break the shard's seal."""
    (copy_sparse if source.endswith("id_tracker.versions") else os.link)(source, target)
