"""The Library tab: adding books, finding one, looking inside it, summarizing and removing it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, Literal

import gradio as gr
from gradio.events import Dependency
from htpy import p

from alexandria_li import UnknownBookError
from alexandria_li.text.words import counted

from .failures import shown_as_toast
from .librarian import Librarian
from .panes import html, pane
from .sidebar import Sidebar
from .views.books import book_contents, book_heading, book_list, job_status
from .views.parts import note

_FRAME_SECONDS = 0.5
_REPORT_CLICKS = """element.addEventListener('click', event => {
    const { book, page } = event.target.closest('button')?.dataset ?? {};
    if (book) trigger('select', { book });
    if (page) trigger('expand', { page: Number(page) });
});"""
_QUIETLY: dict[str, Any] = {"show_progress": "hidden"}
# By default, an event is dropped while its like is running.
_LATEST: dict[str, Any] = _QUIETLY | {"trigger_mode": "always_last"}

Updates = dict[Any, Any]
Pending = tuple[Literal["remove", "summarize"], str, str | None]  # What, to which book, with which model.


class LibraryTab:
    """Replies arrive in any order, so the list and the book are each drawn by one event, from the latest state."""

    def __init__(self, librarian: Librarian, sidebar: Sidebar) -> None:
        self._librarian, self._library, self._sidebar = librarian, librarian.library, sidebar
        self._chosen, self._pending, self._ended_job, self._read_at = (gr.State() for _ in range(4))
        self._lay_out_adding()
        with gr.Row(elem_id="shelves"):
            with gr.Column(scale=2, min_width=280):
                self._search = gr.Textbox(
                    label="Search the list",
                    placeholder="Search by title, author, domain or tag",
                    container=False,
                    max_lines=1,
                )
                self._list = pane("books", p(".working")["Reading the list…"], js_on_load=_REPORT_CLICKS)
            with gr.Column(scale=3, min_width=320):
                self._lay_out_book()
        self._connect()

    def load_on(self, event: Callable[..., Dependency]) -> None:
        self._refresh_on(event)
        self._watch_job_on(event)

    def _watch_job_on(self, event: Callable[..., Dependency]) -> None:
        event(self._watch, None, [self._status, self._stop, self._ended_job], **_LATEST)

    def _refresh_on(self, event: Callable[..., Dependency]) -> None:
        event(self._reread, None, self._read_at, **_LATEST)

    def _lay_out_adding(self) -> None:
        access = self._librarian.access
        with gr.Row(elem_id="adding"):
            limit = f"Upload books, up to {access.max_upload_mb:,} MB each"
            self._uploads = gr.File(label=limit, file_count="multiple", height=150, scale=2, min_width=280)
            with gr.Column(scale=3, min_width=320):
                with gr.Row():
                    self._path = gr.Textbox(
                        label="Or a folder on the server",
                        placeholder=", ".join(map(str, access.roots)) or "~/Calibre Library",
                        visible=access.allows_paths,
                        max_lines=1,
                        scale=2,
                        min_width=240,
                    )
                    self._domain = gr.Textbox(label="File under domain", placeholder="general", max_lines=1)
                with gr.Row(elem_classes="actions"):
                    self._add = gr.Button("Add to the library", variant="primary", size="md")
                    self._stop = gr.Button("Stop", size="md", visible=False)
        self._status = pane("job")

    def _lay_out_book(self) -> None:
        self._heading = pane("book", book_heading(None))
        with gr.Row(elem_classes="actions", visible=False) as self._actions:
            self._write = gr.Button("Summarize with the LLM…", size="sm", visible=self._library.settings.has_llm)
            self._extract = gr.Button("Summarize by extraction", size="sm")
            self._remove = gr.Button("Remove…", size="sm")
        with gr.Column(visible=False) as self._confirmation:
            self._prompt = pane("prompt")
            with gr.Row(elem_classes="actions"):
                self._confirm = gr.Button(variant="primary", size="sm")
                self._cancel = gr.Button("Cancel", size="sm")
        self._contents = pane("contents")

    def _connect(self) -> None:
        fields = [self._uploads, self._path, self._domain]
        adding = gr.on([self._add.click, self._path.submit], self._ingest, fields, self._uploads, **_QUIETLY)
        self._stop.click(lambda: self._librarian.jobs.stop())

        book = [self._heading, self._actions, self._contents]
        offer = [self._pending, self._prompt, self._confirmation, self._confirm]
        gr.on([self._search.change, self._read_at.change], self._find, self._search, self._list, **_LATEST)
        gr.on([self._chosen.change, self._read_at.change], self._open, self._chosen, book, **_LATEST)
        self._list.expand(self._turn_page, self._search, self._list, **_QUIETLY)
        self._list.select(self._choose, None, [self._chosen, *offer], **_LATEST).then(
            None, js="() => alexandria.reveal('book')"
        )

        model = self._sidebar.controls["model"]
        self._write.click(self._offer_summary, [self._chosen, model], offer, **_QUIETLY)
        self._remove.click(self._offer_removal, self._chosen, offer, **_QUIETLY)
        self._cancel.click(self._withdraw, None, offer, **_QUIETLY)
        confirming = self._confirm.click(self._carry_out, self._pending, offer, **_QUIETLY)
        extracting = self._extract.click(self._start_extraction, self._chosen)
        for start in (adding, confirming, extracting):
            self._watch_job_on(start.success)
        self._refresh_on(self._ended_job.change)

    def _ingest(self, uploads: list[str] | None, path: str, domain: str) -> Any:
        with shown_as_toast():
            self._librarian.start_ingest([Path(each) for each in uploads or ()], path.strip(), domain.strip())
        return gr.update(value=None)

    async def _watch(self) -> AsyncIterator[Updates]:
        while (job := self._librarian.jobs.latest) and not job.finished.is_set():
            yield {self._status: html(job_status(job)), self._stop: gr.update(visible=True)}
            await asyncio.sleep(_FRAME_SECONDS)
        yield {
            self._status: html(job_status(job)),
            self._stop: gr.update(visible=False),
            self._ended_job: job and job.id,
        }

    def _reread(self) -> float:
        with shown_as_toast():
            self._librarian.reread_books()
        return time.monotonic()

    def _find(self, words: str, page: int = 0) -> str:
        return html(book_list(self._librarian.find_books(words), page, is_search=bool(words.strip())))

    def _turn_page(self, words: str, event: gr.EventData) -> str:
        return self._find(words, event.page)

    def _choose(self, event: gr.EventData) -> Updates:
        return {self._chosen: event.book, **self._withdraw()}

    def _open(self, book_id: str | None) -> Any:
        if book_id is None:
            return gr.skip()
        with shown_as_toast():
            try:
                book = self._library.book(book_id)
                contents = book_contents(self._library.chapters(book_id), self._library.summaries(book_id))
            except UnknownBookError:  # It has been removed.
                book, contents = None, None
        return {
            self._heading: html(book_heading(book)),
            self._actions: gr.update(visible=book is not None),
            self._contents: html(contents),
        }

    def _offer_summary(self, book_id: str, model: str) -> Updates:
        name = model.strip() or None
        with shown_as_toast():
            estimate = self._library.summarize(book_id, llm=self._library.load_llm(name), dry_run=True)
        cost = "Its server names no price." if estimate.cost is None else f"That costs about ${estimate.cost:.4f}."
        tokens = counted(estimate.prompt_tokens + estimate.completion_tokens, "token")
        calls = f"{counted(estimate.llm_calls, 'call')} to {estimate.model}"
        # It names the book, since another may have been chosen while the estimate was made.
        question = f"Summarizing {estimate.book_title} takes {calls}, and about {tokens}. {cost}"
        return self._offer(("summarize", book_id, name), question, "Write the summaries")

    def _offer_removal(self, book_id: str) -> Updates:
        with shown_as_toast():
            title = self._library.book(book_id)["book_title"]
        question = f"Remove {title} and its summaries from the library? Its file is not touched."
        return self._offer(("remove", book_id, None), question, "Remove the book")

    def _offer(self, pending: Pending, question: str, consent: str) -> Updates:
        return {
            self._pending: pending,
            self._prompt: html(note(question, "warning")),
            self._confirm: gr.update(value=consent, variant="stop" if pending[0] == "remove" else "primary"),
            self._confirmation: gr.update(visible=True),
        }

    def _withdraw(self) -> Updates:
        return {self._pending: None, self._confirmation: gr.update(visible=False)}

    def _carry_out(self, pending: Pending | None) -> Updates:
        with shown_as_toast():
            match pending:
                case ("remove", book_id, _):
                    self._librarian.start_removal(book_id)
                case ("summarize", book_id, model):
                    self._librarian.start_summary(book_id, extractive=False, model=model)
        return self._withdraw()

    def _start_extraction(self, book_id: str) -> None:
        with shown_as_toast():
            self._librarian.start_summary(book_id, extractive=True)
