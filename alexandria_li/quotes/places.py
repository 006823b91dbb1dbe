"""Finding words anywhere in the library: exactly, or as they really stand if they are half remembered."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import inf

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.book import Span
from alexandria_li.calibre_links import calibre_link
from alexandria_li.errors import UsageError
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.models.vectors import DenseVector, unit
from alexandria_li.nodes import Chapter, Chunk, Node, Passage, Section, in_force, work_at
from alexandria_li.notices import Notice, warn
from alexandria_li.options import Scope, check_question
from alexandria_li.quotes.phrase_search import texts_like, texts_to_search
from alexandria_li.quotes.verbatim import Phrase
from alexandria_li.retrieval.bounds import Bounds
from alexandria_li.retrieval.runs import Piece, label_of, piece_of
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, catalogue_of, consistently
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.lookup import scope_filter
from alexandria_li.stores.texts import fetch_node
from alexandria_li.text.words import count_words
from alexandria_li.types import Citation, QuotePlace

_SURROUNDING_CHARACTERS = 120
_WORDS_FOR_A_LINK = 8  # Fewer may also stand earlier in the book, so those that follow are taken too.
_WORDINGS_COMPARED = 20
_LEAST_CLOSENESS = 0.55
_CLOSENESS_TO_OFFER = 0.65  # Unasked, beside an answer. Some line in a library is a little like any invention.
_MOST_NEAR_PLACES = 5
_CHARACTERS_IN_A_BOOK = 500_000
_CUT_FIRST_WORD, _CUT_LAST_WORD = re.compile(r"^\S{0,25}\s"), re.compile(r"\s\S{0,25}\Z")


def find_quote(
    store: PointStore,
    embedder: Callable[[], BaseEmbedding],
    text: str,
    scope: Scope,
    limit: int | None,
    bounds: Bounds = (),
) -> list[QuotePlace]:
    """Up to `limit` places where the words stand, by book and in reading order. `embedder` is seldom called."""
    phrase = _checked_phrase(text, limit)
    refuse_highlighted(scope)

    def read(catalogue: Catalogue) -> list[tuple[Node, Span]]:
        def meaning() -> DenseVector:
            check_embedder(catalogue, embed_model := embedder())
            return embed_model.get_query_embedding(text)

        texts = texts_to_search(catalogue, phrase, scope_filter(catalogue, scope), bounds, meaning)
        places = ((node, span) for node in texts for span in phrase.find_in(node.text))
        return list(islice(places, limit and limit + 1))

    found = consistently(store, read, lambda places: (node for node, _ in places))
    if limit and len(found) > limit:
        advice = "Raise the limit, or use the concordance, which counts them all."
        warn(Notice("list_cut", f"The words stand in more places than the {limit:,} listed.", advice))
    return sorted((describe_place(*each) for each in found[:limit]), key=_reading_order)


def find_near_quote(
    store: PointStore, embed_model: BaseEmbedding, text: str, scope: Scope, limit: int | None, bounds: Bounds = ()
) -> list[QuotePlace]:
    """The places where the words stand or, if there are none, the few wordings most like them, best first."""
    if exact := find_quote(store, lambda: embed_model, text, scope, limit, bounds):
        return exact
    check_embedder(catalogue := catalogue_of(store), embed_model)
    return near_places(store, embed_model, text, scope_filter(catalogue, scope), bounds)[:limit]


def near_places(
    store: PointStore, embed_model: BaseEmbedding, text: str, where: Filter, bounds: Bounds
) -> list[QuotePlace]:
    """The few wordings that are most like the text, best first."""
    meaning = unit(embed_model.get_query_embedding(check_question(text)))
    places = _near_places(store, Phrase(text), where, bounds, meaning)[:_WORDINGS_COMPARED]
    # A line is remembered by its sense as much as by its words: "stare" for "gaze".
    for place, vector in zip(
        places, embed_model.get_text_embedding_batch([each["text"] for each in places]), strict=True
    ):
        place["closeness"] = round((place["closeness"] + float(unit(vector) @ meaning)) / 2, 2)
    close = (place for place in places if place["closeness"] >= _LEAST_CLOSENESS)
    return sorted(close, key=lambda place: -place["closeness"])[:_MOST_NEAR_PLACES]


def nearest_wording(store: PointStore, phrase: Phrase, where: Filter | None, bounds: Bounds) -> QuotePlace | None:
    """What a quotation that was not found is most likely a misquotation of, if anything."""
    places = _near_places(store, phrase, where, bounds, None)
    return places[0] if places and places[0]["closeness"] >= _CLOSENESS_TO_OFFER else None


def _near_places(
    store: PointStore, phrase: Phrase, where: Filter | None, bounds: Bounds, meaning: DenseVector | None
) -> list[QuotePlace]:
    """The likest wording in each passage that could hold the phrase, best first."""
    places: dict[tuple[str, int], QuotePlace] = {}  # Two passages may lead to one place.
    for node, within in texts_like(catalogue_of(store), phrase, where, bounds, meaning):
        span, closeness = phrase.closest_in(node.text, within)
        places[node.id, span.start] = describe_place(node, span) | {"exact": False, "closeness": round(closeness, 2)}
    return sorted(places.values(), key=lambda place: -place["closeness"])


def refuse_highlighted(scope: Scope) -> None:
    if scope.highlighted:
        cause = "Exact words are looked for in whole chapters, so the filter “highlighted” cannot be kept to."
        raise UsageError(
            Notice("filter_empty", cause, "Search the highlights.", "alexandria highlights --search WORDS")
        )


def _checked_phrase(text: str, limit: int | None) -> Phrase:
    if limit is not None and limit < 1:
        raise UsageError(f"limit cannot be {limit!r}: it should be at least 1.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The quotation has {len(text):,} characters, and the limit is {MAX_QUESTION_CHARACTERS:,}. "
            "Look for its opening words."
        )
    if not (phrase := Phrase(text)).words:
        raise UsageError('The quotation has no words. Give some, such as "the will to power".')
    return phrase


def places_of(
    store: PointStore, phrase: Phrase, where: Filter | None, bounds: Bounds, most_books: int | None
) -> Iterator[QuotePlace]:
    """Every place, the likeliest first, until as much text has been read as `most_books` have."""
    left = _CHARACTERS_IN_A_BOOK * (most_books or inf)
    for node in texts_to_search(catalogue_of(store), phrase, where, bounds, most_books=most_books):
        yield from (describe_place(node, span) for span in phrase.find_in(node.text))
        if (left := left - len(node.text)) <= 0:
            return


def wording_in(
    sources: Sequence[Citation], words: str, *, in_summaries: bool = False
) -> tuple[list[Citation], str] | None:
    """If one of the sources has the words: the sources with that one first, and the words as it has them."""
    phrase = Phrase(words)
    for source in (each for each in sources if in_summaries or each["kind"] != "summary"):
        for start, end in phrase.find_in(source["text"]):
            return [source, *(each for each in sources if each is not source)], source["text"][start:end]
    return None


def place_of(store: PointStore, node_id: str, span: Span | None = None) -> QuotePlace:
    """A stored node, or a range of its text, as a place in its chapter."""
    node = fetch_node(store, node_id)
    start, end = span or (0, len(node.text))
    if not 0 <= start < end <= len(node.text):
        raise UsageError(f"{start} to {end} is no range of that text, which has {len(node.text):,} characters.")
    if isinstance(node, Passage | Section) and node.chapter_id:
        return describe_place(fetch_node(store, node.chapter_id), Span(node.start + start, node.start + end))
    return describe_place(node, Span(start, end))


def describe_place(node: Node, span: Span) -> QuotePlace:
    """A range of a node's text, with its citation. It has an address only in a stored chapter."""
    text = node.text
    is_chapter = bool(node.id) and (isinstance(node, Chapter) or (isinstance(node, Chunk) and node.is_parent))
    first, last = _piece_at(node, span.start), _piece_at(node, span.end - 1)
    opening, closing = max(span.start - _SURROUNDING_CHARACTERS, 0), span.end + _SURROUNDING_CHARACTERS
    before, words, after = text[opening : span.start], text[span.start : span.end], text[span.end : closing]
    return {
        "label": label_of(first, last),
        "book_id": node.book.id or None,
        "book_title": node.book.title or None,
        "author": node.book.author or None,
        "work": work_at(node, first.breadcrumbs),
        "section_name": node.chapter_title or None,
        "section_index": None if isinstance(node, Chunk) and node.is_legacy else node.chapter_index,
        "breadcrumbs": list(first.breadcrumbs),
        "page": first.page,
        "parent_id": node.id if is_chapter else None,
        "start": span.start if is_chapter else None,
        "end": span.end if is_chapter else None,
        "text": words,
        "before": "…" + _CUT_FIRST_WORD.sub("", before) if opening else before,
        "after": _CUT_LAST_WORD.sub("", after) + "…" if closing < len(text) else after,
        "link": calibre_link(node.book, words if count_words(words) >= _WORDS_FOR_A_LINK else words + after),
        "exact": True,
        "closeness": 1.0,
    }


def _piece_at(node: Node, offset: int) -> Piece:
    whole = piece_of(node)
    if not isinstance(node, Chapter):
        return whole
    trail, page = in_force(node.places, offset), in_force(node.pages, offset)
    return replace(whole, breadcrumbs=tuple(trail or whole.breadcrumbs), page=page if node.pages else whole.page)


def _reading_order(place: QuotePlace) -> tuple[str, str, int]:
    """The places in one chapter are in order already."""
    return str(place["book_title"]).casefold(), str(place["book_id"]), place["section_index"] or 0
