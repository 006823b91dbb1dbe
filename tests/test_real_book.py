"""Beyond Good and Evil, from the file to a cited context."""

import pytest

from alexandria_li import Library
from alexandria_li.stores.filters import equals
from tests.texts import assert_healthy

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def library(tmp_path_factory, corpus, embedder):
    with Library.open(tmp_path_factory.mktemp("nietzsche"), embed_model=embedder) as opened:
        opened.ingest(corpus / "epub/se-beyond-good-and-evil.epub", domain="philosophy")
        yield opened


def test_eleven_parents_and_every_child_has_one(library):
    (entry,) = library.books()
    parents = {chapter["id"] for chapter in library.chapters("Beyond Good and Evil")}
    children = [point.payload for point in library.store.scroll(equals("chunk_level", "child"))]
    assert (entry["parent_count"], entry["child_count"]) == (11, len(children))
    assert {child["parent_id"] for child in children} == parents
    assert all(child["metadata"]["parent_id"] == child["parent_id"] for child in children)
    assert library.health()["hierarchy_coverage"] == 1
    assert_healthy(library)


def test_a_why_question_gets_chapter_context(library):
    result = library.search("Why does Nietzsche reject traditional morality?")
    assert len(result.results) >= 5
    assert all(each["text"].strip() in each["parent_context"] for each in result.results)
    assert not result.hierarchy_stats["fallback_used"]
    assert "Beyond Good and Evil › V: The Natural History of Morals" in result.context


def test_an_off_topic_question_gets_nothing_and_costs_no_call(library, llm_server):
    result = library.ask("quantum entanglement in medieval poetry", llm=llm_server.llm())
    assert (result.results, result.parent_chunks, result.error, result.answer) == ([], [], None, None)
    assert result.warnings == ["The library has nothing on this."]
    assert not llm_server.requests
