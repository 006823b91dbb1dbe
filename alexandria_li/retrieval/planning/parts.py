"""The searches for one question that stands alone: their books, their places and their topic."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.bounds import Span
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.grammar.places import Place
from alexandria_li.retrieval.grammar.tokens import specific_words
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.outline import locate, locate_paragraph
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.planning.likely_books import likely_books
from alexandria_li.retrieval.planning.names import (
    FEW_BOOKS,
    Mention,
    books_by_id,
    books_in_scope,
    books_with_words,
    is_character,
    is_cited_as_an_author,
    one_of_each_work,
    singles_out,
    without,
)
from alexandria_li.text.words import words

OF_A_WHOLE_BOOK = (Kind.BOOK, Kind.ENDING, Kind.CATCH_UP)
NO_CHAPTERS = "is stored as legacy chunks, which have no chapters"
NAME_THE_BOOK = Notice(
    "book_unclear", "The question seems to be about one whole book.", "Name its title, or choose it as a filter."
)

_PASSAGES_OF_AN_ENDING = 12
_OF_AN_EDITOR = frozenset({"editor", "translator", "endnote", "endnotes", "footnote", "footnotes"})
_WORKS = frozenset({"book", "novel", "novella", "story", "play", "poem", "essay", "treatise", "memoir", "it"})


def part_for(
    index: Index,
    options: SearchOptions,
    question: str,
    mentions: Sequence[Mention],
    kind: Kind = Kind.PASSAGES,
    given: Sequence[BookInfo] = (),
    near: Sequence[BookInfo] = (),
) -> Part:
    """One search, in the books that the question names or that stand out. `near` are those of the conversation."""
    named, pointers, query = where_and_what(question, mentions, given)
    names = [each for each in mentions if each not in pointers]
    books, weights = tuple(given) or named, dict[str, float]()
    if kind in (Kind.BOOK, Kind.ENDING, Kind.THREAD) and (not options.summaries or options.context_mode == "precise"):
        kind = Kind.PASSAGES
    if kind in (*OF_A_WHOLE_BOOK, Kind.THREAD):
        books = books or next((each.books for each in mentions if each.role == "title"), ())
    if kind in OF_A_WHOLE_BOOK and not books and (sought := specific_words(question)):
        books = books_with_words(index, "title", " ".join(sought))  # All that it seeks may be some words of a title.
        kind = kind if books or kind is Kind.CATCH_UP or (_WORKS & {*words(question)} and not names) else Kind.PASSAGES
    # "And Elizabeth?" means the Elizabeth of the book in hand.
    if (
        near
        and not books
        and (all(is_character(index, each.text, near) for each in names) if names else kind in OF_A_WHOLE_BOOK)
    ):
        books = tuple(near)
    is_named = bool(books)
    if kind in (Kind.BOOK, Kind.ENDING):
        books = whole_books(index, books, query)
    elif len(books) != 1 and options.keyword_search:
        likely, weights = likely_books(index, query, names, books)
        # With no name to go by, a likely book only leads. Many books have God, a Princess or a Catholic.
        if kind is Kind.THREAD or any(singles_out(index, question, each, likely) for each in names):
            books = likely or books
    if not 0 < len(books) <= FEW_BOOKS and kind in (Kind.BOOK, Kind.ENDING, Kind.THREAD):
        kind = Kind.PASSAGES
    # A name is looked for in legacy chunks by its meaning, which is too little to rule out a refusal.
    ids, trees = {book.id for book in books}, {book.id for book in books if not index.is_legacy(book)}
    # Among thousands of books, one has a Berlin and another a Wall.
    spelled = " ".join(each.text for each in mentions).split()
    trees &= index.books_with_names(spelled).keys() if len(spelled) > 1 and trees and not is_named else trees
    is_named |= any(each.book_ids & (ids if each.is_catalogued else trees) for each in mentions)
    voice = "editor" if named and _OF_AN_EDITOR & {*words(question)} else None
    return Part(question, query, _topic(index, query, names, books), kind, books, weights, is_named, voice=voice)


def where_and_what(
    question: str, mentions: Sequence[Mention], given: Sequence[BookInfo] = ()
) -> tuple[tuple[BookInfo, ...], list[Mention], str]:
    """The books that a question names, the mentions that only point to them, and the question without those."""
    named = named_books(sorted(mentions, key=lambda each: not is_cited_as_an_author(question, each)))
    pointers = [each for each in mentions if each.is_source and each.book_ids & {book.id for book in named or given}]
    query = without(question, pointers)
    return named, pointers, query if specific_words(query) else question


def whole_books(index: Index, named: Sequence[BookInfo], question: str) -> tuple[BookInfo, ...]:
    """The books for a question about a book as a whole: one edition of each, and of an author's many the likeliest."""
    entries, books = index.catalogue.entries, named or books_in_scope(index, FEW_BOOKS)
    trees = (entries[key] for key in [book.id for book in named] or index.books if key in entries)
    summarised = sorted(entry.book.id for entry in trees if entry.summary_model)
    works = one_of_each_work(sorted(books, key=lambda book: (book.id not in summarised, book.id not in entries)))
    if len(works) > FEW_BOOKS:
        weights = likely_books(index, question, (), works)[1]
        works.sort(key=lambda book: (book.id not in summarised, -weights.get(book.id, 0.0)))
    if named or len(works) == 1:
        return tuple(works[:FEW_BOOKS])
    if len(summarised) != 1:
        warn(NAME_THE_BOOK)
    return books_by_id(index, summarised) if len(summarised) <= FEW_BOOKS else ()


