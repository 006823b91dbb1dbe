"""The manifest: one point for each book, whose entry names the revision that readers see. `changes` writes it.

A removed book keeps a point with no entry, so that a write which arrives late cannot bring the entry back.

A stock QdrantVectorStore writes a pipeline's nodes without passing through here. Such a book's entry
is derived from its nodes on reading, and stored by the first write that concerns the book.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from alexandria_li.codec import GENERATION, decode_entry, encode_entry, entry_id
from alexandria_li.nodes import BookInfo, Chapter, Chunk, Level, ManifestEntry, Node, Payload
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.describing import describe_pipeline_book
from alexandria_li.stores.filters import Filter, all_of, at_level, equals, is_empty, none_of
from alexandria_li.stores.header import Header, read_header
from alexandria_li.text.names import author_forms, title_forms

_UNSETTLED = "unsettled"


@dataclass(frozen=True)
class Listing:
    """What the manifest says of one book."""

    book_id: str
    entry: ManifestEntry | None = None  # None: it has not been committed yet, or has been removed.
    generation: int = 0  # In which this was written.
    writer: str = ""  # Tells apart two that were proposed for one generation.
    is_settled: bool = True  # False: the store may hold points of the book that are not to be seen.
    replaces: Filter | None = None  # Legacy chunks that are hidden, and are still to be deleted.

    @classmethod
    def of(cls, stored: Payload) -> Self:
        return cls(
            stored["book_id"],
            decode_entry(stored) if stored.get("revision") else None,
            stored.get(GENERATION, 0),
            stored.get("_writer", ""),
            stored.get("state") != _UNSETTLED,
            json.loads(stored.get("replaces") or "null"),
        )

    def payload(self) -> Payload:
        bare = {"id": entry_id(self.book_id), "book_id": self.book_id, "chunk_level": Level.BOOK.value}
        marks = {GENERATION: self.generation, "_writer": self.writer}
        if not self.is_settled:
            marks |= {"state": _UNSETTLED, "replaces": json.dumps(self.replaces)}
        return (encode_entry(self.entry) | {"names": names_of(self.entry.book)} if self.entry else bare) | marks

    @property
    def uncommitted(self) -> Filter:
        """The book's nodes of any other revision. Another program's chunks have none, whatever their `book_id`."""
        committed = [equals("revision", self.entry.book.revision)] if self.entry else []
        return all_of(nodes_of(self.book_id), none_of(is_empty("revision"), *committed))


def latest(header: Header, stored: Iterable[Payload]) -> dict[str, Listing]:
    """By book, these listings or the header's, whose own point may not have been written yet. Read it first."""
    listings = map(Listing.of, [*stored, *filter(None, [header.last_listing])])
    return {each.book_id: each for each in sorted(listings, key=lambda each: each.generation)}


def listing_of(store: PointStore, book_id: str) -> Listing:
    return latest(read_header(store), store.payloads([entry_id(book_id)]).values()).get(book_id, Listing(book_id))


def entry_of(store: PointStore, book_id: str) -> ManifestEntry | None:
    """One book's entry as it is now. The catalogue has them all."""
    return entry_in(store, listing_of(store, book_id))


def entry_in(store: PointStore, listing: Listing) -> ManifestEntry | None:
    """Its entry, or else one derived from a pipeline's nodes. Those that we wrote need a commit."""
    if listing.entry or not listing.is_settled:
        return listing.entry
    theirs = is_empty(GENERATION) if listing.generation else None
    nodes = describing_nodes(store, all_of(equals("book_id", listing.book_id), theirs))
    return describe_pipeline_book(nodes) if nodes else None


def stored_entries(store: PointStore, where: Filter) -> list[ManifestEntry]:
    """The books by a field of their entries, such as `source`. It is quick enough to ask for each file."""
    committed = all_of(at_level(Level.BOOK), none_of(is_empty("revision")), where)
    return [decode_entry(point.payload) for point in store.scroll(committed)]


def names_of(book: BookInfo) -> list[str]:
    """Its title and its authors, spelled out in the ways that people write them."""
    return list(filter(None, [*title_forms(book.title), *author_forms(book.author)]))


def nodes_of(book_id: str) -> Filter:
    return all_of(equals("book_id", book_id), none_of(at_level(Level.BOOK)))


def replies_of(book_id: str) -> Filter:
    return all_of(equals("parent_id", book_id), at_level(Level.REPLY))


def describing_nodes(store: PointStore, where: Filter) -> list[Node]:
    """Enough of one book's stored nodes for `describe_pipeline_book`."""

    def at(*levels: Level) -> list[Node]:
        found = (point.node() for point in store.scroll(all_of(where, at_level(*levels))))
        return [node for node in found if not isinstance(node, Chunk)]

    upper = at(Level.CHAPTER, Level.SECTION, Level.SUMMARY)
    return upper if any(isinstance(node, Chapter) for node in upper) else upper + at(Level.PASSAGE)
