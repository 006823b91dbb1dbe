"""The conversation: each question, its answer, and what the checks made of it."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from htpy import (
    Element,
    Node,
    article,
    blockquote,
    button,
    code,
    div,
    figcaption,
    figure,
    h2,
    li,
    p,
    span,
    ul,
)
from markdown_it import MarkdownIt
from markupsafe import Markup

from alexandria_li import RAGResult, find_citations
from alexandria_li.text.words import counted
from alexandria_li.types import Citation, QuotationCheck, Result

from ..conversation import Turn
from .parts import facts, note, page_of, read_button, trail

VERDICTS = {"verified": "✓ Verified", "found_elsewhere": "≈ Found elsewhere", "not_found": "✗ Not found"}

_TONES = {"verified": "good", "found_elsewhere": "warning", "not_found": "error"}
_PASSAGES_SHOWN = 3
_HOW_TO_GET_ANSWERS = (
    "For a written answer, set ",
    code["OPENROUTER_API_KEY"],
    ", or ",
    code["ALEXANDRIA_LLM_BASE_URL"],
    " for a local model, and start the server again.",
)


def transcript(turns: Sequence[Turn], *, has_llm: bool) -> Node:
    return [
        article(".turn", data_turn=index)[p(".question", dir="auto")[turn.question], _reply(turn, has_llm)]
        for index, turn in enumerate(turns)
    ]


def welcome(*, is_empty: bool, has_llm: bool) -> Element:
    return div(".welcome")[
        h2["Your library is empty" if is_empty else "Ask your library"],
        p[
            "Open the Library tab to upload books, or to name a folder of them."
            if is_empty
            else "Questions of why and how work best. Every source can be opened at the very passage."
        ],
        not has_llm and note(["With no language model, you get the passages themselves. ", _HOW_TO_GET_ANSWERS]),
    ]


def answer_html(answer: str, source_count: int) -> Markup:
    """A model's Markdown with no HTML, image or link, and with each citation as a button."""
    return Markup(_MARKDOWN.render(answer, {"source_count": source_count}))


def _reply(turn: Turn, has_llm: bool) -> Iterator[Node]:
    result = turn.result
    if result and turn.answer:
        text = answer_html(turn.answer, len(result.citations))
        yield div(class_=["answer", {"streaming": turn.is_running}], dir="auto")[text]
    elif turn.is_running:
        yield p(".working", role="status")["Writing…" if result else "Searching…"]
    if turn.is_running:
        return
    if turn.error:
        yield note(turn.error, "error")
    if turn.was_stopped:
        yield note("Stopped.")
    if result is None:
        return
    if not turn.answer:
        yield [_passage(source, result) for source in result.citations[:_PASSAGES_SHOWN]]
    yield _checks(result)
    yield [note(warning, "warning") for warning in result.warnings]
    if result.citations and not has_llm:
        yield note(_HOW_TO_GET_ANSWERS)
    filters = turn.preferences.filters
    yield p(".meta")[
        facts(result.context_mode.capitalize(), filters and f"only in {', '.join(filters)}"),
        bool(result.citations)
        and [" · ", button(".link", type="button", data_cite=1)[counted(len(result.citations), "source")]],
    ]


def _passage(source: Citation, result: RAGResult) -> Element:
    matches = [match for match in result.results if match["citation"] == source["number"]]
    best: Result | Citation = matches[0] if matches else source
    title = source["book_title"] or "Untitled"
    place = facts(title, trail(best), page_of(best)) if source["kind"] == "passages" else source["label"]
    return figure(".passage")[
        figcaption[_cite(source["number"], len(result.citations)), " ", place],
        blockquote(".prose", dir="auto")[re.sub(r"\n\s*\n", "\n", best["text"].strip())],
    ]


def _checks(result: RAGResult) -> Node:
    quotations = [
        li(class_=_TONES[quotation["status"]])[
            span(".verdict")[VERDICTS[quotation["status"]]],
            f" “{quotation['text']}” ",
            _cite(quotation["citation"], len(result.citations)) if quotation["citation"] else None,
            quotation["status"] == "found_elsewhere" and span(".meta")[" ", _place(quotation)],
        ]
        for quotation in result.quotations
    ]
    invalid = [
        li(".error")[span(".verdict")["✗ No such source"], f" The answer cites [{number}]."]
        for number in result.invalid_citations
    ]
    return ul(".checks")[quotations, invalid] if quotations or invalid else None


def _place(quotation: QuotationCheck) -> Node:
    if not quotation["parent_id"]:
        return str(quotation["label"])
    return read_button(quotation["label"], quotation["parent_id"], quotation["start"], quotation["end"])


def _cite(number: int, source_count: int) -> Element:
    if not 1 <= number <= source_count:
        return span(".cite.missing", title="There is no such source")[number]
    return button(".cite", type="button", data_cite=number, aria_label=f"Source {number}")[number]


def _render_text(_renderer: Any, tokens: Sequence[Any], index: int, _options: Any, env: dict[str, int]) -> str:
    text, position, parts = tokens[index].content, 0, []
    for start, end, numbers in find_citations(text):
        parts += [escape(text[position:start]), *(str(_cite(number, env["source_count"])) for number in numbers)]
        position = end
    return "".join(parts) + escape(text[position:])


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["image", "link", "autolink", "reference"])
_MARKDOWN.add_render_rule("text", _render_text)
