"""Notes, and the highlights beside them."""

from typing import Annotated

from fastapi import Form, Response
from fastapi.responses import RedirectResponse

from alexandria_li import UsageError, notices
from alexandria_li.book import Span
from alexandria_li.desk.records import Note
from alexandria_li.quotes.places import place_of

from ..views import desk as views
from ..views.sources import best_of
from .common import IsOwner, OwnDesk, TheAnswering, TheLibrarian, download, new_router, view
from .conversations import find_turn

router = new_router()

Remark = Annotated[str, Form()]


@router.get("/notes")
def listed(desk: OwnDesk, words: str = "") -> Response:
    return view(views.note_list(desk.notes(words), words))


@router.get("/notes.md")
def exported(desk: OwnDesk, style: str = "apa", words: str = "") -> Response:
    return download("notes.md", desk.notes_markdown(style, words))


@router.post("/notes/passage")
def keep_passage(librarian: TheLibrarian, desk: OwnDesk, node: str, start: int = 0, end: int = 0) -> Response:
    return _shown(desk.keep(place_of(librarian.library.store, node, Span(start, end) if end else None)))


@router.post("/notes/turn")
def keep_from_turn(
    answering: TheAnswering, desk: OwnDesk, conversation: str, turn: str, source: int | None = None
) -> Response:
    """The answer, or the best match in one of its sources."""
    found, _ = find_turn(answering, desk, conversation, turn)
    if source is None:
        return _shown(desk.keep(found))
    if found.result is None or not 1 <= source <= len(found.result.citations):
        raise UsageError(f"That answer has no source {source}.")
    return _shown(desk.keep(best_of(found.result.citations[source - 1], found.result)))


@router.get("/notes/{note}")
def editor(desk: OwnDesk, note: str) -> Response:
    return view(views.note_editor(desk.note(note)))


@router.post("/notes/{note}/remark")
def edit(desk: OwnDesk, note: str, remark: Remark = "") -> None:
    desk.edit_note(note, remark.replace("\r\n", "\n"))


@router.post("/notes/{note}/delete")
def delete(desk: OwnDesk, note: str) -> None:
    desk.delete_note(note)


@router.get("/highlights")
def highlights(librarian: TheLibrarian, is_owner: IsOwner, words: str = "") -> Response:
    if not is_owner:
        return view(None)
    with notices.collecting() as warnings:
        found = librarian.library.highlights(words=words)
    return view(views.highlight_list(found, warnings, is_search=bool(words.strip())))


def _shown(note: Note) -> Response:
    """It is kept at once, and a remark may follow."""
    return RedirectResponse(note.id, 303)
