"""Putting a built book in the store, and changing a stored book's metadata without embedding it again."""

from dataclasses import replace

from alexandria_li import metrics
from alexandria_li.codec import decode_entry, encode_entry
from alexandria_li.nodes import ManifestEntry
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.operations.ingest.jobs import Job
from alexandria_li.operations.legacy.backups import Backups
from alexandria_li.operations.legacy.replacing import Replacement
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.header import prepare
from alexandria_li.stores.points import keyword_vectors
from alexandria_li.stores.texts import with_whole_text
from alexandria_li.text.keywords import analyser_name

_NESTED = ("source", "domain", "calibre_id")  # A node has these under `metadata`.
_ONLY_NESTED = ("source", "calibre_id")


def store_book(
    store: PointStore, built: BuiltBook, model: str, backups: Backups, legacy: Replacement | None
) -> ManifestEntry:
    """Commit the book in place of its older version and of its `legacy` chunks, and return its entry."""
    with store.writing():
        replaces = legacy.save(store, backups, built.entry.book) if legacy else None
        entry = manifest.commit(store, built.entry, built.points, model, replaces)
    metrics.PARENTS_CREATED.inc(entry.chapter_count)
    metrics.CHILDREN_CREATED.inc(entry.passage_count)
    metrics.DETECTION_METHODS.labels(entry.detection_method).inc()
    return entry


def edit_book(store: PointStore, job: Job, stored: ManifestEntry) -> tuple[ManifestEntry, bool]:
    """Bring a stored book's metadata up to date. Returns its entry, and whether more than its place changed."""
    before = encode_entry(stored)
    changes = {key: value for key, value in job.metadata.items() if before.get(key) != value}
    nested = {key: (before | changes).get(key) for key in _NESTED}
    book = decode_entry(before | changes | {"metadata": nested}).book if changes else stored.book
    entry = replace(stored, book=book, **vars(job.provenance))
    if entry == stored:
        return entry, False
    nodes = manifest.nodes_of(book.id)
    with store.writing():
        if analyser_name(book.language) != analyser_name(stored.book.language):
            _index_again(store, nodes, book.language)
        if on_top := {key: value for key, value in changes.items() if key not in _ONLY_NESTED}:
            store.set_payload(nodes, on_top)
        if changes.keys() & _NESTED:
            store.set_payload(nodes, nested, under="metadata")
        # The entry goes last, so that after a crash the edit is still seen to be due.
        updated = manifest.update_entry(store, book.id, book=book, **vars(job.provenance))
    return updated or entry, bool(changes.keys() - {"source"})


def _index_again(store: PointStore, where: Filter, language: str) -> None:
    prepare(store, store.dimension or 0, None, [analyser_name(language)])
    points = list(store.scroll(where, vectors=True))
    for point, node in zip(points, with_whole_text(store, [point.node() for point in points]), strict=True):
        point.sparse = keyword_vectors(replace(node, book=replace(node.book, language=language)))
    store.upsert(points)
