"""MOBI, AZW3, FB2 and the rarer e-book formats: Calibre converts them to EPUB, in a temporary folder."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from alexandria_li.book import Book
from alexandria_li.errors import ReadError
from alexandria_li.readers import epub
from alexandria_li.readers.heartbeat import beat
from alexandria_li.readers.scratch import scratch_folder

CONVERSION_SECONDS = 600
_BEAT_SECONDS = 1
_OPTIONS = (
    "--no-default-epub-cover",
    "--disable-font-rescaling",
    "--flow-size=0",  # Splitting long files is slow, and fails on one long paragraph.
)


def read(path: Path) -> Book:
    program = shutil.which("ebook-convert")
    if program is None:
        raise ReadError(path, "its format needs Calibre's ebook-convert on PATH. Install Calibre, or get an EPUB.")
    with scratch_folder() as folder:
        converted = Path(folder, "book.epub")
        _convert(program, path, converted)
        try:
            return epub.read(converted)
        except ReadError as error:
            raise ReadError(path, error.reason) from error


def _convert(program: str, path: Path, converted: Path) -> None:
    command = [program, str(path.absolute()), str(converted), *_OPTIONS]  # No absolute path looks like an option.
    environment = {**os.environ, "CALIBRE_TEMP_DIR": str(converted.parent)}
    environment.pop("PYTHONPATH", None)  # Calibre is a Python program too, and our packages would break it.
    log = converted.with_suffix(".log")
    deadline = time.monotonic() + CONVERSION_SECONDS
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            while process.poll() is None:
                if time.monotonic() > deadline:
                    reason = f"Calibre did not convert it in {CONVERSION_SECONDS} s. Convert it to EPUB yourself."
                    raise ReadError(path, reason)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_BEAT_SECONDS)
                beat()
        finally:
            process.kill()
    if process.returncode == 0 and converted.exists():
        return
    if b"DRMError" in log.read_bytes():
        raise ReadError(path, "it is locked by DRM. Get a copy without DRM.")
    raise ReadError(path, "Calibre cannot convert it: it is damaged, or not what its suffix says. Get a new copy.")
