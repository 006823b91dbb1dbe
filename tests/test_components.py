"""The components do what `Library` does, alone and with LlamaIndex's own parts."""

import os
import pickle
import subprocess
import sys

import pytest
from llama_index.core import Document, PromptTemplate, VectorStoreIndex
from llama_index.core.callbacks import CallbackManager, CBEventType, LlamaDebugHandler
from llama_index.core.node_parser import get_leaf_nodes
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

import alexandria_li as al
from alexandria_li.options import SearchOptions
from alexandria_li.types import SearchChoices
from tests.texts import OYSTERS, prose


@pytest.mark.parametrize("question", [OYSTERS, "What is The Scour about?", "Summarize chapter 3 of The Scour"])
@pytest.mark.parametrize("budget", [1000, 12_000])
def test_the_retriever_and_the_expander_give_the_librarys_context(sample_library, question, budget):
    expander = al.ContextExpander(sample_library.store, max_context_tokens=budget)
    expansion = expander.expand(sample_library.as_retriever().retrieve(question))
    assert expansion.citations == sample_library.search(question, max_context_tokens=budget).citations


def test_the_expander_works_over_any_store_with_a_docstore(embedder):
    text = f"{prose(40, 1)}\n\nThe lighthouse keeper bred canaries.\n\n{prose(40, 2)}"
    nodes = al.HierarchyNodeParser(embed_model=embedder).get_nodes_from_documents([Document(text=text)])
    docstore = SimpleDocumentStore()
    docstore.add_documents(nodes)
    retriever = VectorStoreIndex(get_leaf_nodes(nodes), embed_model=embedder).as_retriever(similarity_top_k=1)
    (match,) = retriever.retrieve("Who bred canaries at the lighthouse?")
    (run,) = al.ContextExpander(docstore=docstore, max_context_tokens=900).postprocess_nodes([match])
    assert match.text.strip() in run.text and len(run.text) > 2 * len(match.text)


def test_documents_are_ingested_and_filtered_by_their_own_metadata(empty_library):
    texts = {1.5: "Bees swarm in May.", 2.5: "Bees swarm when crowded."}
    empty_library.ingest([Document(text=text, metadata={"shelf mark": mark}) for mark, text in texts.items()])
    filters = MetadataFilters(filters=[MetadataFilter(key="shelf mark", value=[2.5], operator="in")])
    assert [each["text"] for each in empty_library.search("When do bees swarm?", filters=filters).results] == [
        texts[2.5]
    ]


def test_components_can_be_saved(embedder):
    parser = al.HierarchyNodeParser(flat=True)
    assert al.HierarchyNodeParser.from_json(parser.to_json()).flat and pickle.loads(pickle.dumps(parser)).flat


def test_an_engine_takes_a_prompt_and_reports_its_events(sample_library, llm_server):
    events = LlamaDebugHandler(print_trace_on_end=False)
    engine = sample_library.as_query_engine(llm_server.llm(), callback_manager=CallbackManager([events]))
    engine.update_prompts({"text_qa_template": PromptTemplate("In verse: {query_str}\n{context_str}")})
    engine.query(OYSTERS)
    assert llm_server.prompts[0].startswith(f"In verse: {OYSTERS}")
    assert all(events.get_event_pairs(kind) for kind in (CBEventType.QUERY, CBEventType.RETRIEVE, CBEventType.LLM))


def test_every_option_is_typed():
    assert SearchChoices.__optional_keys__ == set(SearchOptions.model_fields)


@pytest.mark.slow
def test_a_type_checker_catches_a_callers_mistakes():
    pytest.importorskip("mypy", reason="It needs the dev extra")
    program = """
from alexandria_li import Library
result = Library.open().search("Why?", max_context_tokens="lots")
print(result.citations[0]["lable"], result.citations[0]["label"].upper())
"""
    ours_alone = [
        "--no-site-packages",
        "--ignore-missing-imports",
        "--follow-imports=silent",
        "--cache-dir",
        os.devnull,
    ]
    command = [sys.executable, "-m", "mypy", "--config-file=", *ours_alone, "-c", program]
    report = subprocess.run(command, capture_output=True, text=True, check=False)
    assert [line.split(":")[1] for line in report.stdout.splitlines() if ": error:" in line] == ["3", "4"], report
