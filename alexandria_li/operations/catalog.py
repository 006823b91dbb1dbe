"""What a library holds: its books, and the values that its filters can take."""

from collections.abc import Mapping, Sequence

from alexandria_li.calibre_links import viewer_link
from alexandria_li.codec import book_entry
from alexandria_li.errors import UsageError
from alexandria_li.nodes import BookInfo, ManifestEntry
from alexandria_li.options import NAMED_FILTERS, Scope
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, catalogue_of
from alexandria_li.stores.legacy_books import LegacyBook
from alexandria_li.stores.lookup import FILTER_KEYS, filter_values, scope_filter
from alexandria_li.text.names import editions_among, holds_words
from alexandria_li.types import BookEntry, LegacyBookEntry


def books(store: PointStore, words: str, scope: Scope) -> list[BookEntry]:
    catalogue = catalogue_of(store)
    return described(catalogue, [catalogue.entries[key] for key in _listed(catalogue, catalogue.entries, words, scope)])


def described(catalogue: Catalogue, entries: Sequence[ManifestEntry]) -> list[BookEntry]:
    titles = {each.book.title for each in entries}
    editions = editions_among(each.book for each in catalogue.entries.values() if each.book.title in titles)

    def more(book: BookInfo) -> dict[str, str]:
        known = {"told_apart_by": editions.get(book.id), "link": viewer_link(book, None)}
        return {key: value for key, value in known.items() if value}

    return [book_entry(each, **more(each.book)) for each in entries]


def legacy_books(store: PointStore, words: str, scope: Scope) -> list[LegacyBookEntry]:
    """Without those that only stand in for a tree."""
    catalogue = catalogue_of(store)
    found = _listed(catalogue, catalogue.legacy, words, scope)
    return [_described(catalogue.legacy[key]) for key in found if key not in catalogue.stand_ins]


def _listed(catalogue: Catalogue, among: Mapping[str, object], words: str, scope: Scope) -> list[str]:
    """The ids of those that are in scope and have the words, by title."""
    in_scope = (book for book in catalogue.matching(scope_filter(catalogue, scope)) if book.id in among)
    found = (book for book in in_scope if not words or holds_words(words, *book.names))
    return [book.id for book in sorted(found, key=lambda book: (book.title.casefold(), book.author, book.id))]


def _described(legacy: LegacyBook) -> LegacyBookEntry:
    book = legacy.book
    return {"book_title": book.title, "author": book.author, "domain": book.domain, "legacy_chunks": legacy.chunk_count}


def values(store: PointStore, name: str) -> list[str]:
    """The values of a filter, which may also be named by the payload field that it reads."""
    if name not in (*NAMED_FILTERS, *FILTER_KEYS.values()):
        raise UsageError(f"There is no filter {name!r}. Choose from {', '.join(NAMED_FILTERS)}.")
    return sorted(filter_values(catalogue_of(store), name), key=str.casefold)
