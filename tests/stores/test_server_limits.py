"""A server's limits, and the wrong ways to it: each is worked around, or named with its remedy."""

import json
import logging
import re
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import closing, suppress

import pytest
from qdrant_client import QdrantClient, models

from alexandria_li import AlexandriaSettings, ServerQdrantStore
from alexandria_li.errors import StoreError
from alexandria_li.stores.filters import all_of, equals
from alexandria_li.stores.points import Point, Search
from alexandria_li.stores.refusals import TooLargeError
from alexandria_li.stores.server import schema
from alexandria_li.stores.server.indexes import ADDING
from tests.mock_qdrant import Fault, MockQdrant

pytestmark = pytest.mark.slow

AT_ONCE = AlexandriaSettings(alexandria_qdrant_retries=0)
BY_PROXY = Fault(413, raw=b"<html>413 Request Entity Too Large</html>")
BY_QDRANT = Fault(400, "Payload error: JSON payload (35000091 bytes) is larger than allowed (limit: 33554432 bytes).")


@pytest.fixture
def unused_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def created(place):
    store = place.store(alexandria_qdrant_retries=0)
    store.create(2)
    return store


def limit_requests(mock, refusal):
    mock.fault_for = lambda route, body: refusal if len(json.dumps(body)) > 1500 else None


@pytest.mark.parametrize("refusal", [BY_PROXY, BY_QDRANT])
def test_every_kind_of_batch_is_halved_until_it_is_taken(mocked, refusal):
    store, ids = created(mocked), [str(10**18 + number) for number in range(99)]
    limit_requests(mocked.mock, refusal)
    store.upsert([Point(each, {"n": each}) for each in ids])
    store.set_vectors([Point(each, {}, [1.0, 0.0]) for each in ids])
    assert [point.dense for point in store.retrieve(ids, vectors=True)] == [[1.0, 0.0]] * 99
    found = store.search([Search([1.0, 0.0], equals("n", each), 1) for each in ids[:9]])
    assert [hit.id for (hit,) in found] == ids[:9]


@pytest.mark.parametrize("refusal", [BY_PROXY, BY_QDRANT])
def test_one_point_that_is_too_large_has_its_own_error(mocked, refusal):
    store = created(mocked)
    limit_requests(mocked.mock, refusal)
    with pytest.raises(TooLargeError, match=r"max_request_size_mb.*proxy.*0\.02 MB"):
        store.upsert([Point("1", {}), Point("2", {"full_text": "a" * 20_000})])


def test_batches_are_cut_to_the_lengths_that_strict_mode_allows(server):
    store = created(server)
    strict = models.StrictModeConfig(enabled=True, upsert_max_batchsize=2, search_max_batchsize=2)
    server.client.update_collection(server.collection, strict_mode_config=strict)
    store.upsert([Point(str(number), {}) for number in range(5)])
    store.set_vectors([Point(str(number), {}, [1.0, 0.0]) for number in range(5)])
    assert [len(hits) for hits in store.search([Search([1.0, 0.0], all_of(), limit) for limit in (1, 3, 9)])] == [
        1,
        3,
        5,
    ]


@pytest.mark.parametrize("key", ["book_title", "shelf"])
def test_in_strict_mode_an_index_that_we_would_not_add_is_named_with_a_remedy_that_works(server, key):
    server.client.create_collection(server.collection, models.VectorParams(size=2, distance="Cosine"))
    server.client.create_payload_index(server.collection, "book_title", models.TextIndexParams(type="text"))
    strict = models.StrictModeConfig(enabled=True, unindexed_filtering_retrieve=False, unindexed_filtering_update=False)
    server.client.update_collection(server.collection, strict_mode_config=strict)
    store = created(server)
    store.upsert([Point("1", {key: "Tides"})])
    with pytest.raises(StoreError, match=f"PUT /collections/{server.collection}/index") as refusal:
        store.count(equals(key, "Tides"))
    assert ADDING not in str(refusal.value)
    server.client.create_payload_index(server.collection, **json.loads(re.search(r"`({.*})`", str(refusal.value))[1]))
    assert store.count(equals(key, "Tides")) == 1


