"""What every route is given, and how one fails."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse, StreamingResponse
from fastapi.routing import APIRoute
from htpy import Node

from alexandria_li import Desk

from ...failures import explain, status_of
from ..access import OWNER
from ..answering import Answering
from ..librarian import Librarian
from ..panes import html

_SECONDS_BETWEEN_FRAMES = 0.1
_SECONDS_OF_A_STREAM = 5  # A browser has six connections for all its tabs, so they take turns.
_UNCACHED = {"Cache-Control": "no-store"}


async def _librarian(request: Request) -> Any:
    return request.app.state.librarian


async def _answering(request: Request) -> Any:
    return request.app.state.answering


async def _desk(request: Request) -> Desk:
    librarian: Librarian = request.app.state.librarian
    return librarian.library.desk(request.user)


async def _is_owner(request: Request) -> bool:
    return bool(request.user == OWNER)


TheLibrarian = Annotated[Librarian, Depends(_librarian)]
TheAnswering = Annotated[Answering, Depends(_answering)]
OwnDesk = Annotated[Desk, Depends(_desk)]
IsOwner = Annotated[bool, Depends(_is_owner)]


class _ExplainingRoute(APIRoute):
    """Whatever goes wrong, the page gets one line that it can show."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def explaining(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError:
                return PlainTextResponse("The server did not understand that. Reload the page.", 400)
            except Exception as error:
                return PlainTextResponse(explain(error), status_of(error))

        return explaining


def new_router(prefix: str = "/desk") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_ExplainingRoute)


def view(content: Node) -> Response:
    return HTMLResponse(html(content), headers=_UNCACHED)


def live_view(draw: Callable[[], Node], is_running: Callable[[], bool]) -> Response:
    """A view that is sent again whenever it changes. A zero ends each frame."""

    async def frames() -> AsyncIterator[str]:
        sent, deadline, goes_on = None, time.monotonic() + _SECONDS_OF_A_STREAM, True
        while goes_on:
            goes_on = is_running() and time.monotonic() < deadline  # First, so that the last frame has the outcome.
            if sent != (sent := await asyncio.to_thread(lambda: html(draw()).replace("\0", ""))):
                yield f"{sent}\0"
            await asyncio.sleep(_SECONDS_BETWEEN_FRAMES * goes_on)

    return StreamingResponse(frames(), media_type="text/html", headers=_UNCACHED | {"X-Accel-Buffering": "no"})


def download(name: str, text: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', **_UNCACHED}
    return Response(text, media_type="text/csv" if name.endswith(".csv") else "text/markdown", headers=headers)
