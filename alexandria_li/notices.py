"""Warnings that belong to one query or one ingest, gathered from whichever component raises them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("alexandria_li")

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def warn(message: str) -> None:
    """Add to the result in the making. A component used alone has none, and logs the message."""
    collected = _collected.get()
    if collected is None:
        logger.warning("%s", message)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collecting() -> Iterator[list[str]]:
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
