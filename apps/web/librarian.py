"""What the tabs share: the library, its list of books, and the changes that people ask for."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

from alexandria_li import AlexandriaError, IngestProgress, IngestReport, Library, UsageError
from alexandria_li.models.spending import capped, dollars
from alexandria_li.models.usage import in_words
from alexandria_li.options import Scope
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.lookup import scope_filter
from alexandria_li.text.words import counted
from alexandria_li.types import BookEntry, Failure, UsageReport

from ..book_search import ListedBook, matching_books, with_legacy_books
from ..uploads import discard_upload, keep_upload, uploaded_file, uploads_in, without_upload_paths
from .access import Access
from .filters import LISTED, book_names, chosen, tag_names
from .jobs import Job, Jobs
from .preferences import PreferenceFile, Preferences


@dataclass
class Librarian:
    library: Library
    access: Access
    home: Path  # For uploads and settings.

    def __post_init__(self) -> None:
        defaults = Preferences.from_settings(self.library.settings)
        self.preferences = PreferenceFile(self.home / "web-settings.json", defaults)
        self.jobs = Jobs()
        self.checks: dict[str, Jobs] = defaultdict(Jobs)  # By person, since a draft is private.
        self._books: list[ListedBook] = []
        self._is_stale = True
        self._rereading = Lock()

    def person_of(self, headers: Mapping[str, str]) -> str:
        """Whose desk and settings a request uses. The guard has turned away any that is nobody's."""
        if (person := self.access.person_of(headers)) is None:
            raise UsageError("You are not logged in. Reload the page.")
        return person

    def reread_books(self) -> list[BookEntry]:
        """Bring the list up to date, and return the manifest entries."""
        with self._rereading:  # Or a slow reading could replace a later one.
            entries = self.library.books()
            self._books, self._is_stale = with_legacy_books(entries, self.library), False
        return entries

    def expect_changes(self) -> None:
        """Have the list read again when it is next wanted, since another program may have changed the library."""
        self._is_stale = True

    def find_books(self, words: str) -> list[ListedBook]:
        """Among the books as last read, since reading thousands of entries is too slow for each keystroke."""
        if self._is_stale:
            self.reread_books()
        return matching_books(self._books, words)

    def choices(self, name: str) -> list[str]:
        """The values that a filter's control offers."""
        if name == "book":
            return list(book_names(self.find_books("")).values())
        return tag_names(self.library.values(name)) if name == "tag" else self.library.values(name)

    def checked_filters(self, preferences: Preferences) -> tuple[Preferences, list[str]]:
        """The preferences with each filter's values as the library has them, and why any was left out."""
        values, complaints = {}, []
        if set(preferences.book) - set(self.choices("book") if preferences.book else ()):
            self.reread_books()  # Another program may have added it.
        for name in filter(lambda name: getattr(preferences, name), LISTED):
            values[name], problems = chosen(name, getattr(preferences, name), self.choices(name))
            complaints += problems
        return preferences.model_copy(update=values), complaints

    def excludes_every_book(self, preferences: Preferences) -> bool:
        store, scope = self.library.store, preferences.scope()
        return len(scope) > 1 and store.first(scope_filter(catalogue_of(store), Scope(**scope)), ()) is None

    def plainly(self, message: str) -> str:
        return without_upload_paths(message, uploads_in(self.home))

    def start_ingest(self, uploads: Sequence[Path], path: str, domain: str) -> None:
        if len(path) > 1 and path[0] == path[-1] and path[0] in "\"'":  # As Windows' "Copy as path" gives it.
            path = path[1:-1]
        named = [self.access.checked_path(path)] if path else []
        if named and not os.path.exists(named[0]):  # noqa: PTH110 (pathlib raises where it may not look)
            raise UsageError(f"The server has no folder {path}. Check the path.")
        if not uploads and not named:
            raise UsageError("There is nothing to add. Choose some files first.")
        self.jobs.start("Adding books", lambda job: self._ingest(job, uploads, named, domain or None))

    def start_summary(self, book_id: str, *, extractive: bool, model: str | None = None, is_owner: bool) -> None:
        """Whoever asks has seen the estimate, but only the owner can agree to one above the cap."""
        title = self.library.book(book_id)["book_title"]

        def summarize(job: Job) -> str:
            llm = None if extractive else self.library.load_llm(model)
            with capped(self.library.settings.alexandria_max_cost) as allowance:
                if llm and is_owner:
                    offer = self.library.summarize(book_id, llm=llm, dry_run=True)
                    estimate = dollars(llm, offer.cost, offer.prompt_tokens + offer.completion_tokens)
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

        self.jobs.start(f"Summarizing {title}", summarize)

    def start_check(self, person: str, draft: str | Path, preferences: Preferences) -> None:
        def check(job: Job) -> str:
            def show(done: int, total: int) -> None:
                job.advance(f"Sentence {done:,} of {total:,}", done / total)

            def price(estimate: UsageReport) -> None:
                job.advance(f"Judging the claims: about {in_words(estimate)}", 1)

            llm, scope = self.library.load_llm(preferences.model.strip() or None, 0), preferences.scope()
            job.checked = self.library.check(draft, llm=llm, on_progress=show, on_estimate=price, **scope)
            return "Checked."

        self.checks[person].start("Checking a draft", check)

    def start_removal(self, book_id: str) -> None:
        def remove(_: Job) -> str:
            entry = self.library.remove(book_id)
            self.reread_books()
            if upload := uploaded_file(entry, self.home):
                discard_upload(upload)
            return f"Removed {entry['book_title']}{' and its file' if upload else ''}."

        self.jobs.start("Removing a book", remove)

    def _ingest(self, job: Job, uploads: Sequence[Path], named: list[Path], domain: str | None) -> str:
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
            job.report = replace(
                report, failed=[*refused, *report.failed], warnings=[*map(self.plainly, report.warnings)]
            )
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
                    with suppress(AlexandriaError):
                        discard_upload(file)
        outcomes = ("added", "updated", "unchanged", "failed")
        return ", ".join(f"{len(getattr(report, outcome)):,} {outcome}" for outcome in outcomes) + "."
