"""`Library` and the function API, called in the ways that a newcomer tries."""

from uuid import UUID

import pytest
from llama_index.core.llms import ChatMessage

import alexandria_li
from alexandria_li import (
    AlexandriaError,
    UsageError,
    errors,
    fetch_parent_chunks,
    fetch_sibling_chunks,
    health_check_hierarchical,
    perform_rag_query,
)
from tests.texts import OYSTERS, add_legacy, prose, write_book


@pytest.fixture(scope="module")
def match(sample_library):
    return sample_library.search(OYSTERS, limit=1).results[0]


def test_every_error_can_be_caught_by_its_public_name():
    kinds = {
        name for name, kind in vars(errors).items() if isinstance(kind, type) and issubclass(kind, AlexandriaError)
    }
    assert kinds <= set(alexandria_li.__all__)


def test_one_id_or_a_uuid_will_do(sample_library, match):
    assert list(fetch_parent_chunks(match["id"], "alexandria", sample_library)) == [match["parent_id"]]
    assert fetch_sibling_chunks(UUID(match["parent_id"]), 0, 1, "alexandria", sample_library)[0]["sequence_index"] == 1
    assert sample_library.node(UUID(match["id"]))["text"] == match["text"]
    assert sample_library.retrieve_context(UUID(match["book_id"]), OYSTERS)


def test_a_legacy_chunk_has_no_siblings(sample_library):
    assert fetch_sibling_chunks(None, None, 2, "alexandria", sample_library) == []


def test_values_go_by_the_filters_names(sample_library):
    assert sample_library.values("book") == [book["book_title"] for book in sample_library.books()]
    assert sample_library.values("tag") == sample_library.values("tags")


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda library: library.values("title"), "Choose from book, author"),
        (lambda library: library.chapters(library.books()[0]), "Give its id"),
        (lambda library: library.remove(None), "Give its id"),
        (lambda library: library.ask(OYSTERS, llm="a/b"), r"load_llm\('a/b'\)"),
    ],
)
def test_a_wrong_argument_is_not_blamed_on_the_store(sample_library, call, remedy):
    with pytest.raises(UsageError, match=remedy):
        call(sample_library)


def test_a_filter_that_no_book_fits_is_named(sample_library):
    warnings = sample_library.search(OYSTERS, domain="histroy", language="EN").warnings
    assert warnings[1:] == ["No book has the domain 'histroy'. Check that filter, or leave it out."]


def test_a_mistyped_collection_is_named():
    assert "alexandira" in perform_rag_query(OYSTERS, "alexandira").warnings[0]
    assert "alexandira" in health_check_hierarchical("alexandira")["warnings"][0]


def test_engines_take_llama_indexs_usual_arguments(sample_library):
    assert len(sample_library.as_query_engine(similarity_top_k=2).search(OYSTERS).results) == 2
    chat = sample_library.as_chat_engine(chat_history=[ChatMessage(role="user", content=OYSTERS)], limit=1)
    assert chat.chat("And then?").metadata["result"].query == f"{OYSTERS} And then?"


def test_history_may_be_dicts_or_none(sample_library, llm_server):
    history = [{"role": "user", "content": OYSTERS}, {"role": "assistant", "content": "Silt."}]
    for given in (history, None):
        assert sample_library.ask(OYSTERS, history=given, llm=llm_server.llm(), limit=1).answer
    assert [request["messages"][1:-1] for request in llm_server.requests] == [history, []]


def test_a_quotation_can_be_looked_for_without_a_limit(sample_library):
    assert len(sample_library.quote("the", limit=None, book="scour")) > 20


def test_legacy_books_are_listed_apart_from_the_manifest(empty_library, tmp_path):
    assert empty_library.legacy_books() == []
    empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(5)))
    add_legacy(empty_library, "Bee Lore", ["Bees swarm.", "Drones idle."])
    assert empty_library.legacy_books() == [
        {"book_title": "Bee Lore", "author": "Ann Elder", "domain": "history", "legacy_chunks": 2}
    ]
