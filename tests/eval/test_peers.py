from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.node_parser import SentenceSplitter

pytest.importorskip("bm25s", reason="It needs the eval extra")

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.tokens import count_tokens
from eval.harness.cache import Cache, CachedEmbedding
from eval.harness.peers import PEERS, Chunk, Corpus, fill, fuse_by_rank, fuse_by_score
from eval.harness.questions import Question
from eval.harness.run_peers import PeerRunner

pytestmark = pytest.mark.slow

RUNBOOKS = sorted((Path(__file__).parents[2] / "examples/runbooks").glob("*.md"))
TEXTS = {path: path.read_text(encoding="utf-8") for path in RUNBOOKS}
QUESTION = Question(
    "Why fail over a slow primary database to a standby?",
    ("the standby has the same hardware and a cold cache",),
)


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    with closing(Cache(tmp_path_factory.mktemp("cache"))) as cache:
        yield CachedEmbedding(cache=cache)


@pytest.fixture(scope="module")
def runner(embedder):
    return PeerRunner(TEXTS, embedder, embedder.cache)


@pytest.mark.parametrize("peer", PEERS)
def test_every_peer_fills_the_budget_and_finds_plain_evidence(runner, peer):
    outcome = runner.run(peer, QUESTION, 1000)
    assert 990 <= outcome.tokens <= 1000
    assert outcome.recall == 1


@pytest.mark.parametrize("peer", PEERS)
def test_a_question_with_no_known_word_still_gets_a_context(runner, peer):
    assert runner.run(peer, Question("Is it xqzzy?", ("a b",)), 300).tokens >= 290


def test_a_question_about_one_document_sees_no_other(runner):
    elsewhere = Question(QUESTION.text, QUESTION.evidence, document=RUNBOOKS[0])
    assert runner.run("bm25-256", elsewhere, 9000).recall == 0


def test_the_default_peer_ranks_as_a_stock_index_does(embedder):
    documents = [Document(text=text) for text in TEXTS.values()]
    index = VectorStoreIndex.from_documents(documents, embed_model=embedder, transformations=[SentenceSplitter()])
    stock = index.as_retriever(similarity_top_k=4).retrieve(QUESTION.text)
    ours = PEERS["llamaindex-default"](Corpus(TEXTS.values(), embedder), QUESTION.text, 0)
    assert [chunk.text for chunk in islice(ours, 4)] == [found.text for found in stock]


def test_results_are_cached_until_the_text_changes(embedder, monkeypatch):
    def recall(text):
        return PeerRunner({Path("note"): text}, embedder, embedder.cache).run("bm25-256", QUESTION, 99).recall

    assert recall(QUESTION.evidence[0]) == 1
    assert recall("The standby is faster.") == 0
    monkeypatch.delitem(PEERS, "bm25-256")
    assert recall(QUESTION.evidence[0]) == 1


def test_cached_vectors_are_the_embedders_own(embedder):
    texts = ["the marsh", "the bar", "the marsh"]
    for _ in range(2):
        assert embedder.get_text_embedding_batch(texts) == OnnxEmbedding().get_text_embedding_batch(texts)


def test_the_worst_chunk_is_cut_and_the_rest_are_in_reading_order():
    ranked = [Chunk(2, "c c c"), Chunk(0, "a a a"), Chunk(1, "b b b b b b"), Chunk(3, "d")]
    assert fill(ranked, 11) == "a a a\n\nb b b\n\nc c c"


@given(st.lists(st.text(min_size=1, max_size=40), max_size=8), st.integers(1, 60))
def test_no_context_passes_its_budget(texts, budget):
    assert count_tokens(fill([Chunk(-rank, text) for rank, text in enumerate(texts)], budget)) <= budget


def test_fusion():
    dense, keywords = np.array([0.9, 0.5, 0.1]), np.array([0.0, 8.0, 2.0])
    assert fuse_by_rank(dense, keywords) == pytest.approx([1 / 61, 1 / 62 + 1 / 61, 1 / 63 + 1 / 62])
    assert fuse_by_score(dense, keywords) == pytest.approx([1, 1.5, 0])
