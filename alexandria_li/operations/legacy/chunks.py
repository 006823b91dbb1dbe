"""The legacy books that a migration can take, their chunks, and the order in which to take them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from alexandria_li.nodes import DEFAULT_DOMAIN, Payload
from alexandria_li.notices import upkeep, warn
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue
from alexandria_li.stores.filters import LEGACY, all_of, is_empty, none_of, one_of
from alexandria_li.stores.legacy_books import LABEL_FIELDS, LegacyBook
from alexandria_li.stores.points import Point
from alexandria_li.text.names import matching_titles
from alexandria_li.text.words import fold
from alexandria_li.types import MigratedBook

Order = Literal["domain", "use", "title"]

# Nodes that a LlamaIndex pipeline added have a `doc_id`, and are that pipeline's to replace.
_CHUNKS = all_of(LEGACY, is_empty("doc_id"))
_PAGE = 4096

_Key = tuple[str, str, str | None]


def legacy_books(catalogue: Catalogue) -> list[LegacyBook]:
    """The catalogue's books that have a title. Any other chunks are read, and told apart by their files."""
    titled = [each for each in catalogue.legacy.values() if each.has_title and "doc_id" not in each.label]
    rest = all_of(none_of(one_of("book_title", {each.book.title for each in titled})), _CHUNKS, catalogue.visible)
    labels, ids = dict[_Key, Payload](), defaultdict[_Key, list[str]](list)
    for point in catalogue.store.scroll(rest, LABEL_FIELDS, page_size=_PAGE):
        labels.setdefault(key := _key(point.payload), point.payload)
        ids[key].append(point.id)
    others = (LegacyBook(label, len(ids[key]), ids=ids[key]) for key, label in labels.items())
    return list({_key(each.label): each for each in (*titled, *others)}.values())


def chunks_of(store: PointStore, book: LegacyBook) -> list[Point]:
    """As they are now. Another author's may have come under its title since the catalogue was read."""
    found, key = store.scroll(all_of(book.where, _CHUNKS), page_size=_PAGE), _key(book.label)
    return [each for each in found if _key(each.payload) == key]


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
            warn(upkeep(f"No legacy book is called {wanted!r}. It may be migrated already."))
        ranks = dict.fromkeys(matches, rank) | ranks
    return sorted(ordered, key=lambda book: ranks.get(book.name, len(priority)))


def _key(label: Payload) -> _Key:
    legacy = LegacyBook(label, 1)
    return legacy.book.title, legacy.book.author, None if legacy.has_title else legacy.path
