"""Small pieces that several views use."""

from collections.abc import Iterable, Sequence
from typing import Literal
from urllib.parse import quote, urlencode

from htpy import Element, Node, a, b, button, div, footer, form, header, p, span, table, tbody, td, th, thead, tr

from alexandria_li.types import ChapterEntry, Citation, NodeFields

TONES = {
    **dict.fromkeys(("verified", "supported"), "good"),
    **dict.fromkeys(("not_found", "contradicted"), "error"),
    "found_elsewhere": "warning",
    "unchecked": "plain",
}


def cite(number: int, source_count: int | None) -> Element:
    """A source's number, which is a button if there are sources to open."""
    if source_count is None:
        return span(".cite")[number]
    if not 1 <= number <= source_count:
        return span(".cite.missing", title="There is no such source")[number]
    return button(".cite", type="button", data_cite=number, aria_label=f"Source {number}")[number]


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


def address(*path: object, **query: object) -> str:
    """One of the routes under /desk, relative to the page."""
    return _url(["desk", *path], query)


def _url(path: Sequence[object], query: dict[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return "/".join(quote(str(part), safe="") for part in path) + (f"?{given}" if given else "")


def show_button(text: Node, target: str, into: str) -> Element:
    """Fetches a view into the pane with that id."""
    return button(".link", type="button", data_show=target, data_into=into)[text]


def action(text: str, target: str, *fields: Node, refresh: str | None = None, into: str | None = None) -> Element:
    """Posts the fields. Then the panes named in `refresh` are fetched again, or the reply goes `into` one."""
    return form(data_post=target, data_refresh=refresh, data_into=into)[fields, button(".link", type="submit")[text]]


def read_button(
    text: Node, node_id: str, start: int | None = None, end: int | None = None, conversation: str | None = None
) -> Element:
    """Opens the reader at a node or at a range of a chapter, of which a conversation may have kept a copy."""
    target = _url(["read", node_id], {"start": start, "end": end, "conversation": conversation})
    return show_button(text, target, "reader")


def calibre_button(link: object) -> Node:
    """An imported conversation could hold any link, so only Calibre's are made live."""
    is_calibres = isinstance(link, str) and link.startswith("calibre://view-book/")
    return a(".link", href=str(link))["Open in Calibre"] if is_calibres else None


def sheet(title: Node, subtitle: str, body: Node, *footer_parts: Node) -> Node:
    """What the reader's dialog holds."""
    close = button(".link", type="button", data_close=True)["Close"]
    return [header[div[b[title], p(".meta")[subtitle]], close], body, bool(footer_parts) and footer[footer_parts]]


def grid(headings: Sequence[str], rows: Iterable[Sequence[Node]], *, words: int = 1) -> Element:
    """A table whose first columns hold words, and the rest numbers."""

    def cells(cell: Element, values: Sequence[Node]) -> list[Element]:
        return [cell(class_={"number": index >= words})[value] for index, value in enumerate(values)]

    return div(".grid")[table[thead[tr[cells(th, headings)]], tbody[[tr[cells(td, row)] for row in rows]]]]
