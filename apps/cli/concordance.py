"""`alexandria concordance`."""

import re
from collections.abc import Sequence
from itertools import groupby
from math import ceil
from typing import TYPE_CHECKING, Annotated

import typer
from rich.cells import cell_len
from rich.table import Column, Table
from rich.text import Text

from alexandria_li.display import counted
from alexandria_li.types import BookCount, Filters, QuotePlace

from . import filters
from .common import AsJson, Collection, Location, conclude, open_library, out, plain, print_json

if TYPE_CHECKING:
    from alexandria_li import Concordance

_BOOKS_SHOWN = 15
_BARS = " ▁▂▃▄▅▆▇█"
_ROOM_FOR_THE_WHOLE_PLOT = 110  # Columns.


@filters.filtered
def concordance(
    words: Annotated[str, typer.Argument(metavar="WORDS", help='A word or a phrase. "pigeon*" takes any ending.')],
    scope: Filters,
    limit: Annotated[int, typer.Option(min=0, help="How many places to list.")] = 50,
    offset: Annotated[int, typer.Option(min=0, help="How many to pass over first.")] = 0,
    full: Annotated[bool, typer.Option("--full", help="List every book, and each one's chapters.")] = False,
    conversation: filters.Conversation = None,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Count every place where a word or a phrase stands, by book and by chapter."""
    with open_library(library, collection) as opened:
        found = opened.concordance(words, limit, offset, history=opened.desk().history(conversation), **scope)
    if as_json:
        print_json(found.to_dict())
    else:
        _print(found, full=full)
    conclude(found.warnings)


def _print(found: "Concordance", *, full: bool) -> None:
    out.print(plain(f"“{found.words}”: {counted(found.total, 'place')} in {counted(len(found.books), 'book')}.\n"))
    if not found.total:
        return
    shown = found.books if full else found.books[:_BOOKS_SHOWN]
    out.print(_counts(shown, with_chapters=full or len(shown) == 1))
    if rest := len(found.books) - len(shown):
        out.print(f"… and {counted(rest, 'more book')}. --full lists them, with their chapters.", style="dim")
    for label, places in groupby(found.places, key=lambda place: place["label"]):
        out.print(plain(f"\n{label}", "bold"))
        for place in places:
            out.print(_line(place), no_wrap=True, overflow="crop")
    end = found.offset + len(found.places)
    if found.places and len(found.places) < found.total:
        more = f" --offset {end} gives the next." * found.has_more
        out.print(f"\nPlaces {found.offset + 1:,} to {end:,} of {found.total:,}.{more}", style="dim")


def _counts(books: Sequence[BookCount], *, with_chapters: bool) -> Table:
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("Count", "Per 10,000"))
    table = Table("Book", *numbers, Column("Start to end", no_wrap=True), box=None, pad_edge=False)
    for book in books:
        figures = f"{book['count']:,}", f"{book['per_10000_words']:.1f}"
        table.add_row(plain(book["book_title"]), *figures, Text(f"|{_plot(book['plot'])}|", "cyan"))
        for chapter in book["chapters"] if with_chapters else ():
            table.add_row(plain(f"  {chapter['label']}"), f"{chapter['count']:,}", style="dim")
    return table


def _plot(counts: Sequence[int]) -> str:
    if out.width < _ROOM_FOR_THE_WHOLE_PLOT:
        counts = [first + second for first, second in zip(counts[::2], counts[1::2], strict=True)]
    return "".join(_BARS[ceil((len(_BARS) - 1) * each / max(counts))] for each in counts)


def _line(place: QuotePlace) -> Text:
    """The words begin in the same column on every line."""
    before, words, after = (plain(re.sub(r"\s+", " ", place[part])).plain for part in ("before", "text", "after"))
    room = out.width * 2 // 5
    while cell_len(before) > room:
        before = before[1:]
    return Text.assemble(" " * (room - cell_len(before)), before, (words, "bold yellow"), after)
