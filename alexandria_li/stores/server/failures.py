"""What a failed call to a Qdrant server means: whether it may pass, its cause, and its remedy."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import grpc
import httpx
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from alexandria_li.errors import StoreError

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)  # A cluster says 500 while a replica is away.
_STATUS_OF_GRPC = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "UNIMPLEMENTED": 405,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
_NO_COLLECTION = re.compile(r"Collection \S.* (doesn't exist|not found)")
_NO_INDEX = re.compile(r'Index required but not found(?: for "(.+?)" of)?')
# The limit on a request's bytes, over REST and gRPC, and those of strict mode on the length of a batch.
_TOO_LARGE = re.compile(
    r'larger than (allowed|max)|length too large|Limit exceeded .*"(up\w+ limit|search batch size)"'
)
_REST_PORT = "the REST port, usually 6333"


class ServerError(StoreError):
    """`status` is the HTTP status, if the server got as far as giving one."""

    def __init__(self, message: str, status: int | None = None, may_pass: bool = False) -> None:
        super().__init__(message)
        self.status, self.may_pass = status, may_pass


class NoCollectionError(ServerError):
    """The server itself says so, unlike a proxy that answers 404 to a wrong path."""


class NoPointError(ServerError):
    """A point that was to be changed is not there."""


class NoIndexError(ServerError):
    """Strict mode refuses a filter on the field `key`."""

    @property
    def key(self) -> str | None:
        return found[1] if (found := _NO_INDEX.search(str(self))) else None


class OversizeError(ServerError):
    """A smaller request may be taken."""


class TimeLimitError(ServerError):
    """The request may still be carried out."""


class NotReadyError(Exception):
    """The node has not caught up with its cluster."""


@dataclass(frozen=True)
class Route:
    """The way to a server. `proxy_variable` names the environment variable of a proxy that is on it."""

    address: str
    grpc_port: int | None
    proxy_variable: str | None


def proxy_variable(url: str) -> str | None:
    """The environment variable that sends requests for this URL through a proxy, if one does."""
    parts, proxies = urlsplit(url), getproxies()
    scheme = next((each for each in (parts.scheme, "all") if proxies.get(each)), None)
    return f"{scheme.upper()}_PROXY" if scheme and not proxy_bypass(parts.netloc) else None


def status_of(error: BaseException) -> int | None:
    """The HTTP status, or the one that a gRPC code stands for."""
    if isinstance(error, ResourceExhaustedResponse):
        return 429
    if isinstance(error, grpc.RpcError):
        return _STATUS_OF_GRPC.get(error.code().name)
    return error.status_code if isinstance(error, UnexpectedResponse) else None


def may_pass(error: BaseException) -> bool:
    """Whether the same request may succeed later."""
    if _is_oversize(error) or _is_untrusted(error):
        return False
    return status_of(error) in _TRANSIENT_STATUSES or isinstance(_cause(error), httpx.TransportError | TimeoutError)


def explain(error: Exception, route: Route) -> tuple[type[ServerError], str]:
    """The kind of failure, and one line with its cause and remedy."""
    kind, said = _from_answer(error) or _from_silence(error, route)
    # Behind a proxy, whatever Qdrant did not say itself may be the proxy's doing.
    if route.proxy_variable and not _qdrants_words(error) and not isinstance(error, NotReadyError):
        said += (
            f" {route.proxy_variable} sends this request through a proxy. "
            f"To go direct, add {urlsplit(route.address).hostname} to NO_PROXY."
        )
    return kind, f"Qdrant at {route.address} {said}"


def _from_answer(error: Exception) -> tuple[type[ServerError], str] | None:
    """None if nothing answered in time."""
    status, detail = status_of(error), _detail(error)
    if isinstance(_cause(error), httpx.TransportError | TimeoutError) or status in (408, 504) or _is_grpc_away(error):
        return None
    if isinstance(error, NotReadyError):
        return ServerError, "is still catching up with its cluster. Try again later, or use another node's address."
    if _is_oversize(error):
        return OversizeError, (
            f"refused a request as too large ({detail}). Raise its `service.max_request_size_mb`, or the limit of "
            "the proxy before it."
        )
    if status in (401, 403):
        return ServerError, f"refused access ({detail}). Set QDRANT_API_KEY to a key that allows this."
    if status in _TRANSIENT_STATUSES:
        return ServerError, f"is busy or failing ({status}: {detail}). See its log, and try again."
    if _NO_COLLECTION.search(detail):
        return NoCollectionError, f"no longer has the collection ({detail}). Check its name, and run this again."
    if "No point with id" in detail or isinstance(error, KeyError):  # As local mode says it.
        return NoPointError, f"no longer has a point that was to be changed ({detail}). Run this again."
    if status == 404 or isinstance(error, ResponseHandlingException | json.JSONDecodeError):
        return ServerError, (
            f"gave no answer that can be used ({detail}). Check the path in the address, and that this is "
            f"{_REST_PORT}, of Qdrant 1.12 or later."
        )
    if _NO_INDEX.search(detail):
        return NoIndexError, f"filters only by indexed fields ({detail})."
    return ServerError, f"refused a request ({detail}). See its log, and check its limits and free space."


def _from_silence(error: Exception, route: Route) -> tuple[type[ServerError], str]:
    cause, detail, url = _cause(error), _detail(error), urlsplit(route.address)
    if isinstance(cause, httpx.TimeoutException | TimeoutError) or status_of(error) in (408, 504):
        kind = ServerError if isinstance(cause, httpx.ConnectTimeout) else TimeLimitError
        return kind, "did not answer in time. Try again, or raise ALEXANDRIA_QDRANT_TIMEOUT."
    if _is_grpc_away(error):
        return ServerError, (
            f"cannot be reached by gRPC on port {route.grpc_port} ({detail}). "
            "Check that the server is running, and that this port is open."
        )
    if _is_untrusted(error):
        return ServerError, (
            f"has a certificate that is not trusted here ({detail}). Use the host name that it was made for. "
            "If it is a private one, set SSL_CERT_FILE to the file of the authority that signed it."
        )
    if isinstance(cause, httpx.ConnectError) and "SSL" in detail:
        return ServerError, f"does not speak https there ({detail}). Try http://, and check that this is {_REST_PORT}."
    if isinstance(cause, httpx.RemoteProtocolError | httpx.ReadError | httpx.WriteError):
        encrypted = ", and whether it wants https://" if url.scheme == "http" else ""
        return ServerError, (
            f"took the connection but gave no HTTP answer ({detail}). Unless it has just stopped, check that this "
            f"is {_REST_PORT}, and not the gRPC port, usually 6334{encrypted}."
        )
    is_default = url.netloc.endswith(":443")
    port = " An https address without a port means 443, and Qdrant's own port is 6333." if is_default else ""
    return ServerError, f"cannot be reached ({detail}). Check the address, and that the server is running.{port}"


def _is_oversize(error: BaseException) -> bool:
    return status_of(error) == httpx.codes.REQUEST_ENTITY_TOO_LARGE or bool(_TOO_LARGE.search(_detail(error)))


def _is_untrusted(error: BaseException) -> bool:
    return "CERTIFICATE_VERIFY_FAILED" in _detail(error)


def _is_grpc_away(error: BaseException) -> bool:
    return isinstance(error, grpc.RpcError) and error.code() == grpc.StatusCode.UNAVAILABLE


def _cause(error: BaseException) -> BaseException:
    return error.source if isinstance(error, ResponseHandlingException) else error


def _qdrants_words(error: BaseException) -> str | None:
    if isinstance(error, UnexpectedResponse):
        with suppress(ValueError, KeyError, TypeError):
            return str(json.loads(error.content)["status"]["error"])
    if isinstance(error, grpc.RpcError) and not _is_grpc_away(error):
        return str(error.details())
    return str(error) if isinstance(error, ResourceExhaustedResponse) else None


def _detail(error: BaseException) -> str:
    text = str(error.details() if isinstance(error, grpc.RpcError) else _cause(error))
    if isinstance(error, UnexpectedResponse):
        text = _qdrants_words(error) or error.reason_phrase or str(error.status_code)
    return (text.strip().splitlines() or [type(error).__name__])[0]
