import asyncio
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core import MockEmbedding, Settings, StorageContext, VectorStoreIndex
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import TokenTextSplitter, get_leaf_nodes, get_root_nodes
from llama_index.core.retrievers import AutoMergingRetriever
from llama_index.core.schema import Document, MetadataMode

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.node_parsers import ChapterNodeParser, HierarchyNodeParser
from alexandria_li.parsers.pooling import HierarchyEmbedder
from alexandria_li.readers.documents import BookReader
from tests.parsers.trees import at_level, checked_tree

WORDS = ["mill", "river", "miller", "barley", "winter", "bridge", "letter", "harbour", "debt", "storm"]
SCRAPS = st.text(max_size=40) | st.sampled_from(
    [
        *(
            "The mill stood by the river. ",
            "no punctuation ",
            "山道を登りながら。",
            "шумит река, ",
            "x",
            "😀",
        ),
        *(
            "\n",
            "\n\n",
            "\r\n",
            " ",
            "\t",
            "“",
            "” ",
            "\n\n# Title\n\n",
            "\n## Sub\n",
            "\n```\n",
            "\n1. Step ",
        ),
        *("\n| a | b |\n| - | - |", "\n\nCHAPTER II\n\n", "\0", "\u200b"),
    ]
)
ANY_TEXT = st.lists(st.tuples(SCRAPS, st.sampled_from([1, 1, 1, 2, 9, 120])), max_size=25).map(
    lambda runs: "".join(scrap * times for scrap, times in runs)
)


def prose(paragraphs, seed=0):
    choose = random.Random(seed)

    def sentence():
        return "The {} by the {} was the end of the {} and the {}.".format(*choose.sample(WORDS, 4))

    return "".join(" ".join(sentence() for _ in range(6)) + "\n\n" for _ in range(paragraphs))


@pytest.fixture
def novel():
    text = "".join(f"CHAPTER {number}\n\n{prose(22, number)}" for number in ("I", "II", "III"))
    return Document(id_="novel", text=text, metadata={"title": "The Mill", "shelf": "A4"})


def level(nodes, name):
    return [node for node in nodes if node.metadata["chunk_level"] == name]


@given(ANY_TEXT, st.sampled_from([12, 64, 256]), st.sampled_from(["a.txt", "a.md"]))
def test_any_text_is_tiled_by_passages_that_fit(text, max_length, name):
    parser = HierarchyNodeParser(embed_model=OnnxEmbedding(max_length=max_length), all_matter=True)
    document = Document(id_="any", text=text, metadata={"file_name": name})
    payloads = checked_tree(parser, document)
    assert "".join(chapter["text"] for chapter in at_level("parent", payloads)).split() == text.split()
    nodes = parser.get_nodes_from_documents([document])
    assert [node.node_id for node in nodes] == [each["id"] for each in payloads if each["chunk_level"] != "abstract"]
    assert all(text[node.start_char_idx : node.end_char_idx] == node.text for node in nodes)


@pytest.mark.parametrize("splitter", ["paragraph", "semantic"])
@pytest.mark.parametrize(
    "text",
    [
        "It is so. " * 500,
        "and so on " * 700,
        "他走到山上，看见一只猴子。" * 150,
        "猴" * 2000,
        "x" * 9000,
    ],
    ids=["repeated", "unpunctuated", "chinese", "unpunctuated-chinese", "one-word"],
)
def test_monotonous_text_is_cut_to_fit(text, splitter):
    passages = at_level("child", checked_tree(HierarchyNodeParser(splitter=splitter), Document(text=text)))
    assert 3 < len(passages) < 30
    if text.strip()[-1] in ".。":
        assert all(passage["text"].strip()[-1] in ".。" for passage in passages)


def test_an_embedder_with_an_unknown_tokenizer_gets_small_passages(novel):
    assert checked_tree(HierarchyNodeParser(embed_model=MockEmbedding(embed_dim=4)), novel)


def test_a_lone_surrogate_is_replaced():
    nodes = HierarchyNodeParser().get_nodes_from_documents([Document(text="Half \ud83d a face.")])
    assert {node.text for node in nodes} == {"Half \ufffd a face."}


def test_metadata_changes_no_cut_and_is_never_embedded(novel):
    parser = HierarchyNodeParser(embed_model=OnnxEmbedding(max_length=128))
    plain = parser.get_nodes_from_documents([novel])
    novel.metadata |= {"blurb": prose(8), "text": "Not the text", "start": "Monday", "full_text": "Nor this"}
    nodes = parser.get_nodes_from_documents([novel])
    assert [(node.node_id, node.text) for node in nodes] == [(node.node_id, node.text) for node in plain]
    assert all(node.get_content(MetadataMode.EMBED) == node.text for node in nodes)
    assert all(node.metadata["shelf"] == "A4" for node in nodes)


def test_ids_differ_between_books_and_between_versions(novel):
    others = [Document(id_="copy", text=novel.text), Document(id_="novel", text=novel.text + "The end.")]
    ids = [node.node_id for node in HierarchyNodeParser().get_nodes_from_documents([novel, *others])]
    assert len(ids) == len(set(ids))


