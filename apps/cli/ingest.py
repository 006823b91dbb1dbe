"""`alexandria ingest`."""

from typing import Annotated

import typer

from alexandria_li import LLMError, Notice

from .common import FAILED, AsJson, Collection, Location, open_library, out, plain, print_error, print_json, with_remedy
from .consent import YesToCost
from .ingest_display import IngestDisplay
from .summarize import summarize_books

_NEXT_STEP = Notice(
    "upkeep", "You can ask now. The best search by meaning takes a second pass.", command="alexandria embed"
)


def ingest(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or Calibre libraries.")],
    domain: Annotated[str | None, typer.Option(help="A subject to file these books under.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only Calibre books with this tag. Repeatable.")] = None,
    author: Annotated[list[str] | None, typer.Option(help="Only Calibre books by this author. Repeatable.")] = None,
    calibre_id: Annotated[list[int] | None, typer.Option("--id", help="Only this Calibre book. Repeatable.")] = None,
    tag_domain: Annotated[
        list[str] | None,
        typer.Option(metavar="TAG[=DOMAIN]", help="File Calibre books with this tag under this domain. Repeatable."),
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Remove books that have gone from these folders.")] = False,
    prune_all: Annotated[
        bool, typer.Option("--prune-all", help="Prune, even where a subfolder's drive may only be away.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Rebuild books that have not changed too.")] = False,
    reread: Annotated[
        bool, typer.Option("--reread/--no-reread", help="Read again the books that an older version read.")
    ] = True,
    recut: Annotated[bool, typer.Option("--recut", help="Cut again the books that other settings cut.")] = False,
    embed_later: Annotated[
        bool, typer.Option("--embed-later", help="Make books searchable by keywords now, and leave vectors to `embed`.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="A line for each book, however many.")] = False,
    summarize: Annotated[bool, typer.Option("--summarize", help="Then build these books' pyramids.")] = False,
    yes: YesToCost = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Build the books on this Dask cluster.")
    ] = None,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Add books to the library, or bring them up to date."""
    pairs = (each.partition("=") for each in tag_domain or ())
    with open_library(library, collection, must_exist=False) as opened, IngestDisplay(verbose) as display:
        report = None
        try:
            report = opened.ingest(
                paths,
                domain=domain,
                tag_domains={name: given or name.lower() for name, _, given in pairs},
                tags=tag or (),
                authors=author or (),
                calibre_ids=calibre_id or (),
                prune=prune,
                prune_all=prune_all,
                force=force,
                reread=reread,
                recut=recut,
                embed=not embed_later,
                scheduler=scheduler,
                on_progress=display.show,
            )
        finally:
            display.finish(report)
        stored = {entry["book_id"]: entry for entry in (*report.added, *report.updated, *report.unchanged)}
        summaries, refusal = [], None
        try:
            summaries = summarize_books(opened, list(stored.values()), yes=yes) if summarize else []
        except LLMError as error:  # The books are in all the same, and that is still to be reported.
            print_error(refusal := error)
    if as_json:
        print_json(report.to_dict() | ({"summaries": summaries} if summarize else {}))
    else:
        outcomes = ["added", "updated", "unchanged", "failed", *(["removed"] if prune or prune_all else [])]
        totals = ", ".join(f"{len(getattr(report, outcome)):,} {outcome}" for outcome in outcomes)
        out.print(plain(f"{totals}. Library: {opened.location}"), soft_wrap=True)
        if any(entry["awaits_vectors"] for entry in stored.values()) and not summarize:
            out.print(plain(with_remedy(_NEXT_STEP), "dim"), soft_wrap=True)
    if report.failed or refusal or any(each["status"] == "failed" for each in summaries):
        raise typer.Exit(FAILED)
