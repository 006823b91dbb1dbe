"""Qdrant's REST routes on loopback, served from qdrant-client's local mode, with failures on demand.

It is strict where a real server is and local mode is not: it wants its key, refuses a facet without an
index, and returns retrieved points in an order of its own. With `is_strict` it also refuses a filter on a
field without an index, as Qdrant Cloud does.
"""

import json
import re
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from pydantic_core import to_json
from qdrant_client import QdrantClient, models

_DONE = {"operation_id": 0, "status": "completed"}
_STRICT = {"enabled": True, "unindexed_filtering_retrieve": False, "unindexed_filtering_update": False}
_NO_INDEX = (
    'Bad request: Index required but not found for "{}" of one of the following types: [keyword]. '
    "Help: Create an index for this key or use a different filter."
)
_BATCHES = {
    "PUT points": ("points", "upsert_max_batchsize", "upsert limit"),
    "PUT points/vectors": ("points", "upsert_max_batchsize", "update limit"),
    "POST points/query/batch": ("searches", "search_max_batchsize", "search batch size"),
}
_READS = re.compile(r"GET .*|POST (points|points/scroll|points/count|points/query.*|facet)")


@dataclass
class Fault(Exception):
    """What happens to a request. With no `status` it is served, after `delay`.

    With `is_applied` it is carried out before it fails, as when only the reply is lost.
    """

    status: int | None = None
    message: str = "Service unavailable"
    delay: float = 0
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None
    is_applied: bool = False


