"""The sources of an answer, each with its matches marked in the chapter around them."""

from collections.abc import Iterator, Sequence

from htpy import Element, Node, b, button, details, div, h2, i, p, section, span, summary

from alexandria_li import RAGResult, Turn, find_words
from alexandria_li.display import counted, footnotes_of
from alexandria_li.types import Citation, Highlight, NodeFields, QuotationCheck, Result

from .marks import Mark, highlight_marks, marked
from .parts import action, address, calibre_button, facts, note, page_of, read_button, show_button, trail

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


def sources(turn: Turn, highlights: Sequence[Highlight]) -> Node:
    result = turn.result
    listing: Node = None
    if result and result.citations:
        accordions = [_source(source, turn, result, highlights) for source in result.citations]
        tail = accordions[_UNFOLDED:]
        folded = bool(tail) and details(".tail")[summary[counted(len(tail), "more source")], tail]
        listing = [_budget(result), accordions[:_UNFOLDED], folded]
    return section(".sources")[h2["Sources", span(".meta")[turn.question]], listing]


def best_of(source: Citation, result: RAGResult) -> Citation:
    """The source, narrowed to its lead, or else to its best match."""
    for start, end in _lead(source, source["text"]) if source["start"] is not None else ():
        at = source["start"] or 0
        return source | {"text": source["text"][start:end], "start": at + start, "end": at + end}
    matches = _matches(source, result)
    if not matches or source["kind"] != "passages":
        return source
    return source | {"text": matches[0]["text"], "start": matches[0].get("start"), "end": matches[0].get("end")}


def _lead(source: Citation, text: str) -> Sequence[tuple[int, int]]:
    lead = (source["lead"] or "").strip()
    return [(at, at + len(lead))] if lead and (at := text.find(lead)) >= 0 else []


def _matches(source: Citation, result: RAGResult) -> list[Result]:
    return [match for match in result.results if match["citation"] == source["number"]]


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


def _source(source: Citation, turn: Turn, result: RAGResult, highlights: Sequence[Highlight]) -> Element:
    matches = _matches(source, result)
    own = [each for each in highlights if each["book_id"] == source["book_id"]]
    chapter = next((each for each in result.parent_chunks if each["id"] == source["parent_id"]), None)
    relevance = "context" if source["score"] is None else f"{source['score']:.2f}"
    is_editors = source["voice"] == "editor"
    return details(".source", data_source=source["number"], open=source["number"] == 1)[
        summary[
            span(".cite")[source["number"]],
            span(".name")[
                b["Summary of " if source["kind"] == "summary" else "", source["book_title"] or "Untitled"],
                span(".meta")[facts(trail(source), page_of(source))],
            ],
            span(".relevance", title="Relevance, from 0 to 1")[relevance],
        ],
        p(".meta")[facts(source["author"], source["domain"], _passages(source), is_editors and "an editor's words")],
        _remark(source, chapter, result),
        div(class_=["prose", "excerpt", {"code": bool(chapter and chapter.get("is_runbook"))}], dir="auto", tabindex=0)[
            source.get("table_header"),
            _in_chapter(source, result, chapter, own) if chapter else _alone(source, result, own),
        ],
        [p(".meta", dir="auto")[each] for each in footnotes_of(source["text"], source)],
        _siblings(matches),
        _tools(source, turn, result, chapter),
    ]


def _tools(source: Citation, turn: Turn, result: RAGResult, chapter: NodeFields | None) -> Iterator[Node]:
    """A row for the source, and one for each quotation in it. The page shows that of the citation that was followed."""
    conversation, is_readable = turn.conversation_id, not _has_lost_its_chapter(source, chapter, result)
    spots: dict[int | str, Citation | QuotationCheck] = {"": best_of(source, result)}
    for index, check in enumerate(result.quotations):
        if check["citation"] == source["number"] and check["parent_id"]:
            spots[index] = check
    for key, spot in spots.items():
        node, start, end = spot["parent_id"], spot["start"], spot["end"]
        keep = address("notes", "turn", conversation=conversation, turn=turn.id, source=source["number"])
        like = [address("similar", each["id"], conversation=conversation) for each in _matches(source, result)]
        if node and end and is_readable:
            keep = keep if key == "" else address("notes", "passage", node=node, start=start, end=end)
            like = [address("similar", node, start=start, end=end, conversation=conversation)]
        yield div(".tools", data_spot=str(key), hidden=key != "")[
            button(".link.back", type="button", data_back=True)["‹ Back to the answer"],
            node and is_readable and read_button("Read the whole chapter", node, start, end, conversation),
            bool(like) and show_button("Where else?", like[0], "reader"),
            action("Keep", keep, into="reader"),
            calibre_button(spot.get("link") or source["link"]),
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


def _alone(source: Citation, result: RAGResult, highlights: Sequence[Highlight]) -> Node:
    """With no chapter for offsets to count in, each thing that is marked is found by its words."""
    text = source["text"]
    matches = _matches(source, result) if source["kind"] == "passages" else []
    spans = [(at := text.find(words := each["text"].strip()), at + len(words) if at >= 0 else at) for each in matches]
    quoted = [
        Mark(*span, "quoted", quotation=index)
        for index, check in enumerate(result.quotations)
        if check["citation"] == source["number"]
        for span in find_words(check["text"], text)[:1]
    ]
    lead = (Mark(*each, "lead") for each in _lead(source, text))
    marks = [*_match_marks(matches, spans), *lead, *quoted, *highlight_marks(text, (), highlights)]
    return marked(text, 0, len(text), marks)


def _in_chapter(source: Citation, result: RAGResult, chapter: NodeFields, highlights: Sequence[Highlight]) -> Node:
    """The run as the model saw it, between dimmed margins of the text that it did not see."""
    text, start, end = chapter["full_text"], source["start"] or 0, source["end"] or 0
    matches = [each for each in _matches(source, result) if "start" in each]
    spans = [(each["start"], each["start"] + len(each["text"].rstrip())) for each in matches]
    quoted = [
        Mark(check["start"], check["end"] or 0, "quoted", quotation=index)
        for index, check in enumerate(result.quotations)
        if check["parent_id"] == chapter["id"] and check["start"] is not None
    ]
    marks = [*_match_marks(matches, spans), *quoted, *highlight_marks(text, chapter.get("breadcrumbs", ()), highlights)]
    marks += (Mark(start + first, start + last, "lead") for first, last in _lead(source, text[start:end]))
    before, after = text[max(start - _MARGIN_CHARACTERS, 0) : start], text[end : end + _MARGIN_CHARACTERS]
    return [
        span(".margin")[f"… {before.split(' ', 1)[-1]}" if start > _MARGIN_CHARACTERS else before],
        marked(text, start, end, marks),
        span(".meta")[" [truncated] "] if source["truncated"] else None,
        span(".margin")[f"{after.rsplit(' ', 1)[0]} …" if end + _MARGIN_CHARACTERS < len(text) else after],
    ]


def _match_marks(matches: Sequence[Result], spans: Sequence[tuple[int, int]]) -> Iterator[Mark]:
    for match, (start, end) in zip(matches, spans, strict=True):
        yield Mark(start, end, "best" if match is matches[0] else "match", f"Relevance {match['score']:.2f}")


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
