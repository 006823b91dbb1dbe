"""What the tabs share: the library, what its filters offer, and the changes that people ask for."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from alexandria_li import AlexandriaError, Deleted, EmbedProgress, IngestProgress, IngestReport, Library, UsageError
from alexandria_li.display import counted, in_words
from alexandria_li.types import Failure, UsageReport

from ..listing import all_books, outcomes_of
from ..uploads import discard_upload, keep_upload, uploaded_file, uploads_in, without_upload_paths
from .access import Access
from .filters import LISTED, book_names, chosen, tag_names
from .jobs import Job, Jobs, StoppedError
from .preferences import PreferenceFile, Preferences

_SECONDS_OF_A_DOUBLE_CLICK = 2


@dataclass
class Librarian:
    library: Library
    access: Access
    home: Path  # For uploads and settings.

    def __post_init__(self) -> None:
        defaults = Preferences.from_settings(self.library.settings)
        self.preferences = PreferenceFile(self.home / "web-settings.json", defaults)
        self.jobs, self.embedding = Jobs(), Jobs()  # The second may last for days, so it takes nobody's turn.
        self.checks: dict[str, Jobs] = defaultdict(Jobs)  # By person, since a draft is private.
        self.deleted: dict[tuple[str, str], list[Deleted]] = defaultdict(list)  # By person and pane.

    def awaiting_vectors(self) -> int:
        return sum(bool(book.get("awaits_vectors")) for book in self.library.books())

    def book_names(self) -> dict[str, str]:
        return book_names(all_books(self.library))

    def scope(self, preferences: Preferences) -> dict[str, Any]:
        """The filters that choose books, as the library takes them."""
        scope = {name: values for name in LISTED if (values := getattr(preferences, name))}
        if preferences.book:
            ids = {name: key for key, name in self.book_names().items()}
            scope["book"] = [ids.get(name, name) for name in preferences.book]
        return scope

    def choices(self, name: str) -> list[str]:
        """The values that a filter's control offers."""
        if name == "book":
            return list(self.book_names().values())
        return tag_names(self.library.values(name)) if name == "tag" else self.library.values(name)

    def checked_filters(self, preferences: Preferences) -> tuple[Preferences, list[str]]:
        """The preferences with each filter's values as the library has them, and why any was left out."""
        values, complaints = {}, []
        for name in filter(lambda name: getattr(preferences, name), LISTED):
            values[name], problems = chosen(name, getattr(preferences, name), self.choices(name))
            complaints += problems
        return preferences.model_copy(update=values), complaints

    def excludes_every_book(self, preferences: Preferences) -> bool:
        return len(scope := self.scope(preferences)) > 1 and not all_books(self.library, **scope)

    def plainly(self, message: str) -> str:
        return without_upload_paths(message, uploads_in(self.home))

    def start_ingest(self, uploads: Sequence[Path], path: str, domain: str, *, embed: bool = True) -> None:
        if len(path) > 1 and path[0] == path[-1] and path[0] in "\"'":  # As Windows' "Copy as path" gives it.
            path = path[1:-1]
        named = [self.access.checked_path(path)] if path else []
        if named and not os.path.exists(named[0]):  # noqa: PTH110 (pathlib raises where it may not look)
            raise UsageError(f"The server has no folder {path}. Check the path.")
        if uploads or named:
            request = uploads, named, domain
            self.jobs.start("Adding books", lambda job: self._ingest(job, uploads, named, domain, embed), request)
        elif not self.jobs.latest or time.monotonic() - self.jobs.latest.began > _SECONDS_OF_A_DOUBLE_CLICK:
            raise UsageError("There is nothing to add. Choose some files first.")

    def start_embedding(self) -> None:
        def embed(job: Job) -> str:
            def show(at: EmbedProgress) -> None:
                step = _joined(f"{at.books_done:,} of {counted(at.books_total, 'book')} done", at.outlook, at.title)
                job.advance(step, at.passages_done / max(at.passages_total, 1), at.books_done)

            return f"Embedded {counted(len(self.library.embed(on_progress=show).embedded), 'book')}."

        self.embedding.start("Embedding", embed)

    def start_summary(self, book_id: str, *, extractive: bool, model: str | None = None, is_owner: bool) -> None:
        """Whoever asks has seen the estimate, but only the owner can agree to one above the cap."""
        title = self.library.book(book_id)["book_title"]

        def summarize(job: Job) -> str:
            llm = None if extractive else self.library.load_llm(model)
            with self.library.spending() as allowance:
                if llm and is_owner:
                    estimate = self.library.summarize(book_id, llm=llm, dry_run=True).capped_cost
                    if not allowance.covers(estimate):
                        allowance.consent_to(estimate)
                report = self.library.summarize(
                    book_id,
                    llm=llm,
                    extractive=extractive,
                    on_progress=lambda done, total: job.advance(f"{done:,} of {total:,}", done / max(total, 1)),
                )
            if report.status != "built":
                return f"{title} already has summaries ({report.model}), and keeps them."
            cost = f", ${report.cost:.4f}" if report.cost else ""
            spent = "" if extractive else f" ({counted(report.llm_calls, 'LLM call')}{cost})"
            return " ".join([f"Summarized {title}{spent}.", *report.warnings])

        self.jobs.start(f"Summarizing {title}", summarize, (book_id, extractive))

    def start_check(self, person: str, draft: str | Path, preferences: Preferences) -> None:
        def check(job: Job) -> str:
            def show(done: int, total: int) -> None:
                job.advance(f"Sentence {done:,} of {total:,}", done / total)

            def price(estimate: UsageReport) -> None:
                job.advance(f"Judging the claims: about {in_words(estimate)}", 1)

            llm, scope = self.library.load_llm(preferences.model.strip() or None, 0), self.scope(preferences)
            job.checked = self.library.check(draft, llm=llm, on_progress=show, on_estimate=price, **scope)
            return "Checked."

        self.checks[person].start("Checking a draft", check, draft)

    def start_removal(self, book_id: str) -> None:
        def remove(_: Job) -> str:
            entry = self.library.remove(book_id)
            if upload := uploaded_file(entry, self.home):
                discard_upload(upload)
            return f"Removed {entry['book_title']}{' and its file' if upload else ''}."

        self.jobs.start("Removing a book", remove, book_id)

    def _ingest(self, job: Job, uploads: Sequence[Path], named: list[Path], domain: str, embed: bool) -> str:
        for folder in named:
            self.access.check_links(folder)
        kept: list[Path] = []
        refused: list[Failure] = []
        for upload in uploads:
            try:
                kept.append(keep_upload(upload, uploads_in(self.home)))
            except AlexandriaError as error:
                refused.append({"path": upload.name, "reason": str(error)})

        def publish(report: IngestReport) -> IngestReport:
            warnings = list(map(self.plainly, report.warnings))
            job.report = replace(report, failed=[*refused, *report.failed], warnings=warnings)
            return job.report

        def show(progress: IngestProgress) -> None:
            publish(progress.report)
            count = f"{progress.files_done:,} of {progress.files_total:,} done"
            step = _joined(count, progress.outlook, Path(progress.path).name)
            job.advance(step, progress.work_done / max(progress.work_total, 1), progress.files_done)

        def unused() -> list[Path]:
            sources = {book["source"] for book in self.library.books()}
            return [file for file in kept if str(file) not in sources]

        try:
            paths = [*kept, *named]
            return outcomes_of(
                publish(self.library.ingest(paths, domain=domain or None, embed=embed, on_progress=show))
            )
        except StoppedError:
            left_out = ", ".join(file.name for file in unused())
            raise StoppedError(left_out and f"Upload these again: {left_out}.") from None
        finally:
            for file in unused():
                with suppress(AlexandriaError):
                    discard_upload(file)


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
