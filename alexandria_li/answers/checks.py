"""Checking an answer against its sources."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import cast

from alexandria_li.answers.result import RAGResult
from alexandria_li.book import Span
from alexandria_li.errors import StoreError
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice
from alexandria_li.quotes.places import describe_place, nearest_wording, places_of
from alexandria_li.quotes.quotations import Quotation, read_answer
from alexandria_li.quotes.verbatim import Phrase, readings_of
from alexandria_li.retrieval.bounds import Bounds
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import Filter, equals
from alexandria_li.stores.texts import fetch_chapters
from alexandria_li.types import Citation, QuotationCheck, QuotationStatus

_Place = Mapping[str, object]

_MOST_BOOKS_READ = 40  # An invented quotation must not hold an answer up for a whole library.


def check_answer(result: RAGResult, store: PointStore, bounds: Bounds = ()) -> None:
    """Fill in the result's `quotations` and `invalid_citations`. Nothing out of `bounds` is looked at."""
    quotations, cited = read_answer(result.answer or "")
    numbers = {source["number"] for source in result.citations}
    result.invalid_citations = [number for number in cited if number not in numbers]
    titles = [Phrase(title).words for title in _titles(result.citations)]
    result.quotations = []
    for quotation in quotations:
        if not (phrases := readings_of(quotation.text)) or phrases[0].words in titles:
            continue
        try:
            for phrase in phrases:
                if (verdict := _check(quotation, phrase, result.citations, store, bounds))["status"] != "not_found":
                    break
            result.quotations.append(verdict)
        except (StoreError, TimeoutError) as error:
            result.warn(Notice("stage_skipped", f"The answer's quotations could not all be checked. {error}"))
            return


def verdict_on(text: str, status: QuotationStatus, number: int | None, place: _Place) -> QuotationCheck:
    fields = {field: place.get(field) for field in ("label", "book_id", "parent_id", "start", "end")}
    return cast(QuotationCheck, {"text": text, "status": status, "citation": number, **fields})


def _check(
    quotation: Quotation, phrase: Phrase, sources: Sequence[Citation], store: PointStore, bounds: Bounds
) -> QuotationCheck:
    verdict = partial(verdict_on, quotation.text)
    by_number = {source["number"]: source for source in sources}
    credited = [by_number[number] for number in quotation.credited if number in by_number]
    for source in credited:
        if place := _place_in(source, phrase, store):
            return verdict("verified", source["number"], place)
    for source in sources:
        if source["kind"] != "summary" and (place := _place_in(source, phrase, store)):
            return verdict("found_elsewhere", source["number"], place)
    # A line that many books repeat most likely comes from one of those in hand.
    in_hand = catalogue_of(store).points_of(BookInfo(id=source["book_id"] or "") for source in sources)
    place = _first_place(store, phrase, in_hand, bounds) or _first_place(store, phrase, None, bounds)
    if place is None:
        return verdict("not_found", None, {}) | {"nearest": nearest_wording(store, phrase, in_hand, bounds)}
    return verdict("found_elsewhere", None, place)


def _place_in(source: Citation, phrase: Phrase, store: PointStore) -> _Place | None:
    is_in_text = bool(phrase.find_in(source["text"]))
    if not is_in_text and not any(map(phrase.find_in, source["notes"])):
        return None
    if source["kind"] == "summary" or not is_in_text:  # The book itself must have them, and says where.
        return _first_place(store, phrase, equals("book_id", source["book_id"] or ""))
    if chapter := next(iter(fetch_chapters(store, [source["parent_id"] or ""]).values()), None):
        offset = source["start"] or 0
        for start, end in phrase.find_in(chapter.text[offset : source["end"]]):
            return describe_place(chapter, Span(offset + start, offset + end))
    return {"label": source["label"], "book_id": source["book_id"]}


def _first_place(store: PointStore, phrase: Phrase, where: Filter | None, bounds: Bounds = ()) -> _Place | None:
    return next(places_of(store, phrase, where, bounds, _MOST_BOOKS_READ), None)


def _titles(sources: Iterable[Citation]) -> set[str]:
    """Names that go in quotation marks without being quotations: "Chapter 7: Sand", and "Sand" alone."""
    names = (name for source in sources for name in (source["book_title"], source["author"], *source["breadcrumbs"]))
    whole = {str(name) for name in names if name}
    return whole | {part for title in whole for part in title.split(":")}
