"""The command from end to end, on a small library of a user's own. The language model is a loopback mock."""

import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

pytest.importorskip("bm25s", reason="It needs the eval extra")

from alexandria_li import Library
from eval.harness.command import main
from eval.harness.systems import parse_variant

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
QUESTIONS = [
    {
        "question": "Why does fencing come before promotion of the standby?",
        "answer": "The old primary may come back.",
        "evidence": ["A primary that is only cut off from the network may come back at any moment"],
    },
    {
        "question": "How does an unused replication slot stop the primary?",
        "answer": "Log segments fill the volume.",
        "evidence": [
            "the segments pile up without limit",
            "Drop any replication slot that no standby is using",
        ],
        "kind": "cross_reference",
    },
    {"question": "How is kimchi fermented?", "kind": "off_topic"},
]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "library"
    with Library.open(folder) as library:
        library.ingest([ROOT / "examples/runbooks/postgres-failover.md"])
    return folder


@pytest.fixture
def run(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("OPENROUTER_API_KEY", "ALEXANDRIA_LLM_BASE_URL", "ALEXANDRIA_LLM_MODEL"):
        monkeypatch.delenv(variable, raising=False)
    Path("mine.jsonl").write_text("\n".join(map(json.dumps, QUESTIONS)))
    return lambda *options: main(["--dataset", "mine.jsonl", "--library", str(library), *options])


def results(dataset="mine"):
    return json.loads(Path("build/eval", dataset, "results.json").read_text(encoding="utf-8"))


class ModelHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send({"data": [{"id": "mock", "context_length": 8192}]})

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        self.server.prompts.append(prompt)
        if self.server.refuses in prompt:
            return self.send({"error": {"message": "No credit", "code": 402}}, 402)
        verdict = "Score: 4" if "fencing" in prompt else "Quite good."
        text = verdict if prompt.startswith("Grade") else "The old primary may come back [1] [99]."
        return self.send({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]})

    def send(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model(run, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), ModelHandler) as server:
        server.prompts, server.refuses = [], "\0"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ALEXANDRIA_LLM_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        yield server
        server.shutdown()


def test_a_run_writes_a_table_json_and_a_plot(run, capsys):
    assert run("--budgets", "2000,400", "--variant", "one:context_mode=precise,limit=1") == 0
    assert capsys.readouterr().out.strip() == Path("build/eval/mine/results.md").read_text("utf-8").strip()
    assert Path("build/eval/mine/recall.png").read_bytes().startswith(b"\x89PNG")

    kinds, behaviour = results()["kinds"], results()["behaviour"]
    assert {kind: figures["count"] for kind, figures in kinds.items()} == {"why_how": 1, "cross_reference": 1}
    systems = kinds["why_how"]["systems"]
    assert {"precise", "comprehensive", "contextual-dense", "llamaindex-automerge"} < systems.keys()
    assert all(cells["400"]["tokens"] <= 400 for cells in systems.values())
    assert systems["contextual"]["2000"]["recall"]["mean"] == systems["bm25-256"]["2000"]["recall"]["mean"] == 1
    assert systems["one"]["2000"]["tokens"] < systems["precise"]["2000"]["tokens"]
    assert (behaviour["contextual"]["used_parents"], behaviour["one"]["used_parents"]) == (1, 0)
    assert (behaviour["contextual"]["refused"], behaviour["contextual"]["off_topic_refused"]) == (0, 1)
    assert behaviour["one"]["mean_ms"] > 0


@pytest.mark.exhaustive
def test_documents_are_searched_alone_and_a_stale_library_is_rebuilt(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "eval")
    fact = "The harbour silted up because the marsh was drained."
    Path("set/corpora").mkdir(parents=True)
    Path("set/corpora/with.md").write_text(fact)
    Path("set/corpora/without.md").write_text("Nobody knows why the harbour silted up.")
    rows = (f'Why did the harbour silt up?,"[{{""content"": ""{fact}""}}]",{name}' for name in ("with", "without"))
    Path("set/questions_df.csv").write_text("\n".join(["question,references,corpus_id", *rows]))

    def builds(*options):
        caplog.clear()
        assert main(["--dataset", "set", "--systems", "contextual", "--budgets", "200", *options]) == 0
        return "Building the library" in caplog.text

    assert builds()
    questions = results("chunking_evaluation")["questions"]
    assert [each["recall"]["contextual"]["200"] for each in questions] == [1, 0]
    assert not builds()
    monkeypatch.setenv("PARENT_STORE_FULL_TEXT", "false")
    assert not builds("--keep-index")
    assert builds()


