"""What opens in the reader: a chapter, passages like another, and the places of a quotation."""

from collections.abc import Iterable
from contextlib import suppress

from fastapi import Response

from alexandria_li import Desk, Library, UnknownBookError, UsageError, collecting
from alexandria_li.types import Highlight, NodeFields

from ..views import reader
from ..views.concordance import PLACES_ON_A_PAGE, concordance_page
from ..views.parts import address
from .common import IsOwner, OwnDesk, TheLibrarian, new_router, view

router = new_router(prefix="")

_SIMILAR_SHOWN = 8


@router.get("/read/{node_id}")
def read(
    librarian: TheLibrarian,
    desk: OwnDesk,
    is_owner: IsOwner,
    node_id: str,
    start: int = 0,
    end: int = 0,
    conversation: str | None = None,
) -> Response:
    """A chapter with a range marked, or a part of a chapter marked in it."""
    library = librarian.library
    try:
        node = library.node(node_id)
    except UnknownBookError:
        if kept := conversation and _kept_chapter(desk, conversation, node_id):
            return view(reader.kept_chapter_page(kept, max(start, 0), end))
        raise
    if node.get("parent_id") and "start" in node:
        node, start, end = library.node(node["parent_id"]), node["start"], node["end"]
    if node.get("chunk_level") != "parent":
        raise UnknownBookError("That is not part of a chapter, so there is nothing around it to read.")
    chapters, book, start = [], node.get("book_id") or "", max(start, 0)
    with suppress(UnknownBookError, UsageError):  # Another program's chapter belongs to no listed book.
        chapters = library.chapters(book)
    link = library.place(node["id"], start, len(node["full_text"]))["link"] if start < len(node["full_text"]) else None
    highlights = highlights_in(library, [book]) if is_owner else []
    return view(reader.chapter_page(node, chapters, start, end, highlights, link))


@router.get("/desk/similar/{node_id}")
def similar(
    librarian: TheLibrarian, desk: OwnDesk, node_id: str, start: int = 0, end: int = 0, conversation: str | None = None
) -> Response:
    like = librarian.library.place(node_id, start, end) if end else node_id
    with collecting() as warnings:
        found = librarian.library.similar(like, _SIMILAR_SHOWN, history=desk.history(conversation))
    return view(reader.similar_page(found, warnings))


@router.get("/desk/quotation")
def quotation(
    librarian: TheLibrarian, desk: OwnDesk, words: str = "", book: str | None = None, conversation: str | None = None
) -> Response:
    library, history, total = librarian.library, desk.history(conversation), 0
    with collecting() as warnings:
        places = library.quote(words, near=True, book=book, history=history)
    with suppress(UsageError):  # A concordance takes fewer words.
        total = library.concordance(words, 0, book=book, history=history).total if warnings else 0
    of_all = address("concordance", words=words, book=book, conversation=conversation)
    return view(reader.quotation_page(words, places, warnings, total, of_all))


@router.get("/desk/concordance")
def concordance(
    librarian: TheLibrarian,
    desk: OwnDesk,
    words: str = "",
    offset: int = 0,
    book: str | None = None,
    conversation: str | None = None,
) -> Response:
    history = desk.history(conversation)
    found = librarian.library.concordance(words, PLACES_ON_A_PAGE, offset, book=book, history=history)
    return view(concordance_page(found, book, conversation))


def highlights_in(library: Library, book_ids: Iterable[str | None]) -> list[Highlight]:
    """Those to mark in a text. If Calibre is out of reach there are none, and the Notes tab says why."""
    found: list[Highlight] = []
    for book in filter(None, book_ids):
        with collecting(), suppress(UnknownBookError):
            found += library.highlights(book)
    return found


def _kept_chapter(desk: Desk, conversation: str, chapter_id: str) -> NodeFields | None:
    chapters = (each for turn in desk.turns(conversation) if turn.result for each in turn.result.parent_chunks)
    return next((each for each in chapters if each["id"] == chapter_id), None)
