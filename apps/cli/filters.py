"""The filters that commands share. Each can be repeated, and then means any of its values."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Book = Annotated[list[str] | None, typer.Option(help="Only this book: its title, words from it, or its id.")]
Conversation = Annotated[str | None, typer.Option(metavar="ID", help="Keep to this conversation's spoiler limit.")]

_HELP = {
    "author": "Only books by this author.",
    "domain": "Only books in this domain.",
    "language": "Only books in this language, such as en or hr.",
    "tag": "Only books with this tag.",
    "severity": "Only runbooks of this severity.",
    "service_owner": "Only runbooks with this owner.",
    "series": "Only books in this series.",
    "virtual_library": "Only books in this virtual library or saved search of Calibre's.",
    "exclude_book": "Leave this book out.",
    "exclude_author": "Leave this author's books out.",
}
_OPTIONS: dict[str, Any] = {
    "book": Book,
    **{name: Annotated[list[str] | None, typer.Option(help=text)] for name, text in _HELP.items()},
    "highlighted": Annotated[bool | None, typer.Option("--highlighted", help="Only what you highlighted in Calibre.")],
}


def filtered(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each filter, in the place of its parameter `scope`, which gets their values."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(scope={name: arguments.pop(name) for name in _OPTIONS}, **arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    options = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in _OPTIONS.items()]
    own = (each.replace(kind=keyword) for each in inspect.signature(command).parameters.values())
    parameters = [each for one in own for each in (options if one.name == "scope" else [one])]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
