"""The real embedder behind a cache on disk, since many tests embed the same books."""

import hashlib
import sqlite3
from contextlib import closing

import numpy as np

from alexandria_li import OnnxEmbedding


class CachedEmbedding(OnnxEmbedding):
    """`texts_embedded` counts what was asked for, cached or not."""

    database: str
    texts_embedded: int = 0

    def _get_text_embeddings(self, texts):
        self.texts_embedded += len(texts)
        keys = [hashlib.sha256(text.encode()).digest() for text in texts]
        with closing(sqlite3.connect(self.database, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            known = {
                key: row[0] for key in keys for row in cache.execute("SELECT vector FROM vectors WHERE key = ?", [key])
            }
            if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
                vectors = np.array(super()._get_text_embeddings(list(missing.values())), np.float32)
                fresh = {key: vector.tobytes() for key, vector in zip(missing, vectors, strict=True)}
                with cache:
                    cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", fresh.items())
                known |= fresh
        return [np.frombuffer(known[key], np.float32).tolist() for key in keys]
