"""Taking a book out of the library. Its file is never touched."""

from typing import cast

from alexandria_li.codec import book_entry
from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import BookInfo
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of
from alexandria_li.stores.lookup import book_filter, only_book
from alexandria_li.text.names import author_forms, names_exactly
from alexandria_li.types import BookEntry


def remove(store: PointStore, name: str) -> BookEntry:
    """Remove the book with this id or whole title, and describe it."""
    where = book_filter(store, name)
    if entries := manifest.entries(store, where):
        entry = only_book(entries, name)
        _check_named_in_full(name, entry.book)
        manifest.remove_book(store, entry.book.id)
        removed = book_entry(entry)
    else:
        removed = _remove_chunks(store, name, where)
    store.flush()
    return removed


def _remove_chunks(store: PointStore, name: str, where: Filter) -> BookEntry:
    """Legacy chunks, or another parser's nodes."""
    with store.writing():
        chunks = list(store.scroll(where, ["book_id", "book_title", "author"]))
        books = [chunk.node().book for chunk in chunks]
        for book in books:
            _check_named_in_full(name, book)
        if len(authors := _different_authors(books)) > 1:
            raise UnknownBookError(
                f"Chunks by {' and by '.join(authors)} have the title {name!r}, and nothing was removed. "
                "Ingest or migrate the one that should go, and then remove it."
            )
        store.delete_points(all_of(where))
    return cast(BookEntry, {**chunks[0].payload, "child_count": len(chunks)})


def _different_authors(books: list[BookInfo]) -> list[str]:
    """One spelling for each surname."""
    names = sorted({book.author for book in books})
    return list({forms[-1]: name for name in names if (forms := author_forms(name))}.values())


def _check_named_in_full(name: str, book: BookInfo) -> None:
    if not names_exactly(name, book.id, book.title):
        raise UnknownBookError(f"No book is called exactly {name!r}. To remove {book.title!r}, give its whole title.")
