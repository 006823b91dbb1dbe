"""The books that a collection holds as legacy chunks, and the order in which to migrate them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.nodes import DEFAULT_DOMAIN, Payload
from alexandria_li.notices import warn
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, all_of, equals, is_empty
from alexandria_li.stores.points import Point
from alexandria_li.text.names import matching_titles
from alexandria_li.text.words import fold
from alexandria_li.types import MigratedBook

Order = Literal["domain", "use", "title"]

# Nodes that a LlamaIndex pipeline added have a `doc_id`, and are that pipeline's to replace.
_CHUNKS = all_of(LEGACY, is_empty("doc_id"))
_PATH_KEYS = ("file_path", "source", "path", "file_name")
_FIELDS = ("book_title", "author", "domain", "calibre_id", "metadata", *_PATH_KEYS)
_PAGE = 4096


@dataclass
class LegacyBook:
    """The chunks that share a title and an author, or without a title, a path."""

    title: str | None
    author: str | None
    path: str | None  # Where the old program read it, if it recorded that.
    calibre_id: object
    domains: Counter[str] = field(default_factory=Counter)

    @property
    def has_title(self) -> bool:
        return _is_known(self.title)

    @property
    def has_author(self) -> bool:
        return _is_known(self.author)

    @property
    def name(self) -> str:
        return (self.title if self.has_title else self.path or self.title) or "Untitled"

    @property
    def domain(self) -> str:
        return self.domains.most_common(1)[0][0]

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.title, self.author, None if self.has_title else self.path

    def describe(self) -> MigratedBook:
        return {
            "book_title": self.name,
            "author": self.author,
            "domain": self.domain,
            "legacy_chunks": self.domains.total(),
        }


def legacy_books(store: PointStore) -> list[LegacyBook]:
    """One pass, since a collection without indexes is read in full for every question put to it."""
    books: dict[tuple[str | None, ...], LegacyBook] = {}
    for point in store.scroll(all_of(_CHUNKS, manifest.visible(store)), _FIELDS, page_size=_PAGE):
        book = _book_of(point.payload)
        books.setdefault(book.key, book).domains[_text(point.payload.get("domain")) or DEFAULT_DOMAIN] += 1
    return list(books.values())


def chunks_of(store: PointStore, book: LegacyBook) -> list[Point]:
    titled = None if book.title is None else equals("book_title", book.title)
    found = store.scroll(all_of(_CHUNKS, titled), _FIELDS, page_size=_PAGE)
    return store.retrieve([each.id for each in found if _book_of(each.payload).key == book.key], vectors=True)


def chunks_titled(store: PointStore, title: str) -> list[Point]:
    return list(store.scroll(all_of(_CHUNKS, equals("book_title", title), manifest.visible(store)), vectors=True))


def in_order(
    books: Iterable[LegacyBook], priority: Sequence[str], order: Order, use_counts: Mapping[str, float]
) -> list[LegacyBook]:
    uses: Counter[str] = Counter()
    for title, count in use_counts.items():
        uses.update({fold(title): count})
    ordered = sorted(books, key=lambda book: (fold(book.name), book.author or ""))
    if order == "domain":
        ordered.sort(key=lambda book: fold(book.domain))
    elif order == "use":
        ordered.sort(key=lambda book: -uses[fold(book.name)])

    names, ranks = [book.name for book in ordered], dict[str, int]()
    for rank, wanted in enumerate(priority):
        if not (matches := matching_titles(wanted, names)):
            warn(f"No legacy book is called {wanted!r}. It may be migrated already.")
        ranks = dict.fromkeys(matches, rank) | ranks
    return sorted(ordered, key=lambda book: ranks.get(book.name, len(priority)))


def _book_of(payload: Payload) -> LegacyBook:
    nested = payload["metadata"] if isinstance(payload.get("metadata"), dict) else {}
    known = {**nested, **payload}
    path = next(filter(None, (_text(known.get(key)) for key in _PATH_KEYS)), None)
    return LegacyBook(_text(payload.get("book_title")), _text(payload.get("author")), path, known.get("calibre_id"))


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _is_known(name: str | None) -> bool:
    return fold(name or "") not in ("", UNKNOWN_AUTHOR.lower(), "untitled")
