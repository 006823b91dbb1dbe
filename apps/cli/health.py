"""`alexandria health`."""

import typer
from rich.table import Column, Table

from .common import (
    FAILED,
    AsJson,
    Collection,
    Location,
    open_library,
    out,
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
    "avg_children_per_parent": "Passages in a chapter",
    "mean_passage_tokens": "Tokens in a passage",
    "orphan_children": "Orphan passages",
    "empty_parents": "Empty chapters",
    "unfinished_points": "Hidden points of an unfinished write",
}


def health(library: Location = None, collection: Collection = "alexandria", as_json: AsJson = False) -> None:
    """Check that every passage has its chapter, and that sections are a useful size."""
    with open_library(library, collection) as opened:
        report = opened.health()
    if as_json:
        print_json(report)
    else:
        table = Table(Column(), Column(justify="right"), box=None, show_header=False)
        for key, name in _COUNTS.items():
            table.add_row(name, f"{dict(report)[key]:,}")
        table.add_row("Hierarchy coverage", f"{report['hierarchy_coverage']:.1%}")
        for method, count in report["detection_methods"].items():
            table.add_row(f"Books with chapters by {method}", f"{count:,}")
        out.print(table)
    for warning in report["warnings"]:
        print_warning(warning)
    if report["orphan_children"] or report["empty_parents"] or report["incomplete_books"]:
        print_error("The hierarchy is broken in places. `alexandria ingest --force PATH` rebuilds a book.")
        raise typer.Exit(FAILED)
