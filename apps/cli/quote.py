"""`alexandria quote`."""

import re
from typing import Annotated, Any

import typer
from rich.padding import Padding
from rich.text import Text

from .ask import Filter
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


def quote(
    text: Annotated[str, typer.Argument(metavar="TEXT", help='The words. "..." stands for some left out.')],
    book: Annotated[Filter, typer.Option(help="Only this book: its title, words from it, or its id.")] = None,
    author: Annotated[Filter, typer.Option(help="Only books by this author.")] = None,
    domain: Annotated[Filter, typer.Option(help="Only books in this domain.")] = None,
    language: Annotated[Filter, typer.Option(help="Only books in this language, such as en or hr.")] = None,
    tag: Annotated[Filter, typer.Option(help="Only books with this tag.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Stop after this many places.")] = 20,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Find where exact words stand in the library, whatever their case and punctuation."""
    with open_library(library, collection) as opened:
        places = opened.quote(text, limit=limit, book=book, author=author, domain=domain, language=language, tag=tag)
    if as_json:
        print_json(places)
    elif not places:
        err.print("Those words were not found. Try fewer of them, or `alexandria ask` to search by meaning.")
    else:
        for place in places:
            _print_place(place)
        more = " There may be more: raise --limit." if len(places) == limit else ""
        out.print(f"{counted(len(places), 'place')}.{more}", style="dim")


def _print_place(place: dict[str, Any]) -> None:
    author = "" if place["author"] in (None, "Unknown") else f"  ({place['author']})"
    before, words, after = (re.sub(r"\s+", " ", place[part]) for part in ("before", "text", "after"))
    out.print(plain(place["label"], "bold") + plain(author, "not bold dim"))
    excerpt = Text.assemble(plain(before.lstrip()), plain(words, "bold yellow"), plain(after.rstrip()))
    out.print(Padding(excerpt, (0, 0, 1, 4), expand=False))
