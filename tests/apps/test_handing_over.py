"""`alexandria ask` while `serve` has the library open."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from alexandria_apps.cli import handing_over

from alexandria_li import Library
from tests.mock_llm import Scripted
from tests.operations.processes import in_own_terminal, press_ctrl_c
from tests.texts import OYSTERS

pytestmark = [pytest.mark.slow, pytest.mark.platform]

# The last line says which process did the work: one that hands it over has no need of the engine.
ASK = """
import atexit, sys
from alexandria_apps.cli import main
atexit.register(lambda: print("here" if "qdrant_edge" in sys.modules else "there", file=sys.stderr))
main()
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory, sample_files, embedder, model):
    """As `serve` has it, but for the web app."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in model.environment.items():
            patch.setenv(name, value)
        with Library.open(tmp_path_factory.mktemp("served"), embed_model=embedder) as library:
            library.ingest(sample_files)
            with handing_over.taking_commands(library, library.location, "alexandria"):
                yield library


def command(library, *arguments):
    return [sys.executable, "-c", ASK, "ask", *arguments, "--effort", "quick", "--library", library.location]


def ask(library, *arguments, **environment):
    """The exit status, the output, the remarks, and where it ran."""
    done = subprocess.run(
        command(library, *arguments),
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"} | environment,
    )
    *remarks, place = done.stderr.splitlines()
    return done.returncode, done.stdout, remarks, place


def test_the_server_answers_as_the_command_would(served, model):
    model.reply = lambda _: "The silt [1], “which is nowhere in the book” [99]."
    *there, place = ask(served, OYSTERS, COLUMNS="60")
    *here, other_place = ask(served, OYSTERS, COLUMNS="60", ALEXANDRIA_LLM_TIMEOUT="99")
    assert (place, other_place) == ("there", "here")
    assert there == here
    assert "The silt [1]" in there[1] and "No such source" in there[1]


def test_json_comes_from_the_server_whatever_its_password(served):
    status, printed, _, place = ask(served, OYSTERS, "--json", "--no-answer", ALEXANDRIA_WEB_PASSWORD="open sesame")
    assert (status, place) == (0, "there")
    assert json.loads(printed)["citations"][0]["book_title"] == served.search(OYSTERS).citations[0]["book_title"]


def test_errors_keep_their_words_and_their_exit_status(served, model):
    status, _, remarks, place = ask(served, OYSTERS, "--book", "No Such Book")
    assert (status, place) == (1, "there") and "No Such Book" in remarks[-1]
    status, _, remarks, _ = ask(served, OYSTERS, "--limit", "0")
    assert status == 2
    model.script.append(Scripted(status=401, error={"message": "No"}))
    status, printed, remarks, place = ask(served, OYSTERS)
    assert (status, place) == (1, "there") and "[1]" in printed and remarks[-1].startswith("Error: ")


def test_another_key_is_not_answered_with_the_servers(served):
    assert ask(served, OYSTERS, "--no-answer", ALEXANDRIA_LLM_API_KEY="another")[3] == "here"


def test_ctrl_c_stops_the_server_s_answer_and_keeps_it_so_far(served, model):
    model.reply = lambda _: (
        "First the silt [1], " + "then more " * 10_000 + "and last the sand."
    )  # More than a pipe holds.
    asking = command(served, OYSTERS, "--conversation", "new")
    with in_own_terminal(asking, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(14) == b"First the silt"
        press_ctrl_c(process)
        process.communicate()
    assert process.returncode == 130
    desk, deadline = served.desk(), time.monotonic() + 60
    while not desk.conversations() and time.monotonic() < deadline:
        time.sleep(0.05)
    (turn,) = desk.turns(desk.conversations()[0].id)
    assert turn.state == "stopped" and turn.answer.startswith("First the silt") and "sand" not in turn.answer


@pytest.mark.posix(reason="the web app is not installed under Wine")
def test_serve_takes_questions_and_a_killed_one_is_not_missed(sample_library, served):
    serve = [sys.executable, "-m", "alexandria_apps.cli", "serve", "--port", "0", "--json"]
    with subprocess.Popen([*serve, "--library", sample_library.location], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            note = handing_over._note_for(sample_library.location, "alexandria")
            assert note.stat().st_mode & 0o077 == 0
            assert ask(sample_library, OYSTERS, "--no-answer")[::3] == (0, "there")
        finally:
            server.send_signal(signal.SIGKILL)
    assert note.exists()
    assert ask(sample_library, OYSTERS, "--no-answer")[::3] == (0, "here")
