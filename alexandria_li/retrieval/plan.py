"""`Plan`: the searches that answer a message. Nothing after it reads the message's grammar again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from alexandria_li.nodes import Address, BookInfo
from alexandria_li.retrieval.bounds import Bounds, Span
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.types import PlanReport, SearchReport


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
    bounds: Bounds = ()
    quotes_a_source: bool = False  # Its query is book text, which a later limit may rule out, so it is not kept.

    @property
    def needs_order(self) -> bool:
        """Whether it goes by places in a book, which legacy chunks do not have."""
        unordered = (Kind.PASSAGES, Kind.CLAIM, Kind.WHICH_BOOKS, Kind.CATALOGUE)
        return bool(self.spans or self.anchor) or self.kind not in unordered

    @property
    def is_of_many_books(self) -> bool:
        """Whether it asks which books say a thing, or which others do."""
        return self.kind is Kind.WHICH_BOOKS or (not self.books and any(not bound.read for bound in self.bounds))

    def allows(self, book_id: str, address: Address) -> bool:
        is_asked_for = not self.spans or any(span.holds(book_id, address) for span in self.spans)
        return is_asked_for and all(bound.allows(book_id, address) for bound in self.bounds)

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
    bounds: Bounds = ()  # For whatever is read outside the parts: by research, or to check a quotation.
    limit: str | None = None  # The spoiler limits among them, in words.
    excluded: tuple[BookInfo, ...] = ()
    seen: frozenset[str] = frozenset()  # The ids of passages that are not to be matches again.
    turns_in_bounds: int = 0  # How many of the last turns were answered under the same limit.
    conversation: Mapping[str, Any] = field(default_factory=dict)  # The `Conversation` after it, as plain data.
    steps: tuple[str, ...] = ()  # Of research.

    @property
    def surveyed(self) -> Part | None:
        """Its part, if all that it asks is which books treat a topic."""
        return self.parts[0] if [part.kind for part in self.parts] == [Kind.WHICH_BOOKS] else None

    def report(self) -> PlanReport:
        return {
            "searches": [part.report() for part in self.parts],
            "corrections": dict(self.corrections),
            "limit": self.limit,
            "excluded": sorted({book.title for book in self.excluded}),
            "steps": list(self.steps),
        }
