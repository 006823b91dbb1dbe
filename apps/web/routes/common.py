"""What every route is given, and how one fails."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.routing import APIRoute
from htpy import Node

from alexandria_li import AlexandriaError, Desk, UsageError

from ..access import OWNER
from ..answering import Answering
from ..failures import explain
from ..librarian import Librarian
from ..panes import html


async def _librarian(request: Request) -> Any:
    return request.app.state.librarian


async def _answering(request: Request) -> Any:
    return request.app.state.answering


async def _desk(request: Request) -> Desk:
    librarian: Librarian = request.app.state.librarian
    return librarian.library.desk(librarian.person_of(request.headers))


async def _is_owner(request: Request) -> bool:
    librarian: Librarian = request.app.state.librarian
    return librarian.person_of(request.headers) == OWNER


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
                return PlainTextResponse(explain(error), _status_of(error))

        return explaining


def _status_of(error: Exception) -> int:
    if not isinstance(error, AlexandriaError):
        return 500
    return 404 if isinstance(error, LookupError) else 400 if isinstance(error, UsageError) else 503


def new_router(prefix: str = "/desk") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_ExplainingRoute)


def view(content: Node) -> Response:
    return HTMLResponse(html(content), headers={"Cache-Control": "no-store"})


def download(name: str, text: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return Response(text, media_type="text/csv" if name.endswith(".csv") else "text/markdown", headers=headers)
