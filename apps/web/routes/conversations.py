"""Asking, and the conversations that come of it."""

import asyncio
from typing import Annotated, Any

from fastapi import Body, Form, Response

from alexandria_li import Desk, RAGResult, Survey
from alexandria_li.answers.survey_table import Order
from alexandria_li.desk.desk import NotOnDeskError
from alexandria_li.desk.records import Turn

from ..answering import Answering
from ..views import answers
from ..views import desk as desk_views
from ..views.sources import sources
from .common import IsOwner, OwnDesk, TheAnswering, TheLibrarian, download, new_router, view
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
    question: Annotated[str, Body()],
    settings: Annotated[dict[str, Any], Body()],
    conversation: Annotated[str | None, Body()] = None,
) -> dict[str, str]:
    turn = await answering.begin(desk, question, conversation, librarian.preferences.defaults.changed(settings))
    return {"conversation": turn.conversation_id}


@router.get("/conversations")
def listed(desk: OwnDesk, words: str = "") -> Response:
    return view(desk_views.conversation_list(desk.conversations(words), is_search=bool(words.strip())))


@router.get("/conversations/{conversation}")
def transcript(librarian: TheLibrarian, answering: TheAnswering, desk: OwnDesk, conversation: str) -> Response:
    running = answering.under_way(conversation)  # First, or a turn that ends meanwhile would look cut off.
    turns = [answering.unkept.get(turn.id, turn) for turn in desk.turns(conversation)]
    running = running or answering.under_way(conversation)  # And one that began meanwhile.
    has_llm = librarian.library.settings.has_llm
    return view(
        answers.turn_view(running, is_running=True, has_llm=has_llm)
        if running and running.id == turn.id
        else answers.turn_view(turn, is_running=False, has_llm=has_llm)
        for turn in turns
    )


@router.get("/conversations/{conversation}/turns/{turn}")
def one_turn(librarian: TheLibrarian, answering: TheAnswering, desk: OwnDesk, conversation: str, turn: str) -> Response:
    found, is_running = find_turn(answering, desk, conversation, turn)
    return view(answers.turn_view(found, is_running=is_running, has_llm=librarian.library.settings.has_llm))


@router.get("/conversations/{conversation}/turns/{turn}/sources")
def sources_of(
    librarian: TheLibrarian, answering: TheAnswering, desk: OwnDesk, is_owner: IsOwner, conversation: str, turn: str
) -> Response:
    found, _ = find_turn(answering, desk, conversation, turn)
    books = {source["book_id"] for source in found.result.citations} if found.result else set()
    return view(sources(found, highlights_in(librarian.library, books) if is_owner else []))


@router.get("/conversations/{conversation}/turns/{turn}/survey")
@router.get("/conversations/{conversation}/turns/{turn}/survey.{kind}")
def survey(
    answering: TheAnswering, desk: OwnDesk, conversation: str, turn: str, kind: str = "", order: Order = "score"
) -> Response:
    found, _ = find_turn(answering, desk, conversation, turn)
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


@router.post("/conversations/{conversation}/title")
def rename(desk: OwnDesk, conversation: str, title: Annotated[str, Form()] = "") -> None:
    desk.rename(conversation, title)


@router.post("/conversations/{conversation}/delete")
async def delete(answering: TheAnswering, desk: OwnDesk, conversation: str) -> None:
    await asyncio.to_thread(desk.delete, conversation)
    answering.stop(conversation)


def find_turn(answering: Answering, desk: Desk, conversation: str, turn: str) -> tuple[Turn, bool]:
    """One of this person's turns, and whether it is still under way."""
    desk.conversation(conversation)
    if (running := answering.under_way(conversation)) and running.id == turn:
        return running, True
    for each in desk.turns(conversation):
        if each.id == turn:
            return answering.unkept.get(turn, each), False
    raise NotOnDeskError("That answer is not in this conversation. Reload the page.")
