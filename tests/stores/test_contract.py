"""What every store promises. Each test runs on the embedded store, on local mode and over HTTP."""

import asyncio
import threading
import time

import pytest
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.types import VectorStoreQueryMode as Mode

from alexandria_li import Library, UsageError
from alexandria_li.nodes import Level, stable_id
from alexandria_li.stores.filters import all_of, any_of, between, equals, has_id, is_empty, none_of, one_of
from alexandria_li.stores.points import Point, Search
from alexandria_li.text.keywords import KEYWORD_FIELDS, SparseVector
from tests.texts import add_legacy, assert_healthy, prose, write_book

pytestmark = pytest.mark.slow

WORDS = KEYWORD_FIELDS[Level.PASSAGE]
A, B, BARE = (stable_id(name) for name in "abc")
NUMBERED = "7"


@pytest.fixture
def points(store):
    store.create(2)
    first = {"domain": "war", "tags": ["x", "y"], "sequence_index": 0, "metadata": {"kept": 1}}
    store.upsert(
        [
            Point(A, first, [1.0, 0.0], {WORDS: SparseVector([1, 5], [1.0, 2.0])}),
            Point(B, {"domain": "peace", "tags": ["y"], "sequence_index": 1}, [0.6, 0.8]),
            Point(NUMBERED, {"domain": "war", "sequence_index": 2, "text": "Żółć 第四回"}, [0.0, 1.0]),
            Point(BARE, {"tags": []}),
        ]
    )
    return store


def ids(found):
    return [each.id for each in found]


def test_reading_what_does_not_exist_finds_nothing_and_creates_nothing(store):
    with store.session():
        assert store.retrieve([A]) == list(store.scroll(None)) == store.get_nodes() == []
        assert (store.count(), store.distinct("domain"), store.first(None)) == (0, {}, None)
        assert store.search([Search([1.0, 0.0], all_of(), 3)]) == [[]]
    store.delete_points(all_of())
    store.optimize()
    assert store.dimension is None


def test_creating_twice_keeps_the_points(points):
    points.create(2)
    assert (points.dimension, points.has_keywords, points.count()) == (2, True, 4)


def test_retrieve_keeps_the_order_and_drops_unknown_and_repeated_ids(points):
    wanted = [B, NUMBERED, stable_id("unknown"), A, B]
    assert ids(points.retrieve(wanted)) == [B, NUMBERED, A]
    assert points.retrieve([]) == []
    assert points.payloads([NUMBERED, "no id"], ["text"]) == {NUMBERED: {"id": NUMBERED, "text": "Żółć 第四回"}}


def test_vectors_and_fields_come_only_when_asked_for(points):
    assert points.retrieve([A], ()) == [Point(A, {})]
    whole, numbered, bare = points.retrieve([A, NUMBERED, BARE], ["domain"], vectors=True)
    assert whole == Point(A, {"domain": "war"}, [1.0, 0.0], {WORDS: SparseVector([1, 5], [1.0, 2.0])})
    assert (numbered.dense, numbered.sparse, bare.dense) == ([0.0, 1.0], {}, None)


def test_upsert_replaces_the_whole_point(points):
    points.upsert([Point(A, {"domain": "art"}, [0.0, 1.0])])
    assert points.retrieve([A], vectors=True) == [Point(A, {"domain": "art"}, [0.0, 1.0])]


def test_scroll_goes_through_every_page_once(store):
    store.create(2)
    made = [str(number) for number in range(300)] + [stable_id(number) for number in range(5)]
    store.upsert([Point(each, {}, [1.0, 0.0]) for each in made])
    assert sorted(ids(store.scroll(None, page_size=100))) == sorted(made)


def test_filters(points):
    for where, expected in [
        (equals("domain", "war"), {A, NUMBERED}),
        (equals("tags", "y"), {A, B}),
        (equals("sequence_index", 1), {B}),
        (one_of("domain", []), set()),
        (between("sequence_index", 1, 2), {B, NUMBERED}),
        (is_empty("tags"), {NUMBERED, BARE}),
        (has_id([NUMBERED, B]), {NUMBERED, B}),
        (has_id([]), set()),
        (all_of(), {A, B, NUMBERED, BARE}),
        (all_of(any_of(has_id([BARE]), equals("domain", "war")), none_of(has_id([NUMBERED]))), {A, BARE}),
    ]:
        assert set(ids(points.scroll(where))) == expected, where
        assert points.count(where) == len(expected), where


def test_searches_are_answered_in_order(points):
    dense, filtered, sparse = points.search(
        [
            Search([2.0, 0.0], all_of(), 10),
            Search([1.0, 0.0], none_of(has_id([A])), 1, fields=["domain"]),
            Search(SparseVector([5, 9], [1.0, 1.0]), all_of(), 10, WORDS),
        ]
    )
    assert ids(dense) == [A, B, NUMBERED]
    assert [hit.score for hit in dense] == pytest.approx([1.0, 0.6, 0.0], abs=1e-3)
    assert [(hit.id, hit.payload) for hit in filtered] == [(B, {"domain": "peace"})]
    assert ids(sparse) == [A]


def test_distinct_counts_each_value(points):
    assert points.distinct("tags") == {"x": 1, "y": 2}
    points.delete_points(has_id([B]))
    assert points.distinct("domain") == {"war": 2}
    assert points.distinct("domain", has_id([A])) == {"war": 1}


