"""A run spends no more than its cap, unless the user agrees to it."""

import json

import pytest
from alexandria_apps.cli import app
from typer.testing import CliRunner

from alexandria_li import AlexandriaSettings, BookReader, HierarchyNodeParser, Library, LLMError, SummaryPyramid
from tests.mock_llm import Scripted
from tests.texts import prose, write_book

pytestmark = pytest.mark.slow


@pytest.fixture
def run(annals, writer):
    def invoke(*arguments, cap, **more):
        environment = writer.environment | {"ALEXANDRIA_MAX_COST": str(cap)}
        return CliRunner().invoke(app, [*arguments, "--library", annals.library.location], env=environment, **more)

    return invoke


def capped_at(dollars, annals):
    settings = AlexandriaSettings(alexandria_max_cost=dollars)
    return Library(annals.library.store, embed_model=annals.library.embed_model, settings=settings)


@pytest.mark.parametrize("command", ["summarize --all", "summarize annals", "ingest --summarize", "evaluate --count 1"])
def test_a_script_spends_nothing_above_the_cap_until_it_says_yes(run, annals, writer, command):
    arguments = [*command.split(), *([str(annals.path)] if "ingest" in command else [])]
    refused = run(*arguments, cap=0.001)
    assert (refused.exit_code, writer.requests) == (1, [])
    assert "over the cap of $0.0010" in refused.stderr and "--yes" in refused.stderr
    assert "ingest" not in command or "1 unchanged" in refused.stdout
    agreed = run(*arguments, "--yes", cap=0.001)
    assert writer.requests and "cap" not in agreed.stderr


def test_at_a_terminal_it_asks(run, writer, monkeypatch):
    monkeypatch.setattr("alexandria_apps.cli.consent._is_attended", lambda: True)
    assert "over the cap" in run("summarize", "annals", cap=0, input="n\n").stderr and not writer.requests
    assert run("summarize", "annals", cap=0, input="y\n").exit_code == 0 and len(writer.requests) == 4


def test_the_default_cap_holds_in_python_and_in_a_pipeline(annals, writer, embedder):
    writer.prices = {"prompt": "0.001", "completion": "0.001"}
    with pytest.raises(LLMError, match=r"over the cap of \$1.00"):
        annals.summarize(llm=writer.llm())
    nodes = HierarchyNodeParser(embed_model=embedder)(BookReader().load_data(annals.path))
    with pytest.raises(LLMError, match="max_cost"):
        SummaryPyramid(llm=writer.llm(), embed_model=embedder)(nodes)
    assert writer.requests == []


def test_a_run_that_costs_more_than_foretold_stops_for_all_its_books_and_resumes(run, annals, writer, tmp_path):
    annals.library.ingest([write_book(tmp_path / f"Tides {n}.md", f"Tides {n}", prose(200, n)) for n in range(2)])
    writer.prices = {"prompt": "0", "completion": "0"}
    stopped = run("summarize", "--all", "--concurrency", "1", "--json", cap=0.0015)
    assert (stopped.exit_code, len(writer.requests), len(json.loads(stopped.stdout))) == (1, 2, 1)
    assert "stops at its cap" in stopped.stderr
    assert annals.summarize(llm=writer.llm()).reused_replies == 2


def test_an_evaluation_stops_at_the_cap(run, writer):
    writer.prices = {"prompt": "0", "completion": "0"}
    writer.reply = lambda _: json.dumps({"question": "Why did the harbour silt up?"})
    stopped = run("evaluate", "--setup", "precise", "--json", cap=0.0035)
    assert (len(writer.requests), len(json.loads(stopped.stdout)["questions"])) == (4, 2)
    assert stopped.stderr.count("stops at its cap") == 1


def test_a_server_with_no_prices_is_free_only_if_it_takes_no_key(annals, writer):
    writer.prices, writer.cost = None, None
    with pytest.raises(LLMError, match="over the cap"):
        capped_at(0.001, annals).summarize("annals", llm=writer.llm(alexandria_llm_api_key="paid-for"))
    assert capped_at(0, annals).summarize("annals", llm=writer.llm()).llm_calls == 4


def test_a_forced_run_that_fails_loses_no_reply(annals, writer):
    annals.summarize(llm=writer.llm())
    writer.script.append(Scripted(status=402, error={"code": 402, "message": "No credit"}))
    with pytest.raises(LLMError, match="No credit"):
        annals.summarize(llm=writer.llm(), force=True, concurrency=1)
    annals.summarize(extractive=True, force=True)
    assert annals.summarize(llm=writer.llm()).llm_calls == 0
