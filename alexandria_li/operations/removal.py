"""Taking a book out of the library. Its file is never touched."""

from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import Payload
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of
from alexandria_li.stores.names import book_filter, only_book, same_name
from alexandria_li.stores.piped import piped_books
from alexandria_li.stores.spelling import author_forms

_SHORTEST_ID = 8


def remove(store: PointStore, name: str) -> Payload:
    """`name` is the book's id or its whole title: words from a title are too weak a warrant to delete."""
    where = book_filter(store, name)
    entries = manifest.entries(store, where)
    if books := entries + piped_books(store, entries, where):
        entry = only_book(books, name)
        _check_named_in_full(name, entry)
        manifest.remove_book(store, entry["book_id"])
    else:
        entry = _remove_chunks(store, name, where)
    store.flush()
    return entry


def _remove_chunks(store: PointStore, name: str, where: Filter) -> Payload:
    """Legacy chunks, or another parser's nodes."""
    with store.writing():
        chunks = [point.payload for point in store.scroll(where, ["book_id", "book_title", "author"])]
        for chunk in chunks:
            _check_named_in_full(name, chunk)
        if len(authors := _different_authors(chunks)) > 1:
            raise UnknownBookError(
                f"Chunks by {' and by '.join(authors)} have the title {name!r}, and nothing was removed. "
                "Ingest or migrate the one that should go, and then remove it."
            )
        store.delete_points(all_of(where))
    return {**chunks[0], "child_count": len(chunks)}


def _different_authors(chunks: list[Payload]) -> list[str]:
    """One spelling for each surname."""
    names = sorted({str(chunk.get("author") or "") for chunk in chunks})
    return list({forms[-1]: name for name in names if (forms := author_forms(name))}.values())


def _check_named_in_full(name: str, entry: Payload) -> None:
    title = entry.get("book_title") or ""
    if not same_name(name, [title]) and not (len(name) >= _SHORTEST_ID and str(entry.get("book_id")).startswith(name)):
        raise UnknownBookError(f"No book is called exactly {name!r}. To remove {title!r}, give its whole title.")
