"""The books and highlights of a Calibre library, from its metadata.db. Nothing in the library is ever written."""

import json
import os
import re
import shutil
import sqlite3
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from alexandria_li.errors import ReadError
from alexandria_li.readers.language import language_code
from alexandria_li.readers.long_paths import too_long
from alexandria_li.readers.scratch import scratch_folder

DATABASE = "metadata.db"
DATABASE_VARIABLE = "CALIBRE_OVERRIDE_DATABASE_PATH"
VIEWERS_FILE = "META-INF/calibre_bookmarks.txt"  # The viewer writes this into each EPUB that it closes.
BUSY_SECONDS = 3.0

Stamp = tuple[object, ...]

# Formats that keep most of a book's structure come first.
_FORMATS = (
    *("epub", "kepub", "azw3", "mobi", "azw", "docx", "odt", "xhtml", "html", "htm", "md", "markdown"),
    *("fb2", "fbz", "htmlz", "lit", "prc", "rtf", "pdf", "txt", "pptx"),
    *("txtz", "chm", "lrf", "pdb", "pmlz", "pml", "rb", "snb", "tcr"),
)
_BUSY = "the Calibre database is busy. Let Calibre finish what it is doing, or close it, and try again."
_WAL_HEADER = slice(18, 20), b"\x02\x02"
_PREFERENCES = "metadata_db_prefs_backup.json"  # It stays in the library wherever the database is.
_UNKNOWN_YEAR = 101
# The lookup names and headings of the custom columns that hold each credit, by their letters alone.
_CREDITS = {
    "translator": re.compile("translators?|translatedby"),
    "editor": re.compile("editors?|editedby"),
    "year": re.compile("year|(?:first|orig(?:inal(?:ly)?)?)(?:pub(?:lished|lication)?(?:date|year)?|date|year)"),
}

# Each query gives a book's id and then one of its values, in Calibre's own order.
_QUERIES = {
    "books": "SELECT id, uuid, title, path, series_index, author_sort, "
    "nullif(pubdate, timestamp) FROM books ORDER BY id",  # Some versions give an undated book the time it was added.
    "publishers": "SELECT book, name FROM books_publishers_link l JOIN publishers p ON p.id = publisher",
    "isbns": "SELECT book, val FROM identifiers WHERE type = 'isbn'",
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
    # What a reference needs: `publisher`, `published`, `isbn`, `author_sort`, and the `_CREDITS` that have a column.
    publication: dict[str, str | None]
    files: list[Path]  # Those that exist and can be read, best first.
    problem: str | None  # If there are no files: why, and the remedy.


@dataclass(frozen=True)
class CalibreHighlight:
    book_uuid: str
    file_format: str
    text: str
    note: str
    headings: list[str]
    position: tuple[int, str] | None  # The file's index in the spine, and an EPUB CFI within that file.
    made_at: str


def is_calibre_library(folder: Path) -> bool:
    """Whether the folder's books are listed in a Calibre database. A library that lacks its database is refused."""
    if _database_of(folder).is_file():
        return True
    if (folder / _PREFERENCES).is_file():
        remedy = f"If Calibre keeps that elsewhere, set {DATABASE_VARIABLE} as Calibre has it"
        raise ReadError(folder, f"it is a Calibre library without its {DATABASE}. {remedy}.")
    return False


def calibre_books(
    folder: Path, *, tags: Iterable[str] = (), authors: Iterable[str] = (), ids: Iterable[int] = ()
) -> list[CalibreBook]:
    """The books that have any of `tags`, and any of `authors`, and any of `ids`. Case is ignored."""
    root = folder.expanduser().resolve()
    tables = _read_tables(_database_of(root))
    wanted_tags, wanted_authors, wanted_ids = _folded(tags), _folded(authors), set(ids)

    def values(table: str, book_id: int) -> list[str]:
        return [str(value) for (value,) in tables[table].get(book_id, ()) if value]

    books = []
    for book_id, [(uuid, title, path, series_index, author_sort, date)] in tables["books"].items():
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
                publication={
                    "publisher": next(iter(values("publishers", book_id)), None),
                    "published": _local_date(date),
                    "isbn": next(iter(values("isbns", book_id)), None),
                    "author_sort": author_sort or None,
                    **{name: _credit(name, values(name, book_id)) for name in _CREDITS if name in tables},
                },
                files=files,
                problem=problem,
            )
        )
    return books


