"""What Windows is strict about: files that are open, hidden or far down."""

import ctypes
import os
import shutil
import stat
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.operations.ingest.sources import CalibreSelection, survey
from alexandria_li.readers import read_book
from alexandria_li.readers.long_paths import too_long
from alexandria_li.readers.scratch import scratch_folder
from tests.pdf_files import paragraph, write_pdf
from tests.readers.epubs import page, write_epub
from tests.texts import prose, write_book

pytestmark = pytest.mark.platform


def assert_closed(file):
    if os.name == "nt":
        file.unlink()  # It refuses a file that is open.
    else:
        assert str(file) not in [each.path for each in pytest.importorskip("psutil").Process().open_files()]


@pytest.mark.parametrize("is_cut", [False, True], ids=["whole", "cut"])
@pytest.mark.parametrize(
    "write",
    [
        lambda folder: write_epub(folder, {"a.xhtml": page(f"<p>{prose(20)}</p>")}),
        lambda folder: write_pdf(folder / "a.pdf", [paragraph(1, 100)]),
    ],
    ids=["epub", "pdf"],
)
def test_a_book_is_closed_once_read_so_that_calibre_can_move_it(write, is_cut, tmp_path):
    file = write(tmp_path)
    if is_cut:
        file.write_bytes(file.read_bytes()[:300])
        with pytest.raises(ReadError) as refusal:  # It keeps the readers' frames alive, as a report does.
            read_book(file)
        assert "damaged" in refusal.value.reason
    else:
        assert read_book(file).text
    assert_closed(file)


def test_a_file_left_open_in_a_scratch_folder_costs_no_book():
    with scratch_folder() as folder:
        log = Path(folder, "book.log").open("w")  # noqa: SIM115
        Path(folder, "book.epub").touch()
    log.close()
    assert not Path(folder, "book.epub").exists()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.mark.skipif(os.name != "nt", reason="Only Windows hides a file by an attribute")
def test_the_recycle_bin_is_passed_over(tmp_path):
    kept = write_book(tmp_path / "kept.html", "Kept", prose(5))
    deleted = write_book(tmp_path / "$RECYCLE.BIN" / "deleted.html", "Deleted", prose(5))
    assert ctypes.windll.kernel32.SetFileAttributesW(str(deleted.parent), stat.FILE_ATTRIBUTE_HIDDEN)
    assert [source.files for source in survey([tmp_path], CalibreSelection()).sources] == [(kept,)]


def test_a_long_path_is_named_as_a_cause_only_on_windows():
    assert "LongPathsEnabled" in too_long(PureWindowsPath("G:/", "a" * 250, "b.epub"))
    assert too_long(PureWindowsPath("G:/", "a" * 249, "b.epub")) is None
    assert too_long(PurePosixPath("/", "a" * 250, "b" * 250)) is None
