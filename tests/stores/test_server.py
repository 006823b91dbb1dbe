"""What only a server has: settings, failures, other writers, and collections that other programs made."""

import socket
import subprocess
import sys
import traceback

import pytest
from alexandria_apps.cli import app
from qdrant_client import QdrantClient, models
from typer.testing import CliRunner

from alexandria_li import AlexandriaSettings, Library, ServerQdrantStore, UsageError, perform_rag_query
from alexandria_li.addresses import prefer_ipv4
from alexandria_li.errors import StoreError
from alexandria_li.nodes import Level
from alexandria_li.retrieval.expansion import PARTIAL_CONTEXT
from alexandria_li.retrieval.ranking import NO_KEYWORDS
from alexandria_li.stores.filters import all_of, at_level, between, equals, has_id
from alexandria_li.stores.points import Point, Search
from alexandria_li.stores.server import client_types, connection, schema
from alexandria_li.stores.server.indexes import NO_INDEXES
from alexandria_li.text.keywords import SparseVector
from tests.mock_qdrant import Fault
from tests.texts import assert_healthy, prose, write_book

pytestmark = pytest.mark.slow

KEY = "s3cret-k3y"
TIDES = "The moon pulls the sea into two tides a day."
BELL = "Who sold the copper bell?"


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(connection, "_backoff", lambda state: 0)
    monkeypatch.setattr(connection, "_READY_POLL_SECONDS", 0)


def connect(qdrant, **settings):
    return ServerQdrantStore(qdrant.url, settings=AlexandriaSettings(**settings))


def filled(qdrant, **settings):
    store = connect(qdrant, **settings)
    store.create(2)
    store.upsert([Point("1", {"n": 0}, [1.0, 0.0])])
    qdrant.requests.clear()
    return store


@pytest.fixture
def annals(tmp_path):
    return write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2))


@pytest.fixture
def legacy(qdrant, embedder):
    """A library on a collection as the old program left it: numbered points, no indexes, no sparse fields."""
    qdrant.local.create_collection("alexandria", models.VectorParams(size=384, distance="Cosine"))
    payload = {"text": TIDES, "book_title": "Tides", "author": "Ann Elder", "domain": "science"}
    point = models.PointStruct(id=1, vector=embedder.get_text_embedding(TIDES), payload=payload)
    qdrant.local.upsert("alexandria", [point])
    with Library.open(qdrant.url, embed_model=embedder) as library:
        yield library


def test_a_library_in_a_folder_does_not_import_the_client(tmp_path):
    script = "import sys, alexandria_li as a; a.Library.open(sys.argv[1]); assert 'qdrant_client' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@pytest.mark.parametrize(
    "address",
    ["ftp://127.0.0.1", "http://", "http://127.0.0.1:port", f"http://me:{KEY}@127.0.0.1", "localhost:6333"],
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(UsageError) as refusal:
        Library.open(address)
    assert KEY not in str(refusal.value)


def test_a_new_collection_takes_the_settings(qdrant):
    store = connect(
        qdrant, alexandria_qdrant_shards=4, alexandria_qdrant_replicas=2, alexandria_qdrant_quantization=True
    )
    store.create(2)
    store.search([Search([1.0, 0.0], at_level(Level.PASSAGE), 1)] * 3)
    (made,), (batch,) = qdrant.bodies("PUT "), qdrant.bodies("POST points/query/batch")
    assert (made["shard_number"], made["replication_factor"], made["vectors"]["on_disk"]) == (4, 2, True)
    assert made["quantization_config"]["scalar"]["type"] == "int8"
    assert [each["params"]["quantization"]["rescore"] for each in batch["searches"]] == [True] * 3
    assert (made["hnsw_config"]["payload_m"], batch["searches"][0]["params"]["hnsw_ef"]) == (0, 256)
    assert not any(each["field_schema"]["enable_hnsw"] for each in qdrant.bodies("PUT index"))
    keywords = dict.fromkeys(["chunk_level", "parent_id", "book_id", "book_title", "domain"], "keyword")
    assert qdrant.indexes["alexandria"].items() >= {**keywords, "sequence_index": "integer"}.items()


