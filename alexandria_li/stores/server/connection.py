"""Calls to a Qdrant server: the way there, a time limit and a few retries."""

import json
import logging
import math
import re
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TypeVar
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import httpx
from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from alexandria_li.addresses import port_of, prefer_ipv4
from alexandria_li.errors import UsageError
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.server.failures import (
    NotReadyError,
    Route,
    ServerError,
    explain,
    may_pass,
    proxy_variable,
    status_of,
)

logger = logging.getLogger(__name__)

_T = TypeVar("_T")

_DEFAULT_PORT = 6333
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONGEST_PAUSE_SECONDS = 10
_RESTART_SECONDS = 1.0  # A node that answered more recently than this cannot have been away and missed a write.
_READY_POLL_SECONDS = 0.25
# The client would open a connection for each request to this machine. Qdrant drops an idle one after 5 seconds.
_KEEP_ALIVE = httpx.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=4)
# To a proxy that HTTP_PROXY names, these addresses would mean its own machine.
_NO_PROXY = dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"])
_backoff = wait_random_exponential(multiplier=0.25, max=_LONGEST_PAUSE_SECONDS)
_local_locks: WeakKeyDictionary[QdrantClient, threading.Lock] = WeakKeyDictionary()


class Connection:
    """To the server at a URL, or through a client of the caller's, which is never closed here."""

    def __init__(self, server: str | QdrantClient, settings: AlexandriaSettings) -> None:
        self._settings = settings
        self._owns_client = isinstance(server, str)
        self._client: QdrantClient | None = None
        self._exclusive: AbstractContextManager[object] = nullcontext()
        self.is_local_mode = False
        self.is_replicated = False  # Whoever reads the collection's layout sets it.
        self._heard_at = -math.inf
        if isinstance(server, str):
            self.address = _checked_url(server)
            self._client = self._connect()
            return
        self._client, options = server, server.init_options
        self.is_local_mode = bool(options.get("path")) or options.get("location") == ":memory:"
        local_place = str(options.get("path") or ":memory:")
        self.address = local_place if self.is_local_mode else server.http.client.host.rstrip("/")
        if self.is_local_mode:  # It is not made for threads.
            self._exclusive = _local_locks.setdefault(server, threading.Lock())

    @property
    def client(self) -> QdrantClient:
        client = self._client = self._client or self._connect()
        return client

    def call(self, action: Callable[[QdrantClient], _T]) -> _T:
        """`action` must be safe to repeat, since a request that timed out may still have been carried out."""
        client = self.client

        def attempt() -> _T:
            if self.is_replicated and time.monotonic() - self._heard_at > _RESTART_SECONDS:
                self._await_catching_up(client)
            try:
                with self._exclusive:
                    result = action(client)
            except Exception:
                self._heard_at = -math.inf
                raise
            if self.is_replicated:  # Until that is known, nobody has asked whether the node is ready.
                self._heard_at = time.monotonic()
            if isinstance(result, models.UpdateResult) and result.status == models.UpdateStatus.WAIT_TIMEOUT:
                raise TimeoutError
            return result

        attempts = stop_after_attempt(self._settings.alexandria_qdrant_retries + 1)
        try:
            return Retrying(stop=attempts, wait=_pause, retry=retry_if_exception(may_pass), reraise=True)(attempt)
        except Exception as error:
            kind, message = explain(error, self._route(client))
            # The cause is not chained, because a proxy may quote the request, key and all.
            raise kind(self._without_key(message), status_of(error), may_pass(error)) from None

    def version(self) -> tuple[int, int] | None:
        """The server's major and minor version, if it tells. A proxy may keep that route to itself."""
        if self.is_local_mode:
            return None
        try:
            found = re.match(r"v?(\d+)\.(\d+)", self.call(lambda client: client.info()).version)
        except ServerError as error:
            if error.may_pass:
                raise
            return None
        return (int(found[1]), int(found[2])) if found else None

    def close(self) -> None:
        """A later call connects again."""
        if self._owns_client and (client := self._client):
            self._client = None
            client.close()

    def _await_catching_up(self, client: QdrantClient) -> None:
        """Wait while the node is not ready. One that has just restarted serves its stale replicas as current.

        Qdrant's read consistency is no cure: it leaves out each point on which replicas differ, so that a
        book would seem to be gone, and it fails while one of two replicas is away.
        """
        deadline = time.monotonic() + self._settings.alexandria_qdrant_timeout
        while not _is_ready(client):
            if time.monotonic() > deadline:
                raise NotReadyError
            time.sleep(_READY_POLL_SECONDS)

    def _route(self, client: QdrantClient) -> Route:
        is_direct = self.is_local_mode or (self._owns_client and urlsplit(self.address).hostname in _LOOPBACK)
        return Route(
            self.address, client.init_options.get("grpc_port"), None if is_direct else proxy_variable(self.address)
        )

    def _connect(self) -> QdrantClient:
        key, url = self._key(), urlsplit(self.address)
        if key and not re.fullmatch(r"[ -~]+", key):
            raise UsageError("QDRANT_API_KEY holds characters that no key has. Copy it again.")
        if key and url.scheme == "http" and url.hostname not in _LOOPBACK:
            logger.warning("QDRANT_API_KEY travels unencrypted to %s. Use https if you can.", self.address)
        return QdrantClient(
            url=prefer_ipv4(self.address),
            limits=_KEEP_ALIVE,
            mounts=_NO_PROXY,
            headers={"api-key": key} if key else None,
            timeout=self._settings.alexandria_qdrant_timeout,
            check_compatibility=False,  # It warns of any server two versions off, and old ones work.
        )

    def _key(self) -> str:
        secret = self._settings.qdrant_key_for(self.address) if self._owns_client else None
        return secret.get_secret_value().strip() if secret else ""

    def _without_key(self, message: str) -> str:
        key = self._key() or self.client.init_options.get("api_key")
        return message.replace(key, "***") if key else message


def _is_ready(client: QdrantClient) -> bool:
    """True also if a proxy keeps the route to itself, since such a proxy sends requests to ready nodes alone."""
    try:
        client.http.service_api.readyz()
    except UnexpectedResponse as error:
        return error.status_code != httpx.codes.SERVICE_UNAVAILABLE
    except json.JSONDecodeError:  # The answer is plain text.
        pass
    except ResponseHandlingException as error:
        # A gRPC client may have no way to the REST port.
        if isinstance(error.source, httpx.TransportError) and not client.init_options.get("prefer_grpc"):
            raise
    return True


def _checked_url(text: str) -> str:
    if "@" in text or "?" in text:
        raise UsageError("A Qdrant URL takes no password or query. Put the key in QDRANT_API_KEY.")
    with suppress(ValueError):
        url = urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.hostname and " " not in url.netloc:
            port = "" if url.port else f":{port_of(url, _DEFAULT_PORT)}"
            return f"{url.scheme}://{url.netloc.lower().rstrip(':')}{port}{url.path.rstrip('/')}"
    raise UsageError(f"{text!r} is not the URL of a Qdrant server. One looks like http://localhost:6333.")


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after_s", 0)
    return min(max(float(asked), _backoff(state)), _LONGEST_PAUSE_SECONDS)
