"""`alexandria books` and `alexandria remove`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from rich.table import Column, Table

from alexandria_li import UnknownBookError, UsageError
from alexandria_li.display import command_line, counted, names_exactly
from alexandria_li.types import BookEntry

from ..listing import all_books, remarks_on
from ..uploads import ONLY_COPY, discard_upload, home_of, uploaded_file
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
from .consent import has_consent

if TYPE_CHECKING:
    from alexandria_li import Library


def books(library: Location = None, collection: Collection = "alexandria", as_json: AsJson = False) -> None:
    """List the books in the library."""
    with open_library(library, collection, must_exist=False) as opened:
        entries = opened.books()
        listed = all_books(opened)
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
        return ["legacy", book["book_title"], book["author"], book["domain"], "", f"{book['legacy_chunks']:,}"]
    remarks = ", ".join(remarks_on(cast(BookEntry, book)))
    names = (book["book_id"][:8], book["book_title"] + (remarks and f" ({remarks})"), book["author"], book["domain"])
    return [*names, f"{book['parent_count']:,}", f"{book['child_count']:,}"]


def remove(
    book: Annotated[str, typer.Argument(metavar="BOOK", help="Its whole title, or its id.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before an uploaded file is deleted.")] = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Take a book out of the library. Its file is not touched, unless it was uploaded in the web app."""
    with open_library(library, collection) as opened:
        upload = _upload_of(opened, book, home_of(library or opened.settings.alexandria_library))
        if upload:
            err.print(plain(f"{ONLY_COPY} It is {upload}"), soft_wrap=True)
            if not has_consent("Remove the book and its file?", yes=yes):
                raise UsageError("Nothing was removed. Copy that file if you need it, and add --yes.")
        entry = opened.remove(book)
    if upload:
        discard_upload(upload)
    if as_json:
        print_json(entry)
    else:
        parts = counted(entry["child_count"], "legacy chunk" if "legacy_chunks" in entry else "passage")
        out.print(plain(f"Removed {entry['book_title']} ({parts}){' and its file' if upload else ''}."))
        if "legacy_chunks" in entry:
            undo = command_line("alexandria", "migrate", "--rollback", entry["book_title"], "--apply")
            out.print(plain(f"A copy was saved: `{undo}` brings them back."), soft_wrap=True)


def _upload_of(library: "Library", name: str, home: Path) -> Path | None:
    try:
        entry = library.book(name)
    except UnknownBookError:  # It may be legacy chunks. Otherwise the removal says what is wrong.
        return None
    return uploaded_file(entry, home) if names_exactly(name, entry["book_id"], entry["book_title"]) else None
