"""What all commands share: their options, their output, and how they fail."""

import functools
import inspect
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

import alexandria_li
from alexandria_li.display import command_line, escape_controls, with_command, without_controls

from .relay import at_the_terminal

if TYPE_CHECKING:
    from alexandria_li import Library

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130

Location = Annotated[
    str | None,
    typer.Option("--library", metavar="DIR_OR_URL", help="A folder or a Qdrant URL. Default: ALEXANDRIA_LIBRARY."),
]
Collection = Annotated[str, typer.Option("--collection", help="The collection in that library.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
_Debug = Annotated[bool, typer.Option("--debug", help="Show tracebacks and detailed logs.")]


class _Terminal(Console):
    def print(self, *objects: Any, **options: Any) -> None:
        _print(self.stderr, objects, options)


@at_the_terminal
def _print(is_remark: bool, objects: tuple[Any, ...], options: dict[str, Any]) -> None:
    Console.print(err if is_remark else out, *objects, **options)


out = _Terminal(markup=False, emoji=False, highlight=False)
err = _Terminal(markup=False, emoji=False, highlight=False, stderr=True)
_library_options: ContextVar[tuple[str, ...]] = ContextVar("library_options", default=())


def set_up_streams() -> None:
    """A file or a pipe gets UTF-8, which Windows would not give it, and no letter ends a run on any terminal."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            is_settled = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if is_settled else "utf-8", errors="replace")


def plain(value: object, style: str = "") -> Text:
    """Text from a book, a file name or a model, which must not act as markup or as terminal codes."""
    return Text(without_controls(str(value)), style)


@at_the_terminal
def print_json(value: object) -> None:
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(escape_controls(json.dumps(value, indent=2, ensure_ascii=not is_utf8, default=str)))


def with_remedy(message: object) -> str:
    """The message with its command, if it has one, as it can be pasted to act on the library in hand."""
    return with_command(message, command_line(*_library_options.get()))


@at_the_terminal
def print_warning(message: str) -> None:
    err.print(Text("Warning: ", "yellow") + plain(with_remedy(message)), soft_wrap=True)


@at_the_terminal
def print_error(message: object) -> None:
    err.print(Text.assemble(("Error: ", "red"), plain(" ".join(with_remedy(message).splitlines()))), soft_wrap=True)


def conclude(warnings: Iterable[str], error: str | None = None) -> None:
    """End a command with its result's warnings, and fail if that has an error."""
    for warning in warnings:
        print_warning(warning)
    if error:
        print_error(error)
        raise typer.Exit(FAILED)


def open_library(location: str | None, collection: str, *, must_exist: bool = True) -> "Library":
    library = alexandria_li.Library.open(location, collection)
    if must_exist:
        check_exists(library)
    return library


def check_exists(library: "Library") -> None:
    if not library.exists:
        raise alexandria_li.AlexandriaError(
            f"There is no library at {library.location} yet. "
            "Add books with `alexandria ingest PATH`, or name another with --library."
        )


def explained(error: Exception) -> "alexandria_li.AlexandriaError":
    """One of our own errors as it is, and any other as a line that says how to see more."""
    if isinstance(error, alexandria_li.AlexandriaError):
        return error
    return alexandria_li.AlexandriaError(f"{type(error).__name__}: {error}. Add --debug for the details.")


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--debug`, logs on standard error, and one line in place of a traceback."""
    signature = inspect.signature(command)
    defaults = {name: each.default for name, each in signature.parameters.items()}

    @functools.wraps(command)
    def run(*, debug: bool = False, **arguments: Any) -> None:
        _set_up_logs(debug)
        given = (name for name in ("library", "collection") if arguments.get(name) != defaults.get(name))
        _library_options.set(tuple(word for name in given for word in (f"--{name}", arguments[name])))
        try:
            command(**arguments)
        except (typer.Exit, typer.Abort, typer.BadParameter):
            raise
        except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            resumes = " What was finished is kept, and the same command resumes."
            err.print("Stopped." if command.__name__ == "ask" else f"Stopped.{resumes}")
            raise typer.Exit(INTERRUPTED) from None
        except Exception as error:
            if debug:
                raise
            print_error(explained(error))
            raise typer.Exit(WRONG_USAGE if isinstance(error, alexandria_li.UsageError) else FAILED) from None

    debug_option = inspect.Parameter("debug", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_Debug)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), debug_option])  # type: ignore[attr-defined]
    run.__annotations__ = {**command.__annotations__, "debug": _Debug}
    return run


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print_warning(record.getMessage())
        else:
            err.print(plain(record.getMessage(), "dim"), soft_wrap=True)


def _set_up_logs(debug: bool) -> None:
    logger = logging.getLogger("alexandria_li")
    logger.handlers, logger.propagate = [_LogLines()], False
    logger.setLevel(logging.DEBUG if debug else logging.INFO)
    # The hub logs each of its retries, and our own error says all that a user needs.
    logging.getLogger("huggingface_hub").disabled = not debug
    os.environ.setdefault("HF_HUB_VERBOSITY", "debug" if debug else "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_SYMLINKS_WARNING", "1")  # On Windows it copies instead, which does no harm.
