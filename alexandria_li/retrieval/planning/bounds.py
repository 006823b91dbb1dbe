"""Keeping a search to places in a book: those that it names, or all that the reader has read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from alexandria_li.errors import UsageError
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import collecting, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Kind, Part, Span
from alexandria_li.retrieval.planning.books import (
    books_in_scope,
    find_mentions,
    without,
)
from alexandria_li.retrieval.planning.parts import (
    FEW_BOOKS,
    named_books,
    part_for,
)
from alexandria_li.retrieval.planning.places import Reference, locate, take_references
from alexandria_li.retrieval.planning.question_type import specific_words
from alexandria_li.text.words import spelled_out

_NO_CHAPTERS = "is stored as legacy chunks, which have no chapters"


def about_places(
    index: Index, options: SearchOptions, question: str, rest: str, places: Sequence[Reference]
) -> list[Part]:
    """The parts for a question that names places, if its book has them."""
    mentions = find_mentions(index, rest)
    with collecting():  # Without its place, it may look like a question about a whole book.
        part = part_for(
            index,
            options,
            rest or question,
            mentions,
            named_books([replace(each, is_source=True) for each in mentions]),
        )
    books = part.books if part.is_named else books_in_scope(index, 1) or part.books
    if not (book := _one_book(index, books)):
        if any(step.unit == "chapter" for place in places for step in place.steps):
            warn(f"It is not clear which book's {places[0].text} is meant. Name the book, or choose it as a filter.")
        return []
    spans = list(_first_of_each(index, book, places))
    if not spans and part.is_named and places[0].steps[0].unit in ("chapter", "aphorism", "§"):
        lacks = _NO_CHAPTERS if index.is_legacy(book) else f"has no {places[0].text}"
        warn(f"{book.title} {lacks}, so all of it was searched.")
    return [replace(within(index, part, [span]), text=question, side=span.label) for span in spans]


def within(index: Index, part: Part, spans: Sequence[Span]) -> Part:
    """The part, kept to these stretches. If it seeks nothing in particular, they are read."""
    sought = without(part.query, [each for each in find_mentions(index, part.query) if each.is_catalogued])
    is_plain = not specific_words(spelled_out(take_references(sought)[1]))
    kind = part.kind if part.kind in (Kind.AFTER, Kind.BEFORE) else Kind.READ if is_plain else Kind.PASSAGES
    return replace(part, books=(spans[0].book,), spans=tuple(spans), kind=kind, is_named=True, voice="any")


def required_span(index: Index, part: Part, reference: Reference) -> Span:
    book = _one_book(index, part.books if part.is_named else books_in_scope(index, FEW_BOOKS))
    if book is None:
        raise UsageError(f"“{reference.text}” needs one book. Name it in the question, or choose it as a filter.")
    if index.is_legacy(book):
        raise UsageError(f"{book.title} {_NO_CHAPTERS}. Migrate it to use “{reference.text}”.")
    if span := next(_first_of_each(index, book, [reference]), None):
        return span
    raise UsageError(f"{book.title} has no “{reference.text}”. Give a number or a title from its outline.")


def clipped(part: Part, read: Span) -> Part:
    """The part within what the reader has read. The book as a whole is then just that much of it."""
    if part.books and read.book.id not in {book.id for book in part.books} and part.is_named:
        return part
    spans = tuple(replace(each, last=min(each.last, read.last)) for each in part.spans) or (read,)
    if any(each.first > each.last for each in spans):
        warn(f"That lies beyond what you have read ({read.label}).")
    kind = (
        Kind.READ
        if part.kind in (Kind.BOOK, Kind.ENDING)
        else Kind.PASSAGES
        if part.kind in (Kind.THREAD, Kind.WHICH_BOOKS)
        else part.kind
    )
    return replace(part, books=(read.book,), spans=spans, kind=kind)


def _first_of_each(index: Index, book: BookInfo, references: Sequence[Reference]) -> Iterator[Span]:
    for reference in references:
        spans = locate(index, book, reference)
        if len(spans) > 1:
            warn(f"{len(spans)} places in {book.title} answer to “{reference.text}”. The first is {spans[0].label}.")
        yield from spans[:1]


def _one_book(index: Index, books: Sequence[BookInfo]) -> BookInfo | None:
    """The book, if these are all editions of one. One that has chapters goes first."""
    return min(books, key=index.is_legacy) if len({book.title for book in books}) == 1 else None
