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

from alexandria_li import RAGResult, find_citations
from alexandria_li.answers.citations import describe_invalid
from alexandria_li.desk.markdown import ENDINGS, VERDICTS
from alexandria_li.desk.records import Conversation, Turn
from alexandria_li.retrieval.runs import with_table_header
from alexandria_li.text.words import counted
from alexandria_li.types import Citation, QuotationCheck, QuotePlace

from .parts import action, address, facts, note, read_button
from .sources import best_of

_TONES = {"verified": "good", "found_elsewhere": "warning", "not_found": "error"}
_PASSAGES_SHOWN = 3
_RECENT_SHOWN = 5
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


def checks(quotations: Sequence[QuotationCheck], invalid_citations: Sequence[int], source_count: int | None) -> Node:
    def verdict(index: int, check: QuotationCheck) -> Element:
        number, near = check["citation"], check.get("nearest")
        return li(class_=_TONES[check["status"]], data_quotation=index, data_words=check["text"])[
            span(".verdict")[VERDICTS[check["status"]]],
            f" “{check['text']}” ",
            _cite(number, source_count) if number else None,
            check["status"] == "found_elsewhere" and span(".meta")[" ", _place(check)],
            div(".meta")[f"The nearest wording is “{near['text']}”, in ", _place(near)] if near else None,
        ]

    verdicts = [verdict(*each) for each in enumerate(quotations)]
    if invalid_citations:
        cited = f" The answer cites {describe_invalid(invalid_citations)}."
        verdicts.append(li(".error")[span(".verdict")["✗ No such source"], cited])
    return ul(".checks")[verdicts] if verdicts else None


def _under_way(turn: Turn) -> Iterator[Node]:
    yield ol(".steps.meta")[[li[step] for step in turn.steps]] if turn.steps else None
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
    if result and turn.answer:
        yield div(".answer", dir="auto")[answer_html(turn.answer, len(result.citations))]
    yield note(turn.error, "error") if turn.error else None
    yield note(ENDINGS[turn.state]) if turn.state in ENDINGS else None
    if result is None:
        return
    count = len(result.citations)
    if not turn.answer:
        yield [_passage(source, result) for source in result.citations[:_PASSAGES_SHOWN]]
    yield checks(result.quotations, result.invalid_citations, count)
    yield [note(warning, "warning") for warning in result.warnings]
    yield note(_HOW_TO_GET_ANSWERS) if count and not has_llm else None
    yield p(".meta")[result.searched_for] if result.searched_for else None
    keep = address("notes", "turn", conversation=turn.conversation_id, turn=turn.id)
    yield div(".tools.meta")[
        span[facts(result.context_mode.capitalize(), *turn.filters, result.spent)],
        bool(count) and button(".link", type="button", data_cite=1)[counted(count, "source")],
        bool(turn.answer) and action("Keep this answer", keep, into="reader"),
    ]


def _passage(source: Citation, result: RAGResult) -> Element:
    text = with_table_header(source["lead"] or best_of(source, result)["text"], source)
    return figure(".passage")[
        figcaption[_cite(source["number"], len(result.citations)), " ", source["label"]],
        blockquote(".prose", dir="auto")[re.sub(r"\n\s*\n", "\n", text.strip())],
    ]


def _place(place: QuotationCheck | QuotePlace) -> Node:
    if not place["parent_id"]:
        return str(place["label"])
    return read_button(place["label"], place["parent_id"], place["start"], place["end"])


def _cite(number: int, source_count: int | None) -> Element:
    if source_count is None:
        return span(".cite")[number]
    if not 1 <= number <= source_count:
        return span(".cite.missing", title="There is no such source")[number]
    return button(".cite", type="button", data_cite=number, aria_label=f"Source {number}")[number]


def _render_text(_renderer: Any, tokens: Sequence[Any], index: int, _options: Any, env: dict[str, int | None]) -> str:
    text, position, parts = tokens[index].content, 0, []
    for start, end, numbers in find_citations(text):
        parts += [escape(text[position:start]), *(str(_cite(number, env["source_count"])) for number in numbers)]
        position = end
    return "".join(parts) + escape(text[position:])


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["image", "link", "autolink", "reference"])
_MARKDOWN.add_render_rule("text", _render_text)
