"""The ASGI app: the page, the few routes beside it, and the guard before them all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import gradio as gr
from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from alexandria_li import AlexandriaError, Library, UnknownBookError

from .access import Access, Guard
from .librarian import Librarian
from .metrics import exposition
from .page import build_page, theme
from .panes import html
from .views.reader import chapter_page

_STATIC = Path(__file__).parent / "static"
_SECONDS_TO_WIND_DOWN = 30
_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


def create_app(library: Library, access: Access, home: Path) -> FastAPI:
    """`home` is the folder for uploaded books and saved settings."""
    librarian = Librarian(library, access, home)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(librarian.jobs.stop, _SECONDS_TO_WIND_DOWN)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_middleware(Guard, access=access)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(exposition(), media_type=_PROMETHEUS_TEXT)

    @app.get("/manifest.json")  # Gradio's page asks for it, and Gradio answers 404.
    def manifest() -> dict[str, str]:
        return {"name": "Speaker's Corner"}

    @app.get("/read/{node_id}")
    def read(node_id: str, start: int = 0, end: int = 0) -> Response:
        try:
            return HTMLResponse(_reading(library, node_id, start, end))
        except AlexandriaError as error:
            return PlainTextResponse(str(error), 404 if isinstance(error, UnknownBookError) else 503)

    gr.mount_gradio_app(
        app,
        build_page(librarian),
        "/",
        theme=theme(),
        css_paths=sorted(_STATIC.glob("*.css")),
        head=f"<script>{(_STATIC / 'stream.js').read_text(encoding='utf-8')}</script>",  # Before the first event.
        js=(_STATIC / "page.js").read_text(encoding="utf-8"),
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


def _reading(library: Library, node_id: str, start: int, end: int) -> str:
    """A chapter with a range marked, or a part of a chapter marked in it."""
    node = library.node(node_id)
    if node.get("parent_id") and "start" in node:
        node, start, end = library.node(node["parent_id"]), node["start"], node["end"]
    if node.get("chunk_level") != "parent":
        raise UnknownBookError("That is not part of a chapter, so there is nothing around it to read.")
    try:
        chapters = library.chapters(node["book_id"])
    except UnknownBookError:  # Nodes that a pipeline added have no manifest entry.
        chapters = []
    return html(chapter_page(node, chapters, max(start, 0), end))
