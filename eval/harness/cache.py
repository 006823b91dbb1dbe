"""Slow results, kept on disk under a hash of everything that they depend on."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from threading import Lock

import numpy as np
from pydantic import Field

from alexandria_li.errors import UsageError
from alexandria_li.models.onnx import OnnxEmbedding


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


class Cache:
    """A folder for built files, and a table of values that threads and processes may share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        self._lock = Lock()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._table = sqlite3.connect(self.folder / "values.sqlite", timeout=60, check_same_thread=False)
            self._table.execute("PRAGMA journal_mode = WAL")
            self._table.execute("PRAGMA synchronous = NORMAL")
            self._table.execute("CREATE TABLE IF NOT EXISTS entry (key TEXT PRIMARY KEY, value BLOB)")
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"{folder} cannot hold the cache ({error}). Choose another --cache.") from None

    def get(self, key: str) -> bytes | None:
        with self._lock:
            row = self._table.execute("SELECT value FROM entry WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def update(self, entries: Mapping[str, bytes]) -> None:
        with self._lock, self._table:
            self._table.executemany("INSERT OR REPLACE INTO entry VALUES (?, ?)", entries.items())

    def close(self) -> None:
        self._table.close()


class CachedEmbedding(OnnxEmbedding):
    """The default embedder, which embeds no text twice. Queries are not cached, so latencies stay true."""

    cache: Cache = Field(exclude=True)

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        keys = {text: digest(self.model_name, self.precision, self.max_length, text) for text in texts}
        vectors = {key: vector for key in keys.values() if (vector := self.cache.get(key))}
        if missing := [text for text, key in keys.items() if key not in vectors]:
            rows = np.array(super()._get_text_embeddings(missing), dtype=np.float32)
            fresh = {keys[text]: row.tobytes() for text, row in zip(missing, rows, strict=True)}
            self.cache.update(fresh)
            vectors |= fresh
        return [np.frombuffer(vectors[keys[text]], dtype=np.float32).tolist() for text in texts]

    def _get_query_embedding(self, query: str) -> list[float]:
        return super()._get_text_embeddings([query])[0]
