"""Putting a book from an export beside the one that the library has, so that no newer work and no vector is lost."""

from dataclasses import replace
from datetime import datetime

from alexandria_li.nodes import Level, ManifestEntry
from alexandria_li.operations.whole_books import stored_book, without_vectors
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.changes import changing, prepare_for
from alexandria_li.stores.filters import at_level
from alexandria_li.stores.manifest import entry_of
from alexandria_li.stores.points import Point, relabelled, with_keywords


def merge_book(store: PointStore, filed: ManifestEntry, points: list[Point], *, insist: bool = False) -> bool:
    """False if the library's is another version of the text, and stays. With `insist`, it never does."""
    book_id = filed.book.id
    if not _merge(store, filed, points, insist=insist):  # As a rule there is nothing to claim the book for.
        return (own := entry_of(store, book_id)) is not None and own.book.revision == filed.book.revision
    prepare_for(store, filed, points, None)
    with changing(store, book_id) as change:
        if merged := _merge(store, filed, points, insist=insist):
            entry, kept = merged
            change.upsert(with_keywords(kept))
            if entry.summary_model and change.entry and change.entry.book.revision == entry.book.revision:
                change.delete(at_level(Level.SUMMARY))  # What was left of a pyramid of another shape.
            change.put(entry, ())
    return True


def _merge(
    store: PointStore, filed: ManifestEntry, points: list[Point], *, insist: bool
) -> tuple[ManifestEntry, list[Point]] | None:
    """The book as it should be stored. None if that is as it is."""
    own, own_points = stored_book(store, filed.book.id)
    if own and own.book.revision == filed.book.revision:
        return _merged(store, own, own_points, filed, points)
    return (filed, points) if not own or insist or _supersedes(filed, own) else None


def _supersedes(filed: ManifestEntry, own: ManifestEntry) -> bool:
    """An edit of the file's says nothing of the age of its text."""
    is_later = _changed_at(replace(filed, edited_at=None)) > _changed_at(own)
    return is_later and (own.awaits_vectors or not filed.awaits_vectors)


def _merged(
    store: PointStore, own: ManifestEntry, own_points: list[Point], filed: ManifestEntry, filed_points: list[Point]
) -> tuple[ManifestEntry, list[Point]] | None:
    """The later description, and all that either has of vectors and summaries. None if the file adds nothing."""
    own_summaries = [point for point in own_points if _is_summary(point)]
    has_pyramid = own.summary_model and len(own_summaries) >= sum((own.summary_levels or ())[1:])
    summarised = own if has_pyramid or not filed.summary_model else filed
    entry = replace(
        own if _changed_at(own) > _changed_at(filed) else filed,
        summary_model=summarised.summary_model,
        summary_levels=summarised.summary_levels,
        awaits_vectors=own.awaits_vectors and filed.awaits_vectors,
    )
    unsound = {point.id for point in without_vectors(store, own_points)}
    points = {point.id: point for point in own_points if summarised is own or not _is_summary(point)}
    is_richer = False
    for point in (each for each in filed_points if summarised is filed or not _is_summary(each)):
        mine = points.get(point.id)
        if mine is None or ("abstract_model" in point.payload and "abstract_model" not in mine.payload):
            dense = mine.dense if mine and point.dense is None else point.dense
            points[point.id], is_richer = replace(point, dense=dense), True
        elif point.id in unsound and point.dense is not None:
            points[point.id], is_richer = replace(mine, dense=point.dense), True
    if entry == own and not is_richer:
        return None
    return entry, [point if own.book == filed.book else relabelled(point, entry.book) for point in points.values()]


def _is_summary(point: Point) -> bool:
    return point.payload.get("chunk_level") == Level.SUMMARY


def _changed_at(entry: ManifestEntry) -> datetime:
    return datetime.fromisoformat(entry.edited_at or entry.book.ingested_at or "0001-01-01T00:00Z")