def test_a_2000_token_text_file_is_one_parent(tmp_path):
    (tmp_path / "note.txt").write_text(prose(22))
    [document] = BookReader().load_data(tmp_path / "note.txt")
    [parent] = at_level("parent", checked_tree(HierarchyNodeParser(), document))
    assert 1900 < parent["token_count"] < 2100
    assert 5 <= parent["child_count"] <= 15


def test_beyond_good_and_evil(corpus):
    [document] = BookReader().load_data(corpus / "epub/se-beyond-good-and-evil.epub")
    payloads = checked_tree(HierarchyNodeParser(), document)
    parents, sections = at_level("parent", payloads), at_level("section", payloads)
    assert sum(parent["matter"] == "body" for parent in parents) == 11
    assert {child["parent_id"] for child in at_level("child", payloads)} == {each["id"] for each in parents}
    assert all(payload["token_count"] == count_tokens(payload["text"]) for payload in payloads)
    assert 900 < np.median([section["token_count"] for section in sections]) < 1100
    assert all(count_tokens(each["abstract"]) >= 100 for each in sections if each["token_count"] > 200)


def test_relationships_are_mutual_and_stay_on_their_level(novel):
    nodes = HierarchyNodeParser().get_nodes_from_documents([novel])
    by_id = {node.node_id: node for node in nodes}
    assert get_root_nodes(nodes) == level(nodes, "parent")
    assert get_leaf_nodes(nodes) == level(nodes, "child")
    for node in nodes:
        assert node.ref_doc_id == "novel"
        if node.child_nodes:
            children = [by_id[child.node_id] for child in node.child_nodes]
            assert "".join(child.text for child in children) == node.text
            assert {child.parent_node.node_id for child in children} == {node.node_id}
        if node.next_node:
            following = by_id[node.next_node.node_id]
            assert (following.prev_node.node_id, following.start_char_idx) == (
                node.node_id,
                node.end_char_idx,
            )
    assert sum(node.next_node is None for node in level(nodes, "child")) == 3


def test_flat_parsing_makes_the_same_passages_with_no_parents(novel):
    flat = HierarchyNodeParser(flat=True).get_nodes_from_documents([novel])
    passages = level(HierarchyNodeParser().get_nodes_from_documents([novel]), "child")
    assert [node.text for node in flat] == [node.text for node in passages]
    assert not any(node.parent_node or "parent_id" in node.metadata for node in flat)


def test_chapters_of_plain_text_feed_a_stock_splitter(novel):
    chapters = ChapterNodeParser().get_nodes_from_documents([novel])
    assert [node.metadata["section_name"].upper() for node in chapters] == [
        "CHAPTER I",
        "CHAPTER II",
        "CHAPTER III",
    ]
    assert "".join(node.text for node in chapters) == novel.text
    assert not any(node.child_nodes for node in chapters)
    chunks = TokenTextSplitter(chunk_size=256, chunk_overlap=0)(chapters)
    assert {chunk.metadata["section_index"] for chunk in chunks} == {0, 1, 2}


@pytest.mark.parametrize("parser", [ChapterNodeParser(), HierarchyNodeParser()], ids=["chapters", "tree"])
def test_async_parsing_gives_the_same_nodes(novel, parser):
    nodes = asyncio.run(parser.aget_nodes_from_documents([novel]))
    assert [(node.node_id, node.text) for node in nodes] == [(node.node_id, node.text) for node in parser([novel])]


def test_the_semantic_splitter_cuts_where_the_topic_changes():
    foods = ["bread", "cakes", "pies", "buns", "biscuits", "scones", "tarts", "rolls", "muffins", "waffles"]
    baking = "".join(f"The baker put his {food} in the hot oven. " for food in foods)
    stars = "".join(f"Astronomers saw {number} distant galaxies through the telescope. " for number in range(22))
    document = Document(text=baking + stars)

    def passages(splitter):
        payloads = HierarchyNodeParser(splitter=splitter).parse_book(document).payloads
        return [passage["text"] for passage in at_level("child", payloads)]

    assert passages("Semantic") == [baking, stars] != passages("paragraph")


def test_stock_pipeline_and_auto_merging_leave_the_global_settings_alone(novel):
    before = dict(vars(Settings))
    pipeline = IngestionPipeline(transformations=[HierarchyNodeParser(), HierarchyEmbedder()], disable_cache=True)
    nodes = asyncio.run(pipeline.arun(documents=[novel]))
    assert vars(Settings) == before

    chapter = level(nodes, "parent")[0]
    own = [node.embedding for node in level(nodes, "child") if node.metadata["parent_id"] == chapter.node_id]
    assert chapter.embedding == pytest.approx(np.sum(own, axis=0) / np.linalg.norm(np.sum(own, axis=0)), abs=1e-5)

    storage = StorageContext.from_defaults()
    storage.docstore.add_documents(nodes)
    index = VectorStoreIndex(get_leaf_nodes(nodes), storage_context=storage, embed_model=OnnxEmbedding())
    merged = AutoMergingRetriever(index.as_retriever(similarity_top_k=100), storage).retrieve("the mill")
    assert {hit.node_id for hit in merged} == {node.node_id for node in level(nodes, "parent")}
