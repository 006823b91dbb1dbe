"""The routes for other programs: OpenAI's chat API, JSON with the names of the Python calls, and MCP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.util import find_spec

from fastapi import FastAPI
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from alexandria_li import Library

from . import json_routes, openai_chat
from .common import new_app


class Api:
    """They go behind the web app's guard, which says in `request.user` which guest is asking, if any."""

    def __init__(self, library: Library) -> None:
        self._library, self._mcp = library, None
        if find_spec("mcp"):
            from ..mcp_server import build_server

            self._mcp = build_server(library)

    def add_to(self, app: FastAPI) -> None:
        app.mount("/v1", new_app(self._library, openai_chat.router))
        app.mount("/api", new_app(self._library, json_routes.router))
        app.router.routes.append(Route("/mcp", _ForTheOwner(self._mcp_app())))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._mcp.session_manager.run() if self._mcp else nullcontext():
            yield

    def _mcp_app(self) -> ASGIApp:
        if not self._mcp:
            return PlainTextResponse('MCP needs an extra. Run: pip install "alexandria-li[mcp]"', 501)
        from mcp.server.transport_security import TransportSecuritySettings

        unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # The guard checks the host.
        return self._mcp.streamable_http_app(stateless_http=True, json_response=True, transport_security=unchecked)


class _ForTheOwner:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = PlainTextResponse("These tools read the owner's notes, so they need the owner's password.", 403)
        await (refusal if scope["user"] else self._app)(scope, receive, send)
