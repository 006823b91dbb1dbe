"""Where a server keeps each level's vectors, what a plain client finds there, and other programs' layouts."""

from pathlib import Path

import numpy as np
import pytest
from qdrant_client import models

from alexandria_li import UsageError
from alexandria_li.errors import StoreError
from alexandria_li.nodes import Level
from alexandria_li.stores.filters import LEGACY, all_of, any_of, at_level, equals, has_id, none_of
from alexandria_li.stores.points import MUVERA, Point, Search
from alexandria_li.stores.server import moving
from alexandria_li.stores.server.pooled import POINTS_SCORED_SINGLY, POOLED, upper_levels
from alexandria_li.stores.server.searching import NO_TEXT, NOT_COSINE
from alexandria_li.text.keywords import KEYWORD_FIELDS
from tests.mock_qdrant import Fault
from tests.texts import assert_healthy, prose, write_book

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parent.parent / "release" / "fixtures" / "0ac70e5.jsonl.gz"
BELL = "Who sold the copper bell?"
TIDES = "The moon pulls the sea into two tides a day."
SECTION = {"chunk_level": "section", "revision": "r"}


def plain_levels(server, vector):
    """The levels of all that another program's search can find."""
    hits = server.client.query_points(server.collection, vector, limit=1000).points
    return {hit.payload.get("chunk_level") for hit in hits}


def as_released(server, points, size=2):
    """Write the points as a release did, each with its vector in the default field."""
    keywords = dict.fromkeys(KEYWORD_FIELDS.values(), models.SparseVectorParams(modifier="idf"))
    server.client.create_collection(server.collection, models.VectorParams(size=size, distance="Cosine"), keywords)
    structs = []
    for point in points:
        vectors = {
            name: models.SparseVector(indices=each.indices, values=each.values) for name, each in point.sparse.items()
        }
        vectors |= {} if point.dense is None else {"": [*map(float, point.dense)]}
        structs.append(
            models.PointStruct(
                id=int(point.id) if point.id.isdigit() else point.id, vector=vectors, payload=point.payload
            )
        )
    server.client.upsert(server.collection, structs)


def sections(count):
    return [Point(str(number), SECTION, [np.cos(number / 2), np.sin(number / 2)]) for number in range(count)]


def assert_same_points(found, expected):
    found, expected = ({point.id: point for point in points} for points in (found, expected))
    assert found.keys() == expected.keys()
    for key, point in expected.items():
        assert (found[key].payload, found[key].sparse.keys()) == (point.payload, point.sparse.keys())
        assert (
            found[key].dense is None if point.dense is None else np.allclose(found[key].dense, point.dense, atol=1e-3)
        )


def test_a_plain_client_finds_only_passages_and_we_find_what_a_folder_does(server, empty_library, embedder, tmp_path):
    book = write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2))
    library = server.library(embedder)
    for each in (library, empty_library):
        each.ingest(book)
        each.summarize("Annals")
    assert plain_levels(server, embedder.get_query_embedding(BELL)) == {"child"}
    assert server.client.get_collection(server.collection).config.params.vectors.size == 384
    for question in (BELL, "What is Annals about?"):
        assert library.search(question).context == empty_library.search(question).context != ""


def test_both_fields_are_ranked_as_one_by_cosine(server):
    store = server.store()
    store.create(2)
    foreign = Point("4", {"chunk_level": "parent"}, [0.0, 2.0])
    passage = Point("2", {"chunk_level": "child", "revision": "r"}, [4.0, 3.0])
    store.upsert(
        [
            Point("1", SECTION, [3.0, 0.0]),
            passage,
            Point("3", SECTION, [3.0, 4.0]),
            foreign,
            Point("5", SECTION, [-1.0, 0.0]),
        ]
    )
    every, best = store.search([Search([2.0, 0.0], all_of(), 9), Search([2.0, 0.0], all_of(), 2)])
    assert [hit.id for hit in every] == [*"12345"] and best == every[:2]
    assert [hit.score for hit in every] == pytest.approx([1, 0.8, 0.6, 0, -1], abs=1e-6)
    (point,) = store.retrieve(["3"], vectors=True)
    assert (point.dense, point.sparse) == (pytest.approx([0.6, 0.8]), {})
    assert plain_levels(server, [1.0, 0.0]) == {"child", "parent"}  # The other program's own parent stays.
    with pytest.raises(UsageError, match="2 dimensions, not 3"):
        store.upsert([Point("6", SECTION, [1.0, 0.0, 0.0])])


@pytest.mark.parametrize(
    ("where", "may"),
    [
        (all_of(), True),
        (has_id(["1"]), True),
        (at_level(Level.PASSAGE, Level.SUMMARY), True),
        (equals("chunk_level", "section"), True),
        (any_of(at_level(Level.PASSAGE), equals("domain", "lore")), True),
        (none_of(all_of(at_level(*Level), equals("book_id", "a"))), True),
        ({"should": []}, True),
        (all_of(equals("book_id", "a"), at_level(Level.PASSAGE)), False),
        (all_of(any_of(at_level(Level.PASSAGE), LEGACY), none_of(equals("book_id", "a"))), False),
        (none_of(at_level(Level.CHAPTER, Level.SECTION), at_level(Level.ABSTRACT, Level.SUMMARY)), False),
    ],
)
def test_the_second_field_is_searched_unless_the_filter_rules_it_out(where, may):
    assert bool(upper_levels(where)) is may


