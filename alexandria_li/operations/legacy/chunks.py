"""The legacy books that a migration can take, their chunks, and the order in which to take them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from alexandria_li.nodes import DEFAULT_DOMAIN
from alexandria_li.notices import warn
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue
from alexandria_li.stores.filters import LEGACY, Filter, all_of, equals, is_empty
from alexandria_li.stores.legacy_books import LABEL_FIELDS, LegacyBook
from alexandria_li.stores.points import Point
from alexandria_li.text.names import matching_titles
from alexandria_li.text.words import fold
from alexandria_li.types import MigratedBook

Order = Literal["domain", "use", "title"]

# Nodes that a LlamaIndex pipeline added have a `doc_id`, and are that pipeline's to replace.
_CHUNKS = all_of(LEGACY, is_empty("doc_id"))
_PAGE = 4096


def legacy_books(catalogue: Catalogue) -> list[LegacyBook]:
    """The catalogue's, but chunks with no title to speak of are read, and told apart by their files."""
    titled = [each for each in catalogue.legacy.values() if each.has_title and "doc_id" not in each.label]
    placeholders = {each.book.title for each in catalogue.legacy.values() if not each.has_title}
    untitled: dict[tuple[str | None, ...], LegacyBook] = {}
    for title in ("", *sorted(placeholders)):
        where = all_of(_CHUNKS, _titled(title), catalogue.visible)
        for point in catalogue.store.scroll(where, LABEL_FIELDS, page_size=_PAGE):
            book = untitled.setdefault(key := _key(book := LegacyBook(point.payload, 0)), book)
            untitled[key] = replace(book, chunk_count=book.chunk_count + 1)
    return [*titled, *untitled.values()]


def chunks_of(store: PointStore, book: LegacyBook) -> list[Point]:
    found = store.scroll(all_of(_CHUNKS, _titled(book.book.title)), page_size=_PAGE)
    return [each for each in found if _key(LegacyBook(each.payload, 1)) == _key(book)]


def describe(book: LegacyBook) -> MigratedBook:
    return {
        "book_title": book.name,
        "author": book.book.author or None,
        "domain": book.book.domain or DEFAULT_DOMAIN,
        "legacy_chunks": book.chunk_count,
    }


def in_order(
    books: Iterable[LegacyBook], priority: Sequence[str], order: Order, use_counts: Mapping[str, float]
) -> list[LegacyBook]:
    uses: Counter[str] = Counter()
    for title, count in use_counts.items():
        uses.update({fold(title): count})
    ordered = sorted(books, key=lambda book: (fold(book.name), book.book.author))
    if order == "domain":
        ordered.sort(key=lambda book: fold(describe(book)["domain"]))
    elif order == "use":
        ordered.sort(key=lambda book: -uses[fold(book.name)])

    names, ranks = [book.name for book in ordered], dict[str, int]()
    for rank, wanted in enumerate(priority):
        if not (matches := matching_titles(wanted, names)):
            warn(f"No legacy book is called {wanted!r}. It may be migrated already.")
        ranks = dict.fromkeys(matches, rank) | ranks
    return sorted(ordered, key=lambda book: ranks.get(book.name, len(priority)))


def _titled(title: str) -> Filter:
    return equals("book_title", title) if title else is_empty("book_title")


def _key(book: LegacyBook) -> tuple[str | None, ...]:
    return book.book.title, book.book.author, None if book.has_title else book.path