def test_evidence_that_is_not_in_the_library_is_pointed_out(run, caplog):
    Path("mine.jsonl").write_text(json.dumps({"question": "Why fence?", "evidence": "words of my own"}))
    assert run("--systems", "bm25-256", "--budgets", "100") == 0
    assert "'Why fence?' is not in the library" in caplog.text


def test_answers_are_graded_and_no_call_is_made_twice(run, model):
    options = ("--answers", "--systems", "contextual", "--budgets", "500", "--concurrency", "2")
    assert run(*options) == 0
    first, calls = results()["answers"], len(model.prompts)
    assert list(first["modes"]) == ["precise", "contextual", "comprehensive"]
    for mode in first["modes"].values():
        assert (mode["score"]["mean"], mode["unparsable"], mode["fabricated"]) == (4, 1, 0.5)
        assert mode["overlap"]["high"] == 1
    assert "model-judged" in Path("build/eval/mine/results.md").read_text("utf-8")
    assert len(list(Path("build/eval/mine").glob("blind-*.csv"))) == 2

    assert run(*options) == 0
    assert (results()["answers"], len(model.prompts)) == (first, calls)


def test_failed_calls_are_counted_and_made_again_next_time(run, model):
    options = ("--answers", "--systems", "contextual", "--budgets", "500")
    model.refuses = "Question: How does an unused"
    assert run(*options) == 1
    assert results()["answers"]["modes"]["contextual"]["failed"] == 1
    model.refuses = "\0"
    assert run(*options) == 0
    assert results()["answers"]["modes"]["contextual"]["failed"] == 0


def test_answers_stop_at_the_cap_on_cost(run, model, monkeypatch):
    monkeypatch.setenv("ALEXANDRIA_LLM_API_KEY", "paid-for")
    options = ("--answers", "--systems", "contextual", "--budgets", "500", "--concurrency", "1")
    monkeypatch.setenv("ALEXANDRIA_MAX_COST", "0.005")
    assert run(*options) == 1
    assert sum(mode["failed"] for mode in results()["answers"]["modes"].values())
    calls = len(model.prompts)
    monkeypatch.delenv("ALEXANDRIA_MAX_COST")
    assert run(*options) == 0 and len(model.prompts) > calls


def test_a_model_that_never_works_stops_the_run_at_once(run, model, capsys):
    model.refuses = ""
    assert run("--answers", "--systems", "contextual") == 1
    assert "Add credit" in capsys.readouterr().err
    assert len(model.prompts) == 1


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--systems", "bm26"], 2, "no system 'bm26'"),
        (["--budgets", "0"], 2, "'0' is not a whole number above 0"),
        (["--variant", "hyde"], 2, "NAME:option=value"),
        (["--variant", "precise:limit=3"], 2, "already a system"),
        (["--variant", "big:max_context_tokens=9"], 2, "--budgets"),
        (["--variant", "odd:hide=true"], 2, "no option 'hide'"),
        (["--answers"], 2, "needs a language model"),
        (["--library", ""], 2, "need both"),
        (["--library", "nowhere"], 2, "library"),
        (["--dataset", "absent.jsonl"], 1, "no such file"),
        (["--cache", "mine.jsonl"], 2, "another --cache"),
        (["--out", "mine.jsonl"], 1, "Check the path"),
    ],
)
def test_a_mistake_gets_one_line(run, capsys, options, status, message):
    assert run(*options) == status
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("nowhere").exists()


def test_variant_values_are_typed():
    assert parse_variant("x: hyde=True, limit=8, threshold=0.2, rerank_model=Org/Model:free") == (
        "x",
        {
            "context_mode": "contextual",
            "hyde": True,
            "limit": 8,
            "threshold": 0.2,
            "rerank_model": "Org/Model:free",
        },
    )


@pytest.mark.exhaustive
def test_the_script_runs_from_any_folder(tmp_path):
    command = [sys.executable, ROOT / "eval/run_why_how.py", "--help"]
    assert "--variant" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
