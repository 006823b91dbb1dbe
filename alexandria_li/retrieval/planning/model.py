"""A language model's reading of a message, which is an `Intent` like any other. It cannot lift a limit."""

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
from alexandria_li.notices import Notice, warn
from alexandria_li.retrieval.grammar.intent import Ask, Intent, Kind, Limit
from alexandria_li.retrieval.grammar.places import find_places, place_of
from alexandria_li.retrieval.plan import Plan
from alexandria_li.retrieval.planning.conversation import Turn
from alexandria_li.retrieval.planning.likely_books import likely_books
from alexandria_li.retrieval.planning.names import books_by_id, books_called, books_in_scope, find_mentions
from alexandria_li.retrieval.planning.resolving import Planner
from alexandria_li.retrieval.planning.typos import languages_in_scope
from alexandria_li.text.words import words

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
 "exclude": [],
 "up_to": null}

- Most questions have one part. Give a part to each side of a comparison and to each separate question.
- Leave "books" empty if you cannot tell which is meant, or if no book here treats the question.
- "exclude" lists the authors or titles that the user wants left out, or wants others to answer.
- "place" is a chapter or the like, only if the user names one. "up_to" is how far they say that they have read.
- "hints" are three different passages of two sentences each, as they might stand in that book where it gives the \
answer: in its language, its voice and its own names and words. If you do not remember the book, guess. \
If the question asks what comes before or after an event, they are of the event itself.{limit}""")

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
    exclude: _Texts
    up_to: str | None = None


def can_be_improved(plan: Plan) -> bool:
    """False if the question gets nothing, or asks only for the list of books, a named place or an earlier source."""
    return any(part.kind not in (Kind.CATALOGUE, Kind.READ) and not part.anchor for part in plan.parts)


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
    index = planner.index.bounded(by_rules.bounds)
    heading, books = "The library's books:", books_in_scope(index, _BOOKS_LISTED)
    if not with_titles:
        heading, books = (
            f"The library's books are in these languages: {', '.join(languages_in_scope(index))}.",
            (),
        )
    elif not books:
        ids = [book.id for part in by_rules.parts for book in part.books[: _LIKELY_BOOKS_LISTED // 2]]
        ids += likely_books(index, by_rules.question, find_mentions(index, by_rules.question))[1]
        heading = "The library is large. These of its books seem nearest, and you may name others:"
        books = books_by_id(index, list(dict.fromkeys(ids))[:_LIKELY_BOOKS_LISTED])
    lines = sorted(_as_json({"title": book.title, "author": book.author, "language": book.language}) for book in books)
    turns = [
        _as_json(
            {"user": turn.question[:MAX_QUESTION_CHARACTERS], "assistant": first_tokens(turn.answer, _TOKENS_OF_A_TURN)}
        )
        for turn in history[len(history) - min(by_rules.turns_in_bounds, _TURNS_SHOWN, len(history)) :]
    ]
    return prompt.format_messages(
        books="\n".join([heading, *lines]),
        history="\n".join(["", "The conversation so far:", *turns, ""]) if turns else "",
        question=_as_json(question),
        limit=f"\n- Write nothing, even from memory, past the user's limit: {_as_json(by_rules.limit)}."
        * bool(by_rules.limit),
    )


def read_plan(reply: str) -> WrittenPlan:
    return read_json(reply, WrittenPlan)


def as_intent(planner: Planner, parsed: Intent, written: WrittenPlan) -> Intent:
    """The model's reading, for a planner that has the parsed limits. It can add only what the message has."""
    asks = tuple(_ask(planner, parsed, each, is_alone=len(written.parts) == 1) for each in written.parts)
    places = [place for found in find_places(parsed.message) for place in found.places]
    limit = place_of(written.up_to).end.steps if written.up_to else None
    limits = tuple(Limit(each) for each in places if each.end.steps == limit)
    said = set(words(parsed.message))
    unwanted = [each for each in written.exclude if said & {*words(each)[-1:]} and books_called(planner.index, each)]
    excluded = parsed.excluded or (() if parsed.opposed else tuple(unwanted))
    return replace(
        parsed,
        message=written.question or parsed.message,
        asks=asks,
        limits=() if parsed.limits else limits,
        lifted=None,
        excluded=excluded,
        is_reworded=True,
    )


def _ask(planner: Planner, parsed: Intent, written: _WrittenPart, *, is_alone: bool) -> Ask:
    hints = tuple(each[:MAX_QUESTION_CHARACTERS] for each in written.hints if each)[:_MOST_HINTS]
    own = parsed.asks[0] if is_alone and len(parsed.asks) == 1 else None
    if own and (own.kind is not Kind.PASSAGES or own.places):  # The model's form has no room for these.
        return replace(own, hints=hints)
    for name in (each for each in written.books if each and not books_called(planner.index, each)):
        warn(Notice("book_unknown", f"The model thought of “{name[:100]}”, and no such book is among those searched."))
    # Where the model names books, a title or an author that the user named still comes first.
    text = f"{written.search} ({own.text})" if own and written.books else written.search
    places = (place_of(written.place),) if written.place and find_places(parsed.message) else ()
    return Ask(text, written.search, books=tuple(written.books), places=places, hints=hints)


def _as_json(value: object) -> str:
    """One line, so that no title or question can pose as part of the instructions."""
    return json.dumps(value, ensure_ascii=False)
