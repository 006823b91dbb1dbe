"""What a library holds: its books, its nodes, and the values that its filters can take."""

from alexandria_li.errors import UnknownBookError, UsageError
from alexandria_li.nodes import ManifestEntry, Node
from alexandria_li.options import NAMED_FILTERS
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, all_of
from alexandria_li.stores.lookup import FILTER_KEYS, filter_values
from alexandria_li.stores.texts import with_whole_text
from alexandria_li.types import LegacyBookEntry


def books(store: PointStore) -> list[ManifestEntry]:
    """Every book, by title."""
    with store.session():
        return sorted(manifest.entries(store), key=lambda entry: (entry.book.title.casefold(), entry.book.id))


def legacy_books(store: PointStore) -> list[LegacyBookEntry]:
    """Titles and counts only, which an index can give without reading millions of chunks."""
    counts = store.distinct("book_title", all_of(LEGACY, manifest.visible(store)))
    return [{"book_title": title, "legacy_chunks": counts[title]} for title in sorted(counts, key=str.casefold)]


def node(store: PointStore, node_id: str) -> Node:
    found = list(store.nodes([node_id]).values())
    if not found:
        raise UnknownBookError(f"The library has no node {node_id!r}. Its book may have changed: search again.")
    return with_whole_text(store, found)[0]


def values(store: PointStore, name: str) -> list[str]:
    """The values of a filter, which may also be named by the payload field that it reads."""
    if name not in (*NAMED_FILTERS, *FILTER_KEYS.values()):
        raise UsageError(f"There is no filter {name!r}. Choose from {', '.join(NAMED_FILTERS)}.")
    return sorted(filter_values(store, name), key=str.casefold)
