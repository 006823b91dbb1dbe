"""What a book's text can and cannot do to a terminal, a pipe or an export."""

import gzip
import io
import json
import sys

import pytest
from alexandria_apps.cli import app
from alexandria_apps.cli.common import set_up_streams
from typer.testing import CliRunner

from tests.texts import add_legacy

pytestmark = pytest.mark.slow

ACTIVE = "\x1b\x9b\u202e\u2066"
TITLE, TEXT = f"Tides {ACTIVE}fdp.exe", f"The moon pulls the sea {ACTIVE}into two tides a day."


def test_control_and_override_characters_reach_no_terminal_or_export(empty_library, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, [*arguments, "--library", empty_library.location]).stdout

    add_legacy(empty_library, TITLE, [TEXT])
    empty_library.export_to(tmp_path / "backup.gz")
    export, as_json = gzip.decompress((tmp_path / "backup.gz").read_bytes()).decode(), run("ask", TEXT, "--json")
    for output in (run("books"), run("ask", TEXT), run("migrate"), as_json, export):
        assert "fdp.exe" in output and not set(ACTIVE) & set(output)
    assert (
        json.loads(as_json)["results"][0]["book_title"]
        == json.loads(export.split("\n")[1])["payload"]["book_title"]
        == TITLE
    )


@pytest.mark.platform
def test_redirected_output_is_utf8_whatever_the_code_page(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    for name in ("stderr", "stdout"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    set_up_streams()
    print("Żółć 第四回", end="", flush=True)
    assert written.getvalue().decode() == "Żółć 第四回"