def test_an_existing_collection_is_quantized_once_and_only_on_request(qdrant):
    filled(qdrant).optimize()
    assert not qdrant.writes
    store = connect(qdrant, alexandria_qdrant_quantization=True)
    store.optimize()
    store.optimize()
    assert [each["vectors"] for each in qdrant.bodies("PATCH ")] == [{"": {"on_disk": True}}]


@pytest.mark.parametrize(
    ("text", "terms"), [("a" * 4000, 0), ("兵" * 1300, 0), ("", 250)], ids=["text", "wide text", "keywords"]
)
def test_long_chapters_are_sent_in_requests_that_a_server_takes(qdrant, monkeypatch, text, terms):
    monkeypatch.setattr(client_types, "_BATCH_BYTES", 10_000)
    keywords = {"bm25_parent": SparseVector(list(range(10**9, 10**9 + terms)), [0.25] * terms)}
    filled(qdrant).upsert([Point(str(number), {"full_text": text}, None, keywords) for number in range(3)])
    assert [len(body["points"]) for body in qdrant.bodies("PUT points")] == [2, 1]


def test_every_field_that_is_filtered_by_has_an_index(qdrant, embedder, annals, tmp_path):
    qdrant.is_strict = True
    library = Library.open(qdrant.url, embed_model=embedder)
    assert library.ingest(annals).added and library.ingest(annals, domain="lore").updated
    assert library.ingest(write_book(annals, "Annals", prose(45, 2))).updated
    library.summarize("Annals")
    assert not library.search("Who sold the bell in Annals?", context_mode="comprehensive", domain="lore").warnings
    assert library.search("What is Annals about?", book="annals").results and library.quote("copper bell")
    assert_healthy(library)
    assert library.export_to(tmp_path / "backup.gz")["books"] == 1
    library.remove("Annals")
    assert library.books() == library.legacy_books() == library.migrate().missing == []


def test_a_time_limit_above_the_servers_own_is_passed_on(qdrant):
    store = filled(qdrant, alexandria_qdrant_timeout=300)
    qdrant.queries.clear()
    store.upsert([Point("1", {"n": 0}, [1.0, 0.0])])
    store.set_payload(all_of(), {"n": 1})
    store.search([Search([1.0, 0.0], all_of(), 1)])
    assert store.count() == len(store.retrieve(["1"])) == len(list(store.scroll(None))) == 1
    assert store.distinct("book_id") == {}
    store.delete_points(all_of())
    assert sum("timeout=300" in query for query in qdrant.queries) == 8


# Failures


def test_the_key_is_sent_and_never_shown(qdrant):
    qdrant.api_key = KEY
    store = filled(qdrant, qdrant_api_key=f"{KEY}\n")
    qdrant.api_key = "another"
    with pytest.raises(StoreError, match=r"refused access.*QDRANT_API_KEY") as refusal:
        store.count()
    shown = [
        repr(store),
        store.to_json(),
        str(store.model_dump()),
        *traceback.format_exception(refusal.value),
    ]
    assert KEY not in "".join(shown)
    assert len(qdrant.requests) == 1


def test_passing_faults_are_retried(qdrant):
    store = filled(qdrant)
    qdrant.faults += [Fault(503), Fault(429, headers={"Retry-After": "0"})]
    assert store.count() == 1


@pytest.mark.parametrize(
    ("fault", "requests", "message"),
    [
        (Fault(503), 3, "busy or failing"),
        (Fault(502, raw=b"<html>\nBad gateway"), 3, "Bad Gateway"),
        (Fault(400, "Bad request: Index required but not found"), 1, "adds the indexes"),
        (Fault(422, "Validation error"), 1, "Validation error"),
        (Fault(413, raw=b"<html>"), 1, "too large.*proxy"),
        (Fault(404, raw=b""), 1, "REST port"),
        (Fault(200, raw=b"<html>A router's page</html>"), 1, "REST port"),
    ],
)
def test_lasting_faults_end_in_one_line(qdrant, fault, requests, message):
    store = filled(qdrant)
    qdrant.fault_for = lambda route, body: fault
    with pytest.raises(StoreError, match=message) as failure:
        store.count()
    assert len(qdrant.requests) == requests
    assert qdrant.url in str(failure.value) and "\n" not in str(failure.value)