def named_books(mentions: Sequence[Mention]) -> tuple[BookInfo, ...]:
    """The books that the first source names, less those that a later one rules out: "Smith" in "Wealth of Nations"."""
    books: tuple[BookInfo, ...] = ()
    sources = sorted((each for each in mentions if each.is_source and each.books), key=lambda m: not m.is_catalogued)
    for mention in [*sources, *(each for each in mentions if sources and each.role == "title")]:
        books = narrowed(books, mention.books)
    return books


def books_of(mentions: Iterable[Mention]) -> tuple[BookInfo, ...]:
    """As `named_books`, where each of the mentions says where to look."""
    return named_books([replace(each, is_source=True) for each in mentions])


def narrowed(books: Sequence[BookInfo], others: Sequence[BookInfo]) -> tuple[BookInfo, ...]:
    """The books that are among the others too. If none is, the books, or else the others."""
    by_id = defaultdict[str, list[BookInfo]](list)
    for other in others:
        by_id[other.id].append(other)
    # A volume and one of its works have that work in common. Two of its works have nothing.
    shared = [
        other if other.stretch else book
        for book in books
        for other in by_id[book.id]
        if None in (book.stretch, other.stretch) or book.stretch == other.stretch
    ]
    return tuple({(book.id, book.stretch): book for book in shared}.values()) or tuple(books or others)


def spans_of(index: Index, books: Sequence[BookInfo], place: Place, since: Span | None = None) -> Iterator[Span]:
    """The stretch that answers to a place, in the first of these books that has it or a part around it.

    Of several, it is the one under the same headings as the place that was asked about before, or else the first.
    """
    for depth in range(len(place.steps), 0, -1):
        wanted = place if depth == len(place.steps) else Place(place.steps[:depth], place.text)
        found = (find(index, book, wanted) for find in (locate, locate_paragraph) for book in books)
        if spans := next(filter(None, found), None):
            above = (since.label.rpartition(" › ")[0], since.label) if since else ()
            spans = [each for each in spans if each.label.rpartition(" › ")[0] in above] or spans
            title, first = spans[0].book.title, spans[0].label
            if wanted is not place:
                warn(Notice("place_unclear", f"{title} does not mark “{place.text}”, so all of {first} was taken."))
            elif len(spans) > 1:
                cause = f"{len(spans)} places in {title} answer to “{place.text}”. The first is {first}."
                warn(Notice("place_unclear", cause))
            yield spans[0]
            return


def lacks(index: Index, book: BookInfo, place: Place) -> str:
    return f"{book.title} {NO_CHAPTERS if index.is_legacy(book) else f'has no “{place.text}”'}"


def within(part: Part, spans: Sequence[Span], *, seeks: bool) -> Part:
    """The part, kept to these stretches. If it `seeks` nothing in particular, they are read."""
    part = replace(part, books=(spans[0].book,), is_named=True, voice="any")
    if part.kind in (Kind.AFTER, Kind.BEFORE):
        return replace(part, spans=tuple(spans)) if seeks else replace(part, anchor=spans[0])
    return replace(part, spans=tuple(spans), kind=Kind.PASSAGES if seeks else Kind.READ)


def within_its_works(part: Part) -> Part:
    """The part, kept to those works of volumes that it names. A volume's summaries are of more than the work."""
    spans = tuple(Span(book, *book.stretch, book.title) for book in part.books if book.stretch)
    if not spans or len(spans) < len(part.books) or part.spans or part.anchor:
        return part
    if part.kind is Kind.ENDING:
        spans = tuple(
            replace(span, first=max(span.first, (span.last[0], max(span.last[1] - _PASSAGES_OF_AN_ENDING, 0))))
            for span in spans
        )
    kinds = {Kind.BOOK: Kind.READ, Kind.ENDING: Kind.READ, Kind.THREAD: Kind.PASSAGES}
    return replace(part, kind=kinds[part.kind], spans=spans) if part.kind in kinds else part


def _topic(index: Index, query: str, names: Sequence[Mention], books: Sequence[BookInfo]) -> str:
    for name in sorted({each.text for each in names}, key=len, reverse=True):
        if is_character(index, name, books):
            # "The Princess" is a description, and means something to the embedder.
            query = re.sub(rf"(?<!\w)(?<![Tt]he ){re.escape(name)}(?!\w)", "someone", query)
    return query
