"""The Library tab's controls: adding books, and searching their list."""

from pathlib import Path

import gradio as gr
from htpy import p

from .failures import Events, Updates
from .librarian import Librarian
from .panes import DIRECT, pane, search_box
from .sidebar import Sidebar
from .views.books import no_book


def lay_out_library(librarian: Librarian, events: Events, sidebar: Sidebar, tab: gr.Tab) -> None:
    _lay_out_adding(librarian, events)
    with gr.Row(elem_id="shelves"):
        with gr.Column(scale=2, min_width=280):
            search_box("Search the list", "Search by title, author, series, domain or tag", tab, "books")
            pane("books", p(".working")["Reading the list…"])
        with gr.Column(scale=3, min_width=320):
            sidebar.choose_book_on(pane("book", no_book(), selects="ask-book"))
    tab.select(None, js="() => ['job', 'embedding'].forEach(id => alexandria.watch(id))", **DIRECT)


def _lay_out_adding(librarian: Librarian, events: Events) -> None:
    def add(uploads: list[str] | None, path: str | None, domain: str | None, is_later: bool) -> Updates:
        """It empties the form, or the next upload would add this folder again, under this domain."""
        paths = [Path(each) for each in uploads or ()]
        librarian.start_ingest(paths, (path or "").strip(), (domain or "").strip(), embed=not is_later)
        return {files: None, folder: "", filing: ""}

    access = librarian.access
    with gr.Row(elem_id="adding"):
        limit = f"Upload books, up to {access.max_upload_mb:,} MB each"
        files = gr.File(label=limit, file_count="multiple", height=150, scale=2, min_width=280)
        with gr.Column(scale=3, min_width=320):
            with gr.Row():
                folder = gr.Textbox(
                    label="Or a folder on the server",
                    placeholder=", ".join(map(str, access.roots)) or "~/Calibre Library",
                    visible=access.allows_paths,
                    max_lines=1,
                    scale=2,
                    min_width=240,
                )
                filing = gr.Textbox(label="File under domain", placeholder="general", max_lines=1)
            with gr.Row(elem_classes="actions"):
                button = gr.Button("Add to the library", variant="primary", size="md")
                later = gr.Checkbox(label="Add now and embed later, which is far quicker", container=False)
    pane("job")
    pane("embedding")
    form = [files, folder, filing]
    adding = events.on([button.click, folder.submit], add, [*form, later], form, trigger_mode="once")
    adding.then(None, js="() => alexandria.watch('job')", **DIRECT)
