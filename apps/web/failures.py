"""What the page says when something goes wrong."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

import gradio as gr

from alexandria_li import AlexandriaError

logger = logging.getLogger("alexandria_li")


def explain(error: Exception) -> str:
    """Our own errors are written for the reader. Any other may hold a secret, and goes to the log."""
    if isinstance(error, AlexandriaError):
        return str(error)
    logger.error("%s: %s", type(error).__name__, error, exc_info=error)
    return "Something went wrong. The server's log has the cause."


@contextmanager
def shown_as_toast() -> Iterator[None]:
    """For a control's handler. Gradio itself shows nothing when one fails."""
    try:
        yield
    except Exception as error:
        raise gr.Error(escape(explain(error)), print_exception=False) from None  # A toast's text is HTML.
