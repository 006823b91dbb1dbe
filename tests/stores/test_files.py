from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from alexandria_li import EmbeddedQdrantStore, UsageError
from alexandria_li.stores.edge import store
from alexandria_li.stores.files import replacing, without_length_limit
from alexandria_li.stores.points import Point


@pytest.mark.parametrize(
    ("folder", "room", "expected"),
    [
        (PureWindowsPath(r"C:\books"), 200, r"C:\books"),
        (PureWindowsPath(r"C:\books"), 255, r"\\?\C:\books"),
        (PureWindowsPath(r"\\?\C:\books"), 255, r"\\?\C:\books"),
        (PureWindowsPath(r"\\nas\share\books"), 255, r"\\?\UNC\nas\share\books"),
        (PurePosixPath("/books"), 255, "/books"),
    ],
)
def test_only_a_path_that_would_be_too_long_for_windows_changes(folder, room, expected):
    assert str(without_length_limit(folder, room)) == expected


@pytest.mark.platform
def test_a_library_works_in_a_deep_folder(tmp_path):
    deep = EmbeddedQdrantStore(tmp_path / ("deep" * 20))
    deep.create(2)
    deep.upsert([Point("1", {"text": "Here."}, [1, 0])])
    assert (deep.check(deep=True), deep.count()) == (None, 1)
    deep.close()


def test_a_file_that_a_virus_scanner_holds_is_waited_for(tmp_path, monkeypatch):
    in_use, replace = PermissionError(13, "In use"), Path.replace
    in_use.winerror, refusals = 32, iter([True, True])

    def replace_when_free(source, target):
        if next(refusals, False):
            raise in_use
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_when_free)
    with replacing(tmp_path / "a") as stream:
        stream.write(b"whole")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"whole"]


@pytest.mark.parametrize("name", ["CON", "nul.old", "books."])
def test_a_name_that_windows_reserves_is_refused_there(tmp_path, monkeypatch, name):
    monkeypatch.setattr(store, "_ON_WINDOWS", True)
    with pytest.raises(UsageError, match="Windows cannot"):
        EmbeddedQdrantStore(tmp_path, name)
