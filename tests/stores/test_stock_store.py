"""Our components and functions over a user's own QdrantVectorStore or QdrantClient."""

import pytest
from llama_index.core import Document
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.vector_stores import SimpleVectorStore
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import QdrantClient, models

import alexandria_li as al
from alexandria_li.nodes import stable_id
from tests.texts import prose, write_book

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

BELL = "Who sold the copper bell?"


def fill(embedder, tmp_path, vectors=None, last_step=None, **options):
    client = QdrantClient(":memory:")
    if vectors:
        client.create_collection("mine", vectors)
    stock = QdrantVectorStore("mine", client, **options)
    steps = [
        al.HierarchyNodeParser(embed_model=embedder),
        last_step or al.HierarchyEmbedder(embed_model=embedder),
    ]
    book = write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2))
    nodes = IngestionPipeline(transformations=steps, vector_store=stock, disable_cache=True).run(
        documents=al.BookReader().load_data(book)
    )
    return stock, {node.node_id: node for node in nodes}


def sized(size, distance="Cosine"):
    return models.VectorParams(size=size, distance=distance)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"vectors": {"text-dense": sized(384)}},
        {"vectors": {"image": sized(8), "words": sized(384, "Euclid")}, "dense_vector_name": "words"},
    ],
)
def test_the_retriever_and_the_expander_work_on_it(embedder, tmp_path, layout):
    stock, nodes = fill(embedder, tmp_path, **layout)
    matches = al.HierarchicalRetriever(stock, embedder, limit=2).retrieve(BELL)
    assert [match.text for match in matches] == [nodes[match.node_id].text for match in matches] != []
    assert "_node_content" not in matches[0].metadata
    cosine = embedder.similarity(embedder.get_query_embedding(BELL), nodes[matches[0].node_id].embedding)
    assert matches[0].metadata["similarity"] == pytest.approx(cosine, abs=1e-4)

    expansion = al.ContextExpander(stock, context_mode="comprehensive").expand(matches)
    assert not expansion.fallback_used and expansion.siblings_fetched
    assert nodes[matches[0].metadata["parent_id"]].text.strip() in expansion.context.text


def test_a_plain_embedder_may_be_the_last_step(embedder, tmp_path):
    stock, nodes = fill(embedder, tmp_path, last_step=embedder)
    library = al.Library(stock, embed_model=embedder)
    best = library.search(BELL).results[0]
    assert best["parent_context"]
    assert library.node(best["section_id"])["full_text"] == nodes[best["section_id"]].text


def test_another_parsers_nodes_are_searched_as_legacy_chunks(embedder):
    stock = QdrantVectorStore("mine", QdrantClient(":memory:"))
    text = "The moon pulls the sea into two tides a day."
    IngestionPipeline(transformations=[SentenceSplitter(), embedder], vector_store=stock).run(
        documents=[Document(text=text)]
    )
    assert text in al.Library(stock, embed_model=embedder).search("What causes the tides?").context


def test_exporting_it_adds_keywords(embedder, tmp_path, empty_library):
    al.Library(fill(embedder, tmp_path)[0]).export_to(tmp_path / "mine.gz")
    empty_library.import_from(tmp_path / "mine.gz")
    result = empty_library.search(BELL)
    assert "sold a copper bell" in result.results[0]["text"] and not result.warnings


def test_the_functions_take_a_client_with_only_the_specified_fields():
    client, parent, childless = QdrantClient(":memory:"), stable_id("parent"), stable_id("childless")
    client.create_collection("books", sized(2))
    payloads = {
        parent: {"chunk_level": "parent", "text": "Opening...", "full_text": "Whole.", "child_count": 12},
        childless: {"chunk_level": "parent", "text": "Alone."},
        **{
            index: {"chunk_level": "child", "parent_id": parent, "sequence_index": index, "text": f"{index}."}
            for index in range(12)
        },
        20: {"chunk_level": "child", "parent_id": stable_id("gone"), "sequence_index": 0, "text": "Orphan."},
        21: {"text": "Legacy."},
    }
    client.upsert("books", [models.PointStruct(id=key, vector=[1, 0], payload=each) for key, each in payloads.items()])

    parents = al.fetch_parent_chunks([3, "4", 20, 21, 99], "books", client)
    assert {key: each["full_text"] for key, each in parents.items()} == {parent: "Whole."}
    assert [each["text"] for each in al.fetch_sibling_chunks(parent, 5, 2, "books", client)] == [
        "3.",
        "4.",
        "6.",
        "7.",
    ]
    health = al.health_check_hierarchical("books", client)
    counts = ("total_parents", "total_children", "orphan_children", "empty_parents", "hierarchy_coverage")
    assert [health[name] for name in counts] == [2, 13, 1, 1, 12 / 14]
    assert al.fetch_parent_chunks([3], "no-such-collection", client) == {}


def test_closing_a_library_leaves_the_callers_client_open():
    client = QdrantClient(":memory:")
    al.Library(client).close()
    assert client.get_collections().collections == []


def test_other_vector_stores_are_refused():
    with pytest.raises(al.UsageError, match="SimpleVectorStore cannot hold a library"):
        al.ContextExpander(SimpleVectorStore())
