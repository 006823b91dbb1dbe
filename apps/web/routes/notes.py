"""Notes, and the highlights beside them."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse

from alexandria_li import Note, UsageError, collecting

from ..views import desk as views
from ..views.sources import best_of
from .common import IsOwner, OwnDesk, TheAnswering, TheLibrarian, download, new_router, view
from .conversations import find_turn

router = new_router()

Remark = Annotated[str, Form()]


@router.get("/notes")
def listed(librarian: TheLibrarian, request: Request, desk: OwnDesk, words: str = "") -> Response:
    undo = views.undo_offer(librarian.deleted[request.user, "notes"], "notes")
    return view([undo, views.note_list(desk.notes(words), words)])


@router.get("/notes.md")
def exported(desk: OwnDesk, style: str = "apa", words: str = "") -> Response:
    return download("notes.md", desk.notes_markdown(style, words))


@router.post("/notes/passage")
def keep_passage(librarian: TheLibrarian, desk: OwnDesk, node: str, start: int = 0, end: int = 0) -> Response:
    return _shown(desk.keep(librarian.library.place(node, start, end or None)))


@router.post("/notes/turn")
def keep_from_turn(
    answering: TheAnswering, desk: OwnDesk, conversation: str, turn: str, source: int | None = None
) -> Response:
    """The answer, or the best match in one of its sources."""
    found = find_turn(answering, desk, conversation, turn)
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
def delete(librarian: TheLibrarian, request: Request, desk: OwnDesk, note: str) -> None:
    librarian.deleted[request.user, "notes"].append(desk.delete_note(note))


@router.post("/deleted/{pane}")
def settle(
    librarian: TheLibrarian,
    request: Request,
    desk: OwnDesk,
    pane: Literal["notes", "conversations"],
    undo: bool = False,
) -> None:
    """Undo the last deletion, or let them all stand."""
    deleted = librarian.deleted[request.user, pane]
    if undo and deleted:
        desk.restore(deleted[-1])
    del deleted[-1 if undo else 0 :]


@router.get("/highlights")
def highlights(librarian: TheLibrarian, is_owner: IsOwner, words: str = "") -> Response:
    if not is_owner:
        return view(None)
    with collecting() as warnings:
        found = librarian.library.highlights(words=words)
    return view(views.highlight_list(found, warnings, is_search=bool(words.strip())))


def _shown(note: Note) -> Response:
    """It is kept at once, and a remark may follow."""
    return RedirectResponse(note.id, 303)
