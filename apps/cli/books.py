"""`alexandria books` and `alexandria remove`."""

from collections.abc import Mapping
from typing import Annotated, Any, cast

import typer
from rich.table import Column, Table

from alexandria_li.text.words import counted
from alexandria_li.types import BookEntry

from ..book_search import remarks_on, with_legacy_books
from .common import (
    AsJson,
    Collection,
    Location,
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
        listed = with_legacy_books(entries, opened)
    if not listed:
        err.print(
            plain(f"There are no books in {opened.location} yet. Add some with `alexandria ingest PATH`."),
            soft_wrap=True,
        )
    if as_json:
        print_json(entries)
    elif listed:
        numbers = (Column(name, justify="right", no_wrap=True) for name in ("Chapters", "Passages"))
        table = Table(Column("Id", style="dim", min_width=8), "Title", "Author", "Domain", *numbers, box=None)
        for book in listed:
            table.add_row(*map(plain, _row(book)))
        out.print(table)
        out.print(counted(len(listed), "book"), style="dim")
    if legacy := len(listed) - len(entries):
        err.print(
            f"Stored as legacy chunks, with no manifest entry: {counted(legacy, 'book')}. See `alexandria migrate`.",
            soft_wrap=True,
        )


def _row(book: Mapping[str, Any]) -> list[str]:
    if "legacy_chunks" in book:
        return ["legacy", book["book_title"], "", "", "", f"{book['legacy_chunks']:,}"]
    remarks = ", ".join(remarks_on(cast(BookEntry, book)))
    names = (book["book_id"][:8], book["book_title"] + (remarks and f" ({remarks})"), book["author"], book["domain"])
    return [*names, f"{book['parent_count']:,}", f"{book['child_count']:,}"]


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
