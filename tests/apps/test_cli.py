import json
import os
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest
from alexandria_apps.cli import app
from typer.testing import CliRunner

from tests.mock_llm import Scripted
from tests.texts import OYSTERS, add_legacy, prose, write_book

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_workers")]


def run(*arguments, **environment):
    return CliRunner().invoke(app, list(map(str, arguments)), env=environment)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from alexandria_apps.cli import app; app(['--help'], standalone_mode=False);"
        "assert not {'llama_index', 'gradio', 'mcp', 'numpy', 'pydantic'} & sys.modules.keys()"
    )
    assert "ingest" in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout


def test_the_version():
    assert run("--version").stdout == f"alexandria {version('alexandria-li')}\n"


def test_legacy_books_are_listed_but_have_no_manifest_entry(empty_library):
    add_legacy(empty_library, "Bee Lore", ["Bees swarm."])
    shown, as_json = (run("books", "--library", empty_library.location, *flags) for flags in ([], ["--json"]))
    assert "Bee Lore" in shown.stdout
    assert json.loads(as_json.stdout) == []
    assert as_json.stderr.startswith("Stored as legacy chunks")


def test_quote_takes_the_filters_of_ask(sample_library):
    found = run("quote", "the", "--severity", "CRITICAL", "--library", sample_library.location, "--json")
    assert {place["book_title"] for place in json.loads(found.stdout)} == {"Orders database failover"}


@pytest.mark.platform
def test_a_books_life(tmp_path):
    book, library = (
        write_book(tmp_path / "a.html", "Annals", prose(45, 1), prose(45, 2)),
        tmp_path / "library",
    )
    ingested = run("ingest", book, tmp_path / "missing.epub", "--domain", "history", "--library", library, "--json")
    report = json.loads(ingested.stdout)
    assert (ingested.exit_code, len(report["added"]), list(report["failed"][0])) == (1, 1, ["path", "reason"])
    assert "Chapter detection: html_headers, found 2 chapters" in ingested.stderr
    assert "0 added, 0 updated, 1 unchanged, 0 failed" in run("ingest", book, "--library", library).stdout
    assert json.loads(run("books", "--library", library, "--json").stdout)[0]["domain"] == "history"
    assert "100.0%" in run("health", ALEXANDRIA_LIBRARY=str(library)).stdout
    assert "Removed Annals" in run("remove", "annals", "--library", library).stdout
    assert json.loads(run("health", "--library", library, "--json").stdout)["total_children"] == 0


def test_ask_without_a_model_prints_cited_passages(sample_library):
    shown = run("ask", OYSTERS, "--library", sample_library.location)
    assert shown.stdout.startswith("[1] The Scour: A History of Marlhaven › ")
    assert "OPENROUTER_API_KEY" in shown.stdout and f"Searched for “{OYSTERS}” in The Scour" in shown.stdout
    arguments = ("--mode", "PRECISE", "--max-tokens", 500, "--book", "scour", "--json")
    result = json.loads(run("ask", OYSTERS, "--library", sample_library.location, *arguments).stdout)
    assert (result["answer"], result["context_mode"]) == (None, "precise")
    assert 0 < result["total_context_tokens"] <= 500


def test_ask_prints_the_answer_as_text_and_fails_with_its_sources(sample_library, llm_server):
    llm_server.script.extend(["[red]Silt\x1b]0;title\x07 [1].", Scripted(status=401, error={"message": "No"})])
    answered, failed = (
        run("ask", OYSTERS, "--effort", "quick", "--library", sample_library.location, **llm_server.environment)
        for _ in range(2)
    )
    assert answered.stdout.startswith("[red]Silt]0;title [1].\n\n")
    assert (answered.exit_code, failed.exit_code) == (0, 1)
    assert failed.stdout.startswith("[1] The Scour")
    assert "OPENROUTER_API_KEY" in failed.stderr


@pytest.mark.platform
def test_outline_needs_no_library(sample_files):
    book = next(sample_files.glob("*.epub"))
    found = json.loads(run("outline", book, "--json", "--text").stdout)
    assert found["method"] == "epub_ncx"
    assert found["chapters"][-1].keys() == {"title", "breadcrumbs", "matter", "page", "token_count", "text"}
    assert found["chapters"][-1]["title"] in run("outline", book).stdout


@pytest.mark.parametrize(
    ("arguments", "environment", "status", "remedy"),
    [
        (["ask", "Why?", "--library", "no-such-folder"], {}, 1, "alexandria ingest"),
        (["outline", "no-such.epub"], {}, 1, "Check the path"),
        (["ask", "Why?", "--book", "Ulysses"], {}, 1, "alexandria books"),
        (["remove", "Ulysses"], {}, 1, "alexandria books"),
        (["ask", "  "], {}, 2, "question is empty"),
        (["ask", "Why?", "--mode", "fast"], {}, 2, "'comprehensive'"),
        (["books"], {"HIERARCHY_SIBLING_WINDOW": "two"}, 2, "HIERARCHY_SIBLING_WINDOW cannot be 'two'"),
        (["books", "--library", __file__], {}, 2, "Name a folder"),
    ],
)
def test_a_newcomers_mistake_gets_one_line(sample_library, arguments, environment, status, remedy):
    result = run(*arguments, ALEXANDRIA_LIBRARY=sample_library.location, **environment)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (status, "")
    assert remedy in line


def test_no_network_for_the_model_gets_one_line(tmp_path):
    book = write_book(tmp_path / "a.html", "Annals", prose(5))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{unused.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
        }
        command = [
            sys.executable,
            "-m",
            "alexandria_apps.cli",
            "ingest",
            book,
            "--library",
            tmp_path / "library",
        ]
        done = subprocess.run(command, env={**os.environ, **hub}, capture_output=True, text=True, cwd=tmp_path)
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("Chapter detection"))
    assert done.returncode == 1
    assert "Connect once" in line
