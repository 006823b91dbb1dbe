"""One writer at a time on a server, which has no locks.

A writer stores a claim, which is a point without a vector, and then looks for others' claims. Of two
that do so at once, at least one sees the other and withdraws. The holder keeps changing its claim, and
one that a waiter has watched stand still is a dead writer's. No two machines compare their clocks.
"""

import logging
import random
import threading
import time
import uuid
from contextlib import suppress

from qdrant_client import models

from alexandria_li.errors import StoreError
from alexandria_li.nodes import Level
from alexandria_li.stores.filters import all_of, at_level, equals, has_id
from alexandria_li.stores.server.client_types import to_filter
from alexandria_li.stores.server.connection import Connection

logger = logging.getLogger(__name__)

CLAIMS = all_of(equals("state", "writing"), at_level(Level.LIBRARY))

_SILENCE_SECONDS = 30.0
_BEATS_IN_A_SILENCE = 6
_WAIT_SECONDS = 600.0
_POLL_SECONDS = 0.2


class Lease:
    """It is held from when it is made until `release`."""

    def __init__(self, connection: Connection, collection: str) -> None:
        self._connection, self._collection = connection, collection
        self._id = str(uuid.uuid4())
        self._released = threading.Event()
        try:
            self._acquire()
        except BaseException:
            self.release()
            raise
        self._renewed_at = time.time()  # Unlike the monotonic clock, it runs on while a laptop sleeps.
        threading.Thread(target=self._keep_alive, name="alexandria-lease", daemon=True).start()

    def confirm(self) -> None:
        """Call it before each write. It raises if this writer was taken for dead."""
        if time.time() - self._renewed_at > _SILENCE_SECONDS / 2:
            self._renew()

    def release(self) -> None:
        self._released.set()
        with suppress(StoreError):  # The claim then lapses, and the failure that matters is the caller's.
            self._delete([self._id])

    def _acquire(self) -> None:
        started = time.monotonic()
        first_seen: dict[tuple[str, object], float] = {}
        is_explained = False
        while (now := time.monotonic()) - started < _WAIT_SECONDS:
            rivals = self._rivals()
            first_seen = {claim: first_seen.get(claim, now) for claim in rivals}
            if dead := [claim for (claim, _), since in first_seen.items() if now - since > _SILENCE_SECONDS]:
                self._delete(dead)
            if not rivals:
                self._claim()
                if not self._rivals():
                    return
                self._delete([self._id])
            if now - started > _SILENCE_SECONDS / _BEATS_IN_A_SILENCE and not is_explained:
                is_explained = True
                logger.info("Waiting for another writer, or %d seconds if it has died", _SILENCE_SECONDS)
            time.sleep(random.uniform(0, 2 * _POLL_SECONDS))
        raise StoreError(
            f"Another process has kept {self._collection!r} at {self._connection.address} busy for too long. "
            "Try again, or stop that process if it is stuck."
        )

    def _keep_alive(self) -> None:
        while not self._released.wait(_SILENCE_SECONDS / _BEATS_IN_A_SILENCE):
            with suppress(StoreError):  # `confirm` tells the writer.
                self._renew()

    def _renew(self) -> None:
        now, own = time.time(), to_filter(has_id([self._id]))
        self._connection.call(lambda client: client.set_payload(self._collection, {"beat": now}, own))
        if not self._connection.call(lambda client: client.retrieve(self._collection, [self._id])):
            raise StoreError(
                f"This process lost touch with Qdrant at {self._connection.address}, and another writer took "
                "over. No stored book is harmed. Run this again to resume."
            )
        self._renewed_at = now

    def _claim(self) -> None:
        payload = {"chunk_level": Level.LIBRARY.value, "state": "writing"}
        claim = models.PointStruct(id=self._id, vector={}, payload=payload)
        self._connection.call(lambda client: client.upsert(self._collection, [claim]))

    def _rivals(self) -> list[tuple[str, object]]:
        claims, _ = self._connection.call(lambda client: client.scroll(self._collection, to_filter(CLAIMS)))
        return [(str(each.id), (each.payload or {}).get("beat")) for each in claims if each.id != self._id]

    def _delete(self, ids: list[str]) -> None:
        self._connection.call(lambda client: client.delete(self._collection, to_filter(has_id(ids))))
