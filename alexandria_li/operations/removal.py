"""Taking a book out of the library. Its file is never touched."""

from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import Payload
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import all_of
from alexandria_li.stores.names import book_filter, find_book, same_name


def remove(store: PointStore, name: str) -> Payload:
    """`name` is the book's id or its whole title: words from a title are too weak a warrant to delete."""
    where = book_filter(store, name)
    if manifest.entries(store, where, ["book_id"]):
        entry = find_book(store, name)
        _check_named_in_full(name, entry)
        manifest.remove_book(store, entry["book_id"])
    else:  # Legacy chunks, or nodes that a pipeline added.
        chunks = [point.payload for point in store.scroll(where, ["book_id", "book_title", "author"])]
        for entry in chunks:
            _check_named_in_full(name, entry)
        entry = {**chunks[0], "child_count": len(chunks)}
        with store.writing():
            store.delete_points(all_of(where))
    store.flush()
    return entry


def _check_named_in_full(name: str, entry: Payload) -> None:
    title = entry.get("book_title") or ""
    if not same_name(name, [title]) and not (len(name) >= 8 and str(entry.get("book_id")).startswith(name)):
        raise UnknownBookError(f"No book is called exactly {name!r}. To remove {title!r}, give its whole title.")
