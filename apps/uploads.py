"""A lasting home for uploaded books. The library remembers where each book came from."""

import hashlib
import re
import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from alexandria_li import AlexandriaError, UsageError
from alexandria_li.types import BookEntry

ONLY_COPY = "It was uploaded, so its file is deleted too, and that may be the only copy."


def home_of(location: str) -> Path:
    """Uploads and settings go beside a library that is a folder, and otherwise in the user's data folder."""
    return user_data_path("alexandria", appauthor=False) if "://" in location else Path(location).expanduser().resolve()


def uploads_in(home: Path) -> Path:
    return home / "uploaded-books"


def uploaded_file(book: BookEntry, home: Path) -> Path | None:
    """The book's file, if it is a copy that `keep_upload` made. A file that the user put anywhere is not."""
    file = Path(book.get("source") or "")
    is_kept = file.parent.parent == uploads_in(home).resolve() and re.fullmatch("[0-9a-f]{16}", file.parent.name)
    return file if is_kept and file.is_file() else None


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
    try:
        kept.unlink(missing_ok=True)
    except OSError as error:
        raise AlexandriaError(
            f"The book is not in the library, but {kept} cannot be deleted ({error.strerror}). Delete it yourself."
        ) from error
    with suppress(OSError):  # The same content may be there under another name.
        kept.parent.rmdir()
