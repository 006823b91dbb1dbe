"""`alexandria evaluate`, with a scripted model."""

import json

import pytest
from alexandria_apps.cli import app
from typer.testing import CliRunner

from tests.mock_llm import Scripted
from tests.texts import OYSTERS


def reply(prompt):
    """Answers say how long their context was, and the judge prefers the longer."""
    if "Write one why or how question" in prompt:
        return json.dumps({"question": prompt.splitlines()[1].partition(": ")[2][-200:]})
    if prompt.startswith("Two answers"):
        pair, _ = json.JSONDecoder().raw_decode(prompt, prompt.index("{"))
        return json.dumps({"better": max("AB", key=lambda side: int(pair[side]))})
    return f"{len(prompt)} [1]"


@pytest.fixture
def run(sample_library, llm_server):
    llm_server.reply = reply
    arguments = ["evaluate", "--library", sample_library.location, "--setup", "precise", "--setup", "contextual/quick"]
    return lambda *more: CliRunner().invoke(app, [*arguments, *more], env=llm_server.environment)


def test_set_ups_are_compared_on_written_questions_and_the_users_own(run, llm_server, tmp_path):
    (tmp_path / "mine.txt").write_text(f"{OYSTERS}\n\n", encoding="utf-16")
    ended = run("--count", "3", "--questions", str(tmp_path / "mine.txt"), "--json")
    report = json.loads(ended.stdout)
    assert [len(each["evidence"]) for each in report["questions"]] == [1, 1, 2, 0]
    precise, contextual = report["scores"]
    assert contextual["recall"] >= precise["recall"] > 0.5
    assert contextual["wins"] + contextual["ties"] == 4 and contextual["wins"]
    assert "15 calls" in ended.stderr and len(llm_server.requests) <= 15
    assert "model-judged" in report["labels"]


def test_a_dry_run_shows_the_cost_and_calls_nothing(run, llm_server):
    assert "$0." in run("--dry-run").stderr and not llm_server.requests


def test_a_failing_model_stops_the_run(run, llm_server):
    llm_server.reply = lambda prompt: Scripted(error={"message": "no credit"}, status=402)
    ended = run()
    assert (ended.exit_code, len(llm_server.requests)) == (1, 3) and "Add credit" in ended.stderr


def test_the_script_runs_it_for_a_library_with_no_labels(sample_library, llm_server, monkeypatch, capsys):
    llm_server.reply = reply
    for name, value in llm_server.environment.items():
        monkeypatch.setenv(name, value)
    pytest.importorskip("bm25s", reason="It needs the eval extra")
    from eval.harness.command import main

    assert main(["--library", sample_library.location, "--count", "1", "--setup", "precise"]) == 0
    assert "model-labelled" in capsys.readouterr().out
