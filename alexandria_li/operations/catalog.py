"""What a library holds: its books, its nodes, and the values that its filters can take."""

from alexandria_li.errors import UsageError
from alexandria_li.nodes import ManifestEntry
from alexandria_li.options import NAMED_FILTERS
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.lookup import FILTER_KEYS, filter_values, legacy_titles
from alexandria_li.types import LegacyBookEntry


def books(store: PointStore) -> list[ManifestEntry]:
    """Every book, by title."""
    with store.session():
        return sorted(manifest.entries(store), key=lambda entry: (entry.book.title.casefold(), entry.book.id))


def legacy_books(store: PointStore) -> list[LegacyBookEntry]:
    counts = legacy_titles(store)
    return [{"book_title": title, "legacy_chunks": counts[title]} for title in sorted(counts, key=str.casefold)]


def values(store: PointStore, name: str) -> list[str]:
    """The values of a filter, which may also be named by the payload field that it reads."""
    if name not in (*NAMED_FILTERS, *FILTER_KEYS.values()):
        raise UsageError(f"There is no filter {name!r}. Choose from {', '.join(NAMED_FILTERS)}.")
    return sorted(filter_values(store, name), key=str.casefold)
