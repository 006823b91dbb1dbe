"""A lasting home for uploaded books. The library remembers where each book came from."""

import hashlib
import re
import shutil
from contextlib import suppress
from pathlib import Path

from alexandria_li import AlexandriaError, UsageError


def keep_upload(upload: Path, folder: Path) -> Path:
    """Copy it to a place named for its content, so that two books with one file name stay two books."""
    if upload.suffix.lower() == ".db":  # Calibre's database names files elsewhere on the server.
        raise UsageError("a Calibre database holds no books. Give the library's folder in place of it.")
    try:
        with upload.open("rb") as file:
            kept = folder / hashlib.file_digest(file, "sha256").hexdigest()[:16] / upload.name
        if not kept.exists() or kept.stat().st_size != upload.stat().st_size:
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(upload, kept)
    except OSError as error:
        raise AlexandriaError(
            f"it cannot be copied to {folder} ({error.strerror}). Check that folder, then upload it again."
        ) from error
    return kept.resolve()


def without_upload_paths(text: str, folder: Path) -> str:
    """A message with each upload under the name by which its owner knows it."""
    return re.sub(rf"{re.escape(str(folder.resolve()))}[\\/][0-9a-f]{{16}}[\\/]", "", text)


def discard_upload(kept: Path) -> None:
    with suppress(OSError):
        kept.unlink()
        kept.parent.rmdir()
