"""Signs of life from a slow reader, so that ingest can tell hours of OCR from a parser that hangs."""

from collections.abc import Callable

_listeners: list[Callable[[], None]] = []


def beat() -> None:
    for listener in _listeners:
        listener()


def on_beat(listener: Callable[[], None]) -> None:
    _listeners.append(listener)
