"""A server for a test: the real one that ALEXANDRIA_TEST_QDRANT_URL names, or else the mock."""

import os
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass

from alexandria_li import AlexandriaSettings, Library, ServerQdrantStore
from tests.mock_qdrant import MockQdrant

REAL_URL = os.environ.get("ALEXANDRIA_TEST_QDRANT_URL")
_REAL_KEY = os.environ.get("ALEXANDRIA_TEST_QDRANT_API_KEY")


@dataclass
class Throwaway:
    """A collection that does not exist yet. `mock` is None on a real server."""

    url: str
    collection: str
    mock: MockQdrant | None

    def __post_init__(self):
        self._stores = []
        self.client = self.store().client

    def settings(self, **values):
        return AlexandriaSettings(qdrant_api_key=None if self.mock else _REAL_KEY, **values)

    def store(self, **settings):
        """Each has its own connection, as another process would."""
        self._stores.append(ServerQdrantStore(self.url, self.collection, settings=self.settings(**settings)))
        return self._stores[-1]

    def library(self, embed_model, **settings):
        return Library(self.store(**settings), embed_model=embed_model, settings=self.settings(**settings))

    def close(self):
        if not self.mock:
            self.client.delete_collection(self.collection)
        for store in self._stores:
            store.close()


@contextmanager
def throwaway_collection():
    if REAL_URL:
        with closing(Throwaway(REAL_URL, f"alexandria-test-{uuid.uuid4().hex}", None)) as place:
            yield place
    else:
        with mocked_collection() as place:
            yield place


@contextmanager
def mocked_collection():
    """For a test that injects faults, which no real server would."""
    with closing(MockQdrant()) as mock, closing(Throwaway(mock.url, "alexandria", mock)) as place:
        yield place
