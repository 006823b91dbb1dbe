"""`/api`: the Python calls as JSON, under the same names."""

import asyncio
from collections.abc import Awaitable, Mapping
from typing import Annotated, Any, Literal, get_type_hints

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, create_model

from alexandria_li import CheckReport, Concordance, RAGResult, UsageError
from alexandria_li.types import BookEntry, NamedFilters, SearchChoices

from .common import TheLibrary, unless_hung_up

router = APIRouter()


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A mistyped filter must not pass for none.

    history: list[Message] | None = None


def _arguments(name: str, options: Mapping[str, Any], **own: Any) -> Any:
    optional: dict[str, Any] = {key: (kind | None, None) for key, kind in options.items()}
    return create_model(name, __base__=_Arguments, **own, **optional)


_FILTERS = get_type_hints(NamedFilters)
_CHOICES = get_type_hints(SearchChoices, localns={"MetadataFilters": object}) | {"up_to": int | str}
del _CHOICES["filters"]  # They are Python objects.

Question = _arguments("Question", _CHOICES, question=(str, ...))
SurveyQuestion = _arguments("SurveyQuestion", _CHOICES | {"books": int, "dry_run": bool}, question=(str, ...))
Words = _arguments("Words", _FILTERS | {"limit": int, "offset": int}, words=(str, ...))
Draft = _arguments("Draft", _FILTERS | {"dry_run": bool}, text=(str, ...))


def _given(request: Request, arguments: BaseModel) -> dict[str, Any]:
    """A guest learns nothing of what the owner has marked."""
    given = arguments.model_dump(exclude_none=True)
    if request.user and given.get("highlighted"):
        raise UsageError("The highlights are the owner's. Leave that filter out.")
    return given | {"highlights": False} if request.user and "question" in given else given


async def _reply(request: Request, work: Awaitable[RAGResult | Concordance | CheckReport]) -> JSONResponse:
    return JSONResponse((await unless_hung_up(request, work)).to_dict())


@router.post("/search", response_model=RAGResult)
async def search(library: TheLibrary, request: Request, arguments: Question) -> JSONResponse:  # type: ignore[valid-type]
    """Find the best context for a question."""
    return await _reply(request, library.asearch(**_given(request, arguments)))


@router.post("/ask", response_model=RAGResult)
async def ask(library: TheLibrary, request: Request, arguments: Question) -> JSONResponse:  # type: ignore[valid-type]
    """Search, and answer from what was found."""
    return await _reply(request, library.aask(**_given(request, arguments)))


@router.post("/survey", response_model=RAGResult)
async def survey(library: TheLibrary, request: Request, arguments: SurveyQuestion) -> JSONResponse:  # type: ignore[valid-type]
    """Find which works treat a question, and what each says."""
    return await _reply(request, library.asurvey(**_given(request, arguments)))


@router.post("/concordance", response_model=Concordance)
async def concordance(library: TheLibrary, request: Request, arguments: Words) -> JSONResponse:  # type: ignore[valid-type]
    """Count every place where a word or a phrase stands."""
    return await _reply(request, library.aconcordance(**_given(request, arguments)))


@router.post("/check", response_model=CheckReport)
async def check(library: TheLibrary, request: Request, arguments: Draft) -> JSONResponse:  # type: ignore[valid-type]
    """Check a draft's quotations and claims against the books."""
    return await _reply(request, library.acheck(**_given(request, arguments)))


@router.get("/books", response_model=list[BookEntry])
async def books(library: TheLibrary, words: Annotated[str, Query(max_length=1000)] = "") -> JSONResponse:
    """The manifest entries by title: all, or those whose title, author, series, domain and tags have the words."""
    return JSONResponse(await asyncio.to_thread(library.books, words))
