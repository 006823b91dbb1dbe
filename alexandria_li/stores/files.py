"""Writing and copying files with care."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from alexandria_li.errors import StoreError

_EMPTY_BLOCK = bytes(2**16)


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """A stream to write to. The file appears whole and on the disk, or stays as it was."""
    draft = file.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
        _sync_folder(file.parent)
    except OSError as error:
        raise StoreError(
            f"{file} cannot be written ({error.strerror}). Check its folder's permissions and free space."
        ) from error


def copy_sparse(source: str | Path, target: str | Path) -> None:
    """Copy a file without filling its holes, which are most of a small library."""
    with Path(source).open("rb") as given, Path(target).open("wb") as copy:
        while block := given.read(len(_EMPTY_BLOCK)):
            copy.seek(len(block), os.SEEK_CUR) if block == _EMPTY_BLOCK else copy.write(block)
        copy.truncate()


def size_of(file: Path) -> int:
    """The file's size, or 0 if it is not there."""
    return file.stat().st_size if file.exists() else 0


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