def test_each_upper_level_has_its_own_indices_and_one_search_finds_them_all(server):
    as_released(server, [Point("1", SECTION, [1.0, 0.0]), Point("2", SECTION | {"chunk_level": "parent"}, [0.8, 0.6])])
    store = server.store()
    with store.writing():
        store.upsert([Point("3", SECTION | {"chunk_level": "summary"}, [0.6, 0.8])])
    stored, _ = server.client.scroll(server.collection, with_vectors=True)
    assert [point.vector[POOLED].indices for point in stored] == [[0, 1], [2, 3], [6, 7]]
    (hits,) = store.search([Search([1.0, 0.0], all_of(), 9)])
    assert [hit.score for hit in hits] == pytest.approx([1, 0.8, 0.6])
    field = server.client.get_collection(server.collection).config.params.sparse_vectors[POOLED]
    assert field.index.full_scan_threshold == POINTS_SCORED_SINGLY


def test_a_collection_that_a_release_made_is_converted_by_the_first_write(server, empty_library, embedder):
    empty_library.import_from(RELEASED)
    points = list(empty_library.store.scroll(None, vectors=True))
    as_released(server, points, size=384)
    library, query = server.library(embedder), embedder.get_query_embedding(BELL)
    before = library.search(BELL).context
    assert {"parent", "section", "summary"} < plain_levels(server, query)

    embedded = embedder.texts_embedded
    with library.store.writing():
        pass
    assert plain_levels(server, query) == {"child", None}
    assert_same_points(library.store.scroll(None, vectors=True), points)
    assert embedder.texts_embedded == embedded
    assert library.search(BELL).context == before != ""
    assert_healthy(library)


def test_health_names_unmoved_vectors_and_a_repair_moves_them(server, empty_library, embedder):
    empty_library.import_from(RELEASED)
    as_released(server, empty_library.store.scroll(None, vectors=True), size=384)
    library = server.library(embedder)
    assert moving.NOT_MOVED in library.health()["warnings"]
    assert moving.NOT_MOVED not in library.repair().warnings + library.health()["warnings"]


@pytest.mark.parametrize("route", ["PUT points/vectors", "POST points/vectors/delete"])
def test_a_conversion_that_stops_loses_nothing_and_is_resumed(mocked, monkeypatch, route):
    monkeypatch.setattr(moving, "WRITE_BATCH", 2)
    as_released(mocked, sections(5))
    store, search = mocked.store(), Search([1.0, 0.0], at_level(Level.SECTION), 9)
    mocked.mock.fault_for = lambda each, body: Fault(400) if len(mocked.mock.bodies(route)) == 2 else None
    with pytest.raises(StoreError), store.writing():
        pass
    mocked.mock.fault_for = lambda route, body: None
    assert plain_levels(mocked, [1.0, 0.0]) == {"section"}
    assert [hit.id for hit in store.search([search])[0]] == [*"01234"]
    with store.writing():
        assert plain_levels(mocked, [1.0, 0.0]) == set()
    assert_same_points(store.scroll(None, vectors=True), sections(5))


def test_a_conversion_spares_what_another_writer_has_replaced_or_deleted(server, monkeypatch):
    as_released(server, sections(3))
    other, replaced = server.store(), Point("1", SECTION, [0.0, -1.0])

    def overtaking(points, size):
        batch = list(points)
        other.upsert([replaced])
        other.delete_points(has_id(["0"]))
        return [batch]

    monkeypatch.setattr(moving, "batches", overtaking)
    with server.store().writing():
        assert_same_points(other.scroll(None, vectors=True), [replaced, sections(3)[2]])
    assert plain_levels(server, [1.0, 0.0]) == set()


def test_muvera_is_refused_before_any_work(server, embedder, tmp_path):
    library = server.library(embedder)
    library.ingest(write_book(tmp_path / "annals.html", "Annals", prose(20)), embed=False)
    with pytest.raises(UsageError, match="MUVERA is not offered on a server"):
        library.embed(muvera=True)
    assert library.books()[0]["awaits_vectors"] and not library.store.has_muvera


def test_a_collection_that_has_the_muvera_field_keeps_using_it(server):
    fields = {"": models.VectorParams(size=2, distance="Cosine"), MUVERA: models.VectorParams(size=3, distance="Dot")}
    server.client.create_collection(server.collection, fields)
    store = server.store()
    store.upsert([Point("1", {}, [1.0, 0.0], muvera=[0.0, 2.0, 0.0])])
    assert store.has_muvera
    assert store.search([Search([0.0, 3.0, 0.0], all_of(), 1, MUVERA)]) == [[("1", 6.0, {})]]


def flat_chunks(server, embedder, payload, distance="Cosine", length=1):
    server.client.create_collection(server.collection, models.VectorParams(size=384, distance=distance))
    vector = (length * np.array(embedder.get_text_embedding(TIDES))).tolist()
    server.client.upsert(server.collection, [models.PointStruct(id=1, vector=vector, payload=payload)])
    return server.library(embedder)


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize("distance", ["Euclid", "Dot"])
def test_other_distances_give_cosines_and_say_when_matches_may_be_missed(server, embedder, distance, length):
    question = "What causes the tides?"
    result = flat_chunks(server, embedder, {"text": TIDES}, distance, length).search(question)
    cosine = embedder.similarity(embedder.get_query_embedding(question), embedder.get_text_embedding(TIDES))
    assert result.results[0]["similarity"] == pytest.approx(cosine, abs=1e-3)
    assert (NOT_COSINE in result.warnings) == (length != 1)


def test_text_under_page_content_is_found(server, embedder):
    result = flat_chunks(server, embedder, {"page_content": TIDES, "metadata": {}}).search("What causes the tides?")
    assert TIDES in result.context and NO_TEXT not in result.warnings


def test_text_under_an_unknown_key_is_explained(server, embedder):
    assert NO_TEXT in flat_chunks(server, embedder, {"body": TIDES}).search("What causes the tides?").warnings