class MockQdrant:
    """`faults` meet the next requests, and after them `fault_for(route, body)` decides.

    To hold a write back, keep its route and body in `fault_for`, fail it, and `apply` it later.
    """

    def __init__(self, tls=None):
        self.local = QdrantClient(":memory:")
        self.api_key = None
        self.version = "1.19.0"
        self.connections = 0
        self.is_strict = False
        self.is_ready = True
        self.replicas = {}
        self.strict_modes = {}
        self.queries = []
        self.faults = deque()
        self.fault_for = lambda route, body: None
        self.requests = []
        self.indexes = defaultdict(dict)
        self.quantization = {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def writes(self):
        return [route for route, _ in self.requests if not _READS.fullmatch(route)]

    @property
    def can_add_vectors(self):
        return self.version >= "1.18"

    def bodies(self, route):
        return [body for each, body in self.requests if each == route]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, path, key, body):
        if parts := re.fullmatch(r"/collections/([^/]+)/?(.*)", path):
            name, route = unquote(parts[1]), f"{method} {parts[2]}"
        elif path in ("/", "/readyz"):
            name, route = None, f"{method} {path}"
        else:
            raise Fault(404, raw=b"")
        self.requests.append((route, body))
        if fault := self.faults.popleft() if self.faults else self.fault_for(route, body):
            time.sleep(fault.delay)
            if fault.status:
                if fault.is_applied:
                    self.apply(name, route, body)
                raise fault
        if self.api_key and key != self.api_key:
            raise Fault(401, f"Invalid API key: {key}")
        return self.apply(name, route, body)

    def apply(self, name, route, body):
        """Carry out a request to the collection `name` now. It is not recorded, and meets no fault."""
        if route == "GET /":
            return {"title": "qdrant", "version": self.version}
        if route == "GET /readyz":
            raise (
                Fault(200, raw=b"all shards are ready")
                if self.is_ready
                else Fault(503, raw=b"some shards are not ready")
            )
        with self._lock:
            if route not in ("GET exists", "PUT ") and not self.local.collection_exists(name):
                raise Fault(404, f"Not found: Collection `{name}` doesn't exist!")
            self._check_strict_mode(name, route, body)
            try:
                return self._serve(name, route, deepcopy(body))
            except (ValueError, KeyError) as error:
                raise Fault(400, f"Wrong input: {error}") from error

    def _strict_mode(self, name):
        return _STRICT if self.is_strict else self.strict_modes.get(name)

    def _check_strict_mode(self, name, route, body):
        strict = self._strict_mode(name) or {}
        rule = "unindexed_filtering_retrieve" if _READS.fullmatch(route) else "unindexed_filtering_update"
        for key, is_by_value in _filtered_keys(body) if strict.get(rule) is False else ():
            if (kind := self.indexes[name].get(key)) is None or (is_by_value and kind == "text"):
                raise Fault(400, _NO_INDEX.format(key))
        if route in _BATCHES:
            items, setting, called = _BATCHES[route]
            if (length := len(body[items])) > strict.get(setting, length):
                raise Fault(400, f'Bad request: Limit exceeded {length} > {strict[setting]} for "{called}".')

    def _serve(self, name, route, body):
        local = self.local
        match route:
            case "GET exists":
                return {"exists": local.collection_exists(name)}
            case "GET ":
                info = local.get_collection(name).model_dump(mode="json")
                indexes = {key: {"data_type": kind, "points": 0} for key, kind in self.indexes[name].items()}
                info["config"]["quantization_config"] = self.quantization.get(name)
                info["config"]["params"]["replication_factor"] = self.replicas.get(name) or 1
                info["config"]["strict_mode_config"] = self._strict_mode(name)
                return info | {"payload_schema": indexes}
            case "PUT ":
                request = models.CreateCollection(**body)
                self.quantization[name] = body.get("quantization_config")
                self.replicas[name] = request.replication_factor
                return local.create_collection(name, request.vectors, request.sparse_vectors)
            case "PATCH " if "strict_mode_config" in body:
                self.strict_modes[name] = body["strict_mode_config"]
                return True
            case "PATCH " if "sparse_vectors" in body:
                request = models.UpdateCollection(**body)
                return local.update_collection(name, sparse_vectors_config=request.sparse_vectors)
            case "PATCH ":
                self.quantization[name] = body["quantization_config"]
                return True
            case "DELETE ":
                self.indexes.pop(name, None)
                return local.delete_collection(name)
            case "PUT index":
                kind = body["field_schema"]
                self.indexes[name][body["field_name"]] = kind if isinstance(kind, str) else kind["type"]
                return _DONE
            case "PUT points":
                request = models.PointsList(**body)
                return local.upsert(
                    name, request.points, update_filter=request.update_filter, update_mode=request.update_mode
                )
            case "POST points/payload":
                request = models.SetPayload(**body)
                return local.set_payload(name, request.payload, request.filter, request.key)
            case "PUT points/vectors":
                request = models.UpdateVectors(**body)
                try:
                    return local.update_vectors(name, request.points, update_filter=request.update_filter)
                except KeyError as error:
                    raise Fault(404, f"Not found: No point with id {error.args[0]} found") from error
            case "POST points/vectors/delete":
                request = models.DeleteVectors(**body)
                return local.delete_vectors(name, request.vector, request.filter)
            case "POST points/delete":
                return local.delete(name, models.FilterSelector(**body))
            case "POST points":
                request = models.PointRequest(**body)
                return local.retrieve(name, request.ids, request.with_payload, request.with_vector)[::-1]
            case "POST points/scroll":
                request = models.ScrollRequest(**body)
                points, offset = local.scroll(
                    name,
                    request.filter,
                    request.limit,
                    offset=request.offset,
                    with_payload=request.with_payload,
                    with_vectors=request.with_vector,
                )
                return {"points": points, "next_page_offset": offset}
            case "POST points/count":
                return local.count(name, models.CountRequest(**body).filter)
            case "POST points/query":
                return self._serve(name, "POST points/query/batch", {"searches": [body]})[0]
            case "POST points/query/batch":
                searches = [models.QueryRequest(**each | {"params": None}) for each in body["searches"]]
                return local.query_batch_points(name, searches)
            case "POST facet" if body["key"] in self.indexes[name]:
                request = models.FacetRequest(**body)
                return local.facet(name, request.key, request.filter, request.limit)
            case "POST facet":
                raise Fault(400, "Wrong input: No appropriate index for faceting")
            case _ if route.startswith("PUT vectors/") and self.can_add_vectors:
                config = (models.DenseVectorNameConfig if "dense" in body else models.SparseVectorNameConfig)(**body)
                return local.create_vector_name(name, route.removeprefix("PUT vectors/"), config)
        raise Fault(404, raw=b"")


def _filtered_keys(part):
    if isinstance(part, dict):
        if "is_empty" in part or part.keys() & {"match", "range"}:
            yield part.get("is_empty", part)["key"], "is_empty" not in part and "text" not in part.get("match", ())
        part = [value for key, value in part.items() if key not in ("points", "payload", "query")]
    for each in part if isinstance(part, list) else ():
        yield from _filtered_keys(each)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # Which keeps connections open.
    disable_nagle_algorithm = True

    def setup(self):
        self.server.mock.connections += 1
        super().setup()

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.mock.queries.append(urlsplit(self.path).query)
        try:
            result = self.server.mock.answer(self.command, urlsplit(self.path).path, self.headers.get("api-key"), body)
            status, headers = 200, {}
            content = to_json(result if self.path == "/" else {"result": result, "status": "ok", "time": 0})
        except Fault as fault:
            status, headers = fault.status, fault.headers
            content = to_json({"status": {"error": fault.message}}) if fault.raw is None else fault.raw
        with suppress(ConnectionError):  # A client that has timed out is gone.
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
