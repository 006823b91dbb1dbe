"""The sources of an answer, each with its matches marked in the chapter around them."""

from collections.abc import Iterator, Sequence

from htpy import Element, Node, b, details, div, h2, i, mark, p, section, span, summary

from alexandria_li import RAGResult
from alexandria_li.text.words import counted
from alexandria_li.types import Citation, NodeFields, Result

from ..conversation import Turn
from .parts import facts, note, page_of, read_button, trail

_UNFOLDED = 8
_MARGIN_CHARACTERS = 400
_ROLES = {
    "matches": "Matches",
    "chapter_context": "Chapter context",
    "siblings": "Siblings",
    "summaries": "Summaries",
}
_LEGACY = "This is a legacy chunk, which has no chapter context. Ingest its book again to get that."
_NO_PARENT = "Extended context unavailable for this result"
_SUMMARY = "This is a summary, and not a passage of the book."


def sources(turns: Sequence[Turn], *, show_hierarchy: bool) -> Node:
    """Those of every turn, since any citation may be followed. The last turn's are in view."""
    if not turns:
        return p(".placeholder")["The sources of each answer appear here."]
    return [
        section(".sources", data_sources=index, hidden=turn is not turns[-1])[
            h2["Sources", span(".meta")[turn.question]],
            _listing(turn.result, show_hierarchy) if turn.result and turn.result.citations else None,
        ]
        for index, turn in enumerate(turns)
    ]


def _listing(result: RAGResult, show_hierarchy: bool) -> Iterator[Node]:
    yield _budget(result)
    accordions = [_source(source, result, show_hierarchy) for source in result.citations]
    yield accordions[:_UNFOLDED]
    if tail := accordions[_UNFOLDED:]:
        yield details(".tail")[summary[counted(len(tail), "more source")], tail]


def _budget(result: RAGResult) -> Element:
    ceiling = result.budget["max_tokens"]
    spent = {role: tokens for role in _ROLES if (tokens := result.budget.get(role))}
    return div(".budget")[
        div(".bar")[[i(class_=role, style=f"width: {tokens / ceiling:.1%}") for role, tokens in spent.items()]],
        p(".meta")[
            [span[i(class_=role), f"{_ROLES[role]} {tokens:,}"] for role, tokens in spent.items()],
            span(".total")[f"{result.total_context_tokens:,} of {ceiling:,} tokens"],
        ],
    ]


def _source(source: Citation, result: RAGResult, show_hierarchy: bool) -> Element:
    matches = [match for match in result.results if match["citation"] == source["number"]]
    chapter = next((each for each in result.parent_chunks if each["id"] == source["parent_id"]), None)
    relevance = "context" if source["score"] is None else f"{source['score']:.2f}"
    return details(".source", data_source=source["number"], open=source["number"] == 1)[
        summary[
            span(".cite")[source["number"]],
            span(".name")[
                b["Summary of " if source["kind"] == "summary" else "", source["book_title"] or "Untitled"],
                span(".meta")[facts(trail(source), page_of(source))],
            ],
            span(".relevance", title="Relevance, from 0 to 1")[relevance],
        ],
        p(".meta")[facts(source["author"], source["domain"], _passages(source))],
        _remark(source, chapter, result),
        div(
            class_=["prose", "excerpt", {"code": bool(chapter and chapter.get("is_runbook"))}],
            dir="auto",
            tabindex=0,
        )[
            _in_chapter(source, matches, chapter["full_text"])
            if chapter and show_hierarchy
            else _alone(source, matches)
        ],
        _siblings(matches) if show_hierarchy else None,
        _read_on(source, matches, chapter, result),
    ]


def _passages(source: Citation) -> str | None:
    if not source["sequence_range"]:
        return None
    first, last = (index + 1 for index in source["sequence_range"])
    return f"passage {first}" if first == last else f"passages {first}–{last}"


def _has_lost_its_chapter(source: Citation, chapter: NodeFields | None, result: RAGResult) -> bool:
    return source["kind"] == "passages" and chapter is None and result.context_mode != "precise"


def _remark(source: Citation, chapter: NodeFields | None, result: RAGResult) -> Node:
    if _has_lost_its_chapter(source, chapter, result):
        return note(_NO_PARENT, "warning")
    remark = {"legacy": _LEGACY, "summary": _SUMMARY}.get(source["kind"])
    return note(remark) if remark else None


def _read_on(source: Citation, matches: Sequence[Result], chapter: NodeFields | None, result: RAGResult) -> Node:
    if not source["parent_id"] or _has_lost_its_chapter(source, chapter, result):
        return None
    spot: Result | Citation = matches[0] if matches else source
    return read_button("Read the whole chapter from here", source["parent_id"], spot.get("start"), spot.get("end"))


def _alone(source: Citation, matches: Sequence[Result]) -> Node:
    if source["kind"] != "passages" or not matches:
        return str(source["text"])
    ordered = sorted(matches, key=lambda match: match.get("sequence_index", 0))
    return [div[_marked(match["text"].strip(), match, matches)] for match in ordered]


def _in_chapter(source: Citation, matches: Sequence[Result], text: str) -> Iterator[Node]:
    """The run as the model saw it, between dimmed margins of the text that it did not see."""
    position, end = source["start"] or 0, source["end"] or 0
    before, after = (
        text[max(position - _MARGIN_CHARACTERS, 0) : position],
        text[end : end + _MARGIN_CHARACTERS],
    )
    yield span(".margin")[f"… {before.split(' ', 1)[-1]}" if position > _MARGIN_CHARACTERS else before]
    for match in sorted((each for each in matches if "start" in each), key=lambda each: each["start"]):
        first, last = max(match["start"], position), min(match["end"], end)
        yield [text[position:first], _marked(text[first:last], match, matches)]
        position = last
    yield text[position:end]
    yield span(".meta")[" [truncated] "] if source["truncated"] else None
    yield span(".margin")[f"{after.rsplit(' ', 1)[0]} …" if end + _MARGIN_CHARACTERS < len(text) else after]


def _marked(text: str, match: Result, matches: Sequence[Result]) -> Node:
    words = text.rstrip()
    style = {"best": match is matches[0]}
    return [mark(class_=style, title=f"Relevance {match['score']:.2f}")[words], text[len(words) :]]


def _siblings(matches: Sequence[Result]) -> Node:
    """Those of the best match that has any. The others' are in the excerpt too."""
    match = next((each for each in matches if each["siblings"]), None)
    if match is None:
        return None
    return details(".siblings", open=True)[
        summary[f"Surrounding passages ({len(match['siblings'])})"],
        div(".excerpt", tabindex=0)[
            [
                div(".sibling")[
                    p(".meta")[
                        "Before" if sibling["sequence_index"] < match["sequence_index"] else "After",
                        f" · passage {sibling['sequence_index'] + 1}",
                    ],
                    div(".prose", dir="auto")[sibling["text"].strip()],
                ]
                for sibling in match["siblings"]
            ]
        ],
    ]
