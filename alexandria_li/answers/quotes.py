"""Finding exact words anywhere in the library."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from alexandria_li.answers.phrase_search import texts_to_search
from alexandria_li.answers.verbatim import Phrase
from alexandria_li.book import Span
from alexandria_li.errors import UsageError
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.nodes import Chapter, Chunk, Node, in_force
from alexandria_li.options import Scope
from alexandria_li.retrieval.runs import Piece, label_of, piece_of
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of
from alexandria_li.stores.lookup import scope_filter
from alexandria_li.types import QuotePlace

_SURROUNDING_CHARACTERS = 120
_CUT_FIRST_WORD, _CUT_LAST_WORD = re.compile(r"^\S{0,25}\s"), re.compile(r"\s\S{0,25}\Z")


def find_quote(store: PointStore, text: str, scope: Scope, limit: int | None) -> list[QuotePlace]:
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
) -> Iterator[QuotePlace]:
    """Every place, the likeliest first, until `max_characters` of text have been read."""
    for node in texts_to_search(store, phrase, all_of(where, manifest.visible(store))):
        yield from (describe_place(node, span) for span in phrase.find_in(node.text))
        if (max_characters := max_characters - len(node.text)) <= 0:
            return


def describe_place(node: Node, span: Span) -> QuotePlace:
    """A range of a node's text, with its citation. It has an address only in a stored chapter."""
    text = node.text
    is_chapter = bool(node.id) and (isinstance(node, Chapter) or (isinstance(node, Chunk) and node.is_parent))
    first, last = _piece_at(node, span.start), _piece_at(node, span.end - 1)
    opening, closing = max(span.start - _SURROUNDING_CHARACTERS, 0), span.end + _SURROUNDING_CHARACTERS
    before, after = text[opening : span.start], text[span.end : closing]
    return {
        "label": label_of(first, last),
        "book_id": node.book.id or None,
        "book_title": node.book.title or None,
        "author": node.book.author or None,
        "section_name": node.chapter_title or None,
        "section_index": None if isinstance(node, Chunk) and node.is_legacy else node.chapter_index,
        "breadcrumbs": list(first.breadcrumbs),
        "page": first.page,
        "parent_id": node.id if is_chapter else None,
        "start": span.start if is_chapter else None,
        "end": span.end if is_chapter else None,
        "text": text[span.start : span.end],
        "before": "…" + _CUT_FIRST_WORD.sub("", before) if opening else before,
        "after": _CUT_LAST_WORD.sub("", after) + "…" if closing < len(text) else after,
    }


def _piece_at(node: Node, offset: int) -> Piece:
    whole = piece_of(node)
    if not isinstance(node, Chapter):
        return whole
    trail, page = in_force(node.places, offset), in_force(node.pages, offset)
    return replace(whole, breadcrumbs=tuple(trail or whole.breadcrumbs), page=whole.page if page is None else page)


def _reading_order(place: QuotePlace) -> tuple[str, str, int]:
    """The places in one chapter are in order already."""
    return str(place["book_title"]).casefold(), str(place["book_id"]), place["section_index"] or 0
