"""Real Calibre libraries for tests, made with Calibre's own `calibredb`."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock


def calibredb(library, *arguments):
    """Run one calibredb command on `library`, which is made if it is new, and return the output."""
    if not shutil.which("calibredb"):
        pytest.skip("calibredb is not installed")
    # Without its own settings folder, Calibre would write to the home folder.
    environment = {**os.environ, "CALIBRE_CONFIG_DIRECTORY": str(library.with_name("calibre-settings"))}
    command = ["calibredb", *map(str, arguments), f"--with-library={library}"]
    with FileLock(Path(tempfile.gettempdir(), "alexandria-tests-calibredb.lock")):  # It runs one at a time.
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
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
