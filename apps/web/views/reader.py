"""What opens over the page: a whole chapter at one spot, and lists of places to read."""

from collections.abc import Sequence

from htpy import Element, Node, blockquote, button, div, figcaption, figure, mark, p, span

from alexandria_li.types import ChapterEntry, Highlight, NodeFields, QuotePlace, SimilarPassage

from .marks import Mark, highlight_marks, marked
from .parts import action, address, calibre_button, facts, note, read_button, sheet, show_button


def chapter_page(
    chapter: NodeFields,
    chapters: Sequence[ChapterEntry],
    start: int,
    end: int,
    highlights: Sequence[Highlight],
    link: str | None,
) -> Node:
    by_index = {each["section_index"]: each for each in chapters}

    def turn_to(step: int, wording: str) -> Node:
        other = by_index.get(chapter.get("section_index", 0) + step)
        return read_button(wording.format(other["section_name"]), other["id"]) if other else span

    marks = [
        Mark(start, end, "best"),
        *highlight_marks(chapter["full_text"], chapter.get("breadcrumbs", ()), highlights),
    ]
    keep = button(".link", type="button", data_keep=address("notes", "passage", node=chapter["id"]))[
        "Keep the selection"
    ]
    tools = div(".tools")[keep, calibre_button(link)]
    return sheet(*_names(chapter), _text(chapter, marks), turn_to(-1, "‹ {}"), tools, turn_to(1, "{} ›"))


def kept_chapter_page(chapter: NodeFields, start: int, end: int) -> Node:
    remark = note("Its book has changed or gone. This is the chapter as it was when you asked.")
    return sheet(*_names(chapter), _text(chapter, [Mark(start, end, "best")]), remark)


def similar_page(passages: Sequence[SimilarPassage], warnings: Sequence[str]) -> Node:
    def listed(passage: SimilarPassage) -> Element:
        return place_figure(
            facts(passage["label"], passage.get("author"), f"similarity {passage['similarity']:.2f}"),
            passage["text"].strip(),
            read_button("Read it in its chapter", passage["id"]) if passage.get("parent_id") else None,
            action("Keep", address("notes", "passage", node=passage["id"]), into="reader"),
            calibre_button(passage["link"]),
        )

    shown = [*(note(each, "warning") for each in warnings), *map(listed, passages)]
    found = shown or p(".placeholder")["The library has no other book."]
    return sheet("Where else this is said", "The nearest passages in other books", scrolling(found))


def quotation_page(words: str, places: Sequence[QuotePlace], warnings: Sequence[str], total: int, of_all: str) -> Node:
    def listed(place: QuotePlace) -> Element:
        chapter, start, end = place["parent_id"], place["start"], place["end"]
        return place_figure(
            facts(place["label"], place["author"], not place["exact"] and "not exact"),
            [place["before"], mark(".best")[place["text"]], place["after"]],
            chapter and read_button("Read it in its chapter", chapter, start, end),
            chapter and action("Keep", address("notes", "passage", node=chapter, start=start, end=end), into="reader"),
            calibre_button(place["link"]),
        )

    if not places:
        return sheet("Not found", words, scrolling(p(".placeholder")["Nothing in the library is worded like that."]))
    title = "Where these words stand" if places[0]["exact"] else "Not found. These are the closest wordings"
    more = total > len(places) and p[show_button(f"See all {total:,} places", of_all, "reader")]
    return sheet(title, words, scrolling([[note(each, "warning") for each in warnings], more, [*map(listed, places)]]))


def place_figure(caption: str, text: Node, *tools: Node, remark: str = "") -> Element:
    return figure(".place")[
        figcaption[caption],
        blockquote(".prose", dir="auto")[text],
        bool(remark) and p(".remark", dir="auto")[remark],
        div(".tools")[tools],
    ]


def scrolling(content: Node) -> Element:
    return div(".scrolling", tabindex=0, autofocus=True)[content]


def _names(chapter: NodeFields) -> tuple[str, str]:
    return chapter.get("section_name", ""), facts(chapter.get("book_title"), chapter.get("author"))


def _text(chapter: NodeFields, marks: Sequence[Mark]) -> Element:
    text, style = chapter["full_text"], {"code": bool(chapter.get("is_runbook"))}
    return div(class_=["prose", "scrolling", style], dir="auto", tabindex=0, autofocus=True)[
        marked(text, 0, len(text), marks)
    ]
