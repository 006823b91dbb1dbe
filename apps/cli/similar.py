"""`alexandria similar`."""

from typing import Annotated

import typer
from rich.padding import Padding

from alexandria_li import collecting
from alexandria_li.types import Filters

from . import filters
from .common import AsJson, Collection, Location, err, open_library, out, plain, print_json, print_warning
from .quote import PASSAGE_HELP, find_passage, print_link


@filters.filtered
def similar(
    passage: Annotated[str, typer.Argument(metavar="PASSAGE", help=PASSAGE_HELP)],
    scope: Filters,
    conversation: filters.Conversation = None,
    limit: Annotated[int, typer.Option(min=1, help="How many passages.")] = 5,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Find where other books say what a passage says."""
    with open_library(library, collection) as opened, collecting() as warnings:
        start = find_passage(opened, passage, None)
        history = opened.desk().history(conversation)
        found = opened.similar(start, limit, history=history, **scope)
    for warning in warnings:
        print_warning(warning)
    if as_json:
        print_json(found)
        return
    if not found and not warnings:
        err.print("No other book is in reach of these filters.")
    for each in found:
        out.print(plain(each["label"], "bold") + plain(f"  (similarity {each['similarity']:.2f})", "not bold dim"))
        print_link(each["link"])
        out.print(Padding(plain(each["text"].strip()), (0, 0, 1, 4), expand=False))
