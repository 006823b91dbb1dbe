"""Calls to a Qdrant server: a time limit, a few retries, and failures that say what to do."""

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
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from alexandria_li.addresses import prefer_ipv4
from alexandria_li.errors import StoreError, UsageError
from alexandria_li.settings import AlexandriaSettings

logger = logging.getLogger(__name__)

_T = TypeVar("_T")

_DEFAULT_PORT = 6333
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)  # A cluster says 500 while a replica is away.
_LONGEST_PAUSE_SECONDS = 10
_RESTART_SECONDS = 1.0  # A node that answered more recently than this cannot have been away and missed a write.
_READY_POLL_SECONDS = 0.25
_NO_COLLECTION = re.compile(r"Collection \S.* (doesn't exist|not found)")
# The client would open a connection for each request to this machine. Qdrant drops an idle one after 5 seconds.
_KEEP_ALIVE = httpx.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=4)
_backoff = wait_random_exponential(multiplier=0.25, max=_LONGEST_PAUSE_SECONDS)
_local_locks: WeakKeyDictionary[QdrantClient, threading.Lock] = WeakKeyDictionary()


class ServerError(StoreError):
    """`status` is the HTTP status, if the server got as far as giving one."""

    def __init__(self, message: str, status: int | None = None, may_pass: bool = False) -> None:
        super().__init__(message)
        self.status, self.may_pass = status, may_pass


class _NotReadyError(Exception):
    pass


class NoCollectionError(ServerError):
    """The server itself says so, unlike a proxy that answers 404 to a wrong path."""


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
            return Retrying(stop=attempts, wait=_pause, retry=retry_if_exception(_may_pass), reraise=True)(attempt)
        except Exception as error:
            message = _explain(error, f"Qdrant at {self.address}")
            # The cause is not chained, because a proxy may quote the request, key and all.
            kind = NoCollectionError if _NO_COLLECTION.search(_detail(error)) else ServerError
            raise kind(self._without_key(message), _status(error), _may_pass(error)) from None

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
                raise _NotReadyError
            time.sleep(_READY_POLL_SECONDS)

    def _connect(self) -> QdrantClient:
        key, url = self._key(), urlsplit(self.address)
        if key and not re.fullmatch(r"[ -~]+", key):
            raise UsageError("QDRANT_API_KEY holds characters that no key has. Copy it again.")
        if key and url.scheme == "http" and url.hostname not in _LOOPBACK:
            logger.warning("QDRANT_API_KEY travels unencrypted to %s. Use https if you can.", self.address)
        return QdrantClient(
            url=prefer_ipv4(self.address),
            limits=_KEEP_ALIVE,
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
    return True


def _checked_url(text: str) -> str:
    if "@" in text or "?" in text:
        raise UsageError("A Qdrant URL takes no password or query. Put the key in QDRANT_API_KEY.")
    with suppress(ValueError):
        url = urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.hostname and " " not in url.netloc:
            port = "" if url.port else f":{_DEFAULT_PORT}"
            return f"{url.scheme}://{url.netloc.lower().rstrip(':')}{port}{url.path.rstrip('/')}"
    raise UsageError(f"{text!r} is not the URL of a Qdrant server. One looks like http://localhost:6333.")


def _status(error: BaseException) -> int | None:
    if isinstance(error, ResourceExhaustedResponse):
        return 429
    return error.status_code if isinstance(error, UnexpectedResponse) else None


def _cause(error: BaseException) -> BaseException:
    return error.source if isinstance(error, ResponseHandlingException) else error


def _may_pass(error: BaseException) -> bool:
    return _status(error) in _TRANSIENT_STATUSES or isinstance(_cause(error), httpx.TransportError | TimeoutError)


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after_s", 0)
    return min(max(float(asked), _backoff(state)), _LONGEST_PAUSE_SECONDS)


def _explain(error: Exception, server: str) -> str:
    cause, status, detail = _cause(error), _status(error), _detail(error)
    if isinstance(error, _NotReadyError):
        return f"{server} is still catching up with its cluster. Try again later, or use another node's address."
    if isinstance(cause, httpx.TimeoutException | TimeoutError) or status in (408, 504):
        return f"{server} did not answer in time. Try again, or raise ALEXANDRIA_QDRANT_TIMEOUT."
    if isinstance(cause, httpx.TransportError):
        return f"{server} cannot be reached ({detail}). Check the address, and that the server is running."
    if status in (401, 403):
        return f"{server} refused access ({detail}). Set QDRANT_API_KEY to a key that allows this."
    if status in _TRANSIENT_STATUSES:
        return f"{server} is busy or failing ({status}: {detail}). See its log, and try again."
    if status == 404 or isinstance(error, ResponseHandlingException | json.JSONDecodeError):
        return (
            f"{server} gave no answer that can be used ({detail}). Check that the collection is still there, "
            "and that this is the REST port, usually 6333, of Qdrant 1.12 or later."
        )
    if "index required" in detail.lower():
        return f"{server} filters only by indexed fields. `alexandria migrate --apply --limit 0` adds the indexes."
    return f"{server} refused a request ({detail}). See its log, and check its limits and free space."


def _detail(error: Exception) -> str:
    text = str(_cause(error))
    if isinstance(error, UnexpectedResponse):
        text = error.reason_phrase or str(error.status_code)
        with suppress(ValueError, KeyError, TypeError):
            text = str(json.loads(error.content)["status"]["error"])
    return (text.strip().splitlines() or [type(error).__name__])[0]
