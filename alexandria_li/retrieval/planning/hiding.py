"""From bookmarks, and from names of books to leave out, to the `Bounds` that every search keeps to.

Whatever is not clear hides more, and a notice says what is missing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, warn
from alexandria_li.retrieval.bounds import Bound, Bounds, is_hidden
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.outline import read_so_far, read_up_to
from alexandria_li.retrieval.plan import Part, Plan
from alexandria_li.retrieval.planning.bookmarks import editions
from alexandria_li.retrieval.planning.conversation import Bookmark
from alexandria_li.retrieval.planning.names import books_called, editions_of
from alexandria_li.retrieval.planning.parts import NO_CHAPTERS, within_its_works

_OR_LIFT = "or that spoilers are fine."
_WHICH_BOOK = Notice(
    "limit_unclear",
    "Nothing is shown, so as to spoil nothing.",
    f"Say which book you are reading and the last chapter that you have read, {_OR_LIFT}",
)


def bounded(
    index: Index, parts: Sequence[Part], marks: Sequence[Bookmark], excluded: Sequence[BookInfo], *, is_news: bool
) -> Plan:
    """The parts within the bookmarks and the exclusions, with a notice of what is hidden for want of a place."""
    limits = bounds_of(index, marks)
    label = _label_of(limits)
    for mark, bound in limits.items():
        concerns = (not part.books or any(map(bound.concerns, part.books)) for part in parts)
        if not bound.read and (any(concerns) or (is_news and not parts)):
            warn(_why_hidden(index, mark, bound))
    if is_news and not parts and all(bound.read for bound in limits.values()):
        warn(Notice("limit_changed", f"The spoiler limit is {f'now: {label}' if label else 'lifted'}."))
    bounds = (*limits.values(), *([Bound(tuple(excluded))] if excluded else ()))
    kept = (
        within_its_works(each)
        for part in parts
        if part.books or all(mark.title for mark in marks)
        for each in _kept_within(part, tuple(limits.values()) if part.kind is Kind.CLAIM else bounds)
    )
    return Plan("", tuple(kept), bounds=bounds, limit=label, excluded=tuple(excluded))


def bounds_of(index: Index, bookmarks: Sequence[Bookmark]) -> dict[Bookmark, Bound]:
    """What each bookmark hides. One that is for no book hides all that have none of their own."""
    bounds = {each: _bound_of(index, each) for each in bookmarks if each.title}
    for vague in (each for each in bookmarks if not each.title):
        marked = {book.id for bound in bounds.values() for book in bound.books}
        bounds[vague] = Bound(tuple(book for key, book in index.catalogue.books.items() if key not in marked))
    return bounds


def left_out(index: Index, names: Sequence[str], in_hand: Sequence[BookInfo]) -> tuple[BookInfo, ...] | None:
    """Every edition of the books that these names stand for, or None if a name stands for none."""
    found: dict[object, BookInfo] = {}
    for name in names:
        if not (books := books_called(index.unscoped, name) if name else in_hand):
            cause = f"it is not clear which books “{name}” means" if name else "it is not clear what to leave out"
            advice = "Give the title or the author as the library has it, or ask again with nothing left out."
            warn(Notice("exclusion_unclear", f"Nothing is shown, since {cause}.", advice))
            return None
        found |= {
            (each.id, each.stretch): each for book in books for each in editions_of(index, book.title, book.author)
        }
    return tuple(found.values())


def _label_of(bounds: Mapping[Bookmark, Bound]) -> str | None:
    labels = (
        f"{mark.title or 'Other books'}, {bound.read.label if bound.read else 'nothing yet'}"
        for mark, bound in bounds.items()
    )
    return "; ".join(labels) or None


def _why_hidden(index: Index, bookmark: Bookmark, bound: Bound) -> Notice:
    """What to say of a work whose bookmark has no place in it."""
    if not bookmark.title:
        return _WHICH_BOOK
    cause = f"Nothing of {bookmark.title} is shown, so as to spoil nothing."
    if bound.books and all(map(index.is_legacy, bound.books)):
        return Notice("limit_unclear", f"{cause} It {NO_CHAPTERS}.", "Migrate it, or say that spoilers are fine.")
    lacks = f" It has no “{bookmark.place.text}”." if bookmark.place else ""
    return Notice("limit_unclear", cause + lacks, f"Say the last chapter that you have read, {_OR_LIFT}")


def _kept_within(part: Part, bounds: Bounds) -> Iterator[Part]:
    """The part, unless all that it asks for is out of bounds. A book as a whole is then as much as has been read."""
    read = [each.read for each in bounds if each.read and any(map(each.concerns, part.books))]
    shown = (book for book in (*part.books, *(each.book for each in read)) if not is_hidden(bounds, book.id))
    books = {(book.id, book.stretch): book for book in shown}
    part = replace(part, bounds=bounds)
    asked = [each for each in (*part.spans, part.anchor) if each]
    is_ahead = bool(asked) and not any(part.allows(each.book.id, each.first) for each in asked)
    if part.kind is Kind.CATALOGUE or not part.books:
        yield part
    elif read and (part.kind is Kind.ENDING or is_ahead):
        warn(Notice("beyond_limit", f"That lies outside the story as far as you have read it ({read[0].label})."))
    elif read and part.kind in (Kind.BOOK, Kind.CATCH_UP):
        yield replace(part, kind=Kind.READ, books=tuple(each.book for each in read), spans=tuple(read), is_named=True)
    elif books:
        kind = Kind.PASSAGES if read and part.kind is Kind.THREAD else part.kind
        yield replace(part, kind=kind, books=tuple(books.values()))


def _bound_of(index: Index, bookmark: Bookmark) -> Bound:
    """The work up to the bookmark, in one edition that has its place. Others are numbered in their own way."""
    books, place = editions(index, bookmark), bookmark.place
    if bookmark.spot:
        return Bound(books, read_up_to(index, *bookmark.spot))
    in_scope_first = sorted(books, key=lambda book: book.id not in index.books)
    spans = (read_so_far(index, book, place, is_read=bookmark.is_read) for book in in_scope_first if place)
    return Bound(books, next(filter(None, spans), None))
