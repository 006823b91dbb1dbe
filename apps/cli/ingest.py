"""`alexandria ingest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column
from rich.text import Text

from alexandria_li.text.words import counted

from .common import (
    FAILED,
    AsJson,
    Collection,
    Location,
    err,
    open_library,
    out,
    plain,
    print_json,
    print_warning,
)
from .summarize import summarize_books

if TYPE_CHECKING:
    from alexandria_li import IngestProgress, IngestReport

_ETA_WINDOW_SECONDS = 1800  # Books differ widely, so the rate is taken over many of them.


def ingest(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or Calibre libraries.")],
    domain: Annotated[str | None, typer.Option(help="A subject to file these books under.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only Calibre books with this tag. Repeatable.")] = None,
    author: Annotated[list[str] | None, typer.Option(help="Only Calibre books by this author. Repeatable.")] = None,
    calibre_id: Annotated[
        list[int] | None, typer.Option("--id", "--calibre-id", help="Only this Calibre book. Repeatable.")
    ] = None,
    tag_domain: Annotated[
        list[str] | None,
        typer.Option(metavar="TAG[=DOMAIN]", help="File Calibre books with this tag under this domain. Repeatable."),
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Remove books that have gone from these folders.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Rebuild books that have not changed too.")] = False,
    summarize: Annotated[bool, typer.Option("--summarize", help="Then build these books' pyramids.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Build the books on this Dask cluster.")
    ] = None,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Add books to the library, or bring them up to date."""
    pairs = (each.partition("=") for each in tag_domain or ())
    with open_library(library, collection, must_exist=False) as opened, _Display() as display:
        report = opened.ingest(
            paths,
            domain=domain,
            tag_domains={name: given or name.lower() for name, _, given in pairs},
            tags=tag or (),
            authors=author or (),
            calibre_ids=calibre_id or (),
            prune=prune,
            force=force,
            scheduler=scheduler,
            on_progress=display.show,
        )
        display.list_news(report)
        display.stop()
        stored = {entry["book_id"]: entry for entry in (*report.added, *report.updated, *report.unchanged)}
        summaries = summarize_books(opened, list(stored.values())) if summarize else []
    if as_json:
        print_json(report.to_dict() | ({"summaries": summaries} if summarize else {}))
    else:
        outcomes = ["added", "updated", "unchanged", "failed", *(["removed"] if prune else [])]
        totals = ", ".join(f"{len(getattr(report, outcome)):,} {outcome}" for outcome in outcomes)
        out.print(plain(f"{totals}. Library: {opened.location}"), soft_wrap=True)
    if report.failed or any(each["status"] == "failed" for each in summaries):
        raise typer.Exit(FAILED)


class _Display(Progress):
    """A progress bar, and above it a line for each book as it ends."""

    def __init__(self) -> None:
        name = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        super().__init__(
            BarColumn(),
            TextColumn("{task.fields[files]}"),
            TimeElapsedColumn(),
            TextColumn("ETA"),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False, table_column=name),
            console=err,
            transient=True,
            expand=True,
            disable=not err.is_terminal,
            speed_estimate_period=_ETA_WINDOW_SECONDS,
        )
        self._task = self.add_task("Looking for books", total=None, files="")
        self._listed = dict.fromkeys(("added", "updated", "removed", "failed", "warnings"), 0)

    def show(self, progress: "IngestProgress") -> None:
        self.list_news(progress.report)
        self.update(
            self._task,
            description=plain(Path(progress.path).name).plain,
            completed=progress.work_done,
            total=progress.work_total,
            files=f"{progress.files_done:,}/{progress.files_total:,}",
        )

    def list_news(self, report: "IngestReport") -> None:
        for kind, count in self._listed.items():
            for item in getattr(report, kind)[count:]:
                self._listed[kind] += 1
                if kind == "warnings":
                    print_warning(item)
                elif kind == "failed":
                    _line(kind, "red", f"{item['path']}: {item['reason']}")
                else:
                    size = f"{counted(item['parent_count'], 'chapter')}, {counted(item['child_count'], 'passage')}"
                    _line(kind, "green", f"{item['book_title']} ({size})")


def _line(outcome: str, colour: str, text: str) -> None:
    err.print(Text.assemble((f"{outcome.capitalize():8}", colour), plain(text)), soft_wrap=True)
