import asyncio
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core import Settings, VectorStoreIndex
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.schema import MetadataMode, NodeWithScore, TextNode

from alexandria_li import (
    AlexandriaSettings,
    CrossEncoderReranker,
    LateInteractionReranker,
    Library,
    LLMReranker,
    MultiHyDERetriever,
    MultiQueryRetriever,
    UsageError,
)
from alexandria_li.models.tokens import count_tokens
from alexandria_li.notices import collecting
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.stages import rerankers
from alexandria_li.retrieval.stages.late_interaction import max_sim
from alexandria_li.retrieval.stages.llm_reranker import read_ranking
from alexandria_li.retrieval.stages.scores import fuse
from alexandria_li.retrieval.stages.variants import listed_items
from tests.mock_llm import Scripted
from tests.texts import OYSTERS

pytestmark = pytest.mark.slow

BEES = "Why do bees swarm?"
TEXTS = [
    "The train to the coast leaves at noon.",
    "Honey keeps for years in a sealed jar.",
    "Bees swarm because the hive has grown too crowded.",
]
VARIANTS = "Here you are:\n1. What killed the shellfish beds?\n2. Why did the oyster fishery fail?"
DOWN = Scripted(status=401, error={"code": 401, "message": "Bad key"})


def matches(scores=(0.9, 0.89, 0.88), texts=TEXTS):
    return [
        NodeWithScore(node=TextNode(id_=text, text=text, metadata={"topic": "bees"}), score=score)
        for text, score in zip(texts, scores, strict=True)
    ]


def ids(found):
    return [each.node_id for each in found]


@pytest.fixture(params=["late_interaction", "cross_encoder", "llm"])
def reranker(request, llm_server):
    if request.param == "cross_encoder":
        pytest.importorskip("sentence_transformers", reason="It needs the huggingface extra")
        return CrossEncoderReranker(weight=0.8)
    llm_server.reply = lambda _: "3"
    return LLMReranker(llm=llm_server.llm()) if request.param == "llm" else LateInteractionReranker(weight=0.8)


def test_a_reranker_changes_the_order_and_nothing_else(reranker):
    given, untouched = matches(), dict(vars(Settings))
    found = reranker.postprocess_nodes(given, query_str=BEES)
    assert ids(found)[0] == TEXTS[2]
    assert [each.score for each in found] == [0.9, 0.89, 0.88]
    assert found[0].metadata == {"topic": "bees", "reranked_by": reranker.stage}
    assert "reranked_by" not in found[0].get_content(MetadataMode.LLM)
    assert asyncio.run(reranker.apostprocess_nodes(given, query_str=BEES)) == found
    assert given == matches()
    assert reranker.postprocess_nodes([], query_str=BEES) == []
    assert vars(Settings) == untouched


def test_only_the_candidates_move_and_top_n_cuts(llm_server):
    llm_server.reply = lambda _: "3, 2"
    reranker = LLMReranker(llm=llm_server.llm(), candidates=2)
    assert ids(reranker.postprocess_nodes(matches(), query_str=BEES)) == [TEXTS[1], TEXTS[0], TEXTS[2]]
    reranker.top_n = 1
    assert ids(reranker.postprocess_nodes(matches(), query_str=BEES)) == [TEXTS[1]]


def test_misuse_is_named(sample_library, llm_server):
    with pytest.raises(UsageError, match="weight cannot be 2"):
        LateInteractionReranker(weight=2)
    with pytest.raises(UsageError, match="needs the question"):
        LateInteractionReranker().postprocess_nodes(matches())
    with pytest.raises(UsageError, match="count cannot be 0"):
        MultiQueryRetriever(sample_library.as_retriever(), llm_server.llm(), count=0)


def test_max_sim():
    question, passage = np.array([[2.0, 0], [0, 1]]), np.array([[1.0, 0], [3, 4]])
    assert max_sim(question, passage) == pytest.approx((1 + 0.8) / 2)


@pytest.mark.parametrize(
    ("reply", "ranking"),
    [
        ("3, 1, 3, 99, 0", [3, 1]),
        ("[2] > [4]", [2, 4]),
        ("The top 2 are: 4, 5.", [4, 5]),
        ("1. [4]\n2. [3]", [4, 3]),
        ("Passage 5 says that 2 boats sank, and [3] agrees.", [5, 3]),
        ("None of the 5 helps.", []),
    ],
)
def test_rankings_are_read_as_models_write_them(reply, ranking):
    assert read_ranking(reply, 5) == ranking


