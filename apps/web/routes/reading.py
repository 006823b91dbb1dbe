"""What opens in the reader: a chapter, passages like another, and the places of a quotation."""

from collections.abc import Iterable
from contextlib import suppress

from fastapi import Response

from alexandria_li import Desk, Library, UnknownBookError, notices
from alexandria_li.calibre_links import calibre_link
from alexandria_li.codec import decode
from alexandria_li.operations.highlights import list_highlights
from alexandria_li.stores import manifest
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
    chapters, book, start = [], decode(node["id"], node).book, max(start, 0)
    with suppress(UnknownBookError):  # Another program's chapter belongs to no listed book.
        chapters = library.chapters(book.id)
    link = calibre_link(book, node["full_text"][start:])
    highlights = highlights_in(library, [book.id]) if is_owner else []
    return view(reader.chapter_page(node, chapters, start, end, highlights, link))


@router.get("/desk/similar/{node_id}")
def similar(librarian: TheLibrarian, desk: OwnDesk, node_id: str, conversation: str | None = None) -> Response:
    with notices.collecting() as warnings:
        found = librarian.library.similar(node_id, _SIMILAR_SHOWN, history=desk.history(conversation))
    return view(reader.similar_page(found, warnings))


@router.get("/desk/quotation")
def quotation(
    librarian: TheLibrarian, desk: OwnDesk, words: str = "", book: str | None = None, conversation: str | None = None
) -> Response:
    with notices.collecting() as warnings:
        places = librarian.library.quote(words, near=True, book=book, history=desk.history(conversation))
    of_all = address("concordance", words=words, book=book, conversation=conversation)
    return view(reader.quotation_page(words, places, warnings, of_all))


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
    entries = (manifest.entry_of(library.store, each) for each in book_ids if each)
    with notices.collecting():
        return list_highlights(list(filter(None, entries)))


def _kept_chapter(desk: Desk, conversation: str, chapter_id: str) -> NodeFields | None:
    chapters = (each for turn in desk.turns(conversation) if turn.result for each in turn.result.parent_chunks)
    return next((each for each in chapters if each["id"] == chapter_id), None)
