"""`alexandria outline`."""

from typing import Annotated

import typer
from rich.padding import Padding
from rich.text import Text

import alexandria_li
from alexandria_li.display import counted

from .common import AsJson, Location, out, plain, print_json, print_warning


def outline(
    file: Annotated[str, typer.Argument(metavar="FILE")],
    text: Annotated[bool, typer.Option("--text", help="Print each chapter's text too.")] = False,
    library: Location = None,
    as_json: AsJson = False,
) -> None:
    """Show the chapters that are found in a file. This needs no library and no model."""
    found = alexandria_li.outline(file, text=text)
    for warning in found["warnings"]:
        print_warning(f"{file}: {warning}")
    if as_json:
        print_json(found)
        return

    body = sum(chapter["matter"] == "body" for chapter in found["chapters"])
    out.print(plain(found["title"], "bold"))
    out.print(plain(f"{found['author']} · {found['language']} · {counted(body, 'chapter')} by {found['method']}"))
    out.print(plain(f"{found['searchable_share']:.0%} searchable · confidence {found['structure_confidence']:.2f}\n"))
    above: list[str] = []
    for chapter in found["chapters"]:
        trail = chapter["breadcrumbs"][:-1]
        for depth, title in enumerate(trail):
            if trail[: depth + 1] != above[: depth + 1]:
                out.print(plain("  " * depth + title, "bold"))
        above = chapter["breadcrumbs"]
        is_body = chapter["matter"] == "body"
        details = [
            *([] if is_body else [chapter["matter"]]),
            *([] if chapter["page"] is None else [f"p. {chapter['page']}"]),
            counted(chapter["token_count"], "token"),
        ]
        line = plain("  " * len(trail) + chapter["title"], "" if is_body else "dim")
        out.print(Text.assemble(line, plain(f"  ({', '.join(details)})", "dim")))
        if text:
            out.print(Padding(plain(chapter["text"]), (1, 0, 1, 4), expand=False))