def test_a_server_that_is_down_is_an_error_in_the_result():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = perform_rag_query(BELL, host="127.0.0.1", port=unused.getsockname()[1])
    assert "cannot be reached" in result.error


def test_a_server_that_hangs_is_given_up_on(qdrant):
    qdrant.fault_for = lambda route, body: Fault(delay=60)
    with pytest.raises(StoreError, match="did not answer in time"):
        connect(qdrant, alexandria_qdrant_timeout=1, alexandria_qdrant_retries=0).count()


def test_siblings_that_time_out_leave_the_parents(qdrant, embedder, annals):
    library = Library.open(qdrant.url, embed_model=embedder)
    library.ingest(annals)
    passages = {point.id for point in library.store.scroll(at_level(Level.PASSAGE), ())}

    def fault_for(route, body):
        """Siblings are asked for by their ids along with the chapters, or alone by their range."""
        by_id = passages.intersection(body.get("ids", ())) and not passages.issuperset(body["ids"])
        return (
            Fault(408) if by_id or (route == "POST points/scroll" and "sequence_index" in str(body["filter"])) else None
        )

    qdrant.fault_for = fault_for
    result = library.search(BELL, context_mode="comprehensive")
    assert (result.warnings, result.error) == ([PARTIAL_CONTEXT], None)
    assert result.results[0]["parent_context"]


def test_a_write_that_the_server_has_only_queued_is_no_success(qdrant):
    store = filled(qdrant)
    queued = Fault(200, raw=b'{"result": {"operation_id": 1, "status": "wait_timeout"}}')
    qdrant.fault_for = lambda route, body: queued
    with pytest.raises(StoreError, match="ALEXANDRIA_QDRANT_TIMEOUT"):
        store.delete_points(all_of())


# Several writers


def test_a_write_with_a_condition_changes_only_what_matches_or_is_absent(server):
    store = server.store()
    store.create(2)
    store.upsert([Point("1", {"_generation": 1}), Point("2", {"_generation": 5})])
    store.upsert([Point(each, {"_generation": 3}) for each in "123"], only_if=between("_generation", 0, 2))
    assert [point.payload["_generation"] for point in store.scroll(None)] == [3, 5, 3]


def test_a_write_that_arrives_late_meets_its_condition_then(qdrant):
    store = filled(qdrant, alexandria_qdrant_retries=0)
    qdrant.faults.append(Fault(504))
    with pytest.raises(StoreError):
        store.upsert([Point("1", {"n": 1})], only_if=equals("n", 0))
    held = qdrant.requests[-1]
    store.upsert([Point("1", {"n": 2})], only_if=equals("n", 0))
    qdrant.apply("alexandria", *held)
    assert store.payloads(["1"])["1"]["n"] == 2
    assert all("ordering=strong" in query for query in qdrant.queries[-3:-1])


def test_a_server_too_old_to_fence_is_read_and_not_written(qdrant, legacy, annals):
    qdrant.version = "1.16.3"
    assert legacy.search("What causes the tides?").results
    with pytest.raises(StoreError, match=r"Qdrant 1\.16 .* Upgrade it to 1\.17"):
        legacy.ingest(annals)
    assert qdrant.writes == []


def test_a_hidden_version_is_trusted_and_an_unanswered_one_is_not(qdrant):
    store = connect(qdrant)
    qdrant.fault_for = lambda route, body: Fault(503) if route == "GET /" else None
    with pytest.raises(StoreError, match="busy or failing"):
        store.create(2)
    qdrant.fault_for = lambda route, body: Fault(403) if route == "GET /" else None
    store.create(2)
    assert store.dimension == 2


