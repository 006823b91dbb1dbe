import os
import uuid

import pytest
from qdrant_client import QdrantClient

from alexandria_li import AlexandriaSettings, EmbeddedQdrantStore, ServerQdrantStore
from tests.mock_qdrant import MockQdrant

_REAL_URL = os.environ.get("ALEXANDRIA_TEST_QDRANT_URL")
_REAL_KEY = os.environ.get("ALEXANDRIA_TEST_QDRANT_API_KEY")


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
    elif _REAL_URL:
        settings = AlexandriaSettings(qdrant_api_key=_REAL_KEY)
        store = ServerQdrantStore(_REAL_URL, f"alexandria-test-{uuid.uuid4().hex}", settings=settings)
    else:
        store = ServerQdrantStore(request.getfixturevalue("qdrant").url)
    yield store
    if request.param == "server" and _REAL_URL and store.dimension:
        store.client.delete_collection(store.collection_name)
    store.close()
