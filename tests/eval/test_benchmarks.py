"""The benchmarks run and count correctly. What they measure is not asserted."""

import json
import sys
from contextlib import closing
from functools import cache

import pytest

from eval.benchmarks import encoders, first_pass, grow, half_migrated, ingest, memory, queries, server_cost, sharing
from eval.benchmarks.legacy_chunks import flat_chunks
from tests.mock_qdrant import Fault, MockQdrant
from tests.retrieval.half_migrated import BEES, SWARMING, TIDES
from tests.texts import prose, write_book

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    for module in (ingest, queries, sharing):  # The memory benchmark starts a process of its own.
        monkeypatch.setattr(module, "in_fresh_process", lambda work, *arguments: work(*arguments))

    monkeypatch.setattr(queries, "_PROCESSES", 1)

    def run(benchmark, *arguments):
        benchmark.main([*map(str, arguments), "--out", str(tmp_path / "figures.json")])
        figures = json.loads((tmp_path / "figures.json").read_text())
        assert figures["hardware"]["cores"] > 0
        return figures

    return run


@pytest.fixture
def book(tmp_path):
    return write_book(tmp_path / "annals.html", "Annals", prose(40))


@pytest.mark.exhaustive
def test_ingest_gives_every_contender_the_same_words(run, book):
    pytest.importorskip("llama_index.embeddings.huggingface")
    figures = run(ingest, book, "--semantic-share", 1)
    assert len({figures[name]["words"] for name in ingest.CONTENDERS}) == 1
    assert figures["alexandria"]["chunks"] == figures["flat"]["chunks"] == figures["encoder"]["chunks"]
    assert figures["stock"]["chunks"] and figures["semantic"]["chunks"]


@pytest.mark.exhaustive
def test_the_first_pass_is_measured_beside_another_version(run, book, monkeypatch):
    monkeypatch.setattr(first_pass, "measure", cache(first_pass.measure))
    figures = run(first_pass, book.parent, "--beside", sys.executable)
    assert (figures["ours"]["books"], figures["ours"]["unchanged"]) == (1, 1)
    assert figures["ratios"]["cpu_seconds"] == figures["ratios"]["ask_beside_serve_seconds"] == 1


@pytest.mark.exhaustive
def test_queries_on_a_library_and_its_synthetic_growth(run, book, empty_library, tmp_path):
    pytest.importorskip("llama_index.embeddings.huggingface")
    passages = empty_library.ingest(book).added[0]["child_count"]
    small, large = empty_library.location, tmp_path / "large"
    assert run(grow, small, large, "--passages", 3 * passages)["passages"] == 3 * passages
    (questions := tmp_path / "questions.txt").write_text("Why?\n\nWhat is in the annals?\n")
    figures = run(queries, small, large, "--questions", questions)
    assert [(each["passages"], each["recall_at_10"]) for each in figures["libraries"]] == [
        (passages, 1),
        (3 * passages, 1),
    ]
    assert figures["questions"] == 2
    assert figures["libraries"][0]["ask_over_import"] > 0
    assert list(figures["stock_p95_over_ours"]) == ["precise", "contextual", "comprehensive"]
    with pytest.raises(SystemExit, match="would spoil"):
        run(grow, small, small)
    with pytest.raises(SystemExit, match="would spoil"):
        run(sharing, large, small)
    assert run(sharing, small, large, "--passages", passages)["passages"] == 4 * passages


@pytest.mark.exhaustive
def test_memory_counts_a_real_process(run, book):
    figures = run(memory, book)
    assert figures["few"]["passages"] == figures["many"]["passages"] > 0
    assert figures["many"]["peak_mb"] > 0


def test_the_encoder_in_use_agrees_with_itself(run, book):
    figures = run(encoders, book, "--only", "onnxruntime-int8", "--rounds", 1)["onnxruntime-int8"]
    assert (figures["speed"], figures["least_cosine"]) == (1, 1)


def test_a_folder_without_books_is_explained(run, tmp_path):
    with pytest.raises(SystemExit, match="no files"):
        run(ingest, tmp_path / "nothing")


@pytest.fixture
def two_books(tmp_path):
    write_book(tmp_path / "books" / "bees.html", "Bee Lore", "\n\n".join(BEES))
    return write_book(tmp_path / "books" / "tides.html", "Tides", "\n\n".join(TIDES)).parent


def test_flat_chunks_overlap_and_lose_no_word():
    words = [f"w{number}" for number in range(620)]
    chunks = [each.split() for each in flat_chunks(" ".join(words))]
    assert chunks == [words[:300], words[250:550], words[500:]]


def test_each_question_is_counted_for_its_own_book_in_each_library(run, two_books, tmp_path, monkeypatch):
    monkeypatch.setattr(half_migrated, "QUESTIONS", tmp_path)
    (tmp_path / "off_topic.jsonl").write_text('{"question": "What is the offside rule?", "kind": "off_topic"}')
    evidence = {SWARMING: "Bees swarm […] the workers.", "What causes tides?": TIDES[0], "Why?": "In no book."}
    lines = (json.dumps({"question": question, "evidence": [text]}) for question, text in evidence.items())
    (questions := tmp_path / "questions.jsonl").write_text("\n".join(lines))
    figures = run(half_migrated, two_books, "--questions", questions, "--cache", tmp_path / "cache")
    counts = {
        name: [figures[name][kind].get("all", {}).get("questions", 0) for kind in ("legacy", "migrated")]
        for name in ("none", "one", "half", "other half", "all")
    }
    assert counts == {"none": [2, 0], "one": [1, 1], "half": [1, 1], "other half": [1, 1], "all": [0, 2]}


def test_a_servers_cost_is_counted_in_collections_that_are_deleted(run, two_books, tmp_path):
    (questions := tmp_path / "questions.txt").write_text("\n".join(f"What of {each[:30]}?" for each in BEES))
    with closing(MockQdrant()) as qdrant:
        done = Fault(200, raw=b'{"result": true, "status": "ok", "time": 0}')  # The mock has no optimiser to set.
        qdrant.fault_for = lambda route, body: done if route == "PATCH " else None
        options = ("--chunks", 10, 20, "--migrated", 1, "--questions", questions, "--cache", tmp_path / "cache")
        figures = run(server_cost, qdrant.url, two_books, *options)
        assert qdrant.local.get_collections().collections == []
    states = [size for state in ("before_indexes", "some_migrated") for size in figures[state]["sizes"]]
    assert [sum(each["questions_by_requests"].values()) for each in states] == [figures["questions"]] * 4 == [2] * 4
