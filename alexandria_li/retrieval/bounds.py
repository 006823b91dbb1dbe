"""What a question may not get: books that are left out, and whatever lies past the reader's place in a book."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from alexandria_li.nodes import Address, BookInfo, Chapter, Node, Note, Passage
from alexandria_li.stores.catalogue import Catalogue
from alexandria_li.stores.filters import Filter, all_of, any_of, none_of, points_between

_N = TypeVar("_N", bound=Node)
_NOWHERE = (-1, -1)  # The address of what is no passage.


@dataclass(frozen=True)
class Span:
    """A stretch of one book, from one passage to another."""

    book: BookInfo
    first: Address
    last: Address
    label: str = ""
    end: int | None = None  # In its last chapter, if it ends inside a passage.

    def holds(self, book_id: str, address: Address) -> bool:
        return book_id == self.book.id and self.first <= address <= self.last


@dataclass(frozen=True)
class Bound:
    """Nothing of these books may be shown, except for what has been `read` in one of them."""

    books: tuple[BookInfo, ...]
    read: Span | None = None

    @cached_property
    def _ids(self) -> frozenset[str]:  # A limit that has no book yet covers the whole library.
        return frozenset(book.id for book in self.books)

    @cached_property
    def _whole(self) -> frozenset[str]:
        return frozenset(book.id for book in self.books if not book.stretch)

    def hides_all_of(self, book_id: str) -> bool:
        return book_id in self._whole and not (self.read and self.read.book.id == book_id)

    def concerns(self, book: BookInfo) -> bool:
        """Whether it hides any of a book, or of one work of a volume."""
        if book.id in self._whole or not book.stretch:
            return self.covers(book.id)
        return any((each.id, each.stretch) == (book.id, book.stretch) for each in self.books)

    def covers(self, book_id: str) -> bool:
        return book_id in self._ids

    def allows(self, book_id: str, address: Address) -> bool:
        if not self.covers(book_id) or (self.read and self.read.holds(book_id, address)):
            return True
        if book_id in self._whole or address == _NOWHERE:
            return False
        works = (book.stretch for book in self.books if book.id == book_id and book.stretch)
        return not any(first <= address <= last for first, last in works)


Bounds = tuple[Bound, ...]  # All of them hold.


def bounds_filter(catalogue: Catalogue, bounds: Bounds) -> Filter:
    """The points that may be searched. A chapter that is read in part is among them, so `clipped` must follow."""
    return all_of(*(any_of(none_of(catalogue.points_of(each.books)), *_points_in(each.read)) for each in bounds))


def is_hidden(bounds: Bounds, book_id: str) -> bool:
    """Whether nothing at all of this book may be shown."""
    return any(each.hides_all_of(book_id) for each in bounds)


def shows(bounds: Bounds, node: Node) -> bool:
    """Whether a match may be shown. Of a book with a bound only passages may, since a summary looks ahead."""
    address = node.address if isinstance(node, Passage) else _NOWHERE
    return all(each.allows(node.book.id, address) for each in bounds)


def clipped(bounds: Bounds, node: _N) -> _N:
    """A chapter or a passage up to the reader's place in it. Any other node is returned as it is."""
    reads = (each.read for each in bounds if each.read and each.read.book.id == node.book.id)
    read = min((each for each in reads if each.last[0] == node.chapter_index), key=lambda each: each.last, default=None)
    if read and isinstance(node, Passage) and read.end is not None and node.start < read.end < node.end:
        return replace(node, text=node.text[: read.end - node.start], end=read.end, notes=_up_to(node, read.end))
    if not (read and isinstance(node, Chapter)):
        return node
    count = min(read.last[1] + 1, len(node.passage_ends))
    end = [0, *node.passage_ends][count] if read.end is None else read.end
    if end >= len(node.text) or not node.passage_ends:
        return node
    return replace(
        node,
        text=node.text[:end],
        stored_text=node.stored_text and node.stored_text[:end],
        passage_count=count,
        passage_ends=[min(each, end) for each in node.passage_ends[:count]],
        section_ends=[*(each for each in node.section_ends if each < end), end],
        places=[each for each in node.places if each[0] < end],
        pages=[each for each in node.pages if each[0] < end],
        notes=_up_to(node, end),
    )


def _up_to(node: Node, end: int) -> list[Note] | None:
    return [each for each in node.notes or () if each[0] <= end] or None


def _points_in(span: Span | None) -> Iterable[Filter]:
    return [points_between(span.book, span.first, span.last)] if span and span.first <= span.last else []
