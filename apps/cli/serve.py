"""`alexandria serve`."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import alexandria_li

from ..uploads import home_of
from .common import AsJson, Collection, Location, err, open_library, plain, print_json
from .extras import require_extra
from .handing_over import taking_commands

_SECONDS_FOR_OPEN_PAGES = 2


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 7860,
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs a password in ALEXANDRIA_WEB_PASSWORD.")
    ] = "127.0.0.1",
    root: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder from which people may add books. Repeatable."),
    ] = None,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="The largest file that may be uploaded.")] = 200,
    embed: Annotated[
        bool, typer.Option("--embed", help="Meanwhile add the vectors that `ingest --embed-later` left out.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Take in what Calibre gains or changes meanwhile.")] = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Open the library in a browser: ask, read and add books. Other programs can ask it too."""
    require_extra("ui", "gradio", "htpy")
    import uvicorn

    from ..web.access import Access

    access = Access.configured(host, tuple(each.expanduser() for each in root or ()), max_upload_mb)
    with (
        open_library(library, collection, must_exist=False) as opened,
        _listen(host, port) as listener,
        taking_commands(opened, library, collection),
    ):
        from ..web.server import create_app

        app = create_app(
            opened, access, home_of(library or opened.settings.alexandria_library), embed=embed, watch=watch
        )
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        err.print(
            plain(f"Speaker's Corner is at {url} (library: {opened.location}). Ctrl-C stops it."),
            soft_wrap=True,
        )
        if as_json:
            print_json({"url": url, "library": opened.location})
            sys.stdout.flush()
        config = uvicorn.Config(app, log_level="critical", ws="none", timeout_graceful_shutdown=_SECONDS_FOR_OPEN_PAGES)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise alexandria_li.AlexandriaError(
            f"Port {port} of {host} cannot be used ({cause}). Choose another with --port or --host."
        ) from None