def test_a_scan_names_the_indexes_before_it_starts_and_when_it_times_out(mocked, monkeypatch, caplog):
    monkeypatch.setattr(schema, "_POINTS_THAT_NEED_INDEXES", 1)
    monkeypatch.setattr(logging.getLogger("alexandria_li"), "propagate", True)
    mocked.client.create_collection(mocked.collection, models.VectorParams(size=2, distance="Cosine"))
    store, said_first = mocked.store(alexandria_qdrant_retries=0), []
    store.upsert([Point("1", {"author": "Mill"})])
    assert any(ADDING in each for each in store.shortcomings())
    mocked.mock.fault_for = lambda route, body: said_first.append(ADDING in caplog.text) or Fault(408)
    for scan in (lambda: store.distinct("author"), store.count):
        with pytest.raises(StoreError, match="no index to go by") as failure:
            scan()
        assert ADDING in str(failure.value) and "TIMEOUT" not in str(failure.value)
    assert said_first == [True, True]


# The way to the server


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("https://localhost/qdrant", "https://localhost:443/qdrant"),
        ("https://localhost:6333", "https://localhost:6333"),
        ("http://127.0.0.1/", "http://127.0.0.1:6333"),
    ],
)
def test_an_address_without_a_port_has_its_schemes_and_gets_the_key_that_was_set_for_it(given, used):
    settings = AlexandriaSettings(alexandria_library=given, qdrant_api_key="key")
    store = ServerQdrantStore(given, settings=settings)
    assert store.url == store.client.http.client.host == used
    assert settings.qdrant_key_for(store.url)


def test_the_grpc_port_by_mistake_is_named():
    def answer_in_http_2():
        with suppress(OSError), listener.accept()[0] as caller:
            caller.recv(4096)
            caller.sendall(b"\x00\x00\x00\x04\x00\x00\x00\x00\x00")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_in_http_2, daemon=True).start()
        with pytest.raises(StoreError, match=r"REST port.*not the gRPC port"):
            ServerQdrantStore(f"http://127.0.0.1:{listener.getsockname()[1]}", settings=AT_ONCE).size()


def test_a_grpc_client_whose_server_is_away_says_so(unused_port):
    options = {"port": unused_port, "grpc_port": unused_port, "prefer_grpc": True, "check_compatibility": False}
    client = QdrantClient(host="127.0.0.1", **options)
    with closing(client), pytest.raises(StoreError, match=f"cannot be reached by gRPC on port {unused_port}"):
        ServerQdrantStore(client, settings=AT_ONCE).size()


def test_a_proxy_is_passed_by_for_this_machine_and_named_when_it_is_in_the_way(qdrant, unused_port, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{unused_port}")
    assert ServerQdrantStore(qdrant.url).size() == 0
    with pytest.raises(StoreError, match=r"HTTP_PROXY sends.*add 127\.0\.0\.1 to NO_PROXY"):
        ServerQdrantStore(QdrantClient(qdrant.url, check_compatibility=False), settings=AT_ONCE).size()


@pytest.mark.skipif(not shutil.which("openssl"), reason="It needs openssl to make a certificate")
def test_a_private_certificate_is_named_with_a_remedy_that_works(tmp_path, monkeypatch):
    certificate, key = tmp_path / "own.crt", tmp_path / "own.key"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=library -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with closing(MockQdrant(context)) as qdrant:
        with pytest.raises(StoreError, match=r"not trusted.*SSL_CERT_FILE"):
            ServerQdrantStore(qdrant.url).size()
        with pytest.raises(StoreError, match="wants https://"):
            ServerQdrantStore(qdrant.url.replace("https", "http"), settings=AT_ONCE).size()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert ServerQdrantStore(qdrant.url).size() == 0
