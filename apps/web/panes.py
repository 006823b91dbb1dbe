"""Where views go on the page, and how its controls are wired.

A pane is filled by the browser, from a route. Every event of a control is one plain request, and not Gradio's stream,
which a reload or a dropped connection would break.
"""

from typing import Any

import gradio as gr
from htpy import Node, div, fragment

DIRECT: dict[str, Any] = {"queue": False, "show_progress": "hidden"}
# By default, an event is dropped while its like runs.
LATEST: dict[str, Any] = DIRECT | {"trigger_mode": "always_last"}


def pane(name: str, content: Node = None, *, selects: str | None = None) -> gr.HTML:
    """A click on a button with the data attribute that `selects` names is the component's `select` event."""
    listening = f"""element.addEventListener('click', event => {{
        const data = event.target.closest('[data-{selects}]')?.dataset;
        if (data) trigger('select', {{ ...data }});
    }});"""
    return gr.HTML(
        pane_html(name, content),
        elem_classes="pane",
        apply_default_css=False,
        js_on_load=listening if selects else None,
    )


def pane_html(name: str, content: Node) -> str:
    return html(div(id=name)[content])


def search_box(label: str, placeholder: str, tab: gr.Tab, *panes: str) -> gr.Textbox:
    """A box whose words narrow these panes, each of which has the route of its name. Opening the tab fills them."""
    box = gr.Textbox(label=label, placeholder=placeholder, container=False, max_lines=1)
    gr.on([box.change, tab.select], None, box, js=f"words => alexandria.search(words, {list(panes)})", **LATEST)
    return box


def html(content: Node) -> str:
    return str(fragment[content])