def test_set_payload_keeps_the_other_keys(points):
    points.set_payload(equals("domain", "war"), {"domain": "history"})
    points.set_payload(has_id([A]), {"added": 2}, under="metadata")
    points.set_payload(equals("domain", "nothing"), {"domain": "lost"})
    assert points.payloads([A])[A]["metadata"] == {"kept": 1, "added": 2}
    assert points.distinct("domain") == {"history": 2, "peace": 1}


def test_writers_take_turns_and_leave_no_trace(points):
    def increment():
        with points.writing(), points.writing():
            seen = points.payloads([A])[A]["sequence_index"]
            time.sleep(0.02)
            points.set_payload(has_id([A]), {"sequence_index": seen + 1})

    threads = [threading.Thread(target=increment) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (points.payloads([A])[A]["sequence_index"], points.count()) == (3, 4)


# As a LlamaIndex vector store


@pytest.fixture
def nodes(store):
    def node(name, text, vector, document, **metadata):
        source = {NodeRelationship.SOURCE: RelatedNodeInfo(node_id=document)}
        return TextNode(id_=name, text=text, embedding=vector, metadata=metadata, relationships=source)

    added = store.add(
        [
            node("whale", "The whale dives deep.", [1.0, 0.0], "sea", year=1851, kind="novel"),
            node("ship", "The ship leaves the harbour.", [0.8, 0.6], "sea", year=1900, kind="log"),
            node("plough", "A plough turns the field.", [0.0, 1.0], "land", year=1950, kind="novel"),
        ]
    )
    assert added == ["whale", "ship", "plough"]
    return store


def where(*conditions, condition="and"):
    filters = [MetadataFilter(key=key, operator=sign, value=value) for key, sign, value in conditions]
    return MetadataFilters(filters=filters, condition=condition)


def found(store, **options):
    return store.query(VectorStoreQuery([1.0, 0.0], **{"similarity_top_k": 5, **options})).ids


def remaining(store):
    return {node.node_id for node in store.get_nodes()}


def test_query_returns_the_nodes_as_they_were_added(nodes):
    result = asyncio.run(nodes.aquery(VectorStoreQuery([1.0, 0.0], similarity_top_k=2, node_ids=[])))
    assert (result.ids, result.similarities) == (["whale", "ship"], pytest.approx([1.0, 0.8], abs=1e-3))
    best = result.nodes[0]
    assert (best.text, best.ref_doc_id) == ("The whale dives deep.", "sea")
    assert best.metadata == {"year": 1851, "kind": "novel"}


def test_query_honours_filters(nodes):
    assert found(nodes, filters=where(("kind", "==", "novel"), ("year", ">", 1900))) == ["plough"]
    assert found(nodes, filters=where(("kind", "==", "log"), ("year", "<", 1900), condition="or")) == [
        "whale",
        "ship",
    ]
    assert found(nodes, filters=where(("kind", "nin", ["novel"]))) == ["ship"]
    assert found(nodes, filters=where(("kind", "!=", "log"))) == ["whale", "plough"]
    assert found(nodes, doc_ids=["land"]) == found(nodes, node_ids=["plough"]) == ["plough"]


def test_query_modes(nodes):
    assert found(nodes, mode=Mode.SPARSE, query_str="ploughing") == ["plough"]
    assert found(nodes, mode=Mode.SPARSE, query_str="the of") == []
    assert found(nodes, mode=Mode.HYBRID, query_str="ploughing", alpha=0.2)[:2] == ["plough", "whale"]
    with pytest.raises(UsageError, match="not supported"):
        found(nodes, mode=Mode.MMR)


def test_get_nodes(nodes):
    assert [node.node_id for node in nodes.get_nodes(["ship", "nobody", "whale"])] == ["ship", "whale"]
    assert [node.node_id for node in nodes.get_nodes(["ship", "whale"], where(("kind", "==", "log")))] == ["ship"]
    assert nodes.get_nodes([]) == []


def test_deleting(nodes):
    nodes.delete_nodes()
    nodes.delete_nodes([])
    nodes.delete_nodes(filters=MetadataFilters(filters=[]))
    assert len(remaining(nodes)) == 3
    nodes.delete_nodes(["ship"])
    assert remaining(nodes) == {"whale", "plough"}
    nodes.delete("sea")
    assert remaining(nodes) == {"plough"}
    nodes.clear()
    assert nodes.count() == 0


# As a library


def test_a_books_life(store, embedder, tmp_path):
    library, question = Library(store, embed_model=embedder), "Who sold the copper bell?"
    add_legacy(library, "Tides", ["The moon pulls the sea into two tides a day."])
    book = write_book(tmp_path / "books" / "annals.html", "Annals", prose(45, 1), prose(45, 2))
    assert len(library.ingest(book, domain="history").added) == 1

    result = library.search(question, context_mode="comprehensive", book="annals", domain="History")
    assert all(each["parent_context"] for each in result.results)
    assert result.results[0]["siblings"] and not result.warnings
    assert library.search("What causes the tides?").results[0]["book_title"] == "Tides"
    stock = VectorStoreIndex.from_vector_store(store, embedder).as_retriever().retrieve(question)
    assert [each.metadata["chunk_level"] for each in stock] == ["child", "child"]

    assert len(library.ingest(book).unchanged) == len(library.ingest(book, domain="lore").updated) == 1
    assert library.search(question, domain="lore").results[0]["metadata"]["domain"] == "lore"
    write_book(book, "Annals", prose(45, 3), prose(45, 4))
    assert len(library.ingest(book).updated) == 1
    assert "of year 1." not in library.search(question).context
    assert library.health()["total_children"] == library.books()[0]["child_count"]
    assert_healthy(library)

    library.remove("Annals")
    assert (library.books(), library.values("book_title")) == ([], ["Tides"])
