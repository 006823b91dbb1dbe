"""Writing and copying files with care."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath, PureWindowsPath
from typing import IO, TypeVar

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from alexandria_li.errors import StoreError
from alexandria_li.limits import MAX_WINDOWS_PATH

MEBIBYTE = 2**20

_P = TypeVar("_P", bound=PurePath)

_IN_USE = (5, 32)  # Windows' codes for "access denied" and "used by another process".
_VERBATIM = "\\\\?\\"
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
            move(draft, file)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(file.parent)
    except OSError as error:
        raise StoreError(
            f"{file} cannot be written ({error.strerror}). Check its folder's permissions and free space."
        ) from error


@retry(
    retry=retry_if_exception(lambda error: getattr(error, "winerror", None) in _IN_USE),
    wait=wait_exponential(0.02),
    stop=stop_after_attempt(8),
    reraise=True,
)
def move(source: Path, target: Path) -> None:
    """Windows refuses for as long as a virus scanner or an indexer looks at a new file."""
    source.replace(target)


def without_length_limit(folder: _P, room: int) -> _P:
    """The absolute path, in the form that Windows does not stop at 259 characters if it needs `room` for more."""
    text = str(folder)
    if not isinstance(folder, PureWindowsPath) or len(text) + room <= MAX_WINDOWS_PATH or text.startswith(_VERBATIM):
        return folder
    return type(folder)(f"{_VERBATIM}UNC{text[1:]}" if text.startswith("\\\\") else _VERBATIM + text)


def copy_sparse(source: str | Path, target: str | Path) -> None:
    """Copy a file without filling its holes, which are most of a small library."""
    with Path(source).open("rb") as given, Path(target).open("wb") as copy:
        while block := given.read(len(_EMPTY_BLOCK)):
            copy.seek(len(block), os.SEEK_CUR) if block == _EMPTY_BLOCK else copy.write(block)
        copy.truncate()


def sizes_under(folder: str | Path, place: str = "") -> Iterator[tuple[str, int]]:
    """Each file's name and size. pathlib would take three times as long over the thousands in a large library."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from sizes_under(entry.path, f"{place}{entry.name}/")
            else:
                with suppress(FileNotFoundError):
                    yield f"{place}{entry.name}", os.path.getsize(entry.path)  # noqa: PTH202 (Windows lists stale sizes)


def space_used(folder: Path) -> int:
    """The bytes that its files take on the disk, which is less than their size if they have holes."""
    stats = (file.stat() for file in folder.rglob("*") if file.is_file())
    return sum(getattr(each, "st_blocks", each.st_size // 512) * 512 for each in stats)


def check_space(folder: Path, room: int) -> None:
    if (free := shutil.disk_usage(folder).free) < room:
        raise StoreError(
            f"The disk that holds {folder} is full: {free // MEBIBYTE:,} MB are left, and {room // MEBIBYTE:,} MB are "
            "needed. No stored book is harmed. Free some space, and run this again to resume."
        )


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
