"""What the tabs share: the library, its list of books, and the changes that people ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

from alexandria_li import AlexandriaError, IngestProgress, IngestReport, Library, UsageError
from alexandria_li.text.words import counted
from alexandria_li.types import BookEntry, Failure

from ..book_search import ListedBook, matching_books, with_legacy_books
from .access import Access
from .jobs import Job, Jobs
from .preferences import PreferenceFile, Preferences
from .uploads import discard_upload, keep_upload


@dataclass
class Librarian:
    library: Library
    access: Access
    home: Path  # For uploads and settings.

    def __post_init__(self) -> None:
        defaults = Preferences.from_settings(self.library.settings)
        self.preferences = PreferenceFile(self.home / "web-settings.json", defaults)
        self.jobs = Jobs()
        self._books: list[ListedBook] = []
        self._rereading = Lock()

    def reread_books(self) -> list[BookEntry]:
        """Bring the list up to date, and return the manifest entries."""
        with self._rereading:  # Or a slow reading could replace a later one.
            entries = self.library.books()
            self._books = with_legacy_books(entries, self.library)
        return entries

    def find_books(self, words: str) -> list[ListedBook]:
        """Among the books as last read, since reading thousands of entries is too slow for each keystroke."""
        return matching_books(self._books, words)

    def start_ingest(self, uploads: Sequence[Path], path: str, domain: str) -> None:
        named = [self.access.checked_path(path)] if path else []
        if not uploads and not named:
            raise UsageError("There is nothing to add. Choose some files first.")
        self.jobs.start("Adding books", lambda job: self._ingest(job, uploads, named, domain or None))

    def start_summary(self, book_id: str, *, extractive: bool, model: str | None = None) -> None:
        title = self.library.book(book_id)["book_title"]

        def summarize(job: Job) -> str:
            report = self.library.summarize(
                book_id,
                llm=None if extractive else self.library.load_llm(model),
                extractive=extractive,
                on_progress=lambda done, total: job.advance(f"{done:,} of {total:,}", done / max(total, 1)),
            )
            if report.status != "built":
                return f"{title} already has summaries ({report.model}), and keeps them."
            cost = f", ${report.cost:.4f}" if report.cost else ""
            spent = "" if extractive else f" ({counted(report.llm_calls, 'LLM call')}{cost})"
            return " ".join([f"Summarized {title}{spent}.", *report.warnings])

        self.jobs.start(f"Summarizing {title}", summarize)

    def start_removal(self, book_id: str) -> None:
        self.jobs.start("Removing a book", lambda _: f"Removed {self.library.remove(book_id)['book_title']}.")

    def _ingest(self, job: Job, uploads: Sequence[Path], named: list[Path], domain: str | None) -> str:
        kept: list[Path] = []
        refused: list[Failure] = []
        for upload in uploads:
            try:
                kept.append(keep_upload(upload, self.home / "uploaded-books"))
            except AlexandriaError as error:
                refused.append({"path": upload.name, "reason": str(error)})

        def publish(report: IngestReport) -> IngestReport:
            job.report = replace(report, failed=[*refused, *report.failed])
            return job.report

        def show(progress: IngestProgress) -> None:
            publish(progress.report)
            step = f"{progress.files_done:,} of {progress.files_total:,} done · {Path(progress.path).name}"
            job.advance(step, progress.work_done / max(progress.work_total, 1))

        try:
            report = publish(self.library.ingest([*kept, *named], domain=domain, on_progress=show))
        finally:
            in_use = {book["source"] for book in self.reread_books()}
            for file in kept:
                if str(file) not in in_use:
                    discard_upload(file)
        outcomes = ("added", "updated", "unchanged", "failed")
        return ", ".join(f"{len(getattr(report, outcome)):,} {outcome}" for outcome in outcomes) + "."
