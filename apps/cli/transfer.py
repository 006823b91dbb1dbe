"""`alexandria export` and `alexandria import`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from alexandria_li.display import counted

from .common import (
    FAILED,
    AsJson,
    Collection,
    Location,
    err,
    open_library,
    out,
    plain,
    print_error,
    print_json,
    print_warning,
)


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write, such as books.jsonl.gz.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Write the whole library, vectors included, to one file."""
    with open_library(library, collection) as opened, _counting("Exporting") as advance:
        done = opened.export_to(file, overwrite=overwrite, on_progress=advance)
    if as_json:
        print_json(done)
    else:
        size = f"{counted(done['books'], 'book')}, {counted(done['points'], 'point')}"
        out.print(plain(f"Exported {size} to {done['file']} ({done['bytes'] / 1e6:,.1f} MB)."), soft_wrap=True)
    for warning in done["warnings"]:
        print_warning(warning)
    for book in done["left_out"]:
        print_error(book["reason"])
    if done["left_out"]:
        raise typer.Exit(FAILED)


def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file that `alexandria export` wrote.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Where the two differ, keep the newer, with the vectors of both.")
    ] = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Add the books in an exported file to the library, without embedding them again."""
    with open_library(library, collection, must_exist=False) as opened, _counting("Importing") as advance:
        done = opened.import_from(file, overwrite=overwrite, on_progress=advance)
    for warning in done["warnings"]:
        print_warning(warning)
    if as_json:
        print_json(done)
    else:
        size = f"{counted(done['books'], 'book')}, {counted(done['points'], 'point')}"
        out.print(plain(f"Imported {size}. Library: {opened.location}"), soft_wrap=True)


@contextmanager
def _counting(activity: str) -> Iterator[Callable[[int], None]]:
    columns = SpinnerColumn(), TextColumn(activity + ": {task.completed:,.0f} points"), TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        task = progress.add_task(activity, total=None)
        yield lambda points: progress.advance(task, points)
