"""Finding the right kind of store for a location, or for a store or client that the caller has.

qdrant-client takes most of a second to import, so a library in a folder does without it.
"""

import re
from pathlib import Path

from alexandria_li.errors import UsageError
from alexandria_li.settings import DEFAULT_COLLECTION, AlexandriaSettings
from alexandria_li.stores.edge.store import EmbeddedQdrantStore
from alexandria_li.stores.vector_store import LibraryStore

_HOST_AND_PORT = re.compile(r"[\w.-]{2,}:\d{2,5}/?")


def open_store(location: str | Path, collection: str, settings: AlexandriaSettings) -> LibraryStore:
    """`location` is a folder, or the URL of a Qdrant server."""
    if isinstance(location, str) and "://" in location:
        from alexandria_li.stores.server.store import ServerQdrantStore

        return ServerQdrantStore(location, collection, settings=settings)
    if isinstance(location, str) and _HOST_AND_PORT.fullmatch(location):
        raise UsageError(f"Write http://{location} for a Qdrant server, or ./{location} for a folder.")
    return EmbeddedQdrantStore(location, collection)


def as_library_store(store: object, collection: str | None = None) -> LibraryStore:
    """Our own store, or a Library's, as it is; a stock QdrantVectorStore or a QdrantClient, wrapped."""
    if isinstance(store, dict) and store.get("class_name") == EmbeddedQdrantStore.class_name():  # From `to_dict`.
        return EmbeddedQdrantStore.from_dict(store)
    if isinstance(own := getattr(store, "store", store), LibraryStore):
        return own

    from llama_index.vector_stores.qdrant import QdrantVectorStore
    from qdrant_client import QdrantClient

    from alexandria_li.stores.server.store import ServerQdrantStore

    if isinstance(store, dict) and store.get("class_name") == ServerQdrantStore.class_name():
        return ServerQdrantStore.from_dict(store)
    if isinstance(store, QdrantClient):
        return ServerQdrantStore(store, collection or DEFAULT_COLLECTION)
    if not isinstance(store, QdrantVectorStore):
        raise UsageError(
            f"A {type(store).__name__} cannot hold a library. "
            "Use an EmbeddedQdrantStore, a QdrantVectorStore or a QdrantClient."
        )
    if store.client is None:
        raise UsageError("This QdrantVectorStore has only an `aclient`. Give it a `client` too.")
    return ServerQdrantStore(store.client, store.collection_name, dense_vector_name=store.dense_vector_name)
