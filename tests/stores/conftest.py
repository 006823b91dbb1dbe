import pytest
from qdrant_client import QdrantClient

from alexandria_li import EmbeddedQdrantStore, ServerQdrantStore
from tests.mock_qdrant import MockQdrant
from tests.servers import mocked_collection, throwaway_collection


@pytest.fixture
def server():
    with throwaway_collection() as place:
        yield place


@pytest.fixture
def mocked():
    with mocked_collection() as place:
        yield place


@pytest.fixture
def qdrant():
    server = MockQdrant()
    yield server
    server.close()


@pytest.fixture(params=["embedded", "local-mode", "server"])
def store(request, tmp_path):
    """Each kind of store, not yet created. The server is a real one if the environment names one."""
    if request.param == "embedded":
        store = EmbeddedQdrantStore(tmp_path / "library")
    elif request.param == "local-mode":
        store = ServerQdrantStore(QdrantClient(":memory:"))
    else:
        store = request.getfixturevalue("server").store()
    yield store
    if request.param != "server":
        store.close()
