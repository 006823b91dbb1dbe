"""`alexandria books` and `alexandria remove`."""

from typing import Annotated

import typer
from rich.table import Column, Table

from .common import (
    AsJson,
    Collection,
    Location,
    counted,
    err,
    open_library,
    out,
    plain,
    print_json,
)


def books(library: Location = None, collection: Collection = "alexandria", as_json: AsJson = False) -> None:
    """List the books in the library."""
    with open_library(library, collection, must_exist=False) as opened:
        entries = opened.books()
    if not entries:
        err.print(
            plain(f"There are no books in {opened.location} yet. Add some with `alexandria ingest PATH`."),
            soft_wrap=True,
        )
    if as_json:
        print_json(entries)
    elif entries:
        numbers = (Column(name, justify="right", no_wrap=True) for name in ("Chapters", "Passages"))
        table = Table(Column("Id", style="dim", min_width=8), "Title", "Author", "Domain", *numbers, box=None)
        for entry in entries:
            names = (entry["book_id"][:8], entry["book_title"], entry["author"], entry["domain"])
            table.add_row(*map(plain, names), f"{entry['parent_count']:,}", f"{entry['child_count']:,}")
        out.print(table)
        out.print(counted(len(entries), "book"), style="dim")


def remove(
    book: Annotated[str, typer.Argument(metavar="BOOK", help="Its whole title, or its id.")],
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Take a book out of the library. Its file is not touched."""
    with open_library(library, collection) as opened:
        entry = opened.remove(book)
    if as_json:
        print_json(entry)
    else:
        out.print(plain(f"Removed {entry['book_title']} ({counted(entry['child_count'], 'passage')})."))
