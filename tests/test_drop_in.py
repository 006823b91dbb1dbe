"""Our components among stock LlamaIndex parts."""

import asyncio
import subprocess
import sys

import pytest
from llama_index.core import Document, SimpleDirectoryReader, StorageContext, VectorStoreIndex
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter, get_leaf_nodes
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import AutoMergingRetriever
from llama_index.core.tools import QueryEngineTool
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

import alexandria_li
from alexandria_li import (
    BookReader,
    ChapterNodeParser,
    ContextExpander,
    HierarchicalRetriever,
    HierarchyEmbedder,
    HierarchyNodeParser,
)
from alexandria_li.models.tokens import count_tokens
from tests.texts import OYSTERS, assert_healthy


@pytest.fixture
def documents(sample_files):
    return SimpleDirectoryReader(
        sample_files, required_exts=[".epub"], file_extractor={".epub": BookReader()}
    ).load_data()


def test_our_parser_in_an_ingestion_pipeline(documents, empty_library, embedder):
    steps = [HierarchyNodeParser(), HierarchyEmbedder(embed_model=embedder)]
    IngestionPipeline(transformations=steps, vector_store=empty_library.store).run(documents=documents)
    result = empty_library.search(OYSTERS)
    assert "oyster" in result.results[0]["parent_context"]
    assert_healthy(empty_library)
    empty_library.store.delete(documents[0].doc_id)
    assert empty_library.health()["total_children"] == 0


def test_our_chapters_under_a_stock_splitter(documents, empty_library, embedder):
    steps = [ChapterNodeParser(), SentenceSplitter(chunk_size=256, chunk_overlap=0), embedder]
    IngestionPipeline(transformations=steps, vector_store=empty_library.store).run(documents=documents)
    assert "oyster" in empty_library.search(OYSTERS).results[0]["text"]


def test_our_nodes_under_auto_merging(documents, embedder):
    nodes = HierarchyNodeParser().get_nodes_from_documents(documents)
    storage = StorageContext.from_defaults()
    storage.docstore.add_documents(nodes)
    index = VectorStoreIndex(get_leaf_nodes(nodes), storage_context=storage, embed_model=embedder)
    merged = AutoMergingRetriever(index.as_retriever(similarity_top_k=25), storage).retrieve(OYSTERS)
    assert any(each.metadata["chunk_level"] != "child" and "oyster" in each.text for each in merged)


def test_our_retriever_and_expander_in_a_stock_engine(sample_library, llm_server):
    engine = RetrieverQueryEngine.from_args(
        HierarchicalRetriever(sample_library.store),
        llm=llm_server.llm(),
        node_postprocessors=[ContextExpander(sample_library.store, max_context_tokens=1500)],
    )
    for response in (engine.query(OYSTERS), asyncio.run(engine.aquery(OYSTERS))):
        assert response.response == "Because of the silt [1]."
        assert response.source_nodes[0].text.startswith("[1] The Scour")
        assert 1300 < count_tokens("\n\n".join(each.text for each in response.source_nodes)) <= 1500
    assert len(llm_server.requests) == 2


def test_our_expander_after_a_stock_retriever(sample_library, embedder):
    found = VectorStoreIndex.from_vector_store(sample_library.store, embedder).as_retriever().retrieve(OYSTERS)
    runs = ContextExpander(sample_library.store, max_context_tokens=1200).postprocess_nodes(found)
    context = "\n\n".join(each.text for each in runs)
    assert all(each.text.strip() in context for each in found)
    assert count_tokens(context) > 2 * sum(each.metadata["token_count"] for each in found)


def test_our_retriever_takes_stock_filters(sample_library):
    filters = MetadataFilters(filters=[MetadataFilter(key="section_index", value=3, operator=">")])
    found = sample_library.as_retriever(filters=filters, similarity_top_k=3, threshold=0).retrieve(OYSTERS)
    assert [each.metadata["section_index"] > 3 for each in found] == [True] * 3


def test_our_engine_as_a_tool(sample_library, llm_server):
    tool = QueryEngineTool.from_defaults(sample_library.as_query_engine(llm=llm_server.llm()), name="library")
    assert tool.call(OYSTERS).content == asyncio.run(tool.acall(OYSTERS)).content == "Because of the silt [1]."


def test_our_store_under_a_vector_store_index(empty_library, embedder):
    storage = StorageContext.from_defaults(vector_store=empty_library.store)
    texts = {"bees": "Bees swarm when the hive is crowded.", "tides": "The moon raises the tides."}
    documents = [Document(id_=name, text=text, metadata={"topic": name}) for name, text in texts.items()]
    index = VectorStoreIndex.from_documents(documents, storage_context=storage, embed_model=embedder)
    best = index.as_retriever().retrieve("Why does the sea rise?")[0]
    assert (best.text, best.metadata, best.node.ref_doc_id) == (texts["tides"], {"topic": "tides"}, "tides")
    index.delete_ref_doc("tides")
    assert [each.text for each in index.as_retriever().retrieve("Why does the sea rise?")] == [texts["bees"]]


def test_nothing_touches_the_global_settings_or_loads_pytorch(sample_files, tmp_path):
    script = """
import sys
from llama_index.core import Settings
from alexandria_li import Library
with Library.open(sys.argv[2]) as library:
    library.ingest(sys.argv[1])
    assert library.as_chat_engine().chat("How do I promote the standby?").source_nodes
assert Settings._llm is None and Settings._embed_model is None and "torch" not in sys.modules
"""
    runbook = next(sample_files.rglob("*failover.md"))
    subprocess.run([sys.executable, "-c", script, runbook, tmp_path], check=True)


def test_every_export_exists():
    assert all(getattr(alexandria_li, name) for name in alexandria_li.__all__)
