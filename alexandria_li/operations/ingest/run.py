"""One ingest: plan each source, have it built, store it, and report."""

from collections import deque
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from alexandria_li.errors import ReadError
from alexandria_li.models.embedders import knows_language
from alexandria_li.nodes import Payload, stable_id
from alexandria_li.operations.ingest.builders import Builder
from alexandria_li.operations.ingest.building import BuiltBook
from alexandria_li.operations.ingest.planning import Plan, Policy, plan
from alexandria_li.operations.ingest.pruning import vanished
from alexandria_li.operations.ingest.report import IngestProgress, IngestReport, OnProgress
from alexandria_li.operations.ingest.sources import Source, Survey, path_text
from alexandria_li.operations.ingest.storing import edit_book, store_book
from alexandria_li.operations.migration.backups import Backups
from alexandria_li.operations.migration.superseding import save_superseded
from alexandria_li.operations.section_sizes import size_warning
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import any_of, has_id
from alexandria_li.stores.header import check_model, read_header

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_PROGRESS_SECONDS = 0.2
_TEXT_PER_BYTE = {".epub": 1.5, ".pdf": 0.2}  # Rough: pictures count as bytes too.
_MOST_WORK_IN_A_FILE = 4_000_000


@dataclass
class Ingest:
    store: PointStore
    builder: Builder
    backups: Backups  # For the legacy chunks that a book replaces.
    policy: Policy
    model: str
    on_progress: OnProgress | None = None
    report: IngestReport = field(default_factory=IngestReport)

    _under_way: deque[tuple[Plan, Future[BuiltBook]]] = field(default_factory=deque)
    _work: dict[str, float] = field(default_factory=dict)
    _shares_done: dict[str, float] = field(default_factory=dict)
    _files_done: int = 0
    _work_done: float = 0
    _work_total: float = 0
    _warned_of_language: bool = False

    def run(self, found: Survey, *, prune: bool = False) -> IngestReport:
        """A file that cannot be read is reported. A store or a model that fails ends the run."""
        with closing(self.builder):
            check_model(self.store, read_header(self.store), self.model)
            if self.store.dimension is not None:
                manifest.settle(self.store)
            self._work = {source.name: _work_in(source) for source in found.sources}
            self._work_total = sum(self._work.values())
            for problem in found.problems:
                self._fail(problem)
            for source in found.sources:
                self._start(source)
            while self._under_way:
                self._finish_oldest()
        for entry in vanished(self.store, found) if prune else ():
            manifest.remove_book(self.store, entry["book_id"])
            self.report.removed.append(entry)
        if self.report.added or self.report.updated or self.report.removed:
            self.store.optimize()
        self.store.flush()
        return self.report

    def _start(self, source: Source) -> None:
        try:
            planned = plan(self.store, source, self.policy)
            while any(_concern_one_book(planned, other) for other, _ in self._under_way):
                self._finish_oldest()
                planned = plan(self.store, source, self.policy)
        except ReadError as error:
            self._fail(error)
        else:
            if planned.action == "build":
                on_step = partial(self._shares_done.__setitem__, source.name)
                self._under_way.append((planned, self.builder.submit(planned, on_step)))
                if len(self._under_way) > self.builder.capacity:
                    self._finish_oldest()
                return
            entry, is_edited = edit_book(self.store, planned) if planned.action == "keep" else (planned.stored, False)
            (self.report.updated if is_edited else self.report.unchanged).append({**(entry or {}), "path": source.name})
        self._count_done(source)

    def _finish_oldest(self) -> None:
        planned, future = self._under_way[0]
        while wait([future], _PROGRESS_SECONDS).not_done:
            self._show_progress(planned.source)
        self._under_way.popleft()
        try:
            self._store(planned, future.result())
        except ReadError as error:
            self._fail(error)
        self._count_done(planned.source)

    def _store(self, planned: Plan, built: BuiltBook) -> None:
        with self.store.writing():
            legacy = save_superseded(self.store, self.backups, built)
            piped = manifest.nodes_of(stable_id(built.entry["source"]))  # The same file, as `BookReader` names it.
            older = [*([has_id(legacy)] if legacy else []), *([piped] if self.store.first(piped, ()) else [])]
            entry = store_book(self.store, built, self.model, any_of(*older) if older else None)
        (self.report.updated if planned.stored or older else self.report.added).append(
            {**entry, "path": entry["source"]}
        )
        remarks = [*built.warnings, size_warning(entry), _replacement_note(entry, len(legacy))]
        self.report.warnings += [f"{entry['source']}: {remark}" for remark in remarks if remark]
        self._check_language(entry)

    def _check_language(self, entry: Payload) -> None:
        if not self._warned_of_language and not knows_language(self.model, entry["language"]):
            self._warned_of_language = True
            self.report.warnings.append(
                f"{entry['book_title']} is in language '{entry['language']}', and {self.model} knows only English, "
                "so such books are found by their keywords. To search them by meaning too, build a library "
                f"with ALEXANDRIA_EMBEDDING_MODEL={MULTILINGUAL_MODEL}."
            )

    def _fail(self, error: ReadError) -> None:
        self.report.failed.append({"path": path_text(error.path), "reason": path_text(error.reason)})

    def _count_done(self, source: Source) -> None:
        self._shares_done.pop(source.name, None)
        self._files_done += 1
        self._work_done += self._work[source.name]
        self._show_progress(source)

    def _show_progress(self, source: Source) -> None:
        if self.on_progress:
            begun = sum(self._work[name] * share for name, share in list(self._shares_done.items()))
            files, work = (self._files_done, len(self._work)), (self._work_done + begun, self._work_total)
            self.on_progress(IngestProgress(self.report, source.name, *files, *work))


def _concern_one_book(first: Plan, second: Plan) -> bool:
    same_content = first.provenance.get("content_hash") == second.provenance["content_hash"]
    return same_content or first.book_id == second.book_id


def _replacement_note(entry: Payload, chunks: int) -> str | None:
    undo = f"`alexandria migrate --rollback {entry['book_id'][:8]} --apply` brings them back"
    return f"It replaced the legacy chunks with its title ({chunks:,}). {undo}." if chunks else None


def _work_in(source: Source) -> float:
    with suppress(OSError, ValueError):
        file = source.files[0]
        return min(file.stat().st_size * _TEXT_PER_BYTE.get(file.suffix.lower(), 1.0), _MOST_WORK_IN_A_FILE) + 1
    return 1
