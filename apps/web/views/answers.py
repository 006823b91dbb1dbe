"""The conversation: each question, its answer, and what the checks made of it."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from htpy import (
    Element,
    Node,
    a,
    article,
    blockquote,
    button,
    code,
    details,
    div,
    figcaption,
    figure,
    h2,
    h3,
    li,
    ol,
    p,
    span,
    summary,
    ul,
)
from markdown_it import MarkdownIt
from markupsafe import Markup

from alexandria_li import Conversation, RAGResult, Survey, Turn, find_citations
from alexandria_li.display import ENDINGS, counted, footnotes_of, in_words, with_table_header
from alexandria_li.types import Citation, SurveyOrder

from .drafts import claims
from .parts import action, address, cite, facts, note, show_button
from .quotations import checks
from .sources import best_of
from .surveys import rows_table

_PASSAGES_SHOWN = 3
_RECENT_SHOWN = 5
_EXPORTS = (("csv", "Export as CSV"), ("md", "Export as Markdown"))
_HOW_TO_GET_ANSWERS = (
    "For a written answer, set ",
    code["OPENROUTER_API_KEY"],
    ", or ",
    code["ALEXANDRIA_LLM_BASE_URL"],
    " for a local model, and start the server again.",
)


def turn_view(turn: Turn, *, is_running: bool, has_llm: bool) -> Element:
    return article(
        class_=["turn", {"running": is_running}],
        data_turn=address("conversations", turn.conversation_id, "turns", turn.id),
        data_searched=turn.result is not None,
    )[p(".question", dir="auto")[turn.question], _under_way(turn) if is_running else _ended(turn, has_llm)]


def welcome(conversations: Sequence[Conversation], *, is_empty: bool, has_llm: bool, is_shared: bool) -> Element:
    recent = [li[conversation_link(each)] for each in conversations[:_RECENT_SHOWN]]
    return div(".welcome")[
        h2["Your library is empty" if is_empty else "Ask your library"],
        p[
            "Open the Library tab to upload books, or to name a folder of them."
            if is_empty
            else "Questions of why and how work best. Every source can be opened at the very passage."
        ],
        not has_llm and note(["With no language model, you get the passages themselves. ", _HOW_TO_GET_ANSWERS]),
        is_shared and note("All who log in with the owner's password share these conversations and notes."),
        bool(recent) and [h3["Or go on with"], ul(".recent")[recent]],
    ]


def conversation_link(conversation: Conversation) -> Element:
    return a(href=f"?c={conversation.id}", data_conversation=conversation.id, dir="auto")[conversation.title]


def filters_in_force(filters: Sequence[tuple[str, str, str]], warnings: Sequence[str]) -> Node:
    """Each filter as a button that takes it out, after the one that leads to them all."""
    chips = [
        button(".chip", type="button", data_filter=name, data_value=value, aria_label=f"Take out the filter {meaning}")[
            span[meaning], " ×"
        ]
        for name, value, meaning in filters
    ]
    opener = button(".link", type="button", data_sidebar=True)["Filters and settings"]
    return [opener, chips or span(".meta")["All books"], [note(each, "warning") for each in warnings]]


def answer_html(answer: str, source_count: int | None) -> Markup:
    """A model's Markdown with no HTML, image or link. Each citation is a button, if there are sources to open."""
    return Markup(_MARKDOWN.render(answer, {"source_count": source_count}))


def survey_view(turn: Turn, result: RAGResult, order: SurveyOrder) -> Node:
    here = ("conversations", turn.conversation_id, "turns", turn.id)
    other, wording = ("score", "Best first") if order == "year" else ("year", "Sort by date")
    return [
        rows_table(Survey.of(result).sorted_by(order), len(result.citations)),
        div(".tools.meta")[
            show_button(wording, address(*here, "survey", order=other), f"rows-{turn.id}"),
            [a(href=address(*here, f"survey.{kind}", order=order), download=True)[name] for kind, name in _EXPORTS],
            result.coverage,
        ],
    ]


def _under_way(turn: Turn) -> Iterator[Node]:
    yield ol(".steps.meta")[[li[step] for step in turn.steps]] if turn.steps else None
    if turn.result and turn.result.rows:
        yield rows_table(turn.result.rows, len(turn.result.citations))
        if turn.result.estimate and not turn.answer:
            yield p(".meta")[f"Reading each book: about {in_words(turn.result.estimate)}."]
    if turn.result and turn.answer:
        yield div(".answer.streaming", dir="auto")[answer_html(turn.answer, len(turn.result.citations))]
    else:
        yield p(".working", role="status")["Writing…" if turn.result else "Searching…"]


def _ended(turn: Turn, has_llm: bool) -> Iterator[Node]:
    result = turn.result
    if turn.steps:
        yield details(".meta")[
            summary[counted(len(turn.steps), "step")], ol(".steps")[[li[each] for each in turn.steps]]
        ]
    if result and (result.rows or result.passed_over):
        yield div(id=f"rows-{turn.id}")[survey_view(turn, result, "score")]
    if result and turn.answer:
        yield div(".answer", dir="auto")[answer_html(turn.answer, len(result.citations))]
    yield note(turn.error, "error") if turn.error else None
    yield note(ENDINGS[turn.state]) if turn.state in ENDINGS else None
    if result is None:
        return
    count = len(result.citations)
    if not (turn.answer or result.rows or result.passed_over):
        yield [_passage(source, result) for source in result.citations[:_PASSAGES_SHOWN]]
    yield checks(result.quotations, result.invalid_citations, count)
    yield claims(result.claims)
    yield [note(warning, "warning") for warning in result.warnings]
    yield note(_HOW_TO_GET_ANSWERS) if count and not has_llm else None
    yield p(".meta")[result.searched_for] if result.searched_for else None
    if limit := result.plan["limit"]:
        lift = action("Lift it", address("conversations", turn.conversation_id, "lift"), refresh="transcript")
        yield div(".limit.tools")[span(".chip")[f"Spoiler limit: {limit}"], lift]
    keep = address("notes", "turn", conversation=turn.conversation_id, turn=turn.id)
    yield div(".tools.meta")[
        span[facts(result.context_mode.capitalize(), *turn.filters, turn.state == "finished" and result.spent)],
        bool(count) and button(".link", type="button", data_cite=1)[counted(count, "source")],
        bool(turn.answer or result.rows)
        and action(f"Keep this {'survey' if result.rows else 'answer'}", keep, into="reader"),
    ]


def _passage(source: Citation, result: RAGResult) -> Element:
    text = with_table_header(source["lead"] or best_of(source, result)["text"], source)
    return figure(".passage")[
        figcaption[cite(source["number"], len(result.citations)), " ", source["label"]],
        blockquote(".prose", dir="auto")[re.sub(r"\n\s*\n", "\n", text.strip())],
        [p(".meta", dir="auto")[each] for each in footnotes_of(text, source)],
    ]


def _render_text(_renderer: Any, tokens: Sequence[Any], index: int, _options: Any, env: dict[str, int | None]) -> str:
    text, position, parts = tokens[index].content, 0, []
    for start, end, numbers in find_citations(text):
        parts += [escape(text[position:start]), *(str(cite(number, env["source_count"])) for number in numbers)]
        position = end
    return "".join(parts) + escape(text[position:])


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["image", "link", "autolink", "reference"])
_MARKDOWN.add_render_rule("text", _render_text)
