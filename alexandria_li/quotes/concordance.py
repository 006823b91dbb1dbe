"""Every place where some words stand: counted by book and by chapter, and listed a page at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from alexandria_li.book import Span
from alexandria_li.errors import UsageError
from alexandria_li.nodes import Chapter, ManifestEntry
from alexandria_li.notices import Notice, NoticeReport
from alexandria_li.options import Scope
from alexandria_li.quotes.places import describe_place, refuse_highlighted
from alexandria_li.retrieval.bounds import Bounds, bounds_filter, clipped, is_hidden
from alexandria_li.retrieval.search import empty_library
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, consistently
from alexandria_li.stores.filters import Filter, all_of
from alexandria_li.stores.folded_books import FoldedBook, FoldedBooks
from alexandria_li.stores.lookup import empty_filters, scope_filter, volumes_in_part
from alexandria_li.stores.texts import read_chapters
from alexandria_li.text.folding import pattern_for, spans_of
from alexandria_li.text.words import counted
from alexandria_li.types import BookCount, QuotePlace

MAX_CHARACTERS = 200
PLOT_STEPS = 40


@dataclass
class Concordance:
    """Where some words stand.

    Attributes:
        words: What was looked for.
        total: The number of places.
        books: Those that have any, most first, each with its counts and its `plot`.
        places: A page of them, in the order of `books` and then in reading order.
        offset: How many places come before this page.
        has_more: Whether any come after it.
        notices: What was not counted, and why. `warnings` has their texts.
    """

    words: str
    total: int = 0
    books: list[BookCount] = field(default_factory=list)
    places: list[QuotePlace] = field(default_factory=list, repr=False)
    offset: int = 0
    has_more: bool = False
    warnings: list[str] = field(default_factory=list)
    notices: list[NoticeReport] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def concordance(
    store: PointStore, words: str, scope: Scope, limit: int | None, offset: int, bounds: Bounds = ()
) -> Concordance:
    pattern = _checked_pattern(words, limit, offset)
    refuse_highlighted(scope)

    def read(catalogue: Catalogue) -> tuple[Concordance, list[Chapter]]:
        reader = _Reader(catalogue, scope, bounds)
        counts = filter(None, (_count(entry, reader.folded(entry), pattern) for entry in reader.entries))
        books = sorted(counts, key=lambda each: (-each["count"], each["book_title"].casefold(), each["book_id"]))
        total = sum(each["count"] for each in books)
        page = range(total)[offset:][:limit]
        found = list(_places(reader, books, pattern, page))
        places, notices = [describe_place(*each) for each in found], list(reader.notices())
        reports = [each.report() for each in notices]
        result = Concordance(words, total, books, places, offset, page.stop < total, [*notices], reports)
        return result, [chapter for chapter, _ in found]

    return consistently(store, read, lambda found: found[1])[0]


class _Reader:
    """The text that is in scope and in bounds."""

    def __init__(self, catalogue: Catalogue, scope: Scope, bounds: Bounds) -> None:
        self.catalogue, self._scope, self._bounds = catalogue, scope, bounds
        self._where = scope_filter(catalogue, scope)
        self._in_part = volumes_in_part(catalogue, scope)
        self._books = [each for each in catalogue.matching(self._where) if not is_hidden(bounds, each.id)]
        self.entries = [catalogue.entries[each.id] for each in self._books if each.id in catalogue.entries]
        self._kept = FoldedBooks(catalogue.store)
        self._kept.keep_only(catalogue.entries)

    def folded(self, entry: ManifestEntry) -> FoldedBook:
        return FoldedBook.of(self.chapters(entry)) if self._part_of(entry) else self._kept.get(entry)

    def chapters(self, entry: ManifestEntry, indexes: Sequence[int] | None = None) -> list[Chapter]:
        chapters = read_chapters(self.catalogue.store, entry, self._part_of(entry), indexes)
        return [clipped(self._bounds, each) for each in chapters]

    def notices(self) -> Iterator[Notice]:
        catalogue = self.catalogue
        if catalogue.store.dimension is None:
            yield empty_library(catalogue.store.location)
        elif not self._books:
            yield from empty_filters(catalogue, self._scope)
        if legacy := {each.id for each in self._books} - catalogue.entries.keys() - catalogue.stand_ins.keys():
            cause = f"Not counted: {counted(len(legacy), 'book')} in legacy chunks, which overlap and have no order."
            yield Notice("legacy_book", cause, "A search for the quotation does read them.", "alexandria migrate")
        if any(bound.covers(each.id) for bound in self._bounds for each in catalogue.matching(self._where)):
            yield Notice("beyond_limit", "Nothing past the conversation's spoiler limit was counted.")

    def _part_of(self, entry: ManifestEntry) -> Filter | None:
        bounds = tuple(each for each in self._bounds if each.covers(entry.book.id))
        filters = [bounds_filter(self.catalogue, bounds)] if bounds else []
        filters += [self._where] if entry.book.id in self._in_part else []
        return all_of(*filters) if filters else None


def _checked_pattern(words: str, limit: int | None, offset: int) -> re.Pattern[bytes]:
    if offset < 0 or (limit is not None and limit < 0):
        raise UsageError("limit and offset count places, so neither can be below 0.")
    if len(words) > MAX_CHARACTERS:
        raise UsageError(f"The words have {len(words):,} characters, and the limit is {MAX_CHARACTERS}. Give fewer.")
    if (pattern := pattern_for(words)) is None:
        raise UsageError('There are no words to count. Give some, such as "pigeon*" or "will to power".')
    return pattern


def _count(entry: ManifestEntry, book: FoldedBook, pattern: re.Pattern[bytes]) -> BookCount | None:
    starts = np.fromiter(map(re.Match.start, pattern.finditer(book.text)), np.intp)
    if not len(starts):
        return None
    by_chapter = np.diff(np.searchsorted(starts, [*book.starts, len(book.text)])).tolist()
    title = entry.book.title
    return {
        "book_id": entry.book.id,
        "book_title": title,
        "author": entry.book.author,
        "count": len(starts),
        "per_10000_words": round(10_000 * len(starts) / book.word_count, 2),
        "chapters": [
            {"label": " › ".join(each for each in trail if each != title) or title, "index": index, "count": count}
            for trail, index, count in zip(book.breadcrumbs, book.indexes, by_chapter, strict=True)
            if count
        ],
        "plot": np.bincount(starts * PLOT_STEPS // len(book.text), minlength=PLOT_STEPS).tolist(),
    }


def _places(
    reader: _Reader, books: Sequence[BookCount], pattern: re.Pattern[bytes], page: range
) -> Iterator[tuple[Chapter, Span]]:
    """Only the chapters that have some of the page's places are fetched."""
    wanted, before = list[tuple[str, int, slice]](), 0
    for book in books:
        for each in book["chapters"]:
            if max(before, page.start) < min(before + each["count"], page.stop):
                wanted.append((book["book_id"], each["index"], slice(max(page.start - before, 0), page.stop - before)))
            before += each["count"]
    for book_id, own in groupby(wanted, key=lambda each: each[0]):
        cuts = {index: cut for _, index, cut in own}
        for chapter in reader.chapters(reader.catalogue.entries[book_id], list(cuts)):
            yield from ((chapter, span) for span in spans_of(pattern, chapter.text)[cuts[chapter.chapter_index]])
