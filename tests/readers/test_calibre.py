import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.readers import SUPPORTED_SUFFIXES, calibre
from alexandria_li.readers.calibre import calibre_books, calibre_highlights, is_calibre_library, read_only_uri
from tests.calibre_library import add_book

pytestmark = [pytest.mark.slow, pytest.mark.platform]


@pytest.fixture(scope="module")
def made_by_calibre(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibre")
    for name in ("book.txt", "book.md", "book.djvu"):
        (folder / name).write_text("Some words.")
    library = folder / "library"
    add_book(
        library,
        folder / "book.txt",
        folder / "book.md",
        title="Šuma Striborova",
        authors="Ivana Brlić-Mažuranić & Anna Smith, Jr.",
        tags="Bajke,Čarolija",
        languages="hr",
        series="Priče iz davnine",
        series_index=2.5,
    )
    add_book(library, folder / "book.djvu", title="Scan", authors="Anna Smith, Jr.", tags="Maps")
    add_book(library, title="Wish", authors="Nobody", tags="Bajke")
    return library


@pytest.fixture
def library(made_by_calibre, tmp_path):
    return shutil.copytree(made_by_calibre, tmp_path / f"Knjige #1{'' if os.name == 'nt' else '?'} 100% (č)")


def connect(library):
    return closing(sqlite3.connect(library / "metadata.db", isolation_level=None))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_metadata_and_the_best_format_first(library):
    book = calibre_books(library)[0]
    assert is_calibre_library(library) and not is_calibre_library(library.parent)
    assert (book.calibre_id, book.title, book.language) == (1, "Šuma Striborova", "hr")
    assert book.authors == ["Ivana Brlić-Mažuranić", "Anna Smith, Jr."]
    assert (book.series, book.series_index, book.tags) == ("Priče iz davnine", 2.5, ["Bajke", "Čarolija"])
    assert [file.suffix for file in book.files] == [".md", ".txt"]
    assert len(book.uuid) == 36 and book.problem is None


def test_every_supported_format_has_a_rank():
    assert {f".{kind}" for kind in calibre._FORMATS} == SUPPORTED_SUFFIXES


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"tags": ["čAROLIJA"]}, [1]),
        ({"tags": ["maps", "bajke"]}, [1, 2, 3]),
        ({"tags": ["bajke"], "authors": ["anna smith, jr."]}, [1]),
        ({"ids": [2, 3], "tags": ["bajke"]}, [3]),
        ({"tags": ["baj"]}, []),
    ],
)
def test_selection(library, choice, expected):
    assert [book.calibre_id for book in calibre_books(library, **choice)] == expected


def test_a_book_without_a_readable_file_says_why(library):
    for file in calibre_books(library)[0].files:
        file.unlink()
    gone, scan, wish = calibre_books(library)
    assert "not on disk" in gone.problem
    assert "only as DJVU" in scan.problem
    assert "no file" in wish.problem
    assert (wish.files, wish.series, wish.series_index, wish.language) == ([], None, None, None)


@pytest.mark.posix(reason="Windows lets few users make a symbolic link")
@pytest.mark.parametrize("way_out", ["../outside", "{parent}/outside", "link/outside"])
def test_paths_never_lead_outside(library, way_out):
    (library.parent / "outside.txt").write_text("Private.")
    (library / "link").symlink_to(library.parent)
    folder = calibre_books(library)[0].files[0].parent
    shutil.rmtree(folder)
    folder.symlink_to(library)
    with connect(library) as database:
        database.execute("UPDATE data SET name = ?", [way_out.format(parent=library.parent)])
    book = calibre_books(library)[0]
    assert book.files == [] and "outside the Calibre library" in book.problem


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_nothing_is_written_or_kept_open(library, journal):
    with connect(library) as database:
        database.execute(f"PRAGMA journal_mode = {journal}")
    before = contents(library)
    assert len(calibre_books(library)) == 3
    assert contents(library) == before
    with connect(library) as database:
        database.execute("BEGIN EXCLUSIVE")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_while_calibre_is_open_only_committed_edits_are_seen(library, journal):
    with connect(library) as database:
        database.execute(f"PRAGMA journal_mode = {journal}")
        database.execute("UPDATE tags SET name = 'Atlases' WHERE name = 'Maps'")
        database.execute("BEGIN")
        database.execute("UPDATE tags SET name = 'Undecided' WHERE name = 'Atlases'")
        assert calibre_books(library)[1].tags == ["Atlases"]


def test_a_locked_database_is_reported_as_busy(library, monkeypatch):
    monkeypatch.setattr(calibre, "BUSY_SECONDS", 0.1)
    with connect(library) as database:
        database.execute("BEGIN EXCLUSIVE")
        with pytest.raises(ReadError, match="busy"):
            calibre_books(library)
    assert len(calibre_books(library)) == 3


@pytest.mark.parametrize("data", [None, b"", b"Not a database. " * 100])
def test_another_kind_of_folder_is_refused(tmp_path, data):
    if data is not None:
        (tmp_path / "metadata.db").write_bytes(data)
    with pytest.raises(ReadError, match=r"metadata\.db: .*Calibre"):
        calibre_books(tmp_path)


def test_a_renamed_file_is_found_by_its_extension_and_left_as_it_is(library):
    markdown, text = calibre_books(library)[0].files
    renamed = markdown.rename(markdown.with_name("by hand.MD"))
    assert calibre_books(library)[0].files == [renamed, text]
    assert not markdown.exists()


def test_a_database_that_calibre_is_told_to_keep_elsewhere(library, tmp_path, monkeypatch):
    elsewhere = (library / "metadata.db").rename(tmp_path / "fast-disk.db")
    (library / "metadata_db_prefs_backup.json").write_text("{}")
    with pytest.raises(ReadError, match="set CALIBRE_OVERRIDE_DATABASE_PATH"):
        is_calibre_library(library)
    monkeypatch.setenv("CALIBRE_OVERRIDE_DATABASE_PATH", str(elsewhere))
    assert is_calibre_library(library) and not is_calibre_library(tmp_path)
    assert calibre_books(library)[0].files[0].is_relative_to(library.resolve())


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\nas\books\Calibre #1\metadata.db"), "file:////nas/books/Calibre%20%231/metadata.db"),
        (PureWindowsPath(r"Z:\Calibre\metadata.db"), "file:///Z:/Calibre/metadata.db"),
        (PurePosixPath("/books/metadata.db"), "file:///books/metadata.db"),
    ],
)
def test_sqlite_is_given_no_host_name(path, uri):
    assert read_only_uri(path) == f"{uri}?mode=ro"


def test_sqlite_opens_an_address_in_a_shares_form(library):
    share = PureWindowsPath(f"/{(library / 'metadata.db').resolve()}")  # Its first folder passes for the host.
    with closing(sqlite3.connect(read_only_uri(share), uri=True)) as database:
        assert database.execute("SELECT count(*) FROM books").fetchone() == (3,)


def test_a_database_from_before_highlights_has_none(library):
    with connect(library) as database:
        database.execute("DROP TABLE annotations")
    assert calibre_highlights(library) == []


def test_real_libraries(corpus):
    books = calibre_books(corpus / "calibre/cops-some-books")
    assert len(books) == 16
    assert {book.calibre_id: book.language for book in books if book.files} == {17: "en", 19: "zh"}
    assert all(bool(book.files) != bool(book.problem) for book in books)
    assert len(calibre_books(corpus / "calibre/cops-custom-columns")) == 22
    assert calibre_books(corpus / "calibre/empty-library") == []
