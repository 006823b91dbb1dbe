"""The Gradio component that shows a view."""

from typing import Any

import gradio as gr
from htpy import Node, fragment


def pane(name: str, content: Node = None, **options: Any) -> gr.HTML:
    options = {"js_on_load": None, **options}
    return gr.HTML(html(content), elem_id=name, elem_classes="pane", apply_default_css=False, **options)


def html(content: Node) -> str:
    return str(fragment[content])
