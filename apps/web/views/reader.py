"""A whole chapter, open at one spot."""

from collections.abc import Sequence

from htpy import Node, b, button, div, footer, fragment, header, mark, p, span

from alexandria_li.types import ChapterEntry, NodeFields

from .parts import facts, read_button


def chapter_page(chapter: NodeFields, chapters: Sequence[ChapterEntry], start: int, end: int) -> Node:
    text = chapter["full_text"]
    by_index = {each["section_index"]: each for each in chapters}

    def turn_to(step: int, wording: str) -> Node:
        other = by_index.get(chapter["section_index"] + step)
        return read_button(wording.format(other["section_name"]), other["id"]) if other else span

    return fragment[
        header[
            div[b[chapter["section_name"]], p(".meta")[facts(chapter["book_title"], chapter["author"])]],
            button(".link", type="button", data_close=True)["Close"],
        ],
        div(
            class_=["prose", {"code": bool(chapter.get("is_runbook"))}],
            dir="auto",
            tabindex=0,
            autofocus=True,
        )[[text[:start], mark(".best")[text[start:end]], text[end:]] if start < end else text],
        footer[turn_to(-1, "‹ {}"), turn_to(1, "{} ›")],
    ]
