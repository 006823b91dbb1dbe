"""A tree takes the place of legacy chunks, whether an ingest or a migration brings it. They are saved first."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.nodes import BookInfo, Passage
from alexandria_li.operations.legacy.alignment import align, found_share
from alexandria_li.operations.legacy.backups import Backups, Record
from alexandria_li.operations.legacy.chunks import chunks_titled
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, has_id
from alexandria_li.stores.points import Point
from alexandria_li.text.words import words

_ENOUGH_OVERLAP = 0.5


@dataclass(frozen=True)
class Replacement:
    """Chunks that a book is to replace."""

    title: str  # Theirs.
    chunks: Sequence[Point]
    ids: dict[str, list[str]]  # From each chunk to the passages that hold its text.
    overlap: float  # The share of their text that the book has.

    def save(self, store: PointStore, backups: Backups, book: BookInfo) -> Filter:
        """Save the chunks, and return the filter for just those. The caller holds the write lock."""
        is_new = manifest.entry_of(store, book.id) is None
        backups.save(Record(book.id, book.title, self.title, is_new, self.ids), self.chunks)
        return has_id(self.ids)


def replacement(title: str, chunks: Sequence[Point], passages: Sequence[Passage]) -> Replacement:
    texts = {chunk.id: chunk.node().text for chunk in chunks}
    in_order = sorted(passages, key=lambda passage: passage.address)
    ids = align(texts, [(passage.id, passage.text) for passage in in_order])
    return Replacement(title, chunks, ids, found_share(texts, ids))


def superseded_by(store: PointStore, book: BookInfo, passages: Callable[[], Sequence[Passage]]) -> Replacement | None:
    """The chunks that have the book's title, unless they are another author's. Most books have none."""
    by_author: defaultdict[str, list[Point]] = defaultdict(list)
    for chunk in chunks_titled(store, book.title):
        by_author[chunk.node().book.author or UNKNOWN_AUTHOR].append(chunk)

    def are_its_own(author: str, chunks: Sequence[Point]) -> bool:
        if not _may_be_same(author, book.author):
            return False
        # "Poems" by nobody in particular is not the "Poems" of every poet: the text has to say which.
        is_in_doubt = len(by_author) > 1 and (author == UNKNOWN_AUTHOR) != (book.author == UNKNOWN_AUTHOR)
        return not is_in_doubt or replacement(book.title, chunks, passages()).overlap >= _ENOUGH_OVERLAP

    own = [chunk for author, chunks in by_author.items() if are_its_own(author, chunks) for chunk in chunks]
    return replacement(book.title, own, passages()) if own else None


def _may_be_same(first: str, second: str) -> bool:
    """Whether one name's words, initials aside, are all in the other: "Mill, J. S." is John Stuart Mill."""
    one, other = ({word for word in words(name) if len(word) > 1 or not word.isascii()} for name in (first, second))
    return UNKNOWN_AUTHOR in (first, second) or one <= other or other <= one
