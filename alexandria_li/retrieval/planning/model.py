"""Improving a `Plan` with one call to a language model. All that it names is checked against the library."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from llama_index.core.llms import ChatMessage
from llama_index.core.prompts import BasePromptTemplate, PromptTemplate
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from alexandria_li.arguments import listed
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.models.replies import read_json
from alexandria_li.models.tokens import first_tokens
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import warn
from alexandria_li.retrieval.plan import Kind, Part, Plan
from alexandria_li.retrieval.planning.books import books_by_id, books_called, books_in_scope, languages_in_scope
from alexandria_li.retrieval.planning.bounds import within
from alexandria_li.retrieval.planning.followups import Turn
from alexandria_li.retrieval.planning.places import limit_in, locate, reference_of
from alexandria_li.retrieval.planning.rules import Planner

PLANNING_PROMPT = PromptTemplate("""\
Plan a search of the user's library for their question. Do not answer it.

{books}
{history}
The question, as JSON: {question}

Reply with JSON alone, in this form:
{"question": "the question, made to stand alone, in the user's language",
 "parts": [{"search": "what to look for, as a question in the book's language",
            "books": ["the title or the author to look in"],
            "place": null,
            "hints": ["...", "...", "..."]}],
 "up_to": null}

- Most questions have one part. Give a part to each side of a comparison and to each separate question, four at most.
- Leave "books" empty if you cannot tell which is meant, or if no book here treats the question.
- "place" is a chapter or the like, only if the user names one. "up_to" is how far they say that they have read.
- "hints" are three different passages of two sentences each, as they might stand in that book where it gives the \
answer: in its language, its voice and its own names and words. If you do not remember the book, guess. \
If the question asks what comes before or after an event, they are of the event itself.""")

_BOOKS_LISTED = 40
_LIKELY_BOOKS_LISTED = 12
_TURNS_SHOWN, _TOKENS_OF_A_TURN = 3, 120
_MOST_HINTS = 4

_Text = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS)]
_Texts = Annotated[list[str], BeforeValidator(listed), Field(default_factory=list)]


class _WrittenPart(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    search: _Text
    books: _Texts
    place: str | None = None
    hints: _Texts


class WrittenPlan(BaseModel):
    model_config = _WrittenPart.model_config

    question: _Text | None = None
    parts: list[_WrittenPart] = Field(min_length=1)
    up_to: str | None = None


def can_be_improved(plan: Plan) -> bool:
    """False if the question asks only for the list of books, a named place or an earlier source."""
    return not plan.parts or any(
        part.kind not in (Kind.CATALOGUE, Kind.READ) and not part.anchor for part in plan.parts
    )


def planning_messages(
    prompt: BasePromptTemplate,
    planner: Planner,
    question: str,
    history: Sequence[Turn],
    by_rules: Plan,
    *,
    with_titles: bool,
) -> list[ChatMessage]:
    """The request for a plan. Of a large library, it lists the books that the rules think likeliest."""
    heading, books = "The library's books:", books_in_scope(planner.index, _BOOKS_LISTED)
    if not with_titles:
        heading, books = (
            f"The library's books are in these languages: {', '.join(languages_in_scope(planner.index))}.",
            (),
        )
    elif not books:
        ids = [each for part in by_rules.parts for each in (*(book.id for book in part.books), *part.book_weights)]
        heading = "The library is large. These of its books seem nearest, and you may name others:"
        books = books_by_id(planner.index, list(dict.fromkeys(ids))[:_LIKELY_BOOKS_LISTED])
    lines = sorted(_as_json({"title": book.title, "author": book.author, "language": book.language}) for book in books)
    turns = [
        _as_json(
            {"user": turn.question[:MAX_QUESTION_CHARACTERS], "assistant": first_tokens(turn.answer, _TOKENS_OF_A_TURN)}
        )
        for turn in history[-_TURNS_SHOWN:]
    ]
    return prompt.format_messages(
        books="\n".join([heading, *lines]),
        history="\n".join(["", "The conversation so far:", *turns, ""]) if turns else "",
        question=_as_json(question),
    )


def read_plan(reply: str) -> WrittenPlan:
    return read_json(reply, WrittenPlan)


def improved(planner: Planner, by_rules: Plan, written: WrittenPlan) -> Plan:
    """The model's plan, with the books and places that the library really has. What the rules were sure of stays."""
    parts = [part for each in written.parts for part in _parts(planner, by_rules, each, len(written.parts) == 1)]
    plan = Plan(written.question or by_rules.question, tuple(parts), spoiler_limit=by_rules.spoiler_limit)
    limit = reference_of(written.up_to) if written.up_to and not by_rules.spoiler_limit else None
    books = parts[0].books if parts[0].is_named else ()
    if planner.index.has_chunks() and not by_rules.parts:  # Their limit was not found, and a legacy book has no places.
        limit = limit or limit_in(by_rules.question)
    elif limit and not (
        len(books) == 1 and (planner.index.is_legacy(books[0]) or locate(planner.index, books[0], limit))
    ):
        limit = None
    return planner.bounded(replace(plan, corrections=by_rules.corrections), limit)


def _parts(planner: Planner, by_rules: Plan, written: _WrittenPart, is_alone: bool) -> list[Part]:
    hints = tuple(each[:MAX_QUESTION_CHARACTERS] for each in written.hints if each)[:_MOST_HINTS]
    ruled = by_rules.parts[0] if len(by_rules.parts) == 1 else None
    if is_alone and ruled and (ruled.kind is not Kind.PASSAGES or ruled.spans):
        return [replace(ruled, hints=hints)]
    books = _checked_books(planner, written.books)
    if is_alone and ruled and ruled.is_named and not {each.id for each in books} & {each.id for each in ruled.books}:
        books = ruled.books
    parts = [replace(part, hints=hints) for part in planner.parts_of(written.search, books)]
    if written.place and len(books) == 1 and (spans := locate(planner.index, books[0], reference_of(written.place))):
        return [within(planner.index, parts[0], spans[:1])]
    return [replace(part, side=part.side or ", ".join(written.books)) for part in parts] if not is_alone else parts


def _checked_books(planner: Planner, names: Sequence[str]) -> tuple[BookInfo, ...]:
    found: dict[str, BookInfo] = {}
    for name in filter(None, names):
        books = books_called(planner.index, name)
        if not books:
            warn(f"The model thought of “{name[:100]}”, and no such book is among those searched.")
        found |= {book.id: book for book in books}
    return tuple(found.values())


def _as_json(value: object) -> str:
    """One line, so that no title or question can pose as part of the instructions."""
    return json.dumps(value, ensure_ascii=False)
