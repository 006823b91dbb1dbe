"""Finding the books that some paths name."""

import hashlib
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from stat import FILE_ATTRIBUTE_HIDDEN

from llama_index.core.schema import BaseNode

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.errors import ReadError, UsageError
from alexandria_li.nodes import Payload
from alexandria_li.operations.ingest.change_time import change_time
from alexandria_li.readers import SUPPORTED_SUFFIXES
from alexandria_li.readers.calibre import DATABASE, VIEWERS_FILE, CalibreBook, calibre_books, is_calibre_library

# A folder's other files are passed over in silence. These are books, so their refusal is reported.
_UNSUPPORTED_BOOKS = frozenset({".azw4", ".cbr", ".cbz", ".djvu", ".doc", ".kfx", ".ppt"})
# These are books only when they are named or in Calibre. In a folder they are more likely Ruby or debugging symbols.
_SOUGHT = (SUPPORTED_SUFFIXES | _UNSUPPORTED_BOOKS) - {".rb", ".pdb", ".pml", ".prc"}
_TEXT_PER_BYTE = {".epub": 1.5, ".pdf": 0.2}  # Rough: pictures count as bytes too.
_MOST_TEXT_IN_A_FILE = 4_000_000


@dataclass(frozen=True)
class Source:
    """One book to read. A Calibre book may have several files, best first, and brings its own metadata."""

    files: tuple[Path, ...]
    metadata: Payload = field(default_factory=dict)
    calibre_uuid: str | None = None
    document: BaseNode | None = None  # Text that has been read already. There are then no files.
    is_in_folder: bool = False  # It was found there, and not named.

    @property
    def name(self) -> str:
        return f"Document {self.document.node_id}" if self.document else path_text(self.files[0])

    @cached_property
    def characters(self) -> float:
        """A guess at the length of its text, from its file's size and kind. It is never 0."""
        if self.document:
            return len(self.document.get_content()) + 1
        with suppress(OSError, ValueError):
            file = self.files[0]
            return min(file.stat().st_size * _TEXT_PER_BYTE.get(file.suffix.lower(), 1.0), _MOST_TEXT_IN_A_FILE) + 1
        return 1

    def signature(self) -> str:
        """Changes whenever a file may have, and spares reading 9,000 files to learn that none has."""
        stats = [(file, file.stat()) for file in self.files]
        facts = [(path_text(file), stat.st_size, stat.st_mtime_ns, change_time(file)) for file, stat in stats]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class CalibreSelection:
    tags: Sequence[str] = ()
    authors: Sequence[str] = ()
    ids: Sequence[int] = ()

    def __bool__(self) -> bool:
        return bool(self.tags or self.authors or self.ids)


@dataclass
class Survey:
    sources: list[Source] = field(default_factory=list)
    problems: list[ReadError] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # Those named, and so open to pruning.
    unreadable: list[Path] = field(default_factory=list)  # Folders and libraries, whose books may still be there.
    calibre_uuids: dict[Path, set[str]] = field(default_factory=dict)  # All books, selected or not.


def survey(paths: Iterable[str | Path | BaseNode], selection: CalibreSelection) -> Survey:
    found = Survey()
    for given in paths:
        if isinstance(given, BaseNode):
            found.sources.append(Source((), document=given))
            continue
        if not str(given).strip():
            raise UsageError("A path is empty. Name a file, a folder or a Calibre library.")
        path = Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 (pathlib raises on "~name")
        before = len(found.sources) + len(found.problems)
        if path.name == DATABASE and os.path.isfile(path):  # noqa: PTH113
            path = path.parent
        if os.path.isdir(path):  # noqa: PTH112 (pathlib raises where it may not look)
            found.folders.append(path)
            _walk(path, found, selection, set())
        else:
            # A link is read by the name that it was given, unless only its target's name tells its kind.
            found.sources.append(Source((path if path.suffix else Path(given).absolute(),)))
        if len(found.sources) + len(found.problems) == before:
            wanted = "no book matches the selection. Check it" if selection else "it holds no books. Check the path"
            found.problems.append(ReadError(path, f"{wanted}. docs/formats.md lists the kinds that are read."))
    if selection and not found.calibre_uuids and not found.problems:
        raise UsageError("Selecting by tag, author or id needs a Calibre library: a folder with a metadata.db.")
    found.sources = list({source.calibre_uuid or source.name: source for source in found.sources}.values())
    return found


