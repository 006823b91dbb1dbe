"""The command as a shell runs it: its arguments, the commands that it suggests, and Ctrl-C."""

import json
import os
import subprocess
import sys

import pytest

from alexandria_li import Library
from alexandria_li.notices import command_line, windows_word
from tests.operations.processes import as_the_shell_splits, in_own_terminal, press_ctrl_c
from tests.texts import assert_healthy, prose, write_book

pytestmark = [pytest.mark.slow, pytest.mark.platform]

ALEXANDRIA = [sys.executable, "-m", "alexandria_apps.cli"]


def printed(*arguments, folder):
    environment = os.environ | {"TITLE": "expanded"}
    done = subprocess.run([*ALEXANDRIA, *arguments, "--json"], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_file_name_is_no_pattern(tmp_path):
    write_book(tmp_path / "Notes 1.md", "Wrong", prose(5))
    write_book(tmp_path / "Notes [12].md", "Right", prose(5))
    assert printed("outline", "Notes [12].md", folder=tmp_path)["title"] == "Right"


def test_a_remark_is_kept_as_typed(empty_library, tmp_path):
    remark = '~/ %TITLE% and $TITLE cost $$5, or "100%%" * čitač 第四回'
    empty_library.ingest(write_book(tmp_path / "annals.html", "Annals", "The moon pulls the sea."))
    printed("note", "moon pulls", "--remark", remark, "--library", empty_library.location, folder=tmp_path)
    assert [note.remark for note in empty_library.desk().notes()] == [remark]


def test_a_suggested_command_can_be_pasted():
    words = [
        r"D:\Books&Notes",
        "G:\\My Drive\\",
        "Tom's",
        "(old)",
        "a;b,c",
        "x^y|z<>",
        'a "b" c',
        r"\\nas\books$\č",
        "",
    ]
    assert as_the_shell_splits(command_line(*words)) == words


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\Users\Živa\library", r"C:\Users\Živa\library"),
        ("Tom's", '"Tom\'s"'),
        ("a,b;@c", '"a,b;@c"'),
        (r"D:\$Tom's", r"'D:\$Tom''s'"),
        ("a`b", "'a`b'"),
    ],
)
def test_what_powershell_would_act_on_is_quoted(word, quoted):
    assert windows_word(word) == quoted


def test_ctrl_c_stops_an_ingest_and_blames_no_file(tmp_path, embedder):
    books = [write_book(tmp_path / f"books/{year}.html", f"Year {year}", prose(150, year)) for year in range(40)]
    command = [*ALEXANDRIA, "ingest", tmp_path / "books", "--library", tmp_path / "library", "--verbose"]
    with in_own_terminal(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as ingest:
        assert any("Chapter detection" in line for line in ingest.stdout)
        press_ctrl_c(ingest)
        rest = ingest.stdout.read()
    assert ingest.returncode == 130, rest
    assert "the same command resumes" in rest and "crashed" not in rest and "Traceback" not in rest
    with Library.open(tmp_path / "library", embed_model=embedder) as library:
        report = library.ingest(books, embed=False)
        assert not report.failed and len(library.books()) == len(books)
        assert_healthy(library)
