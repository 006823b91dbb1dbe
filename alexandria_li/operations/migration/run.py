"""One migration. It keeps no state of its own: what is left to do is whatever is still a legacy chunk.

For each book the chunks are saved, then the tree is written out of sight, and then one write of its
manifest entry shows the tree and hides the chunks. A kill at any point leaves one or the other.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from alexandria_li import notices
from alexandria_li.errors import ReadError, StoreError, UsageError
from alexandria_li.nodes import Level, Payload
from alexandria_li.operations.ingest.builders import Builder
from alexandria_li.operations.ingest.building import BuiltBook
from alexandria_li.operations.ingest.planning import Plan, Policy, plan, recipe_of
from alexandria_li.operations.ingest.sources import CalibreSelection, Source, path_text, survey
from alexandria_li.operations.ingest.storing import store_book
from alexandria_li.operations.migration.alignment import align, found_share, passages_of, texts_of
from alexandria_li.operations.migration.backups import Backups, Record
from alexandria_li.operations.migration.finding import find_files
from alexandria_li.operations.migration.legacy import LegacyBook, chunks_of, in_order, legacy_books
from alexandria_li.operations.migration.options import MigrationOptions
from alexandria_li.operations.migration.report import MigrationReport, OnMigrated
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import all_of, at_level, has_id
from alexandria_li.stores.header import check_model, read_header

logger = logging.getLogger(__name__)

_Job = tuple[LegacyBook, list[Source]]
_Attempt = tuple[Plan, Future[BuiltBook] | None]


def migrate(
    store: PointStore,
    settings: AlexandriaSettings,
    sources: Iterable[str | Path],
    options: MigrationOptions,
    equip: Callable[[], tuple[HierarchyNodeParser, Builder]],
    on_progress: OnMigrated | None = None,
) -> MigrationReport:
    """`equip` loads the model, so it is called only if there is a book to build."""
    if store.dimension is None:
        raise StoreError(f"There is no collection at {store.location} to migrate. Check its address and name.")
    header = read_header(store)
    backups = Backups(settings.alexandria_migration_backups, store)
    report = MigrationReport(options.dry_run, str(backups.folder))
    if not options.dry_run:
        manifest.settle(store)
        if options.limit == 0:  # Being ready to write has added the indexes, and that was all.
            return report
    jobs = _find_jobs(store, settings, sources, options, report)
    if jobs and not options.dry_run:
        parser, builder = equip()
        with closing(builder):
            check_model(store, header, parser.embed_model.model_name)
            _Migration(store, parser, builder, backups, options, report, on_progress).run(jobs)
    return report


def _find_jobs(
    store: PointStore,
    settings: AlexandriaSettings,
    sources: Iterable[str | Path],
    options: MigrationOptions,
    report: MigrationReport,
) -> deque[_Job]:
    found = survey(sources, CalibreSelection())
    for source in found.sources:
        if not source.files[0].exists():
            raise UsageError(f"{source.name} does not exist. Name a Calibre library or a folder of books.")
    with notices.collecting() as warnings:
        books = in_order(legacy_books(store), options.priority_books, options.order, options.use_counts)
    report.warnings += [*warnings, *map(str, found.problems)]
    jobs = list(zip(books, find_files(books, found.sources, settings.alexandria_read_timeout), strict=True))
    report.missing = [book.describe() for book, files in jobs if not files]
    report.pending = [{**book.describe(), "path": files[0].name} for book, files in jobs if files]
    return deque((book, files) for book, files in jobs if files)


@dataclass
class _Migration:
    store: PointStore
    parser: HierarchyNodeParser
    builder: Builder
    backups: Backups
    options: MigrationOptions
    report: MigrationReport
    on_progress: OnMigrated | None

    def run(self, jobs: deque[_Job]) -> None:
        wanted = len(jobs) if self.options.limit is None else self.options.limit
        while size := min(self.options.batch_size, len(jobs), wanted - len(self.report.migrated)):
            self._run_batch([jobs.popleft() for _ in range(size)])
            self.store.optimize()
            self.store.flush()
            logger.info("Batch done: %d migrated so far, %d pending", len(self.report.migrated), len(jobs))

    def _run_batch(self, jobs: Sequence[_Job]) -> None:
        under_way: deque[tuple[LegacyBook, list[Source], _Attempt | None]] = deque()
        for book, files in jobs:
            try:
                under_way.append((book, files, self._start(book, files[0])))
            except ReadError:
                under_way.append((book, files, None))  # It is tried again, and reported, in its turn.
            if len(under_way) > self.builder.capacity:
                self._finish(*under_way.popleft())
        while under_way:
            self._finish(*under_way.popleft())

    def _start(self, book: LegacyBook, source: Source) -> _Attempt:
        if not source.calibre_uuid:  # Old clients filter by the names that they know.
            names = {"book_title": book.has_title and book.title, "author": book.has_author and book.author}
            source = replace(source, metadata={key: name for key, name in names.items() if name})
        planned = plan(self.store, source, Policy(recipe_of(self.parser), book.domain))
        return planned, None if planned.stored else self.builder.submit(planned, lambda share: None)

    def _finish(self, book: LegacyBook, files: list[Source], started: _Attempt | None) -> None:
        failures: list[ReadError] = []
        for source in files:
            try:
                planned, building = started if started and not failures else self._start(book, source)
                outcome = self._replace(book, planned, building.result() if building else None)
            except ReadError as error:
                failures.append(error)
            else:
                self.report.migrated.append(book.describe() | outcome)
                break
        else:
            path, reason = path_text(failures[0].path), path_text(failures[0].reason)
            self.report.failed.append({**book.describe(), "path": path, "reason": reason})
        del self.report.pending[0]
        if self.on_progress:
            self.on_progress(self.report)

    def _replace(self, book: LegacyBook, planned: Plan, built: BuiltBook | None) -> Payload:
        with self.store.writing():
            manifest.settle(self.store)
            if stored := manifest.entry_of(self.store, planned.book_id):
                built, entry, passages = None, stored, self._stored_passages(planned.book_id)
            elif built:
                entry, passages = built.entry, [point.payload for point in built.points]
            else:
                raise ReadError(planned.source.name, "its book has just been removed. Run this again.")

            chunks = chunks_of(self.store, book)
            ids = align(texts := texts_of(chunks), passages_of(passages))
            if (share := found_share(texts, ids)) < self.options.min_overlap:
                raise ReadError(
                    entry["source"],
                    f"it holds only {share:.0%} of the legacy text, so it may be another book or edition. "
                    "The chunks are kept. Supply the right file, or lower --min-overlap.",
                )
            self.backups.save(Record(entry["book_id"], entry["book_title"], book.name, bool(built), ids), chunks)
            if built:  # By id, so that nothing goes that has not been saved.
                store_book(self.store, built, self.parser.embed_model.model_name, has_id(ids))
                self.report.warnings += [f"{entry['source']}: {warning}" for warning in built.warnings]
            else:
                self.store.delete_points(has_id(ids))
        return {
            "path": entry["source"],
            "book_id": entry["book_id"],
            "parent_count": entry["parent_count"],
            "child_count": entry["child_count"],
            "unmapped_chunks": sum(not new for new in ids.values()),
        }

    def _stored_passages(self, book_id: str) -> list[Payload]:
        where = all_of(manifest.nodes_of(book_id), at_level(Level.PASSAGE))
        return [point.payload for point in self.store.scroll(where)]
