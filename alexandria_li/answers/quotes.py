"""Finding exact words anywhere in the library."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from alexandria_li.answers.haystacks import haystacks
from alexandria_li.answers.verbatim import Phrase
from alexandria_li.book import Span
from alexandria_li.errors import UsageError
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.nodes import Level, Payload
from alexandria_li.options import Scope
from alexandria_li.retrieval.pieces import Piece, piece_of
from alexandria_li.retrieval.runs import label_of
from alexandria_li.retrieval.scope import scope_filter
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of

_SURROUNDING_CHARACTERS = 120
_CUT_FIRST_WORD, _CUT_LAST_WORD = re.compile(r"^\S{0,25}\s"), re.compile(r"\s\S{0,25}\Z")


def find_quote(store: PointStore, text: str, scope: Scope, limit: int | None) -> list[Payload]:
    """Up to `limit` places where the words stand, by book and in reading order."""
    if limit is not None and limit < 1:
        raise UsageError(f"limit cannot be {limit!r}: it should be at least 1.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The quotation has {len(text):,} characters, and the limit is {MAX_QUESTION_CHARACTERS:,}. "
            "Look for its opening words."
        )
    if not (phrase := Phrase(text)).words:
        raise UsageError('The quotation has no words. Give some, such as "the will to power".')
    return sorted(islice(places_of(store, phrase, scope_filter(store, scope)), limit), key=_reading_order)


def places_of(
    store: PointStore, phrase: Phrase, where: Filter | None, max_characters: float = math.inf
) -> Iterator[Payload]:
    """Every place, the likeliest first, until `max_characters` of text have been read."""
    for haystack in haystacks(store, phrase, all_of(where, manifest.visible(store))):
        yield from (describe_place(haystack, span) for span in phrase.find_in(haystack["full_text"]))
        if (max_characters := max_characters - len(haystack["full_text"])) <= 0:
            return


def describe_place(haystack: Payload, span: Span) -> Payload:
    """A range of the `full_text`, with its citation. It has an address only in a stored chapter."""
    text, is_chapter = haystack["full_text"], haystack.get("chunk_level") == Level.CHAPTER
    first, last = _piece_at(haystack, span.start), _piece_at(haystack, span.end - 1)
    opening, closing = max(span.start - _SURROUNDING_CHARACTERS, 0), span.end + _SURROUNDING_CHARACTERS
    before, after = text[opening : span.start], text[span.end : closing]
    return {
        "label": label_of(first, last),
        **{key: haystack.get(key) for key in ("book_id", "book_title", "author", "section_name", "section_index")},
        "breadcrumbs": list(first.breadcrumbs),
        "page": first.page,
        "parent_id": haystack["id"] if is_chapter else None,
        "start": span.start if is_chapter else None,
        "end": span.end if is_chapter else None,
        "text": text[span.start : span.end],
        "before": "…" + _CUT_FIRST_WORD.sub("", before) if opening else before,
        "after": _CUT_LAST_WORD.sub("", after) + "…" if closing < len(text) else after,
    }


def _piece_at(haystack: Payload, offset: int) -> Piece:
    def in_force(changes: Sequence[Sequence[Any]] | None, otherwise: Any) -> Any:
        index = bisect_right(changes or (), offset, key=lambda change: change[0])
        return changes[index - 1][1] if changes and index else otherwise

    whole = piece_of(haystack)
    return replace(
        whole,
        breadcrumbs=tuple(in_force(haystack.get("places"), whole.breadcrumbs)),
        page=in_force(haystack.get("pages"), whole.page),
    )


def _reading_order(place: Payload) -> tuple[str, str, int]:
    """The places in one chapter are in order already."""
    return str(place["book_title"]).casefold(), str(place["book_id"]), place["section_index"] or 0
