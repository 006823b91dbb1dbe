"""`Plan`: what a question was understood to ask. Nothing after it reads the question's grammar again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from alexandria_li.nodes import Address, BookInfo
from alexandria_li.types import PlanReport, SearchReport


class Kind(Enum):
    """What sort of context answers a part."""

    PASSAGES = auto()  # The best matches, wherever they are.
    THREAD = auto()  # It follows someone or something through a book.
    BOOK = auto()  # It is about the book itself.
    ENDING = auto()  # It asks how the book ends.
    WHICH_BOOKS = auto()  # It asks which books treat a topic.
    READ = auto()  # It asks for its `spans` themselves, from end to end.
    AFTER = auto()  # It asks what follows an event, or its `anchor`.
    BEFORE = auto()
    CATALOGUE = auto()  # It asks what the library holds.


@dataclass(frozen=True)
class Span:
    """A stretch of one book, from one passage to another."""

    book: BookInfo
    first: Address
    last: Address
    label: str = ""

    def holds(self, book_id: str, address: Address) -> bool:
        return book_id == self.book.id and self.first <= address <= self.last


@dataclass(frozen=True)
class Part:
    """One search. A comparison has one for each side."""

    text: str  # As it is shown.
    query: str  # Without the names that only say where to look.
    topic: str  # The same with "someone" for each character, whose name is on every other page.
    kind: Kind = Kind.PASSAGES
    books: tuple[BookInfo, ...] = ()  # With none, all that are in scope.
    book_weights: Mapping[str, float] = field(default_factory=dict)  # How likely each is to be meant, by id.
    is_named: bool = False  # The question names something that its books hold, so it is never refused.
    spans: tuple[Span, ...] = ()  # If there are any, nothing outside them is searched or shown.
    hints: tuple[str, ...] = ()  # Wordings that the answer may have.
    voice: str | None = None
    anchor: Span | None = None  # An earlier source, to read around or on from.
    side: str = ""  # What to call it in a warning.

    @property
    def needs_order(self) -> bool:
        """Whether it goes by places in a book, which legacy chunks do not have."""
        return bool(self.spans or self.anchor) or self.kind not in (Kind.PASSAGES, Kind.WHICH_BOOKS, Kind.CATALOGUE)

    def allows(self, book_id: str, address: Address) -> bool:
        return not self.spans or any(span.holds(book_id, address) for span in self.spans)

    def report(self) -> SearchReport:
        return {
            "text": self.text,
            "books": [book.title for book in self.books] if self.kind is not Kind.CATALOGUE else [],
            "book_ids": [book.id for book in self.books] if self.kind is not Kind.CATALOGUE else [],
            "place": "; ".join(dict.fromkeys(span.label for span in (*self.spans, self.anchor) if span and span.label))
            or None,
            "hints": list(self.hints),
        }


@dataclass(frozen=True)
class Plan:
    question: str  # One that stands alone.
    parts: tuple[Part, ...] = ()
    corrections: Mapping[str, str] = field(default_factory=dict)  # From a typed word to the one searched for.
    spoiler_limit: Span | None = None  # All that the reader has read.
    steps: tuple[str, ...] = ()  # Of research.

    def report(self) -> PlanReport:
        return {
            "searches": [part.report() for part in self.parts],
            "corrections": dict(self.corrections),
            "steps": list(self.steps),
        }
