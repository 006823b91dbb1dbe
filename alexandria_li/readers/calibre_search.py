"""Calibre's virtual libraries and saved searches. Calibre itself evaluates them, on a copy of its database."""

import json
import os
import shutil
import subprocess
from functools import lru_cache
from pathlib import Path

from alexandria_li.errors import ReadError
from alexandria_li.readers.calibre import (
    DATABASE,
    DATABASE_VARIABLE,
    Stamp,
    calibre_preference,
    copy_database,
    stamp_of,
)
from alexandria_li.readers.scratch import scratch_folder

_SECONDS = 120
# `calibredb search` refuses to run beside an open Calibre, whichever library it is given.
_SCRIPT = """\
import json, os
from calibre.library import db
folder, search = json.loads(os.environ["ALEXANDRIA_SEARCH"])
books = db(folder).new_api
print(json.dumps([books.field_for("uuid", each) for each in books.search(search)]))
"""


def calibre_searches(folder: Path) -> dict[str, str]:
    """By name, each virtual library and saved search, in Calibre's search language."""
    return {**calibre_preference(folder, "saved_searches"), **calibre_preference(folder, "virtual_libraries")}


def uuids_matching(folder: Path, search: str) -> frozenset[str]:
    return _evaluate(folder, search, stamp_of(folder))


@lru_cache(maxsize=64)
def _evaluate(folder: Path, search: str, _: Stamp) -> frozenset[str]:
    installed = [Path(os.environ.get("PROGRAMFILES", ""), "Calibre2"), Path("/Applications/calibre.app/Contents/MacOS")]
    places = [os.environ.get("PATH", ""), *(str(each) for each in installed if each.is_absolute())]
    if not (program := shutil.which("calibre-debug", path=os.pathsep.join(places))):
        raise ReadError(folder, "its searches need Calibre's calibre-debug. Install Calibre, or put it on the PATH.")
    with scratch_folder() as scratch:
        (copy := Path(scratch, "library")).mkdir()
        copy_database(folder, copy / DATABASE)
        (script := Path(scratch, "search.py")).write_text(_SCRIPT, encoding="utf-8")
        given = {
            "ALEXANDRIA_SEARCH": json.dumps([str(copy), search]),
            "CALIBRE_CONFIG_DIRECTORY": str(Path(scratch, "own")),
        }
        environment = {name: value for name, value in os.environ.items() if name != DATABASE_VARIABLE}
        try:
            done = subprocess.run(
                [program, "-e", str(script)], env=environment | given, capture_output=True, timeout=_SECONDS, check=True
            )
        except subprocess.SubprocessError as error:
            said = (getattr(error, "stderr", None) or b"it took too long").decode(errors="replace").strip()
            cause = f"Calibre cannot evaluate “{search}” ({said.splitlines()[-1]})"
            raise ReadError(folder, f"{cause}. Check that search in Calibre.") from None
    return frozenset(json.loads(done.stdout.splitlines()[-1]))
