"""Asking, and the conversations that come of it."""

import asyncio
from typing import Annotated, Any

from fastapi import Body, Form, Request, Response
from htpy import div

from alexandria_li import Desk, NotOnDeskError, RAGResult, Survey, Turn
from alexandria_li.types import SurveyOrder

from ..answering import Answering
from ..views import answers
from ..views import desk as desk_views
from ..views.sources import sources
from .common import IsOwner, OwnDesk, TheAnswering, TheLibrarian, download, live_view, new_router, view
from .reading import highlights_in

router = new_router()


@router.get("/welcome")
def welcome(librarian: TheLibrarian, desk: OwnDesk, is_owner: IsOwner) -> Response:
    library = librarian.library
    is_empty = not library.values("book")
    has_llm, is_shared = library.settings.has_llm, is_owner and librarian.access.password is not None
    return view(answers.welcome(desk.conversations(), is_empty=is_empty, has_llm=has_llm, is_shared=is_shared))


@router.post("/questions")
async def ask(
    librarian: TheLibrarian,
    answering: TheAnswering,
    desk: OwnDesk,
    is_owner: IsOwner,
    question: Annotated[str, Body()],
    settings: Annotated[dict[str, Any], Body()],
    conversation: Annotated[str | None, Body()] = None,
) -> dict[str, str]:
    preferences = librarian.preferences.defaults.changed(settings)
    turn = await answering.begin(desk, question, conversation, preferences, is_owner=is_owner)
    return {"conversation": turn.conversation_id}


@router.get("/conversations")
def listed(librarian: TheLibrarian, request: Request, desk: OwnDesk, words: str = "") -> Response:
    undo = desk_views.undo_offer(librarian.deleted[request.user, "conversations"], "conversations")
    return view([undo, desk_views.conversation_list(desk.conversations(words), is_search=bool(words.strip()))])


@router.get("/conversations/{conversation}")
def transcript(librarian: TheLibrarian, answering: TheAnswering, desk: OwnDesk, conversation: str) -> Response:
    running = answering.under_way(conversation)  # First, or a turn that ends meanwhile would look cut off.
    turns = [answering.unkept.get(turn.id, turn) for turn in desk.turns(conversation)]
    running = running or answering.under_way(conversation)  # And one that began meanwhile.
    has_llm = librarian.library.settings.has_llm
    shown = (running if running and running.id == turn.id else turn for turn in turns)
    return view(
        div(id=f"turn-{turn.id}")[answers.turn_view(turn, is_running=turn is running, has_llm=has_llm)]
        for turn in shown
    )


@router.get("/conversations/{conversation}/turns/{turn}")
def one_turn(librarian: TheLibrarian, answering: TheAnswering, desk: OwnDesk, conversation: str, turn: str) -> Response:
    found, has_llm = find_turn(answering, desk, conversation, turn), librarian.library.settings.has_llm

    def is_running() -> bool:
        return answering.under_way(conversation) is found

    return live_view(lambda: answers.turn_view(found, is_running=is_running(), has_llm=has_llm), is_running)


@router.get("/conversations/{conversation}/turns/{turn}/sources")
def sources_of(
    librarian: TheLibrarian, answering: TheAnswering, desk: OwnDesk, is_owner: IsOwner, conversation: str, turn: str
) -> Response:
    found = find_turn(answering, desk, conversation, turn)
    books = {source["book_id"] for source in found.result.citations} if found.result else set()
    return view(sources(found, highlights_in(librarian.library, books) if is_owner else []))


@router.get("/conversations/{conversation}/turns/{turn}/survey")
@router.get("/conversations/{conversation}/turns/{turn}/survey.{kind}")
def survey(
    answering: TheAnswering, desk: OwnDesk, conversation: str, turn: str, kind: str = "", order: SurveyOrder = "score"
) -> Response:
    found = find_turn(answering, desk, conversation, turn)
    rows = Survey.of(found.result or RAGResult(found.question))
    if kind == "csv":
        return download("survey.csv", f"\ufeff{rows.to_csv(order)}")  # Excel needs the mark.
    return download("survey.md", rows.to_markdown(order)) if kind else view(answers.survey_view(found, rows, order))


@router.get("/conversations/{conversation}/markdown")
def exported(desk: OwnDesk, conversation: str) -> Response:
    return download("conversation.md", desk.conversation_markdown(conversation))


@router.post("/conversations/{conversation}/stop")
async def stop(answering: TheAnswering, desk: OwnDesk, conversation: str) -> None:
    answering.stop((await asyncio.to_thread(desk.conversation, conversation)).id)


@router.post("/conversations/{conversation}/lift")
def lift_limits(desk: OwnDesk, conversation: str) -> None:
    desk.lift_limits(conversation)


@router.post("/conversations/{conversation}/title")
def rename(desk: OwnDesk, conversation: str, title: Annotated[str, Form()] = "") -> None:
    desk.rename(conversation, title)


@router.post("/conversations/{conversation}/delete")
async def delete(
    librarian: TheLibrarian, request: Request, answering: TheAnswering, desk: OwnDesk, conversation: str
) -> None:
    librarian.deleted[request.user, "conversations"].append(await asyncio.to_thread(desk.delete, conversation))
    answering.stop(conversation)


def find_turn(answering: Answering, desk: Desk, conversation: str, turn: str) -> Turn:
    """One of this person's turns, which may still be under way."""
    desk.conversation(conversation)
    if (running := answering.under_way(conversation)) and running.id == turn:
        return running
    for each in desk.turns(conversation):
        if each.id == turn:
            return answering.unkept.get(turn, each)
    raise NotOnDeskError("That answer is not in this conversation. Reload the page.")
