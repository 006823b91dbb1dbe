"""The program of a child process that optimises or tries a shard. It imports nothing else of Alexandria.

Usage: child.py optimize|open|read SHARD LOCK
"""

import sys
from contextlib import suppress
from pathlib import Path

import qdrant_edge as edge
from filelock import FileLock

NOTHING_DUE, REFUSED = 3, 4  # Exit statuses.
_MOST_MEMORY_FOR_A_TRIAL = 4 * 2**30


def is_the_engines(error: BaseException) -> bool:
    """It raises bare Exceptions, and panics, which have no class to import."""
    return type(error) is Exception or type(error).__name__ == "PanicException"


def _read_everything(shard: edge.EdgeShard) -> None:
    offset = None
    while True:
        _, offset = shard.scroll(edge.ScrollRequest(offset, 512, None, True, True))
        if offset is None:
            return


def _main(job: str, path: str, lock: str) -> int:
    if job != "optimize" and sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY_FOR_A_TRIAL, _MOST_MEMORY_FOR_A_TRIAL))
    with FileLock(lock):  # Since it outlives a parent that is killed.
        if not Path(path).exists():
            return NOTHING_DUE
        shard = edge.EdgeShard.load(path)
        if job == "read":
            _read_everything(shard)
        was_due = job != "optimize" or shard.optimize()
        shard.flush()
        shard.close()
    return 0 if was_due else NOTHING_DUE


if __name__ == "__main__":
    try:
        sys.exit(_main(*sys.argv[1:]))
    except BaseException as failure:
        if not is_the_engines(failure):
            raise
        print(*str(failure).split(), file=sys.stderr)
        sys.exit(REFUSED)
