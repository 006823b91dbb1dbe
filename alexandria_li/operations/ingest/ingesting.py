"""One ingest: have each source built, store it, and report."""

import logging
from functools import partial

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.codec import book_entry
from alexandria_li.errors import ReadError, UsageError
from alexandria_li.models.embedders import knows_language
from alexandria_li.nodes import ManifestEntry
from alexandria_li.notices import upkeep
from alexandria_li.operations.embedding import embed_stored_book
from alexandria_li.operations.ingest.builders import Builder
from alexandria_li.operations.ingest.committing import edit_book, store_book
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.operations.ingest.doubts import offer_to_recut, offer_to_reread
from alexandria_li.operations.ingest.jobs import Job, Policy
from alexandria_li.operations.ingest.pruning import vanished
from alexandria_li.operations.ingest.queue import BuildQueue, Task
from alexandria_li.operations.ingest.report import IngestProgress, IngestReport, OnProgress
from alexandria_li.operations.ingest.reuse import CarryOver
from alexandria_li.operations.ingest.sources import Source, Survey, path_text
from alexandria_li.operations.legacy.replacing import Comparison, Replacer
from alexandria_li.operations.pace import Pace
from alexandria_li.operations.section_sizes import size_warning
from alexandria_li.readers.markdown import ONLY_FRONT_MATTER
from alexandria_li.stores import changes, manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import all_of, equals
from alexandria_li.stores.header import prepare
from alexandria_li.text.names import short_id
from alexandria_li.text.words import counted

logger = logging.getLogger(__name__)

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LONG_WAIT_SECONDS = 3600


