"""The books of a Calibre library, from its metadata.db. Nothing in the library is ever written."""

import shutil
import sqlite3
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from alexandria_li.errors import ReadError
from alexandria_li.readers.language import language_code

DATABASE = "metadata.db"
BUSY_SECONDS = 3.0

# Formats that keep most of a book's structure come first.
_FORMATS = (
    *("epub", "kepub", "azw3", "mobi", "azw", "docx", "odt", "xhtml", "html", "htm", "md", "markdown"),
    *("fb2", "fbz", "htmlz", "lit", "prc", "rtf", "pdf", "txt", "pptx"),
    *("txtz", "chm", "lrf", "pdb", "pmlz", "pml", "rb", "snb", "tcr"),
)
_BUSY = "the Calibre database is busy. Let Calibre finish what it is doing, or close it, and try again."
_WAL_HEADER = slice(18, 20), b"\x02\x02"

# Each query gives a book's id and then one of its values, in Calibre's own order.
_QUERIES = {
    "books": "SELECT id, uuid, title, path, series_index FROM books ORDER BY id",
    "formats": "SELECT book, lower(format), name FROM data",
    "authors": "SELECT book, name FROM books_authors_link l JOIN authors a ON a.id = author ORDER BY l.id",
    "tags": "SELECT book, name FROM books_tags_link l JOIN tags t ON t.id = tag ORDER BY l.id",
    "series": "SELECT book, name FROM books_series_link l JOIN series s ON s.id = series",
    "languages": "SELECT book, g.lang_code FROM books_languages_link l "
    "JOIN languages g ON g.id = l.lang_code ORDER BY item_order",
}


@dataclass(frozen=True)
class CalibreBook:
    calibre_id: int
    uuid: str
    title: str
    authors: list[str]
    language: str | None  # ISO 639-1.
    series: str | None
    series_index: float | None
    tags: list[str]
    files: list[Path]  # Those that exist and can be read, best first.
    problem: str | None  # If there are no files: why, and the remedy.


def is_calibre_library(folder: Path) -> bool:
    return (folder / DATABASE).is_file()


def calibre_books(
    folder: Path, *, tags: Iterable[str] = (), authors: Iterable[str] = (), ids: Iterable[int] = ()
) -> list[CalibreBook]:
    """The books that have any of `tags`, and any of `authors`, and any of `ids`. Case is ignored."""
    root = folder.expanduser().resolve()
    tables = _read_tables(root / DATABASE)
    wanted_tags, wanted_authors, wanted_ids = _folded(tags), _folded(authors), set(ids)

    def values(table: str, book_id: int) -> list[str]:
        return [str(value) for (value,) in tables[table].get(book_id, ()) if value]

    books = []
    for book_id, [(uuid, title, path, series_index)] in tables["books"].items():
        own_tags = values("tags", book_id)
        own_authors = [name.replace("|", ",") for name in values("authors", book_id)]  # Calibre's escape.
        choices = (
            (wanted_tags, _folded(own_tags)),
            (wanted_authors, _folded(own_authors)),
            (wanted_ids, {book_id}),
        )
        if any(wanted and wanted.isdisjoint(own) for wanted, own in choices):
            continue
        series = next(iter(values("series", book_id)), None)
        files, problem = _find_files(root, path, tables["formats"].get(book_id, ()))
        books.append(
            CalibreBook(
                calibre_id=book_id,
                uuid=uuid or "",
                title=title,
                authors=own_authors,
                language=next(filter(None, map(language_code, values("languages", book_id))), None),
                series=series,
                series_index=series_index if series else None,
                tags=own_tags,
                files=files,
                problem=problem,
            )
        )
    return books


def _folded(names: Iterable[str]) -> set[str]:
    return {unicodedata.normalize("NFKC", name).casefold().strip() for name in names}


def _find_files(root: Path, folder: str, formats: Sequence[Sequence[str]]) -> tuple[list[Path], str | None]:
    names = {kind: name for kind, name in formats if kind}
    if not names:
        return [], "Calibre lists no file for this book. Add one to it in Calibre."
    listed = [root / folder / f"{names[kind]}.{kind}" for kind in _FORMATS if kind in names]
    if not listed:
        kinds = ", ".join(sorted(names)).upper()
        return [], f"Calibre has this book only as {kinds}, which is not supported. Convert it to EPUB there."
    try:
        inside = [path for path in listed if path.resolve().is_relative_to(root)]
        files = [path for path in inside if path.is_file()]
    except (OSError, ValueError, RuntimeError) as error:  # No access, a NUL in a name, a loop of links.
        return [], f"its folder cannot be opened ({error}). Check the folder and its permissions."
    if not inside:
        return [], "its path leads outside the Calibre library. Add the book to Calibre again."
    if not files:
        missing = inside[0].relative_to(root)
        return [], f"Calibre lists {missing}, which is not on disk. Restore the file, or add it in Calibre."
    return files, None


def _read_tables(database: Path) -> dict[str, dict[int, list[Any]]]:
    """The rows of each query, by book."""
    tables: dict[str, dict[int, list[Any]]] = {name: defaultdict(list) for name in _QUERIES}
    try:
        with (
            _safe_to_open(database) as path,
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=BUSY_SECONDS)) as connection,
        ):
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")  # All tables as of one moment.
            for name, query in _QUERIES.items():
                for book_id, *row in connection.execute(query):
                    tables[name][book_id].append(row)
    except OSError as error:
        reason = f"it cannot be opened ({error.strerror}). Check that this is a Calibre library you may read."
        raise ReadError(database, reason) from error
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise ReadError(database, _BUSY) from error
        reason = f"it cannot be read as a Calibre database ({error}). Open it in Calibre and run Check library."
        raise ReadError(database, reason) from error
    return tables


@contextmanager
def _safe_to_open(database: Path) -> Iterator[Path]:
    """The database itself or, in WAL mode, a copy: there even a reader leaves files beside it."""
    where, wal_mark = _WAL_HEADER
    with database.open("rb") as file:
        is_wal = file.read(where.stop)[where] == wal_mark
    if not is_wal:
        yield database
        return
    deadline = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < deadline:
        with TemporaryDirectory() as scratch:
            before = _versions(database)
            with suppress(FileNotFoundError):  # Calibre closed meanwhile, which the versions will show.
                for path in before:
                    shutil.copyfile(path, Path(scratch, path.name))
            if _versions(database) == before:
                yield Path(scratch, database.name)
                return
        time.sleep(0.1)
    raise ReadError(database, _BUSY)


def _versions(database: Path) -> dict[Path, tuple[int, int]]:
    versions = {}
    for path in (database, database.with_name(f"{database.name}-wal")):
        with suppress(FileNotFoundError):
            status = path.stat()
            versions[path] = status.st_size, status.st_mtime_ns
    return versions
