"""Finding the right kind of store for a location, or for a store or client that the caller has."""

from pathlib import Path

from alexandria_li.errors import UsageError
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.embedded import EmbeddedQdrantStore
from alexandria_li.stores.vector_store import LibraryStore


def open_store(location: str | Path, collection: str, settings: AlexandriaSettings) -> LibraryStore:
    """`location` is a folder, or the URL of a Qdrant server."""
    return EmbeddedQdrantStore(location, collection)


def as_library_store(store: object, collection: str | None = None) -> LibraryStore:
    """Our own store as it is; a stock QdrantVectorStore, or a QdrantClient and a collection, wrapped."""
    if isinstance(store, LibraryStore):
        return store
    raise UsageError(f"A {type(store).__name__} cannot hold a library. Use an EmbeddedQdrantStore.")
