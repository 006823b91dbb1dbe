"""The benchmarks run and count correctly. What they measure is not asserted."""

import json

import pytest

from eval.benchmarks import encoders, grow, ingest, memory, queries, sharing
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
