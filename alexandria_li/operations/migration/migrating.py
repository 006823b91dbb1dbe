"""A migration: an ingest of the files that hold a collection's legacy books, which replaces their chunks.

It keeps no state of its own: what is left to do is whatever is still a legacy chunk.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from pydantic import ConfigDict, Field

from alexandria_li import notices
from alexandria_li.errors import ReadError, StoreError, UsageError
from alexandria_li.operations.embedding import embed_stored_book
from alexandria_li.operations.ingest.builders import builder_for, configured_parser
from alexandria_li.operations.ingest.committing import store_book
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.operations.ingest.jobs import Job, Policy, recipe_of
from alexandria_li.operations.ingest.queue import BuildQueue, Task
from alexandria_li.operations.ingest.sources import CalibreSelection, Source, path_text, survey
from alexandria_li.operations.keyword_index import add_keywords
from alexandria_li.operations.legacy.backups import Backups
from alexandria_li.operations.legacy.chunks import Order, describe, in_order, legacy_books
from alexandria_li.operations.legacy.replacing import Replacer
from alexandria_li.operations.migration.estimate import estimate
from alexandria_li.operations.migration.finding import find_files
from alexandria_li.operations.migration.report import MigrationReport, OnMigrated
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.settings import AlexandriaSettings, AnyCase, Validated
from alexandria_li.stores import changes, manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.legacy_books import LegacyBook
from alexandria_li.text.names import same_name
from alexandria_li.types import MigratedBook

logger = logging.getLogger(__name__)

_Pending = tuple[LegacyBook, list[Source]]  # With the files that may hold it, likeliest first.


class MigrationOptions(Validated):
    model_config = ConfigDict(frozen=True)

    dry_run: bool
    priority_books: Sequence[str]
    domains: Sequence[str]
    tags: Sequence[str]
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
    """What was migrated, or would be. `embedder` may load a model, so it is called only if a book is due."""
    if store.dimension is None:
        raise StoreError(f"There is no collection at {store.location} to migrate. Check its address and name.")
    replacer = Replacer(store, Backups(settings.alexandria_migration_backups, store), options.min_overlap)
    report = MigrationReport(options.dry_run, str(replacer.backups.folder))
    if not options.dry_run:
        changes.recover(store)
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
    if not pending:
        return report
    check_embedder(catalogue_of(store), embed_model := embedder())
    if options.dry_run:
        books = [book for book, _ in pending][: options.limit]
        report.estimated_seconds, report.estimated_bytes = estimate(store, books, embed_model)
        return report
    parser = configured_parser(settings, embed_model)
    with closing(builder_for(options.scheduler, parser, settings, (files[0] for _, files in pending))) as builder:
        _Migration(store, parser, BuildQueue(store, builder), replacer, options, report, on_progress).run(pending)
    report.backups = str(replacer.backups.folder)  # The first write has given the library its id.
    return report


def _find_pending(
    store: PointStore,
    settings: AlexandriaSettings,
    sources: Iterable[str | Path],
    options: MigrationOptions,
    report: MigrationReport,
) -> deque[_Pending]:
    found = survey(sources, CalibreSelection(options.tags))
    for source in found.sources:
        if not source.files[0].exists():
            raise UsageError(f"{source.name} does not exist. Name a Calibre library or a folder of books.")
    with notices.collecting() as warnings:
        books = in_order(
            _on_shelves(legacy_books(catalogue_of(store)), options.domains),
            options.priority_books,
            options.order,
            options.use_counts,
        )
    report.warnings += [*warnings, *map(str, found.problems)]
    paired = list(zip(books, find_files(books, found.sources, settings.alexandria_read_timeout), strict=True))
    if not options.tags:  # Or a book with no file among them merely has other tags.
        report.missing = [describe(book) for book, files in paired if not files]
    report.pending = [{**describe(book), "path": files[0].name} for book, files in paired if files]
    return deque((book, files) for book, files in paired if files)


def _on_shelves(books: list[LegacyBook], domains: Sequence[str]) -> list[LegacyBook]:
    known = {describe(book)["domain"] for book in books}
    for domain in domains:
        if not same_name(domain, known):
            left = ", ".join(sorted(known))
            notices.warn(notices.upkeep(f"No legacy book is in the domain {domain!r}. Those left are: {left}."))
    wanted = {each for domain in domains for each in same_name(domain, known)} if domains else known
    return [book for book in books if describe(book)["domain"] in wanted]


@dataclass
class _Migration:
    store: PointStore
    parser: HierarchyNodeParser
    queue: BuildQueue
    replacer: Replacer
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
            failure = describe(book)
            failure["path"], failure["reason"] = path_text(failures[0].path), path_text(failures[0].reason)
            self._record(book, files, self.report.failed, failure)
            return
        task = Task(
            files[len(failures)],
            Policy(recipe_of(self.parser)),
            finish=partial(self._replace, book, files),
            fail=lambda error: self._try(book, files, [*failures, error]),
            rebuilds=False,
        )
        self.queue.submit(task)

    def _replace(self, book: LegacyBook, files: list[Source], job: Job, built: BuiltBook | None) -> None:
        store, replacer, embed_model = self.store, self.replacer, self.parser.embed_model
        if stored := manifest.entry_of(store, job.book_id):
            entry, compared = stored, replacer.compare_stored([book], stored)
        elif built:
            entry, compared = built.entry, replacer.compare([book], built.passages)
        if not (stored or built) or not compared:
            raise ReadError(job.source.name, "another process has just removed its book or its chunks. Run this again.")
        if not replacer.matches(legacy := compared[0]):
            raise ReadError(
                entry.source,
                f"it holds only {legacy.overlap:.0%} of the legacy text, so it may be another book or edition. "
                "The chunks are kept. Supply the right file, or lower --min-overlap.",
            )
        if stored and stored.awaits_vectors:
            embed_stored_book(store, job.book_id, embed_model, None, lambda _: None)
        if built and not stored:
            entry = store_book(replacer, built, embed_model.model_name, compared).entry
            self.report.warnings += [f"{entry.source}: {warning}" for warning in built.warnings]
        elif not replacer.apply_to_stored(entry, compared):
            raise ReadError(job.source.name, "another process has just changed its book. Run this again.")
        migrated: MigratedBook = {
            **describe(book),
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
        self.report.pending.remove({**describe(book), "path": files[0].name})
        if self.on_progress:
            self.on_progress(self.report)
