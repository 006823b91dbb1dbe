"""Saying why the process has died, when a signal leaves it no time to.

A disk that fills under one of the engine's mapped files is a bus error. Python cannot go on after one, but it can write
to a pipe, and a shell that waits at the other end then speaks for it. Windows sets the space aside beforehand.
"""

import faulthandler
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

_ADVICE = "then run the same command again. No stored book is harmed."
_FULL = f"Error: The disk filled up or went away while the library was in use. Free some space, {_ADVICE}"
_CRASH = f"Error: Alexandria crashed. Check the library with `alexandria health --deep`, {_ADVICE}"
_SCRIPT = 'read -r words && case "$words" in *Bus*) echo "$1";; *) echo "$2";; esac >&2; cat >/dev/null'


@contextmanager
def speaking_last_words() -> Iterator[None]:
    if os.name != "posix" or faulthandler.is_enabled():  # Whoever enabled it wants the traceback.
        yield
        return
    command = ["/bin/sh", "-c", _SCRIPT, "sh", _FULL, _CRASH]
    watcher = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)
    assert watcher.stdin is not None
    faulthandler.enable(watcher.stdin, all_threads=False)
    try:
        yield
    finally:
        faulthandler.disable()
        watcher.kill()
        watcher.communicate()
