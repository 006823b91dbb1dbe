"""`alexandria similar`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding

import alexandria_li
from alexandria_li.notices import collecting
from alexandria_li.types import Filters, QuotePlace

from . import filters
from .common import AsJson, Collection, Location, err, open_library, out, plain, print_json, print_warning
from .quote import PASSAGE_HELP, find_passage, print_link

if TYPE_CHECKING:
    from alexandria_li import Library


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
        place = find_passage(opened, passage, None)
        start = place if isinstance(place, str) else _passage_at(opened, place)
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


def _passage_at(library: "Library", place: QuotePlace) -> str:
    from alexandria_li.retrieval.similar import passage_at
    from alexandria_li.stores.texts import fetch_node

    if not place["parent_id"]:
        raise alexandria_li.UsageError(
            f"{place['label']} has no chapters. Give the passage's id, from `alexandria ask --json`."
        )
    return passage_at(fetch_node(library.store, place["parent_id"]), place["start"] or 0)
