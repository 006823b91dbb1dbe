"""A scripted server on loopback that speaks OpenAI's protocol, with prices, for failures and for paid calls."""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "mock/model"


@dataclass
class Scripted:
    """One response. `error` goes in the body, or after the text of a stream, under this `status`."""

    text: str | None = ""
    finish_reason: str | None = "stop"
    status: int = 200
    error: dict | None = None
    headers: dict = field(default_factory=dict)
    seconds_per_word: float = 0
    tool_call: dict | None = None
    never_ends: bool = False  # It sends only the padding that keeps a connection open.


class MockLLM:
    """Replies with the items of `script`, then with `reply(prompt)`. `requests` has each request's body."""

    def __init__(self):
        self.script = deque()
        self.reply = lambda prompt: "Because of the silt [1]."
        self.requests = []
        self.hung_up = threading.Event()  # On a reply that never ends.
        self.context_length = 32_000
        self.prompt_tokens = 100
        self.prices, self.cost = {"prompt": "0.000001", "completion": "0.000002"}, 0.001
        self.routes = {}  # A server's own, beside OpenAI's: by path, a function from the request's body to the reply's.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def environment(self):
        return {"ALEXANDRIA_LLM_BASE_URL": self.url, "ALEXANDRIA_LLM_MODEL": MODEL}

    @property
    def prompts(self):
        return [_prompt(request) for request in self.requests]

    def llm(self, **settings):
        from alexandria_li import AlexandriaSettings
        from alexandria_li.models.llm import load_llm

        return load_llm(AlexandriaSettings(alexandria_llm_base_url=self.url, alexandria_llm_model=MODEL, **settings))

    def close(self):
        from alexandria_li.models import cards

        # What a server said is kept by its address, and another test's server may get this one's port.
        cards._fetch_model_cards.cache_clear()
        cards._fetch_loaded_window.cache_clear()
        self._server.shutdown()
        self._server.server_close()


def _prompt(request):
    return "\n\n".join(message.get("content") or "" for message in request["messages"])


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path != "/v1/models" or self.path in self.server.mock.routes:
            self._other_route(None)
            return
        mock = self.server.mock
        self._json({"data": [{"id": MODEL, "context_length": mock.context_length, "pricing": mock.prices}]})

    def do_POST(self):
        mock = self.server.mock
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            self._other_route(request)
            return
        mock.requests.append({**request, "authorization": self.headers["Authorization"], "headers": str(self.headers)})
        reply = mock.script.popleft() if mock.script else mock.reply(_prompt(request))
        reply = reply if isinstance(reply, Scripted) else Scripted(reply)
        tokens = {"prompt_tokens": mock.prompt_tokens, "completion_tokens": 10, "total_tokens": mock.prompt_tokens + 10}
        usage = tokens | ({"cost": mock.cost} if mock.cost else {})
        if "stream_options" in request and not request.get("stream"):
            self._json({"error": {"message": "stream_options is only allowed with stream"}}, 400)
        elif reply.never_ends:
            self._pad(request.get("stream"))
        elif reply.error and not (request.get("stream") and reply.text):
            self._json({"error": reply.error}, reply.status, reply.headers)
        elif request.get("stream"):
            self._stream(reply, usage if request.get("stream_options", {}).get("include_usage") else None)
        else:
            time.sleep(reply.seconds_per_word * len((reply.text or "").split()))
            message = {"role": "assistant", "content": reply.text}
            if reply.tool_call:
                message["tool_calls"] = [{"id": "call", "type": "function", "function": reply.tool_call}]
            self._json(
                {
                    "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
                    "usage": usage,
                }
            )

    def _other_route(self, request):
        route = self.server.mock.routes.get(self.path)
        self._json(route(request) if route else {"error": {"message": "Not Found"}}, 200 if route else 404)

    def _pad(self, is_stream):
        self._begin(200, {"Content-Type": "text/event-stream" if is_stream else "application/json"})
        try:
            while self.server.socket.fileno() >= 0:
                self.wfile.write(b": OPENROUTER PROCESSING\n\n" if is_stream else b"\n")
                time.sleep(0.02)
        except OSError:
            self.server.mock.hung_up.set()

    def _json(self, body, status=200, headers=None):
        self._begin(status, {"Content-Type": "application/json", **(headers or {})})
        self.wfile.write(json.dumps(body).encode())

    def _stream(self, reply, usage):
        def event(body):
            self.wfile.write(f"data: {json.dumps(body)}\n\n".encode())

        self._begin(200, {"Content-Type": "text/event-stream"})
        self.wfile.write(b": OPENROUTER PROCESSING\n\n")
        for index, word in enumerate((reply.text or "").split(" ")):
            time.sleep(reply.seconds_per_word)
            event({"choices": [{"index": 0, "delta": {"role": "assistant", "content": " " * bool(index) + word}}]})
        if reply.error:
            event({"error": reply.error})
        elif reply.finish_reason:
            event({"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish_reason}]})
            if usage:
                event({"choices": [], "usage": usage})
            self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
