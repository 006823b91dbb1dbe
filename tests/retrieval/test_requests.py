"""What a search asks of a server, once the process has searched before."""

from contextlib import closing

import pytest

from alexandria_li import Library, ServerQdrantStore
from alexandria_li.stores.server import schema
from tests.mock_qdrant import MockQdrant
from tests.retrieval.half_migrated import BEES, SWARMING, fill
from tests.texts import OYSTERS, add_legacy

QUESTIONS = [
    (OYSTERS, {}),
    ("How could such a tiny river have a deep port at its mouth?", {"context_mode": "comprehensive"}),
    ("Why do most of the estuaries along that shore get blocked?", {"context_mode": "precise"}),
    ("What is said of the marsh in The Scour?", {"hints": ["The reed was cut in winter."]}),
    ("Why was the harbour dredged?", {"keyword_search": False, "threshold": 0}),
    ("What is the offside rule in ice hockey?", {}),
    (SWARMING, {}),
    ("What does Elder say about the queen?", {}),
    ("How do Elder and Fenn differ on the seasons?", {}),
    ("What books do I have by Fenn?", {}),
]


@pytest.fixture(scope="module")
def qdrant():
    with closing(MockQdrant()) as server:
        yield server


@pytest.fixture(scope="module")
def served(qdrant, sample_files, embedder):
    with Library(ServerQdrantStore(qdrant.url), embed_model=embedder) as library:
        fill(library, sample_files).search("Who built the quay?")
        yield library


@pytest.fixture(scope="module")
def in_a_folder(tmp_path_factory, sample_files, embedder):
    with Library.open(tmp_path_factory.mktemp("mixed"), embed_model=embedder) as library:
        yield fill(library, sample_files)


@pytest.mark.parametrize(("question", "options"), QUESTIONS)
def test_a_new_question_takes_six_requests_and_finds_what_a_folder_does(qdrant, served, in_a_folder, question, options):
    qdrant.requests.clear()
    result = served.search(question, **options)
    routes = [route for route, _ in qdrant.requests]
    assert len(routes) <= 6 and set(routes) <= {"GET ", "POST points", "POST points/query/batch"}
    assert result.context == in_a_folder.search(question, **options).context


def test_a_flat_collection_is_searched_with_no_filter_that_needs_a_scan(qdrant, embedder, monkeypatch):
    monkeypatch.setattr(schema, "_POINTS_THAT_NEED_INDEXES", 1)
    with Library(ServerQdrantStore(qdrant.url, "flat"), embed_model=embedder) as library:
        add_legacy(library, "Bee Lore", BEES)
        qdrant.indexes["flat"] = {"book_title": "keyword", "domain": "keyword"}
        library.search("What do foragers do?")
        qdrant.requests.clear()
        for question in (SWARMING, "Why does Elder say that bees swarm?"):
            assert library.search(question).results[0]["text"] == BEES[0]
    assert len(qdrant.requests) <= 12
    assert not any(key in str(qdrant.requests) for key in ("chunk_level", "parent_id", "bm25"))