class Ingest:
    """A file that cannot be read is reported. A store or a model that fails ends the run."""

    def __init__(
        self,
        store: PointStore,
        builder: Builder,
        replacer: Replacer,
        embed_model: BaseEmbedding,
        carry_over: CarryOver,
        on_progress: OnProgress | None,
    ) -> None:
        self._store, self._replacer, self._on_progress = store, replacer, on_progress
        self._embed_model, self._model = embed_model, embed_model.model_name
        self._queue = BuildQueue(store, builder, self._show_progress)
        self._carry_over, self._report = carry_over, IngestReport()
        self._kept: dict[str, ManifestEntry] = {}  # The books that were not built again.
        self._work: dict[str, float] = {}
        self._files_done, self._work_done, self._work_total = 0, 0.0, 0.0
        self._warned_of_language = self._may_suggest_two_passes = False
        self._pace = Pace("book")

    def run(self, found: Survey, policy: Policy, *, prune: bool = False, prune_all: bool = False) -> IngestReport:
        store, report = self._store, self._report
        changes.recover(store)
        if not (policy.embed or store.add_keyword_fields()):
            raise UsageError(
                f"{store.location} cannot be searched by keywords, so a book without vectors would never be found. "
                "Ingest in one pass, or upgrade Qdrant to 1.18 or later."
            )
        self._may_suggest_two_passes = policy.embed
        self._work = {source.name: source.characters for source in found.sources}
        self._work_total = sum(self._work.values())
        for problem in found.problems:
            self._fail(None, problem)
        for source in found.sources:
            self._show_progress(source)
            self._queue.submit(Task(source, policy, self._finish, partial(self._fail, source)))
        self._queue.drain()
        report.warnings += offer_to_reread(self._kept.values()) + offer_to_recut(self._kept.values(), policy.recipe)
        if prune or prune_all:
            self._prune(found, prune_all)
        elif found.folders:
            missing = vanished(catalogue_of(store).entries.values(), found)
            report.missing = list(map(book_entry, missing.gone))
            report.warnings += missing.offers_to_prune()
        if report.added or report.updated or report.removed:
            store.optimize()
        store.flush()
        return report

    def _prune(self, found: Survey, even_in_doubt: bool) -> None:
        missing = vanished(manifest.stored_entries(self._store, all_of()), found)
        for entry in missing.gone + (missing.doubtful if even_in_doubt else []):
            changes.remove_book(self._store, entry.book.id)
            self._report.removed.append(book_entry(entry))
        if missing.in_doubt and not even_in_doubt:
            self._report.warnings.append(missing.warning())

    def _finish(self, job: Job, built: BuiltBook | None) -> None:
        if built:
            self._commit(job, built)
        elif job.stored:
            entry, is_edited = edit_book(self._store, job, job.stored) if job.action == "keep" else (job.stored, False)
            if job.action == "keep" and job.embeds and entry.awaits_vectors:  # It keeps the cut that it has.
                entry, is_edited = self._embed_as_cut(job, entry), True
            self._kept[entry.book.id] = entry
            outcome = self._report.updated if is_edited else self._report.unchanged
            outcome.append(book_entry(entry, path=job.source.name))
        self._count_done(job.source)

    def _embed_as_cut(self, job: Job, entry: ManifestEntry) -> ManifestEntry:
        def show(_: float) -> None:
            self._show_progress(job.source)

        entry = embed_stored_book(self._store, entry.book.id, self._embed_model, None, show) or entry
        self._replacer.apply_to_stored(entry)
        return entry

    def _commit(self, job: Job, built: BuiltBook) -> None:
        if self._store.dimension is None and built.entry.awaits_vectors:  # Only the model can tell their size.
            prepare(self._store, len(self._embed_model.get_query_embedding("size")), self._model, ())
        compared = self._replacer.compare(self._replacer.namesakes(built.entry), built.passages)
        entry = (built := store_book(self._replacer, built, self._model, compared, self._carry_over)).entry
        path = job.source.name if job.source.document else entry.source
        is_update = job.stored or any(map(self._replacer.matches, compared))
        (self._report.updated if is_update else self._report.added).append(book_entry(entry, path=path))
        remarks = [*built.warnings, size_warning(entry), *(self._note_on(each, entry) for each in compared)]
        self._report.warnings += [upkeep(f"{path}: {each}", getattr(each, "command", "")) for each in remarks if each]
        self._check_language(entry)

    def _note_on(self, compared: Comparison, entry: ManifestEntry) -> str:
        chunks = f"the legacy chunks with its title ({len(compared.ids):,})"
        if not self._replacer.matches(compared):
            return f"It holds only {compared.overlap:.0%} of the text of {chunks}, so they stay."
        if entry.awaits_vectors:
            return f"It replaces {chunks} once it has its vectors."
        return (
            f"It replaced {chunks}. `alexandria migrate --rollback {short_id(entry.book.id)} --apply` brings them back."
        )

    def _check_language(self, entry: ManifestEntry) -> None:
        if not self._warned_of_language and not knows_language(self._model, entry.book.language):
            self._warned_of_language = True
            self._report.warnings.append(
                f"{entry.book.title} is in language '{entry.book.language}', and {self._model} knows only English, "
                "so such books are found by their keywords. To search them by meaning too, build a library "
                f"with ALEXANDRIA_EMBEDDING_MODEL={MULTILINGUAL_MODEL}."
            )

    def _fail(self, source: Source | None, error: ReadError) -> None:
        if not (source and self._is_placeholder(source, error)):
            self._report.failed.append({"path": path_text(error.path), "reason": path_text(error.reason)})
        if source:
            self._count_done(source)

    def _is_placeholder(self, source: Source, error: ReadError) -> bool:
        """Whether it is a site's page that only names a folder, was not asked for by name, and never had text."""
        is_empty_page = source.is_in_folder and error.reason == ONLY_FRONT_MATTER
        return is_empty_page and not manifest.stored_entries(self._store, equals("source", source.name))

    def _count_done(self, source: Source) -> None:
        self._files_done += 1
        self._work_done += self._work[source.name]
        if not (self._report.added or self._report.updated):  # What an earlier run has done goes by in no time.
            self._pace = Pace("book", self._files_done, self._work_done)
        self._show_progress(self._queue.next_due or source)

    def _show_progress(self, source: Source) -> None:
        begun = sum(self._work[name] * share for name, share in list(self._queue.shares_done.items()))
        files, work = (self._files_done, len(self._work)), (self._work_done + begun, self._work_total)
        if self._may_suggest_two_passes and (advice := two_pass_advice(self._pace.seconds_left(*work))):
            self._may_suggest_two_passes = False
            logger.warning("%s", advice)  # Now, since the report comes when it is too late.
        if self._on_progress:
            outlook = self._pace.outlook(self._files_done, *work)
            self._on_progress(IngestProgress(self._report, source.name, *files, *work, outlook))


def two_pass_advice(seconds_left: float | None) -> str | None:
    """What to tell someone who has over an hour to wait, at the pace so far."""
    if seconds_left is None or seconds_left <= _LONG_WAIT_SECONDS:
        return None
    hours = counted(round(seconds_left / 3600), "hour")
    return (
        f"At this pace the rest takes about {hours}. To search every book much sooner, "
        "stop, run this again with --embed-later, and then run `alexandria embed`. No stored book is lost."
    )