def test_a_node_that_was_away_is_not_read_until_it_has_caught_up(qdrant):
    store = filled(qdrant, alexandria_qdrant_replicas=2)
    qdrant.faults += [Fault(502), Fault(503), Fault(503)]
    assert store.count() == 1
    assert [route for route, _ in qdrant.requests][-4:] == ["GET /readyz"] * 3 + ["POST points/count"]


def test_a_node_that_stays_behind_is_named(qdrant):
    filled(qdrant, alexandria_qdrant_replicas=2)
    store = connect(qdrant, alexandria_qdrant_timeout=1)
    qdrant.is_ready = False
    with pytest.raises(StoreError, match=r"catching up.*another node"):
        store.count()
    assert not qdrant.bodies("POST points/count")


# What a reader asks first


def test_the_size_takes_one_request_which_serves_the_reads_after_it(qdrant):
    store = connect(qdrant)
    assert (store.size(), qdrant.requests) == (0, [("GET ", {})])
    filled(qdrant)
    assert store.size() == len(store.retrieve(["1"])) == 1
    assert [route for route, _ in qdrant.requests] == ["GET ", "POST points"]


def test_the_first_match_of_many_filters_takes_one_request(server):
    store, filters = server.store(), [equals("n", number) for number in range(3)]
    assert store.firsts(filters) == [None] * 3
    store.create(2)
    store.upsert([Point(str(key), {"n": n, "key": key}) for key, n in [(7, 2), (5, 2), (6, 0)]])
    assert store.firsts(filters, ["key"]) == [Point("6", {"key": 6}), None, Point("5", {"key": 5})]
    assert not server.mock or len(server.mock.bodies("POST points/query/batch")) == 1


def test_a_wrong_path_is_not_taken_for_an_empty_library(qdrant):
    with pytest.raises(StoreError, match="REST port"):
        ServerQdrantStore(f"{qdrant.url}/elsewhere").size()


@pytest.mark.parametrize(("points", "is_strict", "can_scan"), [(2, False, True), (1, False, False), (2, True, False)])
def test_a_field_needs_an_index_in_a_large_or_strict_collection(
    qdrant, legacy, monkeypatch, points, is_strict, can_scan
):
    monkeypatch.setattr(schema, "_POINTS_THAT_NEED_INDEXES", points)
    qdrant.is_strict = is_strict
    qdrant.indexes["alexandria"] = {"domain": "keyword", "book_title": "text"}
    assert [legacy.store.can_filter_by(key) for key in ("domain", "book_title", "author")] == [True, can_scan, can_scan]


# Collections that the old program made


def test_reading_a_legacy_collection_changes_nothing(qdrant, legacy, tmp_path):
    result = legacy.search("What causes the tides?", book="tides", domain="Science", author="elder")
    assert [(each["id"], each["parent_context"]) for each in result.results] == [("1", None)]
    assert result.warnings == [NO_KEYWORDS] and result.hierarchy_stats["fallback_used"]
    assert (legacy.health()["legacy_chunks"], legacy.values("domain"), legacy.books()) == (1, ["science"], [])
    assert legacy.export_to(tmp_path / "backup.gz")["points"] == len(legacy.migrate().missing) == 1
    assert qdrant.writes == []


def test_a_large_collection_without_indexes_says_how_to_add_them(qdrant, legacy, monkeypatch):
    monkeypatch.setattr(schema, "_POINTS_THAT_NEED_INDEXES", 1)
    assert NO_INDEXES in legacy.search("What causes the tides?").warnings
    before = list(legacy.store.scroll(None, vectors=True))
    legacy.migrate(dry_run=False, limit=0)
    assert NO_INDEXES not in legacy.search("What causes the tides?").warnings
    assert list(legacy.store.scroll(None, vectors=True)) == before


