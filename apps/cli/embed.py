"""`alexandria embed`."""

from typing import Annotated

import typer

import alexandria_li
from alexandria_li.display import counted

from .common import AsJson, Collection, Location, open_library, out, plain, print_json
from .progress import WorkBar

_BOOKS_NAMED = 5


def embed(
    books: Annotated[
        list[str] | None, typer.Argument(metavar="BOOK", help="Only these. Default: all, asked-about ones first.")
    ] = None,
    muvera: Annotated[
        bool, typer.Option("--muvera", help="Also store the encodings that make --late-interaction quick.")
    ] = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Add the vectors that `ingest --embed-later` left out. Questions can go on meanwhile, and it can be resumed."""
    with open_library(library, collection) as opened, WorkBar() as bar:

        def show(progress: "alexandria_li.EmbedProgress") -> None:
            done, total = progress.books_done, progress.books_total
            bar.log_milestone(done, total, "books", progress.outlook)
            bar.move(progress.title, done, total, progress.passages_done, progress.passages_total, progress.outlook)

        report = opened.embed(books or None, muvera=muvera, on_progress=show)
    if as_json:
        print_json(report.to_dict())
    else:
        out.print(plain(_outcome(report, muvera)), soft_wrap=True)


def _outcome(report: "alexandria_li.EmbedReport", muvera: bool) -> str:
    titles = [entry["book_title"] for entry in report.embedded]
    named = "; ".join(titles) if len(titles) <= _BOOKS_NAMED else counted(len(titles), "book")
    done = f"Embedded{', with MUVERA encodings' if muvera else ''}: {named}" if titles else "There was nothing to embed"
    left = f"{counted(report.remaining, 'book')} to go" if report.remaining else "Every book has its vectors"
    return f"{done}. {left}."
