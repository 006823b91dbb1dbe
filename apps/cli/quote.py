"""`alexandria quote`."""

import re
from typing import Annotated

import typer
from rich.padding import Padding
from rich.text import Text

from alexandria_li.text.words import counted
from alexandria_li.types import QuotePlace

from . import filters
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


def quote(
    text: Annotated[str, typer.Argument(metavar="TEXT", help='The words. "..." stands for some left out.')],
    book: filters.Book = None,
    author: filters.Author = None,
    domain: filters.Domain = None,
    language: filters.Language = None,
    tag: filters.Tag = None,
    severity: filters.Severity = None,
    service_owner: filters.ServiceOwner = None,
    limit: Annotated[int, typer.Option(min=1, help="Stop after this many places.")] = 20,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Find where exact words stand in the library, whatever their case and punctuation."""
    with open_library(library, collection) as opened:
        places = opened.quote(
            text,
            limit=limit,
            book=book,
            author=author,
            domain=domain,
            language=language,
            tag=tag,
            severity=severity,
            service_owner=service_owner,
        )
    if as_json:
        print_json(places)
    elif not places:
        err.print("Those words were not found. Try fewer of them, or `alexandria ask` to search by meaning.")
    else:
        for place in places:
            _print_place(place)
        more = " There may be more: raise --limit." if len(places) == limit else ""
        out.print(f"{counted(len(places), 'place')}.{more}", style="dim")


def _print_place(place: QuotePlace) -> None:
    author = "" if place["author"] in (None, "Unknown") else f"  ({place['author']})"
    before, words, after = (re.sub(r"\s+", " ", place[part]) for part in ("before", "text", "after"))
    out.print(plain(place["label"], "bold") + plain(author, "not bold dim"))
    excerpt = Text.assemble(plain(before.lstrip()), plain(words, "bold yellow"), plain(after.rstrip()))
    out.print(Padding(excerpt, (0, 0, 1, 4), expand=False))
