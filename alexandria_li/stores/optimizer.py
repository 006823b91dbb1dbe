"""Optimising a shard beside it, so that queries go on meanwhile and a kill leaves it as it was.

The engine's `optimize()` holds the GIL and the shard for as long as it runs. It only reads old segments,
writes new ones and unlinks the old, so a child process can run it on hard links to the shard's files.
The segments that result then take the place of the old ones. Nobody may write in between.

This module is also the child's program, and imports nothing else of Alexandria.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import qdrant_edge as edge
from filelock import FileLock

_CONFIG = "edge_config.json"
_NOTHING_DUE = 3  # The child's exit status.


class Limits(NamedTuple):
    """Named as in the engine's configuration. It measures a segment by the kilobytes of its dense vectors."""

    indexing_threshold: int
    max_segment_size: int
    default_segment_number: int  # Merging stops when no more than these are left.


class Optimizer:
    def __init__(self, shard: Path) -> None:
        self._shard, self._drafts = shard, shard.with_name("upkeep")
        self._segments, self._next, self._old = (shard / f"segments{end}" for end in ("", ".next", ".old"))

    @property
    def has_committed(self) -> bool:
        """Whether new segments wait for `finish`."""
        return self._next.exists()

    def draft(self) -> Path | None:
        """Link the flushed shard's files into a new folder. None if this file system cannot."""
        self._drafts.mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self._drafts))
        try:
            shutil.copytree(self._segments, draft / "segments", copy_function=os.link)
        except OSError:
            self.clear()
            return None
        return draft

    def optimize(self, draft: Path, limits: Limits) -> bool:
        """Whether anything was due."""
        config = json.loads((self._shard / _CONFIG).read_bytes()) | {"optimizers": limits._asdict()}
        (draft / _CONFIG).write_text(json.dumps(config), encoding="utf-8")
        child = subprocess.run(
            [sys.executable, "-P", __file__, str(draft)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=False,
        )
        if child.returncode not in (0, _NOTHING_DUE):
            last_words = child.stderr.decode(errors="replace").strip().splitlines()[-1:]
            raise OSError(f"its index could not be built ({''.join(last_words) or 'the process died'})")
        return child.returncode == 0

    def commit(self, draft: Path) -> None:
        """For the process that has the lock on the shard."""
        (draft / "segments").rename(self._next)

    def finish(self) -> None:
        """For whoever opens the shard next. It can be killed and run again."""
        if self._next.exists():
            if self._segments.exists():
                self._segments.rename(self._old)
            self._next.rename(self._segments)
        if self._old.exists():
            shutil.rmtree(self._old)

    def clear(self, timeout: float = -1) -> None:
        """Comes before any write, since the child of a killed writer may still be at the linked files."""
        if self._drafts.exists():
            with _lock(self._drafts).acquire(timeout):
                shutil.rmtree(self._drafts)


def _lock(drafts: Path) -> FileLock:
    return FileLock(drafts.with_suffix(".lock"))


def _main(draft: Path) -> int:
    with _lock(draft.parent):
        if not draft.exists():
            return _NOTHING_DUE
        shard = edge.EdgeShard.load(str(draft))
        was_due = shard.optimize()
        shard.flush()
        shard.close()
    return 0 if was_due else _NOTHING_DUE


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1])))