def calibre_highlights(folder: Path) -> list[CalibreHighlight]:
    """The highlights that Calibre's viewers have saved, but for those that were deleted."""
    return _highlights(folder, stamp_of(folder))


@lru_cache(maxsize=8)
def _highlights(folder: Path, _stamp: Stamp) -> list[CalibreHighlight]:
    with _reading(_database_of(folder)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'annotations'").fetchone():
            return []  # Calibre 4 and earlier.
        rows = connection.execute(
            "SELECT uuid, format, annot_id, annot_data FROM annotations JOIN books ON books.id = book "
            "WHERE annot_type = 'highlight' AND json_valid(annot_data) ORDER BY annotations.timestamp"
        ).fetchall()
    highlights = []
    # The desktop viewer and the Content server may each have a copy, and the later one stands.
    for (uuid, file_format, _), data in {tuple(key): data for *key, data in rows}.items():
        saved = json.loads(data)
        if saved.get("highlighted_text") and not saved.get("removed"):
            has_position = isinstance(saved.get("spine_index"), int) and saved.get("start_cfi")
            highlights.append(
                CalibreHighlight(
                    book_uuid=uuid,
                    file_format=file_format,
                    text=saved["highlighted_text"],
                    note=saved.get("notes") or "",
                    headings=saved.get("toc_family_titles") or [],
                    position=(saved["spine_index"], saved["start_cfi"]) if has_position else None,
                    made_at=saved.get("timestamp") or "",
                )
            )
    return highlights


def calibre_preference(folder: Path, key: str) -> dict[str, str]:
    with _reading(_database_of(folder)) as connection:
        row = connection.execute("SELECT val FROM preferences WHERE key = ? AND json_valid(val)", [key]).fetchone()
    return dict(json.loads(row[0]) or {}) if row else {}


def calibre_positions(folder: Path, uuid: str) -> list[tuple[float, str]]:
    """Each time and EPUB CFI at which the database says that a book's EPUB was left."""
    query = (
        "SELECT epoch, cfi FROM last_read_positions JOIN books ON books.id = book WHERE uuid = ? AND format = 'EPUB'"
    )
    with _reading(_database_of(folder)) as connection:
        return connection.execute(query, [uuid]).fetchall()


def calibre_changes(folder: Path) -> dict[int, str]:
    """By id, when each book was last changed."""
    with _reading(_database_of(folder)) as connection:
        return dict(connection.execute("SELECT id, last_modified FROM books"))


def copy_database(folder: Path, target: Path) -> None:
    with _reading(_database_of(folder)) as connection, closing(sqlite3.connect(target)) as copy:
        connection.backup(copy)


def stamp_of(folder: Path) -> Stamp:
    """It changes whenever the database does."""
    return tuple(_versions(_database_of(folder)).items())


def read_only_uri(database: PurePath) -> str:
    """SQLite's address for a file. It refuses a host name, so a share's goes in the path: file:////nas/books."""
    address = database.as_uri().removeprefix("file://")
    return f"file://{'' if address.startswith('/') else '//'}{address}?mode=ro"


def _database_of(folder: Path) -> Path:
    """The folder's own database, or the one that Calibre is told to use if that lists this folder's books."""
    if (elsewhere := Path(os.environ.get(DATABASE_VARIABLE, "")).absolute()).is_file():
        with _reading(elsewhere) as connection:
            latest = connection.execute("SELECT path FROM books WHERE path != '' ORDER BY id DESC LIMIT 20").fetchall()
        if any(os.path.isdir(folder / path) for (path,) in latest):  # noqa: PTH112 (pathlib raises where it may not look)
            return elsewhere
    return folder / DATABASE


def _local_date(stored: object) -> str | None:
    """The day as Calibre shows it. It stores a local time in UTC, so 1 January may be stored as 31 December."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(stored))
        if moment.year > _UNKNOWN_YEAR:
            zone = datetime.now().astimezone().tzinfo  # Windows knows no offset for a date before 1970.
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(zone).date().isoformat()
    return None


def _credit(name: str, values: Sequence[str]) -> str | None:
    """A custom column's people, joined as authors are, or the year of its number or date."""
    if name != "year":
        return " & ".join(each.replace("|", ",") for each in values) or None
    stated = "".join(values[:1])
    year = re.search(r"-?\d{3,4}", (_local_date(stated) or "") if ":" in stated else stated)
    return year[0] if year else None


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
        inside = [path for path in map(_as_found, listed) if path.resolve().is_relative_to(root)]
        files = [path for path in inside if path.is_file()]
    except (OSError, ValueError, RuntimeError) as error:  # No access, a NUL in a name, a loop of links.
        closed = f"its folder cannot be opened ({error}). Check the folder and its permissions."
        return [], too_long(listed[0]) or closed
    if not inside:
        return [], "its path leads outside the Calibre library. Add the book to Calibre again."
    if not files:
        missing = inside[0].relative_to(root)
        absent = f"Calibre lists {missing}, which is not on disk. Restore the file, or add it in Calibre."
        return [], too_long(inside[0]) or absent
    return files, None


def _as_found(file: Path) -> Path:
    """The file or, if it has been renamed, the one with its extension in its folder, which Calibre also takes."""
    if file.exists() or not file.parent.is_dir():
        return file
    return min((each for each in file.parent.iterdir() if each.suffix.lower() == file.suffix), default=file)


def _read_tables(database: Path) -> dict[str, dict[int, list[Any]]]:
    """The rows of each query, by book."""
    tables: dict[str, dict[int, list[Any]]] = {}
    with _reading(database) as connection:
        for name, query in (_QUERIES | dict(_credit_queries(connection))).items():
            tables[name] = defaultdict(list)
            for book_id, *row in connection.execute(query):
                tables[name][book_id].append(row)
    return tables


def _credit_queries(connection: sqlite3.Connection) -> Iterator[tuple[str, str]]:
    """A query for each of `_CREDITS` that the library has a custom column for."""
    columns = connection.execute(
        "SELECT CAST(id AS INTEGER), label, name, normalized FROM custom_columns WHERE NOT mark_for_delete "
        "AND datatype IN ('text', 'comments', 'enumeration', 'int', 'datetime') ORDER BY id DESC"
    )
    for number, label, heading, is_linked in columns.fetchall():
        table = f"custom_column_{number}"
        linked = f"SELECT book, c.value FROM books_{table}_link l JOIN {table} c ON c.id = l.value ORDER BY l.id"
        for name, pattern in _CREDITS.items():
            if any(pattern.fullmatch(re.sub("[^a-z]", "", each.lower())) for each in (label, heading)):
                yield name, linked if is_linked else f"SELECT book, value FROM {table}"


@contextmanager
def _reading(database: Path) -> Iterator[sqlite3.Connection]:
    try:
        with (
            _safe_to_open(database) as path,
            closing(sqlite3.connect(read_only_uri(path), uri=True, timeout=BUSY_SECONDS)) as connection,
        ):
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")  # All tables as of one moment.
            yield connection
    except OSError as error:
        reason = f"it cannot be opened ({error.strerror}). Check that this is a Calibre library you may read."
        raise ReadError(database, reason) from error
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise ReadError(database, _BUSY) from error
        reason = f"it cannot be read as a Calibre database ({error}). Open it in Calibre and run Check library."
        raise ReadError(database, reason) from error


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
        with scratch_folder() as scratch:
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
        with suppress(OSError):
            status = path.stat()
            versions[path] = status.st_size, status.st_mtime_ns
    return versions
