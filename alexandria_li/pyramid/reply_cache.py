"""A model's replies, kept by content, so that none is paid for twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Protocol

from llama_index.core.storage.kvstore import SimpleKVStore
from llama_index.core.storage.kvstore.types import BaseKVStore

from alexandria_li.nodes import Level
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.points import Point

_COLLECTION = "summary_replies"


class Replies(Protocol):
    def get(self, keys: Sequence[str]) -> dict[str, str]: ...

    def put(self, key: str, text: str) -> None: ...


@dataclass(frozen=True)
class StoredReplies:
    """Points without vectors in the library itself. Having no `book_id`, they outlive a re-ingest."""

    store: PointStore
    book_id: str
    reuses: bool = True  # False: each is asked for again, and stays until its successor has come.

    def get(self, keys: Sequence[str]) -> dict[str, str]:
        return {key: payload["reply"] for key, payload in self.store.payloads(keys).items()} if self.reuses else {}

    def put(self, key: str, text: str) -> None:
        payload = {"id": key, "chunk_level": Level.REPLY.value, "parent_id": self.book_id, "reply": text}
        with self.store.writing():
            self.store.upsert([Point(key, payload)])
            self.store.flush()


class KeyValueReplies:
    """Replies in any LlamaIndex key-value store, by default an empty one in memory."""

    def __init__(self, cache: BaseKVStore | None = None) -> None:
        self._cache, self._lock = cache or SimpleKVStore(), Lock()

    def get(self, keys: Sequence[str]) -> dict[str, str]:
        return {key: found["reply"] for key in keys if (found := self._cache.get(key, _COLLECTION))}

    def put(self, key: str, text: str) -> None:
        with self._lock:
            self._cache.put(key, {"reply": text}, _COLLECTION)