def path_text(path: str | Path) -> str:
    """A path as text that can be stored, even if its name is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_hash(path: Path) -> str | None:
    """Of an EPUB's files by their own checksums, less the one that Calibre's viewer writes as the book is read."""
    if path.suffix.lower() == ".epub":
        with suppress(zipfile.BadZipFile, ValueError, NotImplementedError), zipfile.ZipFile(path) as archive:
            files = sorted((each.filename, each.CRC, each.file_size) for each in archive.infolist())
            return hashlib.sha256(ascii([each for each in files if each[0] != VIEWERS_FILE]).encode()).hexdigest()
    return None


def book_files(path: str | Path) -> list[Path]:
    """The files that an ingest of this path would read."""
    return [file for source in survey([path], CalibreSelection()).sources for file in source.files]


def _walk(folder: Path, found: Survey, selection: CalibreSelection, seen: set[Path]) -> None:
    if folder.resolve() in seen:  # A link has led back here.
        return
    seen.add(folder.resolve())
    try:
        if is_calibre_library(folder):
            found.sources += _calibre_sources(folder, found, selection)
            return
        if (folder / "META-INF/container.xml").is_file():  # Apple Books keeps them so.
            raise ReadError(folder, "it is an unpacked EPUB. Zip what is in it, and name the archive .epub.")
        entries = sorted(entry for entry in folder.iterdir() if not _is_hidden(entry))
    except (ReadError, OSError) as error:
        found.unreadable.append(folder)
        found.problems.append(error if isinstance(error, ReadError) else _unlistable(folder, error))
        return
    for entry in entries:
        with suppress(OSError):
            if entry.is_dir():
                _walk(entry, found, selection, seen)
                continue
        if entry.suffix.lower() in _SOUGHT:
            found.sources.append(Source((entry,), is_in_folder=True))


def _is_hidden(entry: Path) -> bool:
    if sys.platform == "win32":  # Where a drive's deleted books lie in its hidden $RECYCLE.BIN.
        with suppress(OSError):
            if entry.lstat().st_file_attributes & FILE_ATTRIBUTE_HIDDEN:
                return True
    return entry.name.startswith((".", "~$"))


def _unlistable(folder: Path, error: OSError) -> ReadError:
    return ReadError(folder, f"it cannot be listed ({error.strerror}). Check its permissions.")


def _calibre_sources(folder: Path, found: Survey, selection: CalibreSelection) -> Iterator[Source]:
    books = calibre_books(folder)
    found.calibre_uuids[folder] = {book.uuid for book in books}
    if selection:
        books = calibre_books(folder, tags=selection.tags, authors=selection.authors, ids=selection.ids)
    for book in books:
        if book.files:
            yield Source(tuple(book.files), _calibre_metadata(book), book.uuid)
        else:
            found.problems.append(ReadError(f"{folder} (book {book.calibre_id}, {book.title})", book.problem or ""))


def _calibre_metadata(book: CalibreBook) -> Payload:
    authors = " & ".join(name for name in book.authors if name != UNKNOWN_AUTHOR)
    known = {"book_title": book.title, "author": authors, "language": book.language}
    return {
        **{key: value for key, value in known.items() if value},  # Otherwise the file's own word stands.
        "series": book.series,
        "series_index": book.series_index if book.series else None,
        "tags": book.tags,
        "calibre_id": book.calibre_id,
        **book.publication,
    }