@pytest.mark.parametrize("is_recent", [True, False])
def test_new_books_join_legacy_chunks_and_old_clients_go_on(qdrant, legacy, embedder, annals, is_recent):
    qdrant.version = "1.18.0" if is_recent else "1.17.1"
    legacy.ingest(annals)
    result = legacy.search(BELL)
    assert result.results[0]["parent_context"]
    assert (legacy.store.has_keywords, NO_KEYWORDS in result.warnings) == (is_recent, not is_recent)
    assert legacy.search("What causes the tides?").results[0]["id"] == "1"
    assert_healthy(legacy)

    old_client = QdrantClient(qdrant.url, check_compatibility=False)
    hits = old_client.query_points("alexandria", embedder.get_text_embedding(TIDES), limit=100).points
    assert Library(old_client).location == legacy.location
    assert hits[0].id == 1 and len(hits) > 5
    assert ({hit.payload.get("chunk_level") for hit in hits} == {None, "child"}) == is_recent
    assert all(hit.payload[key] for hit in hits for key in ("text", "book_title", "author", "domain"))


def test_an_old_server_says_what_it_costs_before_anything_changes(qdrant, legacy):
    qdrant.version = "1.15.4"
    acorn, keywords, upper = legacy.migrate().warnings
    assert "Qdrant 1.15 has no ACORN" in acorn and "Upgrade it to 1.18" in keywords and "among the passages" in upper
    assert legacy.health()["warnings"] == [acorn, keywords, upper]
    assert qdrant.writes == []


@pytest.mark.parametrize("upgrade", [Library.repair, lambda library: library.migrate(dry_run=False, limit=0)])
def test_books_get_their_keywords_once_the_server_is_upgraded(qdrant, legacy, empty_library, embedder, annals, upgrade):
    def keywords(library):
        found = library.store.scroll(at_level(Level.CHAPTER, Level.SECTION, Level.PASSAGE), vectors=True)
        return {point.id: {name: sorted(each.indices) for name, each in point.sparse.items()} for point in found}

    qdrant.version = "1.17.1"
    legacy.ingest(annals)
    empty_library.ingest(annals)
    qdrant.version, embedded = "1.18.0", embedder.texts_embedded
    assert "no keyword fields" in legacy.health()["warnings"][0]

    qdrant.fault_for = lambda route, body: Fault(400) if route == "PUT points/vectors" and "bm25" in str(body) else None
    with pytest.raises(StoreError):
        upgrade(legacy)
    assert "misses 1 book" in legacy.health()["warnings"][0]
    qdrant.fault_for = lambda route, body: None
    upgrade(legacy)
    assert (keywords(legacy), embedder.texts_embedded) == (keywords(empty_library), embedded)
    assert legacy.health()["warnings"] == legacy.search(BELL).warnings == []


def test_a_book_that_has_lost_passages_on_a_server_is_repaired(qdrant, embedder, annals):
    library = Library.open(qdrant.url, embed_model=embedder)
    library.ingest(annals)
    library.store.delete_points(has_id([library.search(BELL).results[0]["id"]]))
    assert library.health(deep=True)["incomplete_books"]
    assert [book["book_title"] for book in library.repair().restored] == ["Annals"]
    assert_healthy(library)


def test_localhost_is_reached_by_ipv4_on_one_connection(qdrant, embedder, annals):
    address = qdrant.url.replace("127.0.0.1", "localhost")
    library = Library.open(address, embed_model=embedder)
    library.ingest(annals)
    before = qdrant.connections
    assert library.search(BELL).results
    assert qdrant.connections - before <= 1
    assert library.location.startswith(address) and library.store.client.http.client.host == qdrant.url


def test_localhost_stays_if_nothing_listens_on_ipv4_or_it_has_a_certificate(qdrant):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        urls = [
            f"http://localhost:{unused.getsockname()[1]}/v1",
            qdrant.url.replace("http://127.0.0.1", "https://localhost"),
        ]
        assert list(map(prefer_ipv4, urls)) == urls


def test_the_command_line_reaches_a_server(qdrant, annals):
    def run(*arguments, key=KEY):
        return CliRunner().invoke(app, [*arguments, "--library", qdrant.url], env={"QDRANT_API_KEY": key})

    qdrant.api_key = KEY
    assert "1 added" in run("ingest", str(annals)).stdout
    assert "[1] Annals" in run("ask", BELL).stdout
    refused = run("books", key="mistyped-key")
    assert (refused.exit_code, len(refused.stderr.splitlines())) == (1, 1)
