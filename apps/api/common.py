"""What the JSON routes share: how they fail, and how they end when their client has gone."""

import asyncio
from collections.abc import Awaitable
from importlib.metadata import version
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from alexandria_li import AlexandriaError, Library, UsageError

from ..failures import explain, status_of

_T = TypeVar("_T")

_CLIENT_HAS_GONE = 499


async def _library(request: Request) -> Any:
    return request.app.state.library


TheLibrary = Annotated[Library, Depends(_library)]


def new_app(library: Library, router: APIRouter) -> FastAPI:
    # FastAPI's pages of documentation would load their scripts from another site.
    app = FastAPI(title="Alexandria", version=version("alexandria-li"), docs_url=None, redoc_url=None)
    app.state.library = library
    app.include_router(router)
    for kind in (AlexandriaError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _failure)
    return app


def _failure(_: Request, error: Exception) -> JSONResponse:
    """In OpenAI's form, which its clients show."""
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        error = UsageError(f"{'.'.join(map(str, problem['loc'][1:])) or 'The body'}: {problem['msg']}.")
    return JSONResponse({"error": {"message": explain(error), "type": type(error).__name__}}, status_of(error))


async def unless_hung_up(request: Request, work: Awaitable[_T]) -> _T:
    """The work's result. If the client goes first, the work is cancelled, and with it any paid call."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, gone = asyncio.ensure_future(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(_CLIENT_HAS_GONE)
        return working.result()
    finally:
        working.cancel()
        gone.cancel()
