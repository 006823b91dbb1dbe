"""Which books a broad question is about: by title, by author, by the filters, or by its matches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from alexandria_li.nodes import BookInfo
from alexandria_li.notices import warn
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.planning.question_type import Reach, names_an_authors_work, reach_of, specific_words
from alexandria_li.retrieval.planning.titles import (
    is_shaped_like_a_title,
    named_authors,
    named_titles,
    partly_named_titles,
    possible_names,
    without_namesakes,
)
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import APEXES, Filter, all_of, any_of, equals, one_of
from alexandria_li.text.words import spelled_out

_VOTING_MATCHES = 5
_MOST_BOOKS = 3
_FEW = 32
_BOOKS = any_of(manifest.COMMITTED, APEXES)  # A book that a pipeline stored has no manifest entry.
_NAME_THE_BOOK = "The question seems to be about one whole book. Name its title, or choose it as a filter."


def subject_of(
    store: PointStore, question: str, where: Filter, matches: Sequence[Match]
) -> tuple[Reach, list[BookInfo]]:
    """The question's reach, and its books."""
    named, rest = _named_books(store, question, all_of(where, _BOOKS), matches)
    reach = reach_of(rest)
    if reach is Reach.PLACE:
        return reach, []
    if named:
        return reach, named[:_MOST_BOOKS]
    # With no title, a question that seeks something is on topic only if a passage matches it.
    if not matches and reach is Reach.THREAD and specific_words(rest):
        return reach, []
    in_scope = _books(store, all_of(where, _BOOKS))
    if len({book.title for book in in_scope}) == 1:
        return reach, in_scope[:_MOST_BOOKS]
    if reach is Reach.THREAD:
        book_id = _book_of_thread(specific_words(rest), matches)
        return reach, _books(store, all_of(where, APEXES, equals("book_id", book_id))) if book_id else []
    summarised = _books(store, all_of(where, APEXES))
    if in_scope and len(summarised) != 1:
        warn(_NAME_THE_BOOK)
    return reach, summarised if len(summarised) <= _MOST_BOOKS else []


def _named_books(
    store: PointStore, question: str, where: Filter, matches: Sequence[Match]
) -> tuple[list[BookInfo], str]:
    """The books that it names, and the question with a stand-in for each name."""
    called = manifest.entries_called(store, possible_names(question))
    known = [*(each.book for each in called), *(match.node.book for match in matches if match.node.book.id)]
    authors = {book.author for book in known}
    titles = without_namesakes(question, {book.title for book in known}, authors)
    by_title, rest = named_titles(question, titles)
    by_author, rest = named_authors(question, rest, authors)

    if by_title:
        books = _books(store, all_of(where, one_of("book_title", by_title)))
        theirs = {book.title for book in books if book.author in by_author}
        books = [book for book in books if book.author in by_author or book.title not in theirs]
    elif by_author and _means_their_books(rest, by_author, matches):
        ids = {book.id for book in known if book.author in by_author}
        books = _books(store, all_of(where, one_of("book_id", ids)))
        if len(books) > 1 and reach_of(rest) is Reach.THREAD:  # Its matches will tell which.
            return [], rest
        if len(books) > _MOST_BOOKS:
            warn(_NAME_THE_BOOK)
            books = []
    else:
        by_title, rest = partly_named_titles(question, titles)
        # Listing every title is slow in a large library, so it is the last resort.
        if not by_title and is_shaped_like_a_title(question, in_capitals=bool(matches)):
            by_title, rest = partly_named_titles(question, store.distinct("book_title", where))
        books = _books(store, all_of(where, one_of("book_title", by_title))) if by_title else []
    return books, rest if books else spelled_out(question)


def _means_their_books(question: str, authors: Sequence[str], matches: Sequence[Match]) -> bool:
    """Among thousands of authors, one shares a name with the character whom the question is about."""
    if (reach := reach_of(question)) is not Reach.PLACE and names_an_authors_work(question):
        return True
    return reach is Reach.BOOK and (not matches or any(match.node.book.author in authors for match in matches))


def _book_of_thread(sought: Sequence[str], matches: Sequence[Match]) -> str | None:
    """The book with most of the best matches. Those that name the thread count, not those with "change"."""
    naming = (
        match.node.book.id
        for match in matches
        if match.node.book.id and (not sought or set(sought) & set(spelled_out(match.node.text).split()))
    )
    return next((book for book, _ in Counter(islice(naming, _VOTING_MATCHES)).most_common(1)), None)


def _books(store: PointStore, where: Filter) -> list[BookInfo]:
    """The first few. Of a book's editions one is enough, and one with a pyramid is the best."""
    points = sorted(islice(store.scroll(where, page_size=_FEW), _FEW), key=lambda point: "is_apex" in point.payload)
    found = [replace(point.node().book, revision=point.payload["revision"]) for point in points]
    return list({(book.title, book.author): book for book in sorted(found, key=lambda book: book.title)}.values())
