"""The `alexandria` command. Commands import the library when they run, so that `--help` is instant."""

import gc
import os
import sys
from typing import Annotated

import typer

from . import (
    ask,
    books,
    check,
    cite,
    concordance,
    desk,
    embed,
    evaluate,
    health,
    ingest,
    mcp,
    migrate,
    outline,
    quote,
    serve,
    similar,
    summarize,
    survey,
    transfer,
)
from .common import INTERRUPTED, guarded, set_up_streams
from .last_words import speaking_last_words

_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000

app = typer.Typer(
    help="Ask why and how questions of your books, and get answers with citations that you can check.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"alexandria {version('alexandria-li')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


for command in (
    *(ingest.ingest, embed.embed, ask.ask, quote.quote, summarize.summarize, serve.serve, mcp.mcp),
    *(survey.survey, concordance.concordance, check.check),
    *(similar.similar, cite.cite, cite.highlights, desk.conversations, desk.note, desk.notes),
    *(outline.outline, books.books, books.remove, health.health, health.repair, evaluate.evaluate),
    *(migrate.migrate, transfer.export, transfer.import_),
):
    app.command(command.__name__.rstrip("_"))(guarded(command))


def main() -> None:
    # Importing LlamaIndex makes a million objects that all stay. Searching them for cycles, as they come and again
    # on the way out, is a third of a short command's time.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    set_up_streams()
    try:
        with speaking_last_words():
            app(prog_name="alexandria", windows_expand_args=False)  # Or "Notes [12].md" and "%TITLE%" would change.
    except SystemExit as ending:
        if ending.code == INTERRUPTED:  # The library is closed, and a thread that is still embedding can go.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()
