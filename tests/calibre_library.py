"""Real Calibre libraries for tests, made with Calibre's own `calibredb`."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest
from filelock import FileLock


def calibredb(library, *arguments):
    """Run one calibredb command on `library`, which is made if it is new, and return the output."""
    return _run(library, "calibredb", *arguments, f"--with-library={library}")


def in_calibre(library, code, **values):
    """Run code in Calibre's own Python, with the library's API as `db`, and return what it sets `result` to."""
    opening = f"import json; globals().update(json.loads({json.dumps(values)!r})); result = None"
    connecting = f"from calibre.library import db; db = db({str(library)!r}).new_api"
    script = library.with_name("script.py")
    lines = [opening, connecting, textwrap.dedent(code), "db.close(); print(json.dumps(result))"]
    script.write_text("\n".join(lines), encoding="utf-8")
    return json.loads(_run(library, "calibre-debug", "-e", script).splitlines()[-1])


def highlight(text, note="", *, chapter="", spine_index=0, cfi="/2/4/2/1:0", **more):
    """A highlight in the form that Calibre's viewer saves."""
    position = {"spine_index": spine_index, "start_cfi": cfi, "end_cfi": cfi, "toc_family_titles": [chapter]}
    saved = {"type": "highlight", "uuid": text[:20], "timestamp": "2025-01-02T03:04:05.000Z", "highlighted_text": text}
    return saved | position | ({"notes": note} if note else {}) | more


def _run(library, *command):
    if not shutil.which("calibredb"):
        pytest.skip("calibredb is not installed")
    # Without its own settings folder, Calibre would write to the home folder.
    environment = {**os.environ, "CALIBRE_CONFIG_DIRECTORY": str(library.with_name("calibre-settings"))}
    with FileLock(Path(tempfile.gettempdir(), "alexandria-tests-calibredb.lock")):  # It runs one at a time.
        done = subprocess.run(
            list(map(str, command)), env=environment, capture_output=True, encoding="utf-8", timeout=120
        )
    assert done.returncode == 0, done.stderr
    return done.stdout


def add_book(library, *files, **fields):
    """Add one book with these formats and return its id.

    The fields are options of `calibredb add`: title, authors ("A & B"), tags ("a,b"), languages, series
    and series_index.
    """
    options = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
    output = calibredb(library, "add", "--duplicates", *options, files[0] if files else "--empty")
    book_id = int(re.findall(r"\d+", output)[-1])
    for file in files[1:]:
        calibredb(library, "add_format", book_id, file)
    return book_id


def edit_book(library, book_id, **fields):
    calibredb(library, "set_metadata", book_id, *(f"--field={name}:{value}" for name, value in fields.items()))
