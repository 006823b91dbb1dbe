"""The Health tab."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from htpy import Element, Node, a, b, dd, div, dl, dt, h3, i, li, p, section, span, ul

from alexandria_li.display import counted, local_time
from alexandria_li.types import BookEntry, HealthReport

from ..metrics import Latency
from .parts import grid, note

_RECENT_INGESTS = 20
_MOST_WARNINGS = 100
_COUNTS = {
    "total_books": "Books",
    "total_parents": "Chapters",
    "total_sections": "Sections",
    "total_children": "Passages",
    "total_summaries": "Summaries",
    "legacy_chunks": "Legacy chunks",
    "books_awaiting_vectors": "Books to embed",
    "mean_passage_tokens": "Tokens per passage",
    "avg_children_per_parent": "Passages per chapter",
}

_TERMS = {
    "Chapter, section, passage": "A book is cut into chapters, those into sections of about 1,000 tokens, and those "
    "into passages of a few sentences. A question matches passages, and the rest gives them context.",
    "Token": "The unit in which a language model counts text: about three quarters of an English word.",
    "Orphan passage": "A passage whose chapter is missing. It can be found, but comes without context.",
    "Empty chapter": "A chapter with no passages. Nothing in it can be found.",
    "Coverage": "The share of all passages and legacy chunks that belong to a chapter.",
    "Legacy chunk": "Text that an older program stored. It is searched, but has no chapter.",
    "Chapter detection": "What the chapters were taken from: the book's contents (epub_ncx, pdf_outline), its "
    "headings, Calibre's marks, or cuts at even lengths (fallback_tokens) if it had none of those.",
    "Merges, splits": "Short chapters that were joined to a neighbour, and sections that start at no heading.",
    "p50, p95": "The time within which half of the searches ended, and 95 in 100.",
}


def health_page(report: HealthReport, books: Sequence[BookEntry], latencies: Mapping[str, Latency | None]) -> Node:
    sizes = report["section_sizes"]
    methods = [(method, f"{count:,}") for method, count in report["detection_methods"].items()]
    return [
        _verdict(report),
        div(".tiles")[[div[b[f"{report.get(key):,}"], span(".meta")[name]] for key, name in _COUNTS.items()]],
        div(".cards")[
            section[h3["Section sizes in books"], _histogram(sizes["prose"], sizes["bin_tokens"])],
            section[h3["Section sizes in runbooks"], _histogram(sizes["runbooks"], sizes["bin_tokens"])],
            section[h3["Query latency"], _latencies(latencies)],
            section[h3["Chapter detection"], grid(["Method", "Books"], methods)],
            section(".wide")[h3["What needs attention"], _attention(report["warnings"])],
            section(".wide")[h3["Latest ingests"], _ingests(books)],
            section(".wide")[h3["What these words mean"], dl[[[dt[term], dd[text]] for term, text in _TERMS.items()]]],
        ],
    ]


def _verdict(report: HealthReport) -> Element:
    counts = (
        f"{counted(report['orphan_children'], 'orphan passage')}, "
        f"{counted(report['empty_parents'], 'empty chapter')}, {report['hierarchy_coverage']:.1%} coverage."
    )
    if report["orphan_children"] or report["empty_parents"] or report["incomplete_books"]:
        remedy = "`alexandria repair` rebuilds the books."
        return note(f"The hierarchy is broken in places: {counts} {remedy}", "error")
    if not report["total_children"] and not report["legacy_chunks"]:
        return note("The library is empty, so there is nothing to check.")
    return note(f"The hierarchy is sound: {counts}", "good")


def _histogram(sizes: Mapping[str, Any], bin_tokens: int) -> Node:
    counts, (low, high) = sizes["histogram"], sizes["band"]
    if not any(counts):
        return p(".meta")["There are none."]

    def column(index: int, count: int) -> Element:
        start = index * bin_tokens
        reach = f"{start:,} or more" if index == len(counts) - 1 else f"{start:,}–{start + bin_tokens - 1:,}"
        return div(class_={"in-band": low <= start < high}, title=f"{reach} tokens: {counted(count, 'section')}")[
            i(style=f"height: {count / max(counts):.1%}"), span[f"{start:,}" if index % 3 == 0 else ""]
        ]

    caption = (
        f"{counted(sum(counts), 'section')} of {sizes['mean_tokens']:,} tokens on average. "
        f"The shaded band is {low:,}–{high:,}, and the tallest bar {max(counts):,}."
    )
    columns = [column(index, count) for index, count in enumerate(counts)]
    return [div(".histogram", role="img", aria_label=caption)[columns], p(".meta")[caption]]


def _latencies(latencies: Mapping[str, Latency | None]) -> Iterator[Node]:
    def at_most(bound: float, top: float) -> str:
        return f"over {top:,g}" if math.isinf(bound) else f"≤ {bound:,g}"

    rows = [
        (step, f"{each.count:,}", f"{each.mean:,.0f}", *(at_most(p, each.top) for p in each.quantiles))
        for step, each in latencies.items()
        if each
    ]
    yield grid(["Milliseconds", "Count", "Mean", "p50", "p95"], rows) if rows else None
    yield p(".meta")[
        "Since the server started." if rows else "Nothing has been asked since the server started.",
        " Prometheus can scrape ",
        a(href="metrics", target="_blank")["/metrics"],
        ".",
    ]


def _attention(warnings: Sequence[str]) -> Node:
    if not warnings:
        return p(".meta")["None."]
    rest = len(warnings) - _MOST_WARNINGS
    return ul(".checks")[
        [li[warning] for warning in warnings[:_MOST_WARNINGS]],
        rest > 0 and li(".meta")[f"… and {rest:,} more. `alexandria health` lists them all."],
    ]


def _ingests(books: Sequence[BookEntry]) -> Element:
    def row(book: BookEntry) -> list[Node]:
        mean = book["token_count"] // book["section_count"] if book["section_count"] else 0
        numbers = (book["section_count"], book["child_count"], mean, book["merges"], book["splits"])
        when = span(".when")[local_time(book["ingested_at"])]
        return [book["book_title"], when, book["detection_method"], *(f"{number:,}" for number in numbers)]

    headings = ["Book", "When", "Method", "Sections", "Passages", "Mean tokens", "Merges", "Splits"]
    latest = heapq.nlargest(_RECENT_INGESTS, books, key=lambda book: book["ingested_at"])
    return grid(headings, map(row, latest), words=3)
