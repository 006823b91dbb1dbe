"""`Intent`: what a message says, before anything has been looked up. `parse` writes one, and so may a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from alexandria_li.retrieval.grammar.places import Place


class Kind(StrEnum):
    """What sort of context answers a part."""

    PASSAGES = "passages"  # The best matches, wherever they are.
    THREAD = "thread"  # It follows someone or something through a book.
    BOOK = "book"  # It is about the book itself.
    ENDING = "ending"  # It asks how the book ends.
    CATCH_UP = "catch_up"  # It asks for the story so far, which becomes a `READ` of it.
    WHICH_BOOKS = "which_books"  # It asks which books treat a topic.
    READ = "read"  # It asks for its `spans` themselves, from end to end.
    CLAIM = "claim"  # The one best passage, which other parts answer.
    AFTER = "after"  # It asks what follows an event, or its `anchor`.
    BEFORE = "before"
    CATALOGUE = "catalogue"  # It asks what the library holds.


@dataclass(frozen=True)
class Limit:
    """How far the reader has got. With no `place`, they spoke of that or of spoilers and did not say where."""

    place: Place | None = None
    is_read: bool = True  # False: they have yet to finish the place itself.
    book: str = ""  # As it was named beside the place.


@dataclass(frozen=True)
class Ask:
    """One question of a message."""

    text: str  # As it was typed.
    topic: str  # The stretch that says what to look for. That is all of a plain question, and none of "Sum it up".
    kind: Kind = Kind.PASSAGES
    books: tuple[str, ...] = ()  # Titles and authors outside the topic, which say where to look.
    places: tuple[Place, ...] = ()
    compares: bool = False
    follows: bool = False  # It leans on the question before it.
    source: int | None = None  # The number of the earlier source that it points to.
    hints: tuple[str, ...] = ()  # Wordings that the answer may have.


@dataclass(frozen=True)
class Intent:
    """A message with no `asks` only sets a limit, lifts one, or asks `again`."""

    message: str
    asks: tuple[Ask, ...] = ()
    limits: tuple[Limit, ...] = ()
    lifted: str | None = None  # The book whose limit is lifted. An empty name is the book in hand.
    excluded: tuple[str, ...] = ()  # Titles and authors to leave out. An empty name is the books in hand.
    opposed: str | None = None  # Whose claim others are to answer.
    again: bool = False
    follows: bool = False
    is_reworded: bool = False  # A model has made the message and its asks stand alone.
    corrections: Mapping[str, str] = field(default_factory=dict)  # From a typed word to the one in `message`.
