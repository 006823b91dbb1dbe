"""Every place where some words stand."""

from itertools import groupby
from typing import Any

from htpy import Element, Node, details, div, h3, i, li, mark, p, span, summary, ul

from alexandria_li import Concordance
from alexandria_li.display import counted
from alexandria_li.types import BookCount, QuotePlace

from .parts import address, note, read_button, sheet, show_button
from .reader import scrolling

PLACES_ON_A_PAGE = 50

_UNFOLDED, _MOST_BOOKS = 6, 300


def concordance_page(found: Concordance, book: str | None, conversation: str | None) -> Node:
    def turn_to(text: str, offset: int, only: str | None = book) -> Element:
        target = address("concordance", words=found.words, offset=offset, book=only, conversation=conversation)
        return show_button(text, target, "reader")

    def counts(each: BookCount) -> Element:
        bars = [i(style=f"height: {count / max(each['plot']):.0%}") for count in each["plot"]]
        return details(".counts", open=len(found.books) == 1)[
            summary[
                span(".name")[each["book_title"]],
                span(".plot", role="img", aria_label="Where they fall, from start to end")[bars],
                span(".meta")[f"{each['count']:,} · {each['per_10000_words']:.1f} in 10,000 words"],
            ],
            ul(".meta")[[li[f"{one['label']}: {one['count']:,}"] for one in each["chapters"]]],
            not book and turn_to("Only this book", 0, each["book_id"]),
        ]

    books, end = list(map(counts, found.books[:_MOST_BOOKS])), found.offset + len(found.places)
    rest = len(found.books) - _MOST_BOOKS
    unlisted = rest > 0 and p(".meta")[f"… and {counted(rest, 'book')} with fewer places."]
    body: list[Any] = [
        [note(each, "warning") for each in found.warnings],
        books[:_UNFOLDED],
        len(books) > _UNFOLDED and details[summary(".meta")["More books"], books[_UNFOLDED:], unlisted],
        [[h3[label], list(map(_line, own))] for label, own in groupby(found.places, key=lambda each: each["label"])],
    ]
    return sheet(
        f"{counted(found.total, 'place')} in {counted(len(found.books), 'book')}",
        found.words,
        scrolling(body),
        turn_to("‹ Earlier", max(found.offset - PLACES_ON_A_PAGE, 0)) if found.offset else span,
        bool(found.places) and span(".meta")[f"{found.offset + 1:,} to {end:,} of {found.total:,}"],
        turn_to("Later ›", end) if found.has_more else span,
    )


def _line(place: QuotePlace) -> Element:
    words = mark(".best")[place["text"]]
    opening = place["parent_id"] and read_button(words, place["parent_id"], place["start"], place["end"])
    return div(".line", dir="auto")[span[span[place["before"]]], opening or words, span[place["after"]]]
