"""`alexandria health` and `alexandria repair`."""

from typing import Annotated

import typer
from rich.table import Column, Table

import alexandria_li
from alexandria_li import Notice
from alexandria_li.display import counted

from .common import (
    FAILED,
    AsJson,
    Collection,
    Location,
    open_library,
    out,
    plain,
    print_error,
    print_json,
    print_warning,
)

_COUNTS = {
    "total_books": "Books",
    "total_parents": "Chapters (parents)",
    "total_sections": "Sections",
    "total_children": "Passages (children)",
    "total_summaries": "Summaries",
    "legacy_chunks": "Legacy chunks",
    "books_awaiting_vectors": "Books that await their vectors",
    "avg_children_per_parent": "Passages in a chapter",
    "mean_passage_tokens": "Tokens in a passage",
    "orphan_children": "Orphan passages",
    "empty_parents": "Empty chapters",
    "unfinished_points": "Hidden points of an unfinished write",
}


def health(
    deep: Annotated[bool, typer.Option("--deep", help="Also check every byte, point and vector.")] = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Check that nothing is damaged or missing, and that sections are a useful size."""
    with open_library(library, collection) as opened:
        report = opened.health(deep=deep)
    if as_json:
        print_json(report)
    else:
        table = Table(Column(), Column(justify="right"), box=None, show_header=False)
        for key, name in _COUNTS.items():
            table.add_row(name, f"{dict(report)[key]:,}")
        table.add_row("Hierarchy coverage", f"{report['hierarchy_coverage']:.1%}")
        table.add_row("Books that may have been misread", f"{len(report['doubted_books']):,}")
        for method, count in report["detection_methods"].items():
            table.add_row(plain(f"Books with chapters by {method}"), f"{count:,}")
        out.print(table)
    for warning in report["warnings"]:
        print_warning(warning)
    if report["orphan_children"] or report["empty_parents"] or report["incomplete_books"]:
        print_error(Notice("upkeep", "The hierarchy is broken in places.", command="alexandria repair"))
        raise typer.Exit(FAILED)


def repair(
    export: Annotated[
        str | None, typer.Option("--from-export", metavar="FILE", help="Also take what is lost from this export.")
    ] = None,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Mend a damaged library and its notes from their spare copies, the books' files or an export."""
    with alexandria_li.Library.open(library, collection) as opened:
        report = opened.repair(export)
    for warning in report.warnings:
        print_warning(warning)
    for book in report.lost:
        print_error(
            f"Not restored. {book['reason']} ({book['path']})" if book["path"] else f"Not restored. {book['reason']}"
        )
    if as_json:
        print_json(report.to_dict())
    else:
        outcome = f"{counted(report.kept, 'book')} whole, {len(report.restored):,} restored, {len(report.lost):,} not."
        remarks = [
            outcome if report.damage else "Nothing is damaged.",
            report.keywords_added and f"Keywords were added to {counted(report.keywords_added, 'book')}.",
            report.set_aside and f"The damaged files are in {report.set_aside}. Delete it when you are satisfied.",
        ]
        out.print(plain(" ".join(str(each) for each in remarks if each)), soft_wrap=True)
    if report.lost:
        raise typer.Exit(FAILED)
