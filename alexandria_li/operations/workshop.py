"""Putting an ingest or a migration together from the settings and a caller's choices."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.nodes import Payload
from alexandria_li.operations.ingest.builders import Builder, LocalBuilder
from alexandria_li.operations.ingest.planning import Policy, recipe_of
from alexandria_li.operations.ingest.report import IngestReport, OnProgress
from alexandria_li.operations.ingest.run import Ingest
from alexandria_li.operations.ingest.sources import CalibreSelection, survey
from alexandria_li.operations.migration.backups import Backups
from alexandria_li.operations.migration.options import MigrationOptions
from alexandria_li.operations.migration.report import MigrationReport, OnMigrated
from alexandria_li.operations.migration.rollback import rollback
from alexandria_li.operations.migration.run import migrate
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.base import PointStore


class Workshop:
    """Where a store's books are built. `embedder` may load a model, so it is called only when one is needed."""

    def __init__(self, store: PointStore, settings: AlexandriaSettings, embedder: Callable[[], BaseEmbedding]) -> None:
        self._store, self._settings, self._embedder = store, settings, embedder

    def node_parser(self) -> HierarchyNodeParser:
        return HierarchyNodeParser(
            embed_model=self._embedder(),
            strategy=self._settings.chapter_detection_strategy,
            fallback_tokens=self._settings.chapter_fallback_token_count,
            min_chapter_tokens=self._settings.chapter_min_size_tokens,
            all_matter=self._settings.alexandria_index_all_matter,
            splitter=self._settings.alexandria_passage_splitter,
            flat=not self._settings.hierarchy_enabled,
        )

    def ingest(
        self,
        paths: Sequence[str | Path],
        selection: CalibreSelection,
        domain: str | None,
        tag_domains: Mapping[str, str] | None,
        scheduler: str | None,
        on_progress: OnProgress | None,
        *,
        prune: bool,
        force: bool,
    ) -> IngestReport:
        found = survey(paths, selection)
        parser, builder = self._equip(scheduler)
        policy = Policy(recipe_of(parser), domain, tag_domains or {}, force)
        ingest = Ingest(self._store, builder, self._backups(), policy, self._embedder().model_name, on_progress)
        return ingest.run(found, prune=prune)

    def migrate(
        self,
        sources: Sequence[str | Path] | None,
        options: MigrationOptions,
        scheduler: str | None,
        on_progress: OnMigrated | None,
    ) -> MigrationReport:
        if sources is None:
            sources = [each for each in self._settings.alexandria_migration_sources.split(os.pathsep) if each]
        return migrate(self._store, self._settings, sources, options, lambda: self._equip(scheduler), on_progress)

    def rollback(self, books: list[str] | None, *, dry_run: bool) -> list[Payload]:
        return rollback(self._store, self._backups(), books, dry_run=dry_run)

    def migrated_ids(self) -> Iterator[tuple[str, list[str]]]:
        return (pair for _, record in self._backups().records() for pair in record.ids.items())

    def _backups(self) -> Backups:
        return Backups(self._settings.alexandria_migration_backups, self._store)

    def _equip(self, scheduler: str | None) -> tuple[HierarchyNodeParser, Builder]:
        parser = self.node_parser()
        if not scheduler:
            return parser, LocalBuilder(parser, self._settings)
        from alexandria_li.operations.ingest.cluster import ClusterBuilder  # Dask is an extra.

        return parser, ClusterBuilder(scheduler, parser, self._settings)
