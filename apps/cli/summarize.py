"""`alexandria summarize`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

import alexandria_li
from alexandria_li import Allowance
from alexandria_li.display import counted
from alexandria_li.types import BookEntry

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
from .consent import YesToCost, settle_cost

if TYPE_CHECKING:
    from alexandria_li import Library

Report = dict[str, Any]

_FAILURES_IN_A_ROW = 3  # By then it is the model or the store that fails, and not the books.


def summarize(
    book: Annotated[str | None, typer.Argument(metavar="BOOK", help="Its title, words from it, or its id.")] = None,
    every_book: Annotated[bool, typer.Option("--all", help="Every book in the library.")] = False,
    extractive: Annotated[
        bool, typer.Option("--extractive", help="Choose the book's own sentences, even if there is a model.")
    ] = False,
    abstracts: Annotated[
        bool, typer.Option("--abstracts", help="Have the model write each section's abstract too.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate calls, tokens and cost.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Rebuild from nothing, whatever is there.")] = False,
    concurrency: Annotated[int, typer.Option(min=1, help="Calls to the model at one time.")] = 4,
    yes: YesToCost = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Build a book's pyramid of summaries, for questions about the book as a whole."""
    if (book is None) != every_book:
        raise alexandria_li.UsageError("Name one book, or give --all. `alexandria books` lists them.")
    with open_library(library, collection) as opened:
        reports = summarize_books(
            opened,
            opened.books() if book is None else [opened.book(book)],
            dry_run=dry_run,
            yes=yes,
            extractive=extractive,
            abstracts=abstracts,
            force=force,
            concurrency=concurrency,
        )
    if as_json:
        print_json(reports if every_book else reports[0])
    elif every_book or dry_run:
        out.print(plain(f"{counted(len(reports), 'book')}. {'Estimate' if dry_run else 'In all'}: {_usage(reports)}."))
    elif reports[0].get("apex"):
        out.print(plain(reports[0]["apex"]), soft_wrap=not out.is_terminal)
    if any(report["status"] == "failed" for report in reports):
        raise typer.Exit(FAILED)


def summarize_books(
    library: "Library",
    entries: Sequence[BookEntry],
    *,
    dry_run: bool = False,
    yes: bool = False,
    **options: Any,
) -> list[Report]:
    """Summarise these books, telling the estimate, progress and outcomes on standard error.

    Returns each `SummaryReport` as a dict. A book that failed has the `status` "failed" and an `error`.
    """
    with library.spending() as allowance:
        if library.llm and not options.get("extractive") and not dry_run:
            estimates = [_outcome(library, entry, dry_run=True, **options) for entry in entries]
            if priced := [each for each in estimates if each.get("llm_calls")]:
                err.print(plain(f"Estimate: {_usage(estimates)}."), soft_wrap=True)
                cost = sum(each["capped_cost"] for each in priced)
                settle_cost(allowance, cost, yes=yes, always_ask=len(entries) > 1)
        return _summarize_each(library, entries, allowance, dry_run=dry_run, **options)


def _summarize_each(
    library: "Library", entries: Sequence[BookEntry], allowance: Allowance, **options: Any
) -> list[Report]:
    reports: list[Report] = []
    warned: set[str] = set()
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("")

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        for entry in entries:
            bar.reset(task, description=plain(entry["book_title"]).plain)
            reports.append(report := _outcome(library, entry, on_progress=show, **options))
            _tell(report, warned)
            if report["status"] == "failed" and allowance.is_spent:
                break
            latest = [each["status"] for each in reports[-_FAILURES_IN_A_ROW:]]
            if latest.count("failed") == _FAILURES_IN_A_ROW and len(reports) < len(entries):
                print_error(f"Stopped after {_FAILURES_IN_A_ROW} failures in a row. The same command resumes.")
                break
    return reports


def _outcome(library: "Library", entry: BookEntry, **options: Any) -> Report:
    try:
        return library.summarize(entry["book_id"], **options).to_dict()
    except alexandria_li.UsageError:
        raise
    except alexandria_li.AlexandriaError as error:
        return {
            "book_id": entry["book_id"],
            "book_title": entry["book_title"],
            "status": "failed",
            "error": str(error),
        }


def _tell(report: Report, warned: set[str]) -> None:
    if report["status"] == "failed":
        print_error(f"{report['book_title']}: {report['error']}")
        return
    shape = "/".join(map(str, report["levels"]))
    if report["model"] == "extractive":
        method = "extractive: the book's own sentences"
    else:
        method = f"by {report['model']}: {_usage([report])}"
    line = plain(f"{report['book_title']} ({shape} nodes, {method})")
    err.print(Text.assemble((f"{report['status'].capitalize():10}", "green"), line), soft_wrap=True)
    for warning in report["warnings"]:
        if warning not in warned:
            warned.add(warning)
            print_warning(warning)


def _usage(reports: Sequence[Report]) -> str:
    def total(key: str) -> Any:
        return sum(report.get(key) or 0 for report in reports)

    parts = [counted(total("llm_calls"), "call")]
    if total("llm_calls"):
        is_priced = all(report.get("cost", 0) is not None for report in reports)
        parts += [
            f"{total('prompt_tokens'):,} tokens in and {total('completion_tokens'):,} out",
            f"${total('cost'):,.4f}" if is_priced else "no price given by the server",
        ]
    if total("reused_replies"):
        parts.append(f"{total('reused_replies'):,} reused")
    return ", ".join(parts)
