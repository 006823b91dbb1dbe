"""`alexandria quote`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding
from rich.text import Text

import alexandria_li
from alexandria_li import collecting
from alexandria_li.display import counted
from alexandria_li.types import Filters, QuotePlace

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

if TYPE_CHECKING:
    from alexandria_li import Library

PASSAGE_HELP = 'Its exact words, in which "..." stands for the middle, or its id.'

_NODE_ID = re.compile(r"\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@filters.filtered
def quote(
    text: Annotated[str, typer.Argument(metavar="TEXT", help='The words. "..." stands for some left out.')],
    scope: Filters,
    conversation: filters.Conversation = None,
    near: Annotated[bool, typer.Option("--near", help="If they stand nowhere, the closest wordings.")] = False,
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
            near=near,
            history=opened.desk().history(conversation),
            **scope,
        )
    if as_json:
        print_json(places)
    elif not places:
        remedy = "`alexandria ask` to search by meaning" if near else "--near for the closest wordings"
        err.print(f"Those words were not found. Try fewer of them, or {remedy}.")
    else:
        for place in places:
            _print_place(place)
        ending = f"{counted(len(places), 'place')}." if places[0]["exact"] else "None of these is exact."
        out.print(ending, style="dim")


def find_passage(library: "Library", given: str, book: list[str] | None) -> QuotePlace | str:
    """What a command's PASSAGE names: an id as it is, or the one place where the words stand."""
    if _NODE_ID.fullmatch(given):
        return given
    with collecting():  # That there are more is said below.
        places = library.quote(given, limit=2, book=book)
    if not places:
        raise alexandria_li.UsageError("Those words were not found. `alexandria quote --near` finds the real wording.")
    if len(places) > 1:
        err.print(plain(f"Those words stand in several places. This is the first: {places[0]['label']}"))
    return places[0]


def print_link(link: str | None) -> None:
    if link:
        out.print(plain(f"    {link}", "dim"), soft_wrap=True)


def _print_place(place: QuotePlace) -> None:
    author = "" if place["author"] in (None, "Unknown") else f"  ({place['author']})"
    before, words, after = (re.sub(r"\s+", " ", place[part]) for part in ("before", "text", "after"))
    closeness = "" if place["exact"] else f"  not exact: {place['closeness']:.0%} alike"
    out.print(plain(place["label"], "bold") + plain(author + closeness, "not bold dim"))
    print_link(place["link"])
    excerpt = Text.assemble(plain(before.lstrip()), plain(words, "bold yellow"), plain(after.rstrip()))
    out.print(Padding(excerpt, (0, 0, 1, 4), expand=False))
