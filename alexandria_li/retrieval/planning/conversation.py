"""`Conversation`: what one turn hands on to the next. It is plain data, which a result carries and the desk keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from alexandria_li.nodes import Address, BookInfo
from alexandria_li.retrieval.bounds import Span
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.grammar.places import Place
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.planning.names import books_by_id
from alexandria_li.retrieval.planning.parts import narrowed
from alexandria_li.text.names import title_forms
from alexandria_li.types import Citation


@dataclass(frozen=True)
class Turn:
    """An earlier question, and what came of it if the caller has kept that."""

    question: str
    answer: str = ""
    citations: Sequence[Citation] | None = None
    cited: Sequence[int] = ()  # The numbers of those that the answer refers to.
    conversation: Mapping[str, Any] = field(default_factory=dict)  # As it stood afterwards.


@dataclass(frozen=True)
class Bookmark:
    """How far a work has been read. It goes by the work's name, so that it holds for any edition of it."""

    title: str = ""  # Empty: the reader has not said which book.
    author: str = ""
    place: Place | None = None
    is_read: bool = True
    spot: tuple[str, int, int] | None = None  # In a place's stead: a book's id, a chapter's index and an offset in it.


@dataclass(frozen=True)
class Topic:
    """A `Part` as far as a follow-up needs it."""

    texts: tuple[str, str, str]  # Its text, query and topic.
    kind: Kind
    book_ids: tuple[str, ...]
    is_named: bool
    spans: tuple[tuple[Address, Address, str], ...]  # In its first book.
    work: str = ""  # Of a volume of several, the one that it keeps to.

    @classmethod
    def of(cls, part: Part) -> Self:
        spans = tuple((each.first, each.last, each.label) for each in part.spans if each.book == part.books[0])
        kind = Kind.PASSAGES if part.kind is Kind.CLAIM else part.kind
        ids, work = tuple(book.id for book in part.books), next((each.title for each in part.books if each.stretch), "")
        return cls((part.text, part.query, part.topic), kind, ids, part.is_named, spans, work)

    def part(self, index: Index) -> Part:
        books = tuple(book for book in books_by_id(index, self.book_ids) if book.id in index.books)
        works = index.catalogue.works_called(title_forms(self.work)[:1])
        books = narrowed(books, works) if books else ()
        spans = tuple(Span(books[0], *each) for each in self.spans) if books else ()
        return Part(*self.texts, self.kind if books else Kind.PASSAGES, books, {}, self.is_named and bool(books), spans)


@dataclass(frozen=True)
class Conversation:
    question: str = ""  # The last, made to stand alone.
    topics: tuple[Topic, ...] = ()
    bookmarks: tuple[Bookmark, ...] = ()
    excluded: tuple[str, ...] = ()  # Ids of books.
    excluded_works: tuple[tuple[str, str], ...] = ()  # Each one's volume's id, and its title.
    seen: tuple[str, ...] = ()  # Ids of the passages that earlier tries at the question have shown.
    is_waiting: bool = False  # A bookmark lacks its place or its book.
    is_unanswered: bool = False  # The last question got nothing because of that.
    limit: str | None = None
    turns_in_bounds: int = 0

    def left_out(self, index: Index) -> tuple[BookInfo, ...]:
        """The books and the works that the last question left out."""
        called = index.catalogue.works_called(title_forms(title)[0] for _, title in self.excluded_works)
        works = (work for work in called if (work.id, work.title) in self.excluded_works)
        return (*books_by_id(index.unscoped, self.excluded), *works)

    def to_dict(self) -> dict[str, Any]:
        return dict(_adapter().dump_python(self, mode="json"))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Conversation | None":
        """None for a result that has none, such as an earlier version's. Its question must then be read again."""
        try:
            return _adapter().validate_python(stored) if stored else None
        except ValidationError:
            return None


@cache
def _adapter() -> TypeAdapter[Conversation]:
    return TypeAdapter(Conversation)
