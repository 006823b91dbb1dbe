"""The zip file around an EPUB. Entries are read by name into memory: no path ever reaches the disk."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_ARCHIVE_ENTRIES, MAX_TEXT_BYTES, MEGABYTE
from alexandria_li.text.words import fold

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError)
_ENCRYPTED_FLAG = 1
_MAX_RATIO = 200  # Prose packs to a third, and the most repetitive markup to a fiftieth.
_HARMLESS_BYTES = 8 * MEGABYTE


class Archive:
    """Finds entries whatever their letter case, accents or escaping."""

    def __init__(self, path: Path, zip_file: zipfile.ZipFile) -> None:
        self.path = path
        self._zip = zip_file
        entries = zip_file.infolist()
        self._entries = {entry.filename: entry for entry in entries}
        self._loosely = {_loose(entry.filename): entry for entry in entries}

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def find(self, name: str) -> str | None:
        """The name under which a file is stored."""
        entry = self._entries.get(name) or self._loosely.get(_loose(name))
        return entry.filename if entry else None

    def read(self, name: str) -> bytes | None:
        """None if the file is absent or damaged."""
        found = self.find(name)
        if found is None:
            return None
        entry = self._entries[found]
        if entry.flag_bits & _ENCRYPTED_FLAG:
            raise ReadError(self.path, "it is locked with a password. Get an unlocked copy.")
        self.check_size([found])
        # Only these methods are allowed in an EPUB, and only these unpack no more than they are asked to.
        if entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with suppress(*_ZIP_ERRORS, OSError), self._zip.open(entry) as stream:
                return stream.read(entry.file_size + 1)
        return None

    def check_size(self, names: Iterable[str]) -> None:
        entries = [self._entries[found] for name in names if (found := self.find(name))]
        size, packed = sum(each.file_size for each in entries), sum(each.compress_size for each in entries)
        if size > MAX_TEXT_BYTES:
            limit = f"{MAX_TEXT_BYTES // MEGABYTE} MB"
        elif size > max(_HARMLESS_BYTES, _MAX_RATIO * packed):
            limit = f"{_MAX_RATIO} times its packed size"
        else:
            return
        raise ReadError(self.path, f"its text unpacks to over the limit of {limit}. Check that it is a book.")


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        zip_file = zipfile.ZipFile(path, metadata_encoding="utf-8")  # EPUB allows no other, flagged or not.
    except _ZIP_ERRORS:
        raise ReadError(path, "it is damaged, cut short or not an EPUB. Get a new copy.") from None
    with zip_file:
        if len(zip_file.infolist()) > MAX_ARCHIVE_ENTRIES:
            raise ReadError(path, f"it holds over {MAX_ARCHIVE_ENTRIES:,} files. Check that it is a book.")
        yield Archive(path, zip_file)


def _loose(name: str) -> str:
    return fold(unquote(name)).replace("\\", "/").removeprefix("./").lstrip("/")
