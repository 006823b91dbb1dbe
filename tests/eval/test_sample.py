"""The sample library, its questions, and the floor under Alexandria's recall on them."""

import json
from collections import Counter

import pytest

pytest.importorskip("bm25s", reason="It needs the eval extra")

from alexandria_li.readers import read_book
from eval.harness.command import main
from eval.harness.datasets import sample_dataset
from eval.harness.metrics import words
from eval.harness.run_peers import searchable_text
from examples.build_sample import build_sample_library

pytestmark = pytest.mark.slow

# A few points under what was measured, since int8 arithmetic differs a little between processors.
RECALL_FLOORS = {"why_how": 0.85, "cross_reference": 0.73}


def test_the_same_source_gives_the_same_bytes(tmp_path, monkeypatch):
    first = build_sample_library(tmp_path / "first")
    monkeypatch.setattr("time.time", lambda: 2e9)
    second = build_sample_library(tmp_path / "second")
    assert [path.read_bytes() for path in sorted(first.iterdir())] == [
        path.read_bytes() for path in sorted(second.iterdir())
    ]


def test_the_book_has_parts_and_chapters(tmp_path):
    book = read_book(build_sample_library(tmp_path) / "the-scour.epub")
    assert book.author == "The Alexandria Project"
    assert len(book.text.split()) > 9000
    assert Counter((entry.title.split()[0], entry.depth) for entry in book.layout.toc) >= Counter(
        {("Part", 1): 3, ("Chapter", 2): 12}
    )


def test_all_evidence_is_in_the_searched_text_word_for_word(tmp_path):
    dataset = sample_dataset(tmp_path)
    text = " ".join(word for path in dataset.files for word in words(searchable_text(path)))
    evidence = [passage for question in dataset.questions for passage in question.evidence]
    assert [passage for passage in evidence if " ".join(words(passage)) not in text] == []
    kinds = Counter(kind for question in dataset.questions + dataset.off_topic for kind in question.kinds)
    assert kinds == {"why_how": 50, "cross_reference": 20, "off_topic": 30}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    options = ["--systems", "contextual", "--budgets", "2000", "--cache", str(folder), "--out", str(folder)]
    assert main(options) == 0
    return json.loads((folder / "sample/results.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("kind", RECALL_FLOORS)
def test_contextual_recall_has_not_dropped(results, kind):
    assert results["kinds"][kind]["systems"]["contextual"]["2000"]["recall"]["mean"] >= RECALL_FLOORS[kind]


def test_questions_are_answered_in_context_and_off_topic_ones_refused(results):
    behaviour = results["behaviour"]["contextual"]
    assert behaviour["used_parents"] > 0.8
    assert behaviour["refused"] <= 0.02
    assert behaviour["off_topic_refused"] >= 0.9
