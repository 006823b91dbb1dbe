"""`alexandria migrate`."""

import csv
import json
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

import alexandria_li
from alexandria_li.display import counted
from alexandria_li.types import MigratedBook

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

if TYPE_CHECKING:
    from alexandria_li import MigrationReport

_ETA_WINDOW_SECONDS = 1800


def migrate(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Calibre libraries or folders with the books' files. Default: ALEXANDRIA_MIGRATION_SOURCES.",
        ),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply/--dry-run", help="Make the changes, or only list them.")] = False,
    priority: Annotated[
        list[str] | None, typer.Option(metavar="TITLE", help="Migrate this book first. Repeatable.")
    ] = None,
    domain: Annotated[list[str] | None, typer.Option(help="Only the books in this domain. Repeatable.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only those with this tag in Calibre. Repeatable.")] = None,
    order: Annotated[str | None, typer.Option(help="The other books' order: domain (default), use or title.")] = None,
    use_counts: Annotated[
        Path | None,
        typer.Option(metavar="CSV", exists=True, dir_okay=False, help="Rows of title,count, to order by use."),
    ] = None,
    batch_size: Annotated[int, typer.Option(min=1, help="Books between optimisations of the index.")] = 10,
    limit: Annotated[int | None, typer.Option(min=0, help="Stop after this many books.")] = None,
    min_overlap: Annotated[
        float, typer.Option(min=0, max=1, help="The share of a book's legacy text that its file must hold.")
    ] = 0.6,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Build the books on this Dask cluster.")
    ] = None,
    rollback: Annotated[
        list[str] | None, typer.Option(metavar="BOOK", help="Put this book's legacy chunks back. Repeatable.")
    ] = None,
    rollback_all: Annotated[
        bool, typer.Option("--rollback-all", help="Put every migrated book's chunks back.")
    ] = False,
    id_map: Annotated[
        bool, typer.Option("--id-map", help="Print each old chunk's id and its new ids, as JSON lines.")
    ] = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Replace legacy chunks with trees, built from the books' files. Nothing changes without --apply."""
    if sum(map(bool, (sources, rollback, rollback_all, id_map))) > 1:
        raise alexandria_li.UsageError("Give only one of PATH, --rollback, --rollback-all and --id-map.")
    with open_library(library, collection) as opened:
        if id_map:
            for old, new in opened.migrated_ids():
                print(json.dumps({"old": old, "new": new}))
        elif rollback or rollback_all:
            _show_rollback(opened.rollback(rollback or None, dry_run=not apply), apply, as_json)
        else:
            with _Display() as display:
                report = opened.migrate(
                    sources or None,
                    dry_run=not apply,
                    priority_books=priority or (),
                    domains=domain or (),
                    tags=tag or (),
                    order=order or ("use" if use_counts else "domain"),
                    use_counts=_read_counts(use_counts) if use_counts else None,
                    batch_size=batch_size,
                    limit=limit,
                    min_overlap=min_overlap,
                    scheduler=scheduler,
                    on_progress=display.show,
                )
            _show_report(report, as_json)
            if report.failed:
                raise typer.Exit(FAILED)


def _read_counts(file: Path) -> Counter[str]:
    """A row that is only a title counts once, so a log of the books that were opened will do."""
    text = alexandria_li.read_text(file.expanduser())
    first = text.partition("\n")[0]
    delimiter = next((each for each in "\t;" if first.rpartition(each)[2].strip().isalnum() and each in first), ",")
    counts: Counter[str] = Counter()
    for *head, last in filter(None, csv.reader(text.splitlines(), delimiter=delimiter)):
        is_counted = bool(head) and last.strip().isdecimal()
        counts[delimiter.join(head if is_counted else [*head, last])] += int(last) if is_counted else 1
    return counts


def _show_report(report: "MigrationReport", as_json: bool) -> None:
    for warning in report.warnings:
        print_warning(warning)
    if as_json:
        print_json(report.to_dict())
        return
    for book in report.pending if report.dry_run else ():
        _line(out, "Pending", "green", book, book["path"])
    for book in report.missing if report.dry_run else ():
        _line(out, "Missing", "yellow", book, "no file was found")
    outcomes = ("pending", "missing") if report.dry_run else ("migrated", "pending", "missing", "failed")
    remarks = [", ".join(f"{len(getattr(report, outcome)):,} {outcome}" for outcome in outcomes) + "."]
    if report.missing:
        remarks.append("Missing books stay searchable; name the folders or Calibre libraries that hold them.")
    if report.estimated_bytes:
        wait, room = timedelta(seconds=report.estimated_seconds), decimal(report.estimated_bytes)
        remarks.append(f"Embedding them takes about {wait} on this machine, and the library wants {room} free.")
    if report.dry_run:
        remarks.append("Nothing was changed: add --apply to migrate.")
    if report.migrated:
        remarks.append(f"Saved copies: {report.backups}")
    out.print(plain(" ".join(remarks)), soft_wrap=True)


def _show_rollback(books: list[MigratedBook], is_applied: bool, as_json: bool) -> None:
    if as_json:
        print_json(books)
        return
    for book in books:
        tree = "in place of its tree" if book["book_removed"] else "and no tree is removed"
        tree += ". Its summaries cost nothing to make again" if book.get("replies_kept") else ""
        _line(out, "Restored" if is_applied else "Pending", "green", book, tree)
    if not is_applied:
        out.print("Nothing was changed: add --apply to roll back.")


def _line(console: Console, outcome: str, colour: str, book: MigratedBook, remark: str) -> None:
    text = f"{book['book_title']} ({counted(book['legacy_chunks'], 'chunk')}): {remark}"
    console.print(Text.assemble((f"{outcome:9}", colour), plain(text)), soft_wrap=True)


class _Display(Progress):
    """A progress bar, and above it a line for each book as it ends."""

    def __init__(self) -> None:
        super().__init__(
            *(BarColumn(), MofNCompleteColumn(), TextColumn("ETA"), TimeRemainingColumn()),
            console=err,
            transient=True,
            disable=not err.is_terminal,
            speed_estimate_period=_ETA_WINDOW_SECONDS,
        )
        self._task = self.add_task("", total=None)
        self._failures = 0

    def show(self, report: "MigrationReport") -> None:
        if len(report.failed) > self._failures:
            self._failures, book = len(report.failed), report.failed[-1]
            _line(err, "Failed", "red", book, f"{book['path']}: {book['reason']}")
        else:
            book = report.migrated[-1]
            remark = f"{counted(book['parent_count'], 'chapter')}, {counted(book['child_count'], 'passage')}"
            if book["unmapped_chunks"]:
                remark += f"; the text of {counted(book['unmapped_chunks'], 'chunk')} is not among them"
            _line(err, "Migrated", "green", book, remark)
        done = len(report.migrated) + len(report.failed)
        self.update(self._task, completed=done, total=done + len(report.pending))
