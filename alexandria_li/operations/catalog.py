"""What a library holds: its books, its nodes, and the values that its filters can take."""

from alexandria_li.errors import UsageError
from alexandria_li.nodes import ManifestEntry
from alexandria_li.options import NAMED_FILTERS
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.legacy_books import LegacyBook
from alexandria_li.stores.lookup import FILTER_KEYS, filter_values
from alexandria_li.types import LegacyBookEntry


def books(store: PointStore) -> list[ManifestEntry]:
    """Every book, by title."""
    return sorted(catalogue_of(store).entries.values(), key=lambda entry: (entry.book.title.casefold(), entry.book.id))


def legacy_books(store: PointStore) -> list[LegacyBookEntry]:
    """By title, without those that only stand in for a tree."""
    catalogue = catalogue_of(store)
    found = (each for key, each in catalogue.legacy.items() if key not in catalogue.stand_ins)
    return list(map(_described, sorted(found, key=lambda each: (each.book.title.casefold(), each.book.author))))


def _described(legacy: LegacyBook) -> LegacyBookEntry:
    book = legacy.book
    return {"book_title": book.title, "author": book.author, "domain": book.domain, "legacy_chunks": legacy.chunk_count}


def values(store: PointStore, name: str) -> list[str]:
    """The values of a filter, which may also be named by the payload field that it reads."""
    if name not in (*NAMED_FILTERS, *FILTER_KEYS.values()):
        raise UsageError(f"There is no filter {name!r}. Choose from {', '.join(NAMED_FILTERS)}.")
    return sorted(filter_values(catalogue_of(store), name), key=str.casefold)
