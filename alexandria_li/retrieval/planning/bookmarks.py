"""Where the reader is in each work, after a message that sets, moves or lifts a spoiler limit."""

from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, warn
from alexandria_li.retrieval.bounds import Bound
from alexandria_li.retrieval.grammar.intent import Intent, Kind, Limit
from alexandria_li.retrieval.grammar.places import Place, Step, find_places
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.planning.conversation import Bookmark, Conversation
from alexandria_li.retrieval.planning.names import (
    FEW_BOOKS,
    books_by_id,
    books_called,
    books_in_scope,
    editions_of,
    find_mentions,
    in_scope,
    one_of_each_work,
    without,
)
from alexandria_li.retrieval.planning.parts import books_of
from alexandria_li.text.words import words

_WORDS_IN_A_REPLY = 5
_IN_A_REPLY = frozenset(
    words("I I'm I've it's that's the end of in at on up to through read finished oh ok sorry please")
)
_IN_A_CORRECTION = _IN_A_REPLY | {"make", "no", "oops", "actually", "now", "meant"}


def after(
    index: Index,
    before: Conversation,
    intent: Intent,
    parts: Sequence[Part],
    near: Sequence[BookInfo],
    *,
    is_a_reply: bool,
) -> tuple[Bookmark, ...]:
    """The bookmarks after a message that asks for these parts. `near` are the books that the last question named."""
    marks, limits = before.bookmarks, intent.limits
    if any(part.kind is Kind.CATCH_UP for part in parts):
        limits = limits or (Limit(),)
    if not (limits or intent.lifted is not None or any(not each.title for each in marks)):
        return marks
    named = [book for part in parts if part.is_named and part.kind is not Kind.CLAIM for book in part.books]
    said = books_of(find_mentions(index, intent.message))
    latest = editions(index, marks[-1]) if marks and marks[-1].title else ()
    is_about_the_latest = is_a_reply or before.turns_in_bounds == 1
    in_hand = (not intent.asks and said) or named or (is_about_the_latest and latest) or near or latest
    if intent.lifted is not None:
        return _lifted(index, marks, books_called(index.unscoped, intent.lifted) or in_hand)
    likeliest = in_hand or books_by_id(index, [key for part in parts for key in part.book_weights][:1])
    entries = [index.catalogue.entries.get(book.id) for book in likeliest]
    is_vague = intent.limits and not any(each.place for each in limits) and "spoil" not in intent.message.lower()
    if is_vague and entries and all(each and each.is_runbook for each in entries):
        return marks  # Being halfway through a failover spoils nothing.
    return moved(index, marks, limits, in_hand or books_in_scope(index, 1), is_a_reply=is_a_reply)


def moved(
    index: Index,
    bookmarks: Sequence[Bookmark],
    limits: Sequence[Limit],
    in_hand: Sequence[BookInfo],
    *,
    is_a_reply: bool,
) -> tuple[Bookmark, ...]:
    """The bookmarks after these limits. A limit that names no book is for the books `in_hand`, if they are few."""
    kept, new = [each for each in bookmarks if each.title], list[Bookmark]()
    if (vague := next((each for each in bookmarks if not each.title), None)) and not any(each.place for each in limits):
        if not is_a_reply:  # Until the reader says which book was meant, it holds for each that they ask about.
            unmarked = (book for book in one_of_each_work(in_hand) if vague.place and not _own(index, kept, book))
            return (*kept, *(replace(vague, title=book.title, author=book.author) for book in unmarked), vague)
        limits = [Limit(vague.place, vague.is_read)]
    for limit in limits:
        works = one_of_each_work(books_called(index.unscoped, limit.book) if limit.book else in_hand)
        for book in works if 0 < len(works) <= FEW_BOOKS else [BookInfo()]:
            own = _own(index, kept, book)
            if limit.place or not own:  # "No spoilers" does not unsay how far the reader has got.
                kept = [each for each in kept if each not in own]
                new.append(Bookmark(book.title, book.author, limit.place, limit.is_read))
    return (*kept, *new)


def placed(index: Index, bookmarks: Sequence[Bookmark], spot: tuple[str, int, int]) -> tuple[Bookmark, ...]:
    """The bookmarks, with that of one work at an exact spot."""
    if not (book := index.catalogue.books.get(spot[0])):
        raise UnknownBookError("The book of that place is not in the library. Look the place up again.")
    own = _own(index, bookmarks, book)
    return (
        *(each for each in bookmarks if each.title and each not in own),
        Bookmark(book.title, book.author, spot=spot),
    )


def is_a_reply(index: Index, before: Conversation, intent: Intent) -> bool:
    """Whether the message only tells the place, or the book, that a bookmark lacks."""
    if not before.is_waiting or intent.again or intent.is_reworded:
        return False
    mentions, places = find_mentions(index, intent.message), find_places(intent.message)
    rest = without(intent.message, mentions)
    for found in places:
        rest = rest.replace(intent.message[found.start : found.end], "")
    return not intent.asks or (bool(mentions or places) and _IN_A_REPLY.issuperset(words(rest)))


def bare_number(before: Conversation, message: str) -> Limit | None:
    """The limit in "5" or "sorry, make that 6", straight after a limit was set or asked for."""
    said = words(message)
    numbers = [each for each in said if each.isdecimal()]
    is_due = before.bookmarks and (before.is_waiting or before.turns_in_bounds == 1)
    if not is_due or len(numbers) != 1 or len(said) > _WORDS_IN_A_REPLY or "?" in message or find_places(message):
        return None
    if not _IN_A_CORRECTION.issuperset({*said} - {*numbers}):  # "Give me 5 examples" is none.
        return None
    *outer, last = place.steps if (place := before.bookmarks[-1].place) else (Step("chapter"),)
    return Limit(Place((*outer, Step(last.unit, numbers[0])), f"{last.unit} {numbers[0]}".strip()))


def in_the_marked_book(index: Index, part: Part, mark: Bookmark) -> Part:
    """A question that comes with a limit, and names no book, is about the book of that limit."""
    if part.is_named or not mark.title or part.kind in (Kind.CATALOGUE, Kind.WHICH_BOOKS):
        return part
    books = tuple(in_scope(index, editions(index, mark)))
    return replace(part, books=books, is_named=True) if books else part


def editions(index: Index, bookmark: Bookmark) -> tuple[BookInfo, ...]:
    """Those of the bookmark's work, with the one that was named first."""
    return tuple(
        sorted(editions_of(index, bookmark.title, bookmark.author), key=lambda book: book.title != bookmark.title)
    )


def _lifted(index: Index, bookmarks: Sequence[Bookmark], books: Sequence[BookInfo]) -> tuple[Bookmark, ...]:
    """The bookmarks less those of these books, and less any that is for no book."""
    own = [each for book in books for each in _own(index, bookmarks, book)]
    kept = tuple(each for each in bookmarks if each.title and each not in own)
    if kept and len(kept) == len(bookmarks):
        warn(Notice("limit_unclear", f"The limit on {kept[-1].title} still holds.", "Name that book to lift it."))
    return kept


def _own(index: Index, bookmarks: Sequence[Bookmark], book: BookInfo) -> list[Bookmark]:
    return [each for each in bookmarks if each.title and Bound(editions(index, each)).concerns(book)]
