"""The list of books that the apps show, and finding some in it by a few words."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from alexandria_li.nodes import BookInfo
from alexandria_li.text.names import editions_among, holds_words
from alexandria_li.types import BookEntry, LegacyBookEntry

if TYPE_CHECKING:
    from alexandria_li import Library

ListedBook = BookEntry | LegacyBookEntry


def with_legacy_books(entries: Sequence[BookEntry], library: "Library") -> list[ListedBook]:
    """Manifest entries and the books that are only legacy chunks, by title. The latter have no `book_id`."""
    books: list[ListedBook] = [*_told_apart(entries), *library.legacy_books()]
    return sorted(books, key=lambda book: book["book_title"].casefold())


def _told_apart(entries: Sequence[BookEntry]) -> list[BookEntry]:
    editions = editions_among(
        BookInfo(id=each["book_id"], title=each["book_title"], author=each["author"], source=each.get("source"))
        for each in entries
    )
    return [{**each, "told_apart_by": name} if (name := editions.get(each["book_id"])) else each for each in entries]


def remarks_on(book: BookEntry) -> list[str]:
    """What a list has to say of a book besides its title and its author."""
    remarks = (book.get("told_apart_by"), "not embedded yet" if book.get("awaits_vectors") else None)
    return [each for each in remarks if each and each != book["author"]]


def matching_books(entries: Iterable[ListedBook], typed: str) -> list[ListedBook]:
    """The books whose title, author, series, domain and tags together hold every typed word."""
    keys = ("book_title", "author", "series", "domain", "tags")
    return [entry for entry in entries if holds_words(typed, *(str(entry.get(key) or "") for key in keys))]
