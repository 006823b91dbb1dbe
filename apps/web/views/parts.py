"""Small pieces that several views use."""

from collections.abc import Iterable, Sequence
from typing import Literal

from htpy import Element, Node, button, div, p, table, tbody, td, th, thead, tr

from alexandria_li.types import ChapterEntry, Citation, NodeFields


def note(text: Node, tone: Literal["plain", "good", "warning", "error"] = "plain") -> Element:
    return p(class_=["note", tone], role="alert" if tone == "error" else None)[text]


def facts(*items: object) -> str:
    """One line of those that are known."""
    return " · ".join(str(item) for item in items if item and item != "Unknown")


def trail(payload: Citation | NodeFields) -> str:
    """The headings above a text, without the book's own title."""
    titles = payload.get("breadcrumbs") or [payload.get("section_name") or ""]
    return " › ".join(title for title in titles if title and title != payload.get("book_title"))


def page_of(payload: Citation | NodeFields | ChapterEntry) -> str | None:
    return None if payload.get("page") is None else f"p. {payload['page']}"


def read_button(text: Node, node_id: str, start: int | None = None, end: int | None = None) -> Element:
    """Opens the reader at a node, or at a range of a chapter."""
    spot = "" if start is None else f"?start={start}&end={end}"
    return button(".link", type="button", data_read=f"{node_id}{spot}")[text]


def grid(headings: Sequence[str], rows: Iterable[Sequence[Node]], *, words: int = 1) -> Element:
    """A table whose first columns hold words, and the rest numbers."""

    def cells(cell: Element, values: Sequence[Node]) -> list[Element]:
        return [cell(class_={"number": index >= words})[value] for index, value in enumerate(values)]

    return div(".grid")[table[thead[tr[cells(th, headings)]], tbody[[tr[cells(td, row)] for row in rows]]]]
