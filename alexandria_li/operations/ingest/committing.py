"""Putting a built book in the store, and changing a stored book's metadata without embedding it again."""

from collections.abc import Sequence
from dataclasses import replace

from alexandria_li import metrics
from alexandria_li.codec import decode_entry, encode_entry
from alexandria_li.errors import ReadError
from alexandria_li.nodes import ManifestEntry
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.operations.ingest.jobs import Job
from alexandria_li.operations.ingest.reuse import CarryOver, with_summaries
from alexandria_li.operations.legacy.replacing import Comparison, Replacer
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.changes import Change, changing, prepare_for
from alexandria_li.stores.header import prepare
from alexandria_li.stores.manifest import nodes_of
from alexandria_li.stores.points import keyword_vectors
from alexandria_li.stores.texts import with_whole_text
from alexandria_li.text.credits import author_among, stated_in
from alexandria_li.text.keywords import analyser_name

_NESTED = ("source", "domain", "calibre_id")  # A node has these under `metadata`.


def store_book(
    replacer: Replacer,
    built: BuiltBook,
    model: str,
    compared: Sequence[Comparison],
    carry_over: CarryOver | None = None,
) -> BuiltBook:
    """Commit the book in place of its older version and of the legacy chunks that match, and return it as stored."""
    store = replacer.store
    with store.writing():
        prepare_for(store, built.entry, built.points, model)
        with changing(store, built.entry.book.id) as change:
            if change.entry and carry_over:
                built = with_summaries(store, built, change.entry, carry_over)
            entry = replacer.commit(change, built.entry, built.points, compared)
    metrics.PARENTS_CREATED.inc(entry.chapter_count)
    metrics.CHILDREN_CREATED.inc(entry.passage_count)
    metrics.DETECTION_METHODS.labels(entry.detection_method).inc()
    return replace(built, entry=entry)


def edit_book(store: PointStore, job: Job, stored: ManifestEntry) -> tuple[ManifestEntry, bool]:
    """Bring a stored book's metadata up to date. Returns its entry, and whether more than its place changed."""
    before = encode_entry(stored)
    wanted = dict(job.metadata)
    if "author" in wanted:
        wanted["author"] = author_among(wanted["author"], stated_in(stored), wanted)
    changes = {key: value for key, value in wanted.items() if before.get(key) != value}
    nested = {key: (before | changes).get(key) for key in _NESTED}
    book = decode_entry(before | changes | {"metadata": nested}).book if changes else stored.book
    entry = replace(stored, book=book, **vars(job.provenance))
    if entry == stored:
        return entry, False
    with changing(store, book.id) as change:
        if not change.entry or change.entry.book.revision != book.revision:
            raise ReadError(job.source.name, "another process has just changed its book. Run this again.")
        if analyser_name(book.language) != analyser_name(stored.book.language):
            _index_again(change, book.language)
        change.relabel(book)
        updated = change.update(book=book, **vars(job.provenance))
    return updated or entry, bool(changes.keys() - {"source"})


def _index_again(change: Change, language: str) -> None:
    store = change.store
    prepare(store, store.dimension or 0, None, [analyser_name(language)])
    points = list(store.scroll(nodes_of(change.book_id), vectors=True))
    for point, node in zip(points, with_whole_text(store, [point.node() for point in points]), strict=True):
        point.sparse = keyword_vectors(replace(node, book=replace(node.book, language=language)))
    change.upsert(points)
