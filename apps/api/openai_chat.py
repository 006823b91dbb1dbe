"""`/v1`: the library as a model that any OpenAI client can chat with."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any
from uuid import uuid4

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field

from alexandria_li import AlexandriaError, AlexandriaQueryEngine, Draft, RAGResult
from alexandria_li.display import VERDICTS, describe_invalid, footnotes_of, markdown

from .common import TheLibrary, unless_hung_up
from .readers import chat_of

MODEL = "alexandria"

router = APIRouter()

_RULE = "\n\n---\n\n"  # What follows it is ours, and is not given back to the model with the history.
# By a tag, a link or an image, a book could make the client fetch an address.
_WAYS_OUT = re.compile(r"[<\\]|(?<=\])[(:]")
_PASSAGES_SHOWN = 5


class UnknownModelError(AlexandriaError, LookupError):
    pass


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        whole = "\n".join(each.text for each in self.content) if isinstance(self.content, list) else self.content or ""
        return (whole.rpartition(_RULE)[0] or whole) if self.role == "assistant" else whole


class _Completion(BaseModel):
    """Other arguments are a real model's, and are ignored."""

    model: str = MODEL
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)


@router.get("/models")
def models() -> dict[str, Any]:
    return {"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}]}


@router.post("/chat/completions")
async def complete(library: TheLibrary, request: Request, asked: _Completion) -> Response:
    if asked.model != MODEL:
        raise UnknownModelError(f"There is no model {asked.model!r} here. Choose {MODEL!r}.")

    def prepare() -> AlexandriaQueryEngine:
        llm = library.load_llm(temperature=asked.temperature) or library.llm
        effort = library.settings.alexandria_effort or ("planned" if llm else "quick")
        return library.as_query_engine(llm, effort=effort, highlights=not request.user, **chat.options)

    chat = await asyncio.to_thread(chat_of, library, [(each.role, each.text) for each in asked.messages])
    engine = await asyncio.to_thread(prepare)
    draft = await unless_hung_up(request, engine.adraft(chat.question, chat.history))
    pieces = _pieces(engine, draft, chat.remark)
    about = {"id": uuid4().hex, "created": int(time.time()), "model": MODEL}
    if asked.stream:
        events = _events(pieces, about, draft if (asked.stream_options or {}).get("include_usage") else None)
        return StreamingResponse(events, media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    async def whole() -> str:
        return "".join([piece async for piece in pieces])

    message = {"role": "assistant", "content": await unless_hung_up(request, whole())}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return JSONResponse({**about, "object": "chat.completion", "choices": [choice], "usage": _usage(draft)})


async def _pieces(engine: AlexandriaQueryEngine, draft: Draft, remark: str) -> AsyncIterator[str]:
    """The answer as it comes, and then what was made of it. A model's failure is said there, above its sources."""
    last = ""
    async for piece in engine.astream(draft):
        yield _WAYS_OUT.sub(r"\\\g<0>", last + piece)[len(last) :]
        last = "]" * piece.endswith("]")
    yield (_RULE if draft.result.answer or draft.result.error else "") + markdown.document(
        _ending(draft.result, remark)
    )


def _ending(result: RAGResult, remark: str) -> Iterator[str]:
    yield from (markdown.line(each) for each in (result.error, remark, *result.warnings) if each)
    yield markdown.line(f"Spoiler limit: {result.plan['limit']}.") if result.plan["limit"] else ""
    for check in result.quotations:
        place = f" in {check['label']}" if check["status"] == "found_elsewhere" else ""
        yield markdown.line(f"{VERDICTS[check['status']]}{place}: “{check['text']}”")
    if result.invalid_citations:
        yield markdown.line(f"✗ No such source: the answer cites {describe_invalid(result.invalid_citations)}.")
    stances = {row["citations"][0]["number"]: row["stance"] for row in result.rows}
    sources = [row["citations"][0] for row in result.rows] or result.cited or result.citations[:_PASSAGES_SHOWN]
    yield "**Sources**" if sources else ""
    for source in sources:
        link = f" ([open in Calibre]({source['link']}))" if source["link"] else ""
        yield f"[{source['number']}] {markdown.line(source['label'])}{link}"
        yield markdown.line(stances.get(source["number"]) or "")
        if result.rows or not result.answer:
            yield markdown.quoted(text := source["lead"] or source["text"].strip())
            yield from map(markdown.line, footnotes_of(text, source))


async def _events(pieces: AsyncIterator[str], about: dict[str, Any], metered: Draft | None) -> AsyncIterator[str]:
    def event(**fields: Any) -> str:
        return f"data: {json.dumps({**about, 'object': 'chat.completion.chunk', **fields})}\n\n"

    def chunk(finish_reason: str | None = None, **delta: str) -> str:
        return event(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    yield chunk(role="assistant", content="")
    async for piece in pieces:
        yield chunk(content=piece)
    yield chunk("stop")
    if metered:
        yield event(choices=[], usage=_usage(metered))
    yield "data: [DONE]\n\n"


def _usage(draft: Draft) -> dict[str, int]:
    usage = draft.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.tokens,
    }
