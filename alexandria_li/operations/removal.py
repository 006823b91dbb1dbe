"""Taking a book out of the library. Its file is never touched, and its legacy chunks are saved."""

from typing import cast

from alexandria_li.codec import book_entry
from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import BookInfo
from alexandria_li.operations.legacy.replacing import Replacer
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.changes import remove_book
from alexandria_li.stores.filters import NODES, all_of
from alexandria_li.stores.lookup import book_filter, books_named, only_book
from alexandria_li.text.names import author_forms, names_exactly
from alexandria_li.types import BookEntry


def remove(replacer: Replacer, name: str) -> BookEntry:
    """Remove the book with this id or whole title, and describe it."""
    store, catalogue = replacer.store, catalogue_of(replacer.store)
    books = books_named(catalogue, name)
    if trees := [book for book in books if book.id in catalogue.entries]:
        _check_named_in_full(name, book := only_book(trees, name))
        for stand_in in (catalogue.legacy[key] for key, tree in catalogue.stand_ins.items() if tree == book.id):
            replacer.remove(stand_in.book.id, stand_in.name, all_of(stand_in.where, catalogue.only_legacy))
        remove_book(store, book.id)
        removed = book_entry(catalogue.entries[book.id])
    else:  # Legacy chunks, or another program's nodes.
        where = all_of(book_filter(catalogue, name), catalogue.visible, NODES)
        chunks = list(store.scroll(where, ["book_id", "book_title", "author"]))
        if not (books := [chunk.node().book for chunk in chunks]):
            raise UnknownBookError(f"The library has no book called {name!r} any more.")
        for book in books:
            _check_named_in_full(name, book)
        by_surname = {forms[-1]: book for book in books if (forms := author_forms(book.author))}
        only_book(list(by_surname.values()) or books[:1], name)
        count = replacer.remove(books[0].id, books[0].title, where)
        removed = cast(BookEntry, {**chunks[0].payload, "child_count": count, "legacy_chunks": count})
    store.flush()
    return removed


def _check_named_in_full(name: str, book: BookInfo) -> None:
    if not names_exactly(name, book.id, book.title):
        raise UnknownBookError(f"No book is called exactly {name!r}. To remove {book.title!r}, give its whole title.")
