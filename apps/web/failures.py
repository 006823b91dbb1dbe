"""What the page says when something goes wrong."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr
from gradio.events import Dependency

from ..failures import explain
from .panes import DIRECT, LATEST

Updates = dict[Any, Any]  # New values, by control.


class Events:
    """Wires controls to Python so that every failure is said on the page, where Gradio would say nothing."""

    def __init__(self) -> None:
        self.complaint = gr.Textbox(visible="hidden")  # What is put in it is shown, and it is emptied.
        saying = "text => (text && alexandria.complain(text), '')"
        self.complaint.change(None, self.complaint, self.complaint, js=saying, **LATEST)

    def on(
        self,
        triggers: Sequence[Any],
        handler: Callable[..., Updates],
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        **options: Any,
    ) -> Dependency:
        @functools.wraps(handler)
        def explaining(*values: Any) -> Updates:
            try:
                return handler(*values) or gr.skip()
            except Exception as error:
                return {self.complaint: explain(error)}

        event: Dependency = gr.on(
            list(triggers), explaining, list(inputs), [*outputs, self.complaint], **LATEST | options
        )
        event.failure(None, js="() => alexandria.complainOfControl()", **DIRECT)
        return event
