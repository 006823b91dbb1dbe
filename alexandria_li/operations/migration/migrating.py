"""A migration: an ingest of the files that hold a collection's legacy books, which replaces their chunks.

It keeps no state of its own: what is left to do is whatever is still a legacy chunk. For each book the
chunks are saved, then the tree is written out of sight, and then one write of its manifest entry shows
the tree and hides the chunks. A kill at any point leaves one or the other.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from pydantic import ConfigDict, Field

from alexandria_li import notices
from alexandria_li.errors import ReadError, StoreError, UsageError
from alexandria_li.nodes import Passage
from alexandria_li.operations.ingest.builders import builder_for, configured_parser
from alexandria_li.operations.ingest.committing import store_book
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.operations.ingest.jobs import Job, Policy, recipe_of
from alexandria_li.operations.ingest.queue import BuildQueue, Task
from alexandria_li.operations.ingest.sources import CalibreSelection, Source, path_text, survey
from alexandria_li.operations.keyword_index import add_keywords
from alexandria_li.operations.legacy.backups import Backups
from alexandria_li.operations.legacy.chunks import LegacyBook, Order, chunks_of, in_order, legacy_books
from alexandria_li.operations.legacy.replacing import replacement
from alexandria_li.operations.migration.finding import find_files
from alexandria_li.operations.migration.report import MigrationReport, OnMigrated
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.settings import AlexandriaSettings, AnyCase, Validated
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.header import check_embedder, read_header
from alexandria_li.stores.texts import scroll_nodes
from alexandria_li.types import MigratedBook

logger = logging.getLogger(__name__)

_Pending = tuple[LegacyBook, list[Source]]  # With the files that may hold it, likeliest first.


class MigrationOptions(Validated):
    model_config = ConfigDict(frozen=True)

    dry_run: bool
    priority_books: Sequence[str]
    order: AnyCase[Order]
    use_counts: Mapping[str, float]
    batch_size: int = Field(ge=1)
    limit: int | None = Field(ge=0)
    min_overlap: float = Field(ge=0, le=1)
    scheduler: str | None

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        if self.order == "use" and not self.use_counts:
            raise UsageError("Alexandria keeps no log of queries, so ordering by use needs --use-counts.")


def migrate(
    store: PointStore,
    settings: AlexandriaSettings,
    sources: Iterable[str | Path],
    options: MigrationOptions,
    embedder: Callable[[], BaseEmbedding],
    on_progress: OnMigrated | None = None,
) -> MigrationReport:
    """What was migrated, or would be. `embedder` may load a model, so it is called only for a book to build."""
    if store.dimension is None:
        raise StoreError(f"There is no collection at {store.location} to migrate. Check its address and name.")
    read_header(store)
    backups = Backups(settings.alexandria_migration_backups, store)
    report = MigrationReport(options.dry_run, str(backups.folder))
    if not options.dry_run:
        manifest.recover(store)
        add_keywords(store)
    # A run may take days, so what it will cost is said before it starts.
    for shortcoming in store.shortcomings():
        if options.dry_run:
            report.warnings.append(shortcoming)
        else:
            logger.warning("%s", shortcoming)
    if options.limit == 0 and not options.dry_run:  # The indexes and the keywords have been added, and that was all.
        return report
    pending = _find_pending(store, settings, sources, options, report)
    if pending and not options.dry_run:
        parser = configured_parser(settings, embedder())
        check_embedder(store, parser.embed_model)
        with closing(builder_for(options.scheduler, parser, settings, (files[0] for _, files in pending))) as builder:
            _Migration(store, parser, BuildQueue(store, builder), backups, options, report, on_progress).run(pending)
    return report


def _find_pending(
    store: PointStore,
    settings: AlexandriaSettings,
    sources: Iterable[str | Path],
    options: MigrationOptions,
    report: MigrationReport,
) -> deque[_Pending]:
    found = survey(sources, CalibreSelection())
    for source in found.sources:
        if not source.files[0].exists():
            raise UsageError(f"{source.name} does not exist. Name a Calibre library or a folder of books.")
    with notices.collecting() as warnings:
        books = in_order(legacy_books(store), options.priority_books, options.order, options.use_counts)
    report.warnings += [*warnings, *map(str, found.problems)]
    paired = list(zip(books, find_files(books, found.sources, settings.alexandria_read_timeout), strict=True))
    report.missing = [book.describe() for book, files in paired if not files]
    report.pending = [{**book.describe(), "path": files[0].name} for book, files in paired if files]
    return deque((book, files) for book, files in paired if files)


@dataclass
class _Migration:
    store: PointStore
    parser: HierarchyNodeParser
    queue: BuildQueue
    backups: Backups
    options: MigrationOptions
    report: MigrationReport
    on_progress: OnMigrated | None

    def run(self, pending: deque[_Pending]) -> None:
        wanted = len(pending) if self.options.limit is None else self.options.limit
        while size := min(self.options.batch_size, len(pending), wanted - len(self.report.migrated)):
            for _ in range(size):
                self._try(*pending.popleft(), failures=[])
            self.queue.drain()
            self.store.optimize()
            self.store.flush()
            logger.info("Batch done: %d migrated so far, %d pending", len(self.report.migrated), len(pending))

    def _try(self, book: LegacyBook, files: list[Source], failures: list[ReadError]) -> None:
        """Submit the likeliest file that has not failed yet."""
        if len(failures) == len(files):
            failure = book.describe()
            failure["path"], failure["reason"] = path_text(failures[0].path), path_text(failures[0].reason)
            self._record(book, files, self.report.failed, failure)
            return
        source = files[len(failures)]
        if not source.calibre_uuid:  # Old clients filter by the names that they know.
            names = {"book_title": book.has_title and book.title, "author": book.has_author and book.author}
            source = replace(source, metadata={key: name for key, name in names.items() if name})
        task = Task(
            source,
            Policy(recipe_of(self.parser), book.domain),
            finish=partial(self._replace, book, files),
            fail=lambda error: self._try(book, files, [*failures, error]),
            rebuilds=False,
        )
        self.queue.submit(task)

    def _replace(self, book: LegacyBook, files: list[Source], job: Job, built: BuiltBook | None) -> None:
        with self.store.writing():
            manifest.recover(self.store)
            if entry := manifest.entry_of(self.store, job.book_id):
                built, passages = None, scroll_nodes(self.store, Passage, manifest.nodes_of(job.book_id))
            elif built:
                entry, passages = built.entry, built.passages()
            else:
                raise ReadError(job.source.name, "its book has just been removed. Run this again.")
            legacy = replacement(book.name, chunks_of(self.store, book), passages)
            if legacy.overlap < self.options.min_overlap:
                raise ReadError(
                    entry.source,
                    f"it holds only {legacy.overlap:.0%} of the legacy text, so it may be another book or edition. "
                    "The chunks are kept. Supply the right file, or lower --min-overlap.",
                )
            if built:
                store_book(self.store, built, self.parser.embed_model.model_name, self.backups, legacy)
                self.report.warnings += [f"{entry.source}: {warning}" for warning in built.warnings]
            else:
                self.store.delete_points(legacy.save(self.store, self.backups, entry.book))
        migrated: MigratedBook = {
            **book.describe(),
            "path": entry.source,
            "book_id": entry.book.id,
            "parent_count": entry.chapter_count,
            "child_count": entry.passage_count,
            "unmapped_chunks": sum(not new for new in legacy.ids.values()),
        }
        self._record(book, files, self.report.migrated, migrated)

    def _record(
        self, book: LegacyBook, files: list[Source], outcomes: list[MigratedBook], outcome: MigratedBook
    ) -> None:
        outcomes.append(outcome)
        self.report.pending.remove({**book.describe(), "path": files[0].name})
        if self.on_progress:
            self.on_progress(self.report)
