"""The large benchmark and the scripts that make the ranking's files, on a few small books."""

import json

import numpy as np
import pytest

pytest.importorskip("sklearn", reason="It needs the eval extra")

from alexandria_li import Library
from alexandria_li.retrieval.parameters import RankingParameters, fitted_parameters
from alexandria_li.retrieval.voting import PENALTIES
from eval.benchmarks import large_library
from eval.ranking import fit, word_vectors
from tests.texts import prose, write_book

TIDES = "The moon draws the water of the sea towards it, and so the tide rises twice in each day."


@pytest.fixture
def library(tmp_path, embedder):
    for number, text in enumerate([TIDES, "Bees swarm in May.", "Bread needs yeast."], 1):
        write_book(tmp_path / "books" / f"pg{number}.html", f"Annals {'ABCD'[number]}", text, prose(30, number))
    with Library.open(tmp_path / "library", embed_model=embedder) as opened:
        opened.ingest(tmp_path / "books")
    return str(tmp_path / "library")


def test_the_benchmark_scores_each_system_on_the_books_that_are_there(library, tmp_path):
    lines = [
        {"kind": "idea", "question": "Why does the tide rise?", "books": [[1]], "evidence": "The moon […] each day"},
        {"kind": "idea", "question": "Why do stars shine?", "books": [[99]], "evidence": "Not […] here"},
        {"kind": "off_topic", "question": "What is the offside rule in football?"},
    ]
    (questions := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, lines)))
    large_library.main([library, "--questions", str(questions), "--all", "--out", str(tmp_path / "out.json")])
    figures = json.loads((tmp_path / "out.json").read_text())
    for system in ("alexandria", "flat_bm25", "flat_hybrid"):
        assert figures[system]["open"] == {"questions": 1, "refused": 0, "book": 100, "passage": 100}
    assert figures["alexandria"]["off_topic"]["refused"] == 100


def test_word_vectors_are_made_for_the_words_that_several_books_have(library, tmp_path):
    word_vectors.main([library, library, "--words", "20", "--width", "8", "--out", str(tmp_path / "table.npz")])
    with np.load(tmp_path / "table.npz") as table:
        assert table["steps"].shape == (20, 8) and np.abs(table["steps"]).max(axis=1).all()


@pytest.mark.slow
def test_a_fit_to_the_sample_library_gives_every_parameter(tmp_path):
    fit.main(["--cache", str(tmp_path / "cache"), "--out", str(tmp_path / "parameters.json")])
    fitted, shipped = RankingParameters(**json.loads((tmp_path / "parameters.json").read_text())), fitted_parameters()
    assert (fitted.weights.keys(), fitted.signs.keys()) == (shipped.weights.keys(), shipped.signs.keys())
    assert fitted.weights["meaning"][0] > 0 and all(max(fitted.weights[name]) <= 0 for name in PENALTIES)
