"""Warnings that belong to one query or one ingest, gathered from whichever component raises them."""

import logging
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from alexandria_li.errors import AlexandriaError

logger = logging.getLogger("alexandria_li")

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\-]+")
_ACTIVE_IN_POWERSHELL = re.compile(r"\$[\w{(?^$:]|[`“”„]")  # Even between double quotes.


class Notice(str):
    """A message for any interface. `command` is the remedy for those who have a terminal."""

    command: str

    def __new__(cls, message: str, command: str = "") -> "Notice":
        notice = super().__new__(cls, message)
        notice.command = command
        return notice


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


def skip(title: str, reason: Exception | str) -> None:
    """Say that an optional stage failed, and that the search goes on without it."""
    is_explained = isinstance(reason, AlexandriaError | str)
    cause = str(reason) if is_explained else f"{type(reason).__name__}: {reason}"
    warn(f"{title} was skipped. {' '.join(cause.split())}")


def command_line(*words: str) -> str:
    """The words as this system's shell takes them."""
    return " ".join(map(windows_word if os.name == "nt" else shlex.quote, words))


def windows_word(word: str) -> str:
    """Quoted for both cmd and PowerShell or, where no form suits both, for PowerShell, which is the default.

    `subprocess.list2cmdline` quotes for no shell: it leaves "&", "(" and "'" bare.
    """
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if _ACTIVE_IN_POWERSHELL.search(word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    # A backslash before a quotation mark would escape it.
    return '"' + re.sub(r'\\+(?="|\Z)', r"\g<0>\g<0>", word).replace('"', '""') + '"'


def with_command(message: object, options: str = "") -> str:
    """A message or an error as text for someone with a terminal: it names the command that is its remedy."""
    notice = message.args[0] if isinstance(message, Exception) and message.args else message
    command = notice.command if isinstance(notice, Notice) else ""
    return f"{message} Run `{command}{options and f' {options}'}`." if command else str(message)
