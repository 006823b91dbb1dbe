"""The ASGI app: the page, the routes that fill it, and the guard before them all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import gradio as gr
from fastapi import FastAPI, Response

from alexandria_li import Library

from ..api import Api
from .access import Access, Guard
from .answering import Answering
from .jobs import Jobs
from .librarian import Librarian
from .metrics import exposition
from .page import build_page, theme
from .routes import books, conversations, notes, reading
from .upkeep import keep_up

_STATIC = Path(__file__).parent / "static"
_SCRIPTS = ("panes.js", "reader.js", "chat.js")  # They share one scope, and load before any control's event.
_SECONDS_TO_WIND_DOWN = 30
_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


def create_app(library: Library, access: Access, home: Path, *, embed: bool = False, watch: bool = False) -> FastAPI:
    """`home` is the folder for uploaded books and saved settings. `embed` and `watch` are the command's options."""
    librarian = Librarian(library, access, home)
    answering, api, upkeep = Answering(librarian), Api(library), Jobs()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if embed or watch:
            upkeep.start("Upkeep", lambda job: keep_up(librarian, job, embed=embed, watch=watch))
        async with api.running():
            yield
        await answering.stop_all()
        for jobs in (upkeep, librarian.embedding, librarian.jobs):
            await asyncio.to_thread(jobs.stop, _SECONDS_TO_WIND_DOWN)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_middleware(Guard, access=access)
    app.state.librarian, app.state.answering = librarian, answering
    for routes in (conversations, notes, books, reading):
        app.include_router(routes.router)
    api.add_to(app)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(exposition(), media_type=_PROMETHEUS_TEXT)

    @app.get("/manifest.json")  # Gradio's page asks for it, and Gradio answers 404.
    def manifest() -> dict[str, str]:
        return {"name": "Speaker's Corner"}

    gr.mount_gradio_app(
        app,
        build_page(librarian),
        "/",
        theme=theme(),
        css_paths=sorted(_STATIC.glob("*.css")),
        head=f"<script>{{{''.join((_STATIC / name).read_text(encoding='utf-8') for name in _SCRIPTS)}}}</script>",
        max_file_size=f"{access.max_upload_mb}mb",
        footer_links=[],
        # Each of these is on by default, or can be switched on by a variable meant for another app.
        show_error=False,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
    )
    return app
