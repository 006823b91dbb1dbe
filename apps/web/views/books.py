"""The Library tab's list, a book's outline and pyramid, and the progress of a job."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import cast

from htpy import Element, Node, b, button, code, details, div, h2, h3, h4, li, p, progress, span, summary, ul

from alexandria_li import IngestReport
from alexandria_li.text.words import counted
from alexandria_li.types import BookEntry, ChapterEntry, NodeFields

from ...book_search import ListedBook
from ..jobs import Job
from .parts import facts, note, page_of, read_button

PAGE_SIZE = 50
_MOST_LINES = 200  # Of each kind, in the report of an ingest.
_LEGACY = (
    "Legacy chunks are searched, but have no chapters or summaries. To get those, add their files here, or run ",
    code["alexandria migrate"],
    ".",
)


def book_list(books: Sequence[ListedBook], page: int, *, is_search: bool) -> Node:
    if not books:
        return p(".placeholder")["No book matches." if is_search else "There are no books yet."]
    last_page = (len(books) - 1) // PAGE_SIZE
    page = min(max(page, 0), last_page)
    first = page * PAGE_SIZE
    shown = books[first : first + PAGE_SIZE]

    def turn_to(other: int, text: str) -> Node:
        return button(".link", type="button", data_page=other)[text] if 0 <= other <= last_page else None

    return [
        div(".pager.meta")[
            span[f"{first + 1:,}–{first + len(shown):,} of " if last_page else "", counted(len(books), "book")],
            turn_to(page - 1, "‹ Previous"),
            turn_to(page + 1, "Next ›"),
        ],
        div(".books")[[_listed(book) for book in shown]],
        any("legacy_chunks" in book for book in shown) and note(_LEGACY),
    ]


def _listed(book: ListedBook) -> Element:
    if isinstance(chunks := book.get("legacy_chunks"), int):  # There is nothing in it to open.
        return div(".book")[b[book["book_title"]], span(".meta")[counted(chunks, "legacy chunk")]]
    book = cast(BookEntry, book)
    return button(".book", type="button", data_book=book["book_id"])[
        b[book["book_title"]],
        span(".meta")[facts(book["author"], book["domain"], counted(book["parent_count"], "chapter"))],
    ]


def book_heading(book: BookEntry | None) -> Node:
    if book is None:
        return p(".placeholder")["Choose a book to see its outline and its summaries."]
    sizes = {
        "chapter": book["parent_count"],
        "section": book["section_count"],
        "passage": book["child_count"],
        "token": book["token_count"],
    }
    return [
        h2[book["book_title"]],
        p[facts(book["author"], book["domain"], book["language"])],
        p(".meta")[facts(*(counted(count, noun) for noun, count in sizes.items()), Path(book["source"]).name)],
    ]


def book_contents(chapters: Sequence[ChapterEntry], summaries: Sequence[NodeFields]) -> Node:
    if summaries:
        apex, by_id = summaries[0], {each["id"]: each for each in summaries}
        pyramid: Node = [p(".meta")[_provenance(apex)], div(".pyramid")[_summary(apex, by_id)]]
    else:
        pyramid = p(".meta")["This book has no summaries yet. They answer questions about it as a whole."]
    return [h3["Summary"], pyramid, h3["Outline"], div(".outline")[_outline(chapters)]]


def job_status(job: Job | None) -> Node:
    if job is None:
        return None
    if not job.finished.is_set():
        share = None if job.share_done is None else f"{job.share_done:.3f}"
        state: Node = [p[b[job.title], " ", span(".meta")[job.step]], progress(value=share)]
    elif job.error:
        state = note(job.error, "error")
    else:
        state = note(job.outcome, "warning" if job.report and job.report.failed else "good")
    return div(".job")[state, ul(".checks")[_report_lines(job.report)] if job.report else None]


def _provenance(apex: NodeFields) -> str:
    if apex["model"] == "extractive":
        return "Extractive: the book's most central sentences, in order."
    return f"Written by {apex['model']}."


def _summary(node: NodeFields, by_id: Mapping[str, NodeFields]) -> Iterator[Node]:
    yield div(".prose", dir="auto")[node["text"]]
    if lower := [by_id[each] for each in node["covers"] if each in by_id]:
        for number, each in enumerate(lower, 1):
            title: Node = [
                b[f"{number} of {len(lower)}"],
                " ",
                span(".meta")[" › ".join(each["breadcrumbs"])],
            ]
            yield details[summary[title], _summary(each, by_id)]
    else:
        yield p(".pager")[
            [read_button(f"Read section {number}", each) for number, each in enumerate(node["covers"], 1)]
        ]


def _outline(chapters: Sequence[ChapterEntry]) -> Iterator[Node]:
    for part, members in groupby(chapters, lambda chapter: chapter["breadcrumbs"][:-1]):
        yield h4[" › ".join(part)] if part else None
        yield ul[[_chapter(chapter) for chapter in members]]


def _chapter(chapter: ChapterEntry) -> Element:
    return li[
        read_button(chapter["section_name"], chapter["id"]),
        span(".meta")[facts(page_of(chapter), counted(chapter["token_count"], "token"))],
    ]


def _report_lines(report: IngestReport) -> Iterator[Node]:
    kinds = [
        ("Failed", "error", [f"{Path(each['path']).name}: {each['reason']}" for each in report.failed]),
        ("Added", "good", [book["book_title"] for book in report.added]),
        ("Updated", "good", [book["book_title"] for book in report.updated]),
        ("Note", "warning", report.warnings),
    ]
    for verdict, style, lines in kinds:
        yield [li(class_=style)[span(".verdict")[verdict], " ", line] for line in lines[-_MOST_LINES:]]
        if len(lines) > _MOST_LINES:
            yield li(".meta")[f"… and {len(lines) - _MOST_LINES:,} more. `alexandria ingest` lists them all."]
