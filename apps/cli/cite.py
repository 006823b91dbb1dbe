"""`alexandria cite` and `alexandria highlights`: what Calibre knows of a book."""

from typing import Annotated

import typer
from rich.padding import Padding

from .common import AsJson, Collection, Location, err, open_library, out, plain, print_json
from .desk import Search
from .quote import print_link

_BOOK_HELP = "Its title, words from it, or its id."


def cite(
    book: Annotated[str, typer.Argument(metavar="BOOK", help=_BOOK_HELP)],
    style: Annotated[str, typer.Option(help="apa, mla, chicago or bibtex.")] = "apa",
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Print a book's entry for a bibliography."""
    with open_library(library, collection) as opened:
        reference = opened.reference(book, style)
    if as_json:
        print_json({"style": style.lower(), "reference": reference})
    else:
        out.print(plain(reference), soft_wrap=True)


def highlights(
    book: Annotated[str | None, typer.Argument(metavar="BOOK", help=_BOOK_HELP)] = None,
    search: Search = "",
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """List what you have highlighted in Calibre's viewer, with your notes."""
    with open_library(library, collection) as opened:
        found = opened.highlights(book, words=search)
    if as_json:
        print_json(found)
        return
    if not found:
        err.print("There are none." if search else "Calibre has no highlights for the books that were ingested.")
    for each in found:
        out.print(plain(each["label"], "bold"))
        print_link(each["link"])
        body = plain(each["text"].strip()) + plain(each["note"] and f"\n{each['note']}", "cyan")
        out.print(Padding(body, (0, 0, 1, 4), expand=False))
