"""Warnings that belong to one query or one ingest, gathered from whichever component raises them."""

import logging
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from typing_extensions import TypedDict

from alexandria_li.errors import AlexandriaError

logger = logging.getLogger("alexandria_li")

_collected: ContextVar["list[Notice] | None"] = ContextVar("notices", default=None)
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\-]+")
_ACTIVE_IN_POWERSHELL = re.compile(r"\$[\w{(?^$:]|[`“”„]")  # Even between double quotes.

# docs/questions.md says what each means.
NoticeCode = Literal[
    "nothing_found",
    "side_not_found",
    "weak_matches",
    "not_answered",
    "other_language",
    "author_absent",
    "names_apart",
    "book_unclear",
    "book_unknown",
    "filter_empty",
    "place_unclear",
    "limit_unclear",
    "limit_changed",
    "beyond_limit",
    "exclusion_unclear",
    "budget_small",
    "list_cut",
    "context_partial",
    "legacy_book",
    "no_summaries",
    "awaits_vectors",
    "no_library",
    "stage_skipped",
    "research_stopped",
    "model_limit",
    "upkeep",
]


class NoticeReport(TypedDict):
    """A warning as data. `text` has any advice that `remedy` repeats."""

    code: NoticeCode
    text: str
    remedy: str | None


class Notice(str):
    """A message for any interface, which reads as its cause and then its advice.

    Programs tell notices apart by their `code`. `command` is the remedy for those who have a terminal.
    """

    code: NoticeCode
    advice: str
    command: str

    def __new__(cls, code: NoticeCode, cause: str, advice: str = "", command: str = "") -> "Notice":
        notice = super().__new__(cls, f"{cause} {advice}" if advice else cause)
        notice.code, notice.advice, notice.command = code, advice, command
        return notice

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.code, str(self)

    def report(self) -> NoticeReport:
        remedy = " ".join(filter(None, [self.advice, self.command and f"Run `{self.command}`."]))
        return {"code": self.code, "text": str(self), "remedy": remedy or None}


def warn(*notices: Notice) -> None:
    """Add to the result in the making. A component used alone has none, and logs the message."""
    collected = _collected.get()
    for notice in notices:
        if collected is None:
            logger.warning("%s", notice)
        elif notice not in collected:
            collected.append(notice)


@contextmanager
def collecting() -> Iterator[list[Notice]]:
    """A list that gathers the notices of the calls inside it, where their results have no place for any."""
    collected: list[Notice] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def said_once(notices: Iterable[Notice], error: str | None) -> list[Notice]:
    """The notices, less any advice that the error or an earlier one gives. One failure may stop several steps."""
    kept, said = [], {error}
    for each in notices:
        is_repeated = each.advice and each.advice in said
        kept.append(
            Notice(each.code, each.removesuffix(each.advice).strip(), "", each.command) if is_repeated else each
        )
        said.add(each.advice)
    return kept


def upkeep(message: str, command: str = "") -> Notice:
    """A notice about the library and not about a question."""
    return Notice("upkeep", message, command=command)


def skip(title: str, reason: Exception | str) -> None:
    """Say that an optional stage failed, and that the search goes on without it."""
    is_explained = isinstance(reason, AlexandriaError | str)
    cause = str(reason) if is_explained else f"{type(reason).__name__}: {reason}"
    warn(Notice("stage_skipped", f"{title} was skipped.", " ".join(cause.split())))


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
