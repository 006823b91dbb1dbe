"""Signs of life from a slow reader, so that ingest can tell hours of OCR from a parser that hangs."""

from collections.abc import Callable

_listeners: list[Callable[[bool], None]] = []


def beat(*, is_last: bool = False) -> None:
    """After the last, the file has been read, and what follows may take as long as it needs."""
    for listener in _listeners:
        listener(is_last)


def on_beat(listener: Callable[[bool], None]) -> None:
    _listeners.append(listener)
