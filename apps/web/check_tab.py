"""The Check tab: a draft goes in, and comes back marked."""

from pathlib import Path
from typing import Any

import gradio as gr

from .failures import Events, Updates
from .librarian import Librarian
from .panes import DIRECT, pane
from .sidebar import Sidebar


def lay_out_check(librarian: Librarian, events: Events, sidebar: Sidebar, tab: gr.Tab) -> None:
    def check(request: gr.Request, text: str | None, path: str | None, *settings: Any) -> Updates:
        chosen = librarian.preferences.defaults.changed(dict(zip(sidebar.controls, settings, strict=True)))
        librarian.start_check(request.user, Path(path) if path else text or "", chosen)
        return {file: None}  # Or it would be checked again, in place of what is typed next.

    with gr.Row():
        draft = gr.Textbox(label="Your draft", lines=6, max_lines=10, scale=3, min_width=300)
        file = gr.File(label="Or its file", height=190, min_width=220)
    with gr.Row(elem_classes="actions"):
        button = gr.Button("Check the draft", variant="primary", size="md")
    pane("draft")
    checking = events.on([button.click], check, [draft, file, *sidebar.inputs], [file], trigger_mode="once")
    for follow in (checking.then, tab.select):
        follow(None, js="() => alexandria.watch('draft')", **DIRECT)