def test_lists_are_read_as_models_write_them():
    reply = 'Sure:\n\n1. "Why silt?"\n- **Why mud?**\n**Passage 3:** 1902 was wet.\nLine 4: Why silt?\n为什么？'
    assert listed_items(reply) == ["Why silt?", "Why mud?", "1902 was wet.", "为什么？"]


rankings = st.dictionaries(st.sampled_from("abcdefgh"), st.floats(0.5, 1)).map(
    lambda scores: sorted(matches(scores.values(), scores), key=lambda each: -each.score)
)


@given(rankings, st.lists(rankings, max_size=3))
def test_fused_scores_descend_and_stay_on_the_scale(own, others):
    scores = [each.score for each in fuse(own, others)]
    assert scores == sorted(scores, reverse=True)
    assert all(0.5 <= score <= own[0].score for score in scores)
    assert len(scores) >= len(own)


def test_what_the_variants_agree_on_rises():
    own, other = matches([0.9, 0.89, 0.6], "abc"), matches([0.9, 0.85, 0.6], "bdc")
    assert ids(fuse(own, [other, other])) == ["b", "a", "d"]


@pytest.mark.parametrize("stage", [MultiQueryRetriever, MultiHyDERetriever])
def test_a_query_stage_wraps_a_stock_retriever(stage, embedder, llm_server):
    llm_server.reply = lambda _: "The express departs for the seaside at twelve o'clock."
    index = VectorStoreIndex([each.node for each in matches()], embed_model=embedder)
    plain = index.as_retriever(similarity_top_k=3)
    wrapped = stage(plain, llm_server.llm())
    assert wrapped.retrieve(BEES)[0].node_id == TEXTS[2]
    assert [each.score for each in wrapped.retrieve(BEES)] != [each.score for each in plain.retrieve(BEES)]
    assert ids(asyncio.run(wrapped.aretrieve(BEES))) == ids(wrapped.retrieve(BEES))


def test_all_stages_together_make_one_call_each(sample_library, llm_server):
    llm_server.reply = lambda prompt: "2, 1" if prompt.startswith("Rank") else VARIANTS
    stages = dict.fromkeys(["multi_query", "hyde", "late_interaction", "enable_reranking"], True)
    result = sample_library.search(OYSTERS, llm=llm_server.llm(), max_context_tokens=2000, **stages)
    scores = [each["score"] for each in result.results]
    assert (len(llm_server.requests), result.reranked, result.warnings) == (3, True, [])
    assert scores == sorted(scores, reverse=True)
    assert 0.5 <= scores[-1] <= scores[0] <= 1
    assert "oyster" in result.citations[0]["text"]

    off_topic = sample_library.search("How does CRISPR cut DNA?", llm=llm_server.llm(), **stages)
    assert (off_topic.results, len(llm_server.requests)) == ([], 3)


def test_the_rerank_model_gets_a_prompt_that_fits_its_window(sample_library, llm_server):
    llm_server.context_length = 2048
    settings = AlexandriaSettings(alexandria_llm_base_url=llm_server.url)
    library = Library(sample_library.store, embed_model=sample_library.embed_model, settings=settings)
    assert library.search(OYSTERS, enable_reranking=True, rerank_model="other/judge").reranked
    assert [request["model"] for request in llm_server.requests] == ["other/judge"]
    assert count_tokens(llm_server.prompts[0]) < 1500


@pytest.mark.parametrize("option", ["multi_query", "hyde", "enable_reranking"])
@pytest.mark.parametrize(("reply", "cause"), [(None, "needs a language"), (DOWN, "Bad key"), ("Well:", "model")])
def test_a_stage_that_fails_is_skipped(sample_library, llm_server, option, reply, cause):
    llm_server.reply = lambda _: reply
    result = sample_library.search(OYSTERS, llm=reply and llm_server.llm(), **{option: True})
    (warning,) = result.warnings
    assert "was skipped" in warning
    assert cause in warning
    assert (result.context, result.reranked) == (sample_library.search(OYSTERS).context, False)


def test_a_stage_that_lacks_its_model_is_skipped(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with collecting() as warnings:
        assert rerankers(SearchOptions(late_interaction=True), MockEmbedding(8), lambda _: None) == []
        assert CrossEncoderReranker(model="any").postprocess_nodes(matches(), query_str=BEES) == matches()
    assert "needs an ONNX embedder" in warnings[0]
    assert 'pip install "alexandria-li[huggingface]"' in warnings[1]
