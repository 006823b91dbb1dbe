"""Books as the apps list them."""

from typing import TYPE_CHECKING, Any

from alexandria_li.types import BookEntry, LegacyBookEntry

if TYPE_CHECKING:
    from alexandria_li import IngestReport, Library

ListedBook = BookEntry | LegacyBookEntry


def all_books(library: "Library", words: str = "", **scope: Any) -> list[ListedBook]:
    """Manifest entries and the books that are only legacy chunks, by title. The latter have no `book_id`."""
    books: list[ListedBook] = [*library.books(words, **scope), *library.legacy_books(words, **scope)]
    return sorted(books, key=lambda book: book["book_title"].casefold())


def remarks_on(book: BookEntry) -> list[str]:
    """What a list has to say of a book besides its title and its author."""
    remarks = (book.get("told_apart_by"), "not embedded yet" if book.get("awaits_vectors") else None)
    return [each for each in remarks if each and each != book["author"]]


def outcomes_of(report: "IngestReport") -> str:
    kinds = ("added", "updated", "unchanged", "failed")
    return ", ".join(f"{len(getattr(report, kind)):,} {kind}" for kind in kinds) + "."
