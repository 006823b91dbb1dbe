"""The Library tab's list, a book's outline and pyramid, and the progress of a job."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import cast

from htpy import (
    Element,
    Node,
    b,
    button,
    code,
    dd,
    details,
    div,
    dl,
    dt,
    h2,
    h3,
    h4,
    img,
    li,
    p,
    progress,
    span,
    summary,
    ul,
)

from alexandria_li import IngestReport, SummaryReport
from alexandria_li.display import counted
from alexandria_li.types import BookEntry, ChapterEntry, NodeFields

from ...listing import ListedBook, remarks_on
from ...uploads import ONLY_COPY
from ..jobs import Job
from .parts import action, address, calibre_button, facts, note, page_of, read_button, show_button

PAGE_SIZE = 50
_MOST_LINES = 200  # Of each kind, in the report of an ingest.
_LEGACY = (
    "Legacy chunks are searched, but have no chapters or summaries. To get those, add their files here, or run ",
    code["alexandria migrate"],
    ".",
)


def book_list(books: Sequence[ListedBook], page: int, words: str) -> Node:
    if not books:
        return p(".placeholder")["No book matches." if words.strip() else "There are no books yet."]
    last_page = (len(books) - 1) // PAGE_SIZE
    page = min(max(page, 0), last_page)
    first = page * PAGE_SIZE
    shown = books[first : first + PAGE_SIZE]

    def turn_to(other: int, text: str) -> Node:
        return (
            show_button(text, address("books", words=words, page=other), "books") if 0 <= other <= last_page else None
        )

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
        return div(".book")[span(".name")[b[book["book_title"]], span(".meta")[counted(chunks, "legacy chunk")]]]
    book = cast(BookEntry, book)
    size = counted(book["parent_count"], "chapter")
    return button(".book", type="button", data_show=address("books", book["book_id"]), data_into="book")[
        "calibre_id" in book and img(src=address("books", book["book_id"], "cover"), alt="", loading="lazy"),
        span(".name")[
            b[book["book_title"]], span(".meta")[facts(book["author"], book["domain"], size, *remarks_on(book))]
        ],
    ]


def no_book() -> Element:
    return p(".placeholder")["Choose a book to see its outline and its summaries."]


def book_heading(book: BookEntry, *, has_llm: bool, is_owner: bool) -> Node:
    here, link = ("books", book["book_id"]), book.get("link")
    sizes = {
        "chapter": book["parent_count"],
        "section": book["section_count"],
        "passage": book["child_count"],
        "token": book["token_count"],
    }
    return [
        h2[book["book_title"]],
        p[
            facts(
                book["author"],
                book["translator"] and f"translated by {book['translator']}",
                book["editor"] and f"edited by {book['editor']}",
                book.get("publisher"),
                book["year"],
                book["domain"],
                book["language"],
            )
        ],
        p(".meta")[facts(*(counted(count, noun) for noun, count in sizes.items()), Path(book["source"]).name)],
        div(".tools")[
            button(".primary", type="button", data_ask_book=book["book_id"])["Ask this book"],
            calibre_button(link),
            is_owner and link and show_button("Highlights", address(*here, "highlights"), "reader"),
            show_button("Cite", address(*here, "references"), "prompt"),
            has_llm and show_button("Summarize with the LLM…", address(*here, "summaries", model=""), "prompt"),
            action("Summarize by extraction", address(*here, "summaries", extractive=True), refresh="job"),
            is_owner and show_button("Remove…", address(*here, "removal"), "prompt"),
        ],
        div("#prompt"),
    ]


def reference_list(references: Mapping[str, str]) -> Element:
    return dl(".references")[[[dt[style], dd[entry]] for style, entry in references.items()]]


def summary_offer(book_id: str, model: str, estimate: SummaryReport) -> Node:
    cost = "Its server names no price." if estimate.cost is None else f"That costs about ${estimate.cost:.4f}."
    tokens = counted(estimate.prompt_tokens + estimate.completion_tokens, "token")
    calls = f"{counted(estimate.llm_calls, 'call')} to {estimate.model}"
    question = f"Summarizing {estimate.book_title} takes {calls}, and about {tokens}. {cost}"
    return _offer(question, "Write the summaries", book_id, address("books", book_id, "summaries", model=model))


def removal_offer(book: BookEntry, *, is_upload: bool) -> Node:
    file = ONLY_COPY if is_upload else "Its file is not touched."
    question = f"Remove {book['book_title']} and its summaries from the library? {file}"
    return _offer(question, "Remove the book", book["book_id"], address("books", book["book_id"], "removal"))


def _offer(question: str, consent: str, book_id: str, target: str) -> Node:
    cancel = show_button("Cancel", address("books", book_id), "book")
    return [note(question, "warning"), div(".tools")[action(consent, target, refresh="job book"), cancel]]


def book_contents(chapters: Sequence[ChapterEntry], summaries: Sequence[NodeFields]) -> Node:
    if summaries:
        apex, by_id = summaries[0], {each["id"]: each for each in summaries}
        pyramid: Node = [p(".meta")[_provenance(apex)], div(".pyramid")[_summary(apex, by_id)]]
    else:
        pyramid = p(".meta")["This book has no summaries yet. They answer questions about it as a whole."]
    return [h3["Summary"], pyramid, h3["Outline"], div(".outline")[_outline(chapters)]]


def job_status(job: Job | None, pane: str) -> Node:
    if job is None:
        return None
    if is_running := not job.finished.is_set():
        share = f"{job.share_done:.3f}" if job.share_done else None  # With no value, the bar moves to and fro.
        state: Node = [p[b[job.title], " ", span(".meta")[job.step]], progress(value=share)]
    elif job.error:
        state = note(job.error, "error")
    else:
        state = note(job.outcome, "warning" if job.report and job.report.failed else "good")
    ending = ("Stop", "stop") if is_running else ("Close", "dismiss")
    return div(class_=["job", {"running": is_running}], data_done=job.books_done)[
        div[state, ul(".checks", tabindex=0)[_report_lines(job.report)] if job.report else None],
        div(".tools")[action(ending[0], address("jobs", pane, ending[1]), refresh=pane)],
    ]


def embedding_offer(count: int) -> Node:
    waiting = (
        f"{counted(count, 'book')} not embedded yet. They can be searched, and embedding finds passages more surely."
    )
    return count > 0 and div(".tools.meta")[waiting, action("Embed them", address("embedding"), refresh="embedding")]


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
