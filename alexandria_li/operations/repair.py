"""Repair: have the store and the desk mend their files, and restore what is still missing from wherever it can be had.

A book that cannot be restored keeps its entry and what is left of its text. So it stays in sight, and
a later repair or ingest takes it up again.
"""

import logging
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.codec import book_entry
from alexandria_li.errors import StoreError
from alexandria_li.nodes import Chapter, Level, ManifestEntry
from alexandria_li.operations.export_file import read_archive_desk, read_archive_header
from alexandria_li.operations.ingest.jobs import LOST_RECIPE
from alexandria_li.operations.ingest.report import IngestReport
from alexandria_li.operations.keyword_index import add_keywords
from alexandria_li.operations.merging import merge_book
from alexandria_li.operations.transfer import check_export, filed_books
from alexandria_li.operations.whole_books import (
    StoredBook,
    is_a_pipelines,
    loose_points,
    stored_book,
    stored_books,
    what_is_missing,
    without_vectors,
)
from alexandria_li.parsers.pooling import embed_tree
from alexandria_li.stores import changes, manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.damage import Mended
from alexandria_li.stores.desk_file import DeskFile
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.filters import at_level, equals
from alexandria_li.stores.header import prepare
from alexandria_li.stores.points import Point, with_keywords
from alexandria_li.text.keywords import analyser_name
from alexandria_li.text.words import counted
from alexandria_li.types import BookEntry, Failure

logger = logging.getLogger(__name__)


