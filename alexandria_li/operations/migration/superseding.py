"""An ingested book takes the place of its legacy chunks. They are saved first, as in a migration."""

from collections import defaultdict

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.operations.ingest.building import BuiltBook
from alexandria_li.operations.migration.alignment import align, found_share, passages_of, texts_of
from alexandria_li.operations.migration.backups import Backups, Record
from alexandria_li.operations.migration.legacy import chunks_titled
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.points import Point
from alexandria_li.stores.spelling import words

_ENOUGH_OVERLAP = 0.5


def save_superseded(store: PointStore, backups: Backups, built: BuiltBook) -> list[str]:
    """Save the legacy chunks that are this book's, and return their ids. The caller holds the write lock."""
    entry = built.entry
    by_author: defaultdict[str, list[Point]] = defaultdict(list)
    for chunk in chunks_titled(store, entry["book_title"]):
        by_author[str(chunk.payload.get("author") or UNKNOWN_AUTHOR)].append(chunk)
    candidates = {author: chunks for author, chunks in by_author.items() if _may_be_same(author, entry["author"])}
    if not candidates:
        return []

    passages = passages_of(point.payload for point in built.points)
    own: list[Point] = []
    ids: dict[str, list[str]] = {}
    for author, chunks in candidates.items():
        places = align(texts := texts_of(chunks), passages)
        # "Poems" by nobody in particular is not the "Poems" of every poet: the text has to say which.
        is_in_doubt = len(by_author) > 1 and (author == UNKNOWN_AUTHOR) != (entry["author"] == UNKNOWN_AUTHOR)
        if not is_in_doubt or found_share(texts, places) >= _ENOUGH_OVERLAP:
            own += chunks
            ids |= places
    if own:
        is_new = manifest.entry_of(store, entry["book_id"]) is None
        backups.save(Record(entry["book_id"], entry["book_title"], entry["book_title"], is_new, ids), own)
    return list(ids)


def _may_be_same(first: str, second: str) -> bool:
    """Whether one name's words, initials aside, are all in the other: "Mill, J. S." is John Stuart Mill."""
    one, other = ({word for word in words(name) if len(word) > 1 or not word.isascii()} for name in (first, second))
    return UNKNOWN_AUTHOR in (first, second) or one <= other or other <= one
