"""A drive that is away costs no book."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from alexandria_apps.cli import app
from typer.testing import CliRunner

from tests.calibre_library import add_book
from tests.texts import prose, write_book

pytestmark = pytest.mark.slow


def shelve(folder, *seeds):
    return [write_book(folder / f"Book {seed}.md", f"Book {seed}", prose(5, seed)) for seed in seeds]


def titles(entries):
    return sorted(entry["book_title"] for entry in entries)


@pytest.mark.parametrize("option", ["prune", "prune_all"])
def test_a_named_folder_that_gives_no_books_prunes_nothing(empty_library, tmp_path, option):
    drive, here = tmp_path / "books/drive", tmp_path / "books"
    shelve(drive, 1, 2)
    shelve(here, 3)
    empty_library.ingest(here)
    shutil.rmtree(drive)
    drive.mkdir()
    for paths in ([drive], [here, drive]):
        report = empty_library.ingest(paths, **{option: True})
        assert "holds no books" in report.failed[0]["reason"]
        assert (report.removed, len(empty_library.books())) == ([], 3)


@pytest.mark.parametrize("leaves_its_folder", [True, False], ids=["empty", "missing"])
def test_a_subfolder_that_is_away_keeps_its_books_until_that_is_overruled(empty_library, tmp_path, leaves_its_folder):
    books = tmp_path / "books"
    deleted, _ = shelve(books, 1, 2)
    shelve(books / "drive/mill", 3, 4)
    empty_library.ingest(books)
    deleted.unlink()
    shutil.rmtree(books / ("drive/mill" if leaves_its_folder else "drive"))

    report = empty_library.ingest(books, prune=True)
    assert titles(report.removed) == ["Book 1"]
    assert report.warnings[-1].startswith(f"2 books of {books.resolve() / 'drive'} could not be found")
    assert titles(empty_library.ingest(books, prune_all=True).removed) == ["Book 3", "Book 4"]


def test_a_folder_that_has_only_begun_to_sync_keeps_its_books(empty_library, tmp_path):
    _, *others = shelve(tmp_path / "books", *range(12))
    empty_library.ingest(tmp_path / "books", embed=False)
    for file in others:
        file.unlink()
    report = empty_library.ingest(tmp_path / "books", prune=True, embed=False)
    assert report.removed == [] and report.warnings[-1].startswith("11 books of")
    assert len(empty_library.ingest(tmp_path / "books", prune_all=True, embed=False).removed) == 11


def test_an_old_or_empty_calibre_database_prunes_nothing(empty_library, tmp_path):
    calibre, (first, second) = tmp_path / "calibre", shelve(tmp_path, 1, 2)
    add_book(calibre, first, title="First")
    yesterdays = (calibre / "metadata.db").read_bytes()
    add_book(calibre, second, title="Second")
    assert len(empty_library.ingest(calibre).added) == 2

    (calibre / "metadata.db").write_bytes(yesterdays)
    report = empty_library.ingest(calibre, prune=True)
    assert report.removed == [] and report.warnings[-1].startswith("1 book of")

    with closing(sqlite3.connect(calibre / "metadata.db")) as database, database:
        database.execute("DELETE FROM books")
    for author in filter(lambda each: each.is_dir(), calibre.iterdir()):
        shutil.rmtree(author)
    assert empty_library.ingest(calibre, prune_all=True).removed == []


def test_an_ingest_says_that_a_file_has_gone_and_how_to_remove_its_book(empty_library, tmp_path):
    here = tmp_path / "books"
    gone, _ = shelve(here, 1, 2)
    empty_library.ingest(here)
    (here / "Book 1.md").unlink()
    report = empty_library.ingest(here)
    (warning,) = report.warnings
    assert titles(report.missing) == ["Book 1"] and "has gone" in warning and "--prune" in warning
    assert gone.name in warning

    command = ["ingest", str(here), "--library", empty_library.location]
    assert CliRunner().invoke(app, command).output.count("Book 1.md") == 1
    assert "1 removed" in CliRunner().invoke(app, [*command, "--prune"]).output
    assert empty_library.ingest(here).warnings == []


def test_it_also_speaks_of_a_folder_that_may_only_be_away(empty_library, tmp_path):
    shelve(tmp_path / "books", 1), shelve(tmp_path / "books/drive", 2)
    empty_library.ingest(tmp_path / "books")
    shutil.rmtree(tmp_path / "books/drive")
    (warning,) = empty_library.ingest(tmp_path / "books").warnings
    assert "could not be found" in warning and "--prune-all" in warning