@dataclass
class RepairReport:
    """What a repair found and did."""

    damage: str | None = None  # What was wrong. None: nothing.
    kept: int = 0  # Books that were whole.
    restored: list[BookEntry] = field(default_factory=list)
    lost: list[Failure] = field(default_factory=list)  # Each `reason` names its book, and the remedy.
    keywords_added: int = 0  # Books.
    set_aside: str | None = None  # The folder that has the damaged files.
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class Repair:
    """`embedder` may load a model, and `ingest` builds files again. Both are called only if a book needs them."""

    store: PointStore
    embedder: Callable[[], BaseEmbedding]
    ingest: Callable[..., IngestReport]
    export: Path | None
    report: RepairReport = field(default_factory=RepairReport)

    def run(self) -> RepairReport:
        store, report = self.store, self.report
        if self.export:
            check_export(self.export)
        with store.repairing() as mended:
            if store.dimension is None:
                raise StoreError(f"There is no library at {store.location} to repair. Check its address and name.")
            report.damage, report.set_aside, report.warnings = mended.damage, mended.set_aside, mended.warnings
            self._repair_desk()
            self._repair_books(mended)
        report.warnings += store.shortcomings()
        return report

    def _repair_desk(self) -> None:
        desk, report = DeskFile.of(self.store), self.report
        mended = desk.repair()
        report.damage = report.damage or mended.damage
        if mended.set_aside:
            remedy = "Those in the export are back" if self.export else "Repair again from an export"
            report.warnings.append(
                f"Conversations or notes may have been lost. {remedy}. The damaged files are in {mended.set_aside}."
            )
        if self.export and desk.identity != read_archive_header(self.export).get("desk", 0):
            before = len(list(desk.rows()))
            desk.add_rows(read_archive_desk(self.export), overwrite=False)
            if len(list(desk.rows())) > before:
                report.damage = report.damage or "conversations or notes were missing"

    def _repair_books(self, mended: Mended) -> None:
        store, report = self.store, self.report
        changes.recover(store, at_once=True)
        if mended.set_aside:
            self._take_stock()
        broken = [book.entry for book in stored_books(store) if book.entry and what_is_missing(store, book)]
        report.kept = len(catalogue_of(store).entries) - len(broken)
        if broken and not report.damage:
            report.damage = f"{counted(len(broken), 'book')} had missing parts"
        self._restore(broken)
        report.keywords_added = add_keywords(store)
        store.optimize()
        store.flush()
        if not report.lost and (fewer := mended.points_before - store.count()) > 0:
            report.warnings.append(
                f"The library has {fewer:,} fewer points than before. For books that are wholly gone, and legacy "
                "chunks, repair it from a recent export, or ingest your folders again."
            )

    def _take_stock(self) -> None:
        """After a rebuild from remains, in which the header, an entry or a legacy chunk's vector may be missing."""
        store = self.store
        entries = catalogue_of(store).entries.values()
        prepare(store, store.dimension or 0, None, {analyser_name(entry.book.language) for entry in entries})
        for entry in entries:
            # An entry that is derived from nodes is taken for a pipeline's. But a pipeline's nodes name their model.
            if is_a_pipelines(entry) and entry.source and not entry.book.embedding_model:
                nodes = manifest.describing_nodes(store, equals("book_id", entry.book.id))
                chapters = max((node.sibling_count for node in nodes if isinstance(node, Chapter)), default=1)
                changes.update_entry(store, entry.book.id, stored_by=None, chapter_count=chapters)
        loose = [each for each in without_vectors(store, loose_points(store)) if "text" in each.payload]
        store.upsert(self._embedded(loose))

    def _restore(self, broken: list[ManifestEntry]) -> None:
        """By the cheapest way first. An export's older version is the last resort."""
        store, pending = self.store, {entry.book.id: entry for entry in broken}

        def settle() -> None:
            for book_id in list(pending):
                if (book := stored_book(store, book_id)).entry and not what_is_missing(store, book):
                    self.report.restored.append(book_entry(book.entry))
                    del pending[book_id]

        def has_something_to_give(filed: ManifestEntry) -> bool:
            if own := manifest.entry_of(store, filed.book.id):
                return own.book.revision == filed.book.revision
            if store.lossy_repairs:  # Otherwise it has been removed.
                pending[filed.book.id] = filed
                self.report.damage = self.report.damage or "books were missing"
            return filed.book.id in pending

        self._import(has_something_to_give)
        settle()
        for book_id in pending:
            self._mend_from_text(book_id)
        settle()
        files = [entry.source for entry in pending.values() if not entry.stored_by and os.path.isfile(entry.source)]  # noqa: PTH113
        if files:
            logger.info("Reading %s again", counted(len(files), "file"))
        # With False, a book that had vectors still gets them, and one that was waiting goes on waiting.
        embed = not any(entry.awaits_vectors for entry in pending.values())
        unread = {each["path"]: each["reason"] for each in self.ingest(files, embed=embed).failed} if files else {}
        settle()
        if pending:
            self._import(lambda filed: filed.book.id in pending)
            settle()
        for entry in pending.values():
            changes.update_entry(store, entry.book.id, recipe=LOST_RECIPE)
            why = unread.get(entry.source, "its file is not there." if not entry.stored_by else "it came from no file.")
            remedy = "Ingest it again, repair from an export that has it, or remove it."
            self.report.lost.append({"path": entry.source, "reason": f"{entry.book.title}: {why} {remedy}"})

    def _import(self, is_wanted: Callable[[ManifestEntry], bool]) -> None:
        """Take these books from the export, and its loose points that neither are here nor have been migrated."""
        if self.export is None:
            return
        store, titles = self.store, self.store.distinct("book_title", at_level(Level.BOOK))
        for entry, points in filed_books(self.export, store):
            if entry is None:
                here = {point.id for point in store.retrieve([point.id for point in points], ())}
                absent = [each for each in points if each.id not in here and each.node().book.title not in titles]
                store.upsert(with_keywords(absent))
            elif is_wanted(entry):
                merge_book(store, entry, points, insist=True)

    def _mend_from_text(self, book_id: str) -> None:
        """Drop a pyramid that has holes, and embed a book again if it has lost nothing but vectors."""
        store = self.store
        entry, points = stored_book(store, book_id)
        if entry is None:
            return
        summaries = [point for point in points if point.node().level == Level.SUMMARY]
        if what_is_missing(store, StoredBook(_only_summaries(entry), summaries)):
            with changes.changing(store, book_id) as change:
                if change.entry == entry:
                    change.update(summary_model=None, summary_levels=None)
                    change.delete(at_level(Level.SUMMARY))
            self.report.warnings.append(f"{entry.book.title} has lost its summaries. Summarise it again.")
        if what_is_missing(store, book := stored_book(store, book_id)) == "vectors":
            points = self._embedded(book.points)
            with changes.changing(store, book_id) as change:
                if change.entry == book.entry:
                    change.upsert(points)

    def _embedded(self, points: list[Point]) -> list[Point]:
        if not points:
            return []
        check_embedder(catalogue_of(self.store), embed_model := self.embedder())
        vectors = embed_tree([point.node() for point in points], embed_model)
        for point in without_vectors(self.store, points):
            point.dense = vectors[point.id]
        return with_keywords(points)


def _only_summaries(entry: ManifestEntry) -> ManifestEntry:
    return replace(entry, passage_count=0, section_count=0, chapter_count=0)
