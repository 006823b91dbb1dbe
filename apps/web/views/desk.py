"""The History and Notes tabs."""

from collections.abc import Sequence

from htpy import Element, Node, a, details, div, figcaption, figure, h2, input, li, p, span, summary, textarea, ul

from alexandria_li import Conversation, Deleted, Note
from alexandria_li.display import STYLES, counted, local_time
from alexandria_li.types import Highlight

from .answers import answer_html, conversation_link
from .parts import action, address, calibre_button, facts, note, read_button, sheet, show_button
from .quotations import checks
from .reader import place_figure, scrolling
from .surveys import rows_table

_MOST_LISTED = 200


def conversation_list(conversations: Sequence[Conversation], *, is_search: bool) -> Node:
    if not conversations:
        return p(".placeholder")["No conversation matches." if is_search else "Your conversations will be kept here."]
    return [ul(".history")[[_conversation(each) for each in conversations[:_MOST_LISTED]]], _rest(conversations)]


def _conversation(conversation: Conversation) -> Element:
    here = ("conversations", conversation.id)
    title = input(name="title", value=conversation.title, aria_label="Title", required=True)
    return li[
        span(".name")[
            conversation_link(conversation),
            span(".meta")[
                facts(local_time(conversation.updated_at)[:10], counted(conversation.turn_count, "question"))
            ],
        ],
        div(".tools")[
            details[summary["Rename…"], action("Rename", address(*here, "title"), title, refresh="conversations")],
            action("Delete", address(*here, "delete"), refresh="conversations transcript"),
        ],
    ]


def undo_offer(deleted: Sequence[Deleted], pane: str) -> Node:
    undo = action("Undo", address("deleted", pane, undo=True), refresh=f"{pane} transcript")
    dismiss = action("Dismiss", address("deleted", pane), refresh=pane)
    return bool(deleted) and div(".note.tools", role="status")[f"Deleted: {deleted[-1].title}", undo, dismiss]


def note_list(notes: Sequence[Note], words: str) -> Node:
    if not notes:
        empty = "No note matches." if words.strip() else "Keep an answer or a passage, and it appears here."
        return [h2["Notes"], p(".placeholder")[empty]]
    exports = [
        a(href=address("notes.md", style=each, words=words), download=True)[name] for each, name in STYLES.items()
    ]
    return [
        h2["Notes"],
        p(".tools.meta")["Export as Markdown, with a bibliography in", exports],
        [_note(each, show_button("Edit…", address("notes", each.id), "reader")) for each in notes[::-1][:_MOST_LISTED]],
        _rest(notes),
    ]


def note_editor(kept: Note) -> Node:
    remark = textarea(name="remark", rows=3, aria_label="Remark", placeholder="Your remark", autofocus=True)[
        kept.remark
    ]
    return sheet(
        "Kept in your notes",
        local_time(kept.kept_at)[:10],
        div(".scrolling", tabindex=0)[_note(kept, None)],
        action("Save the remark", address("notes", kept.id, "remark"), remark, refresh="notes"),
        action("Delete the note", address("notes", kept.id, "delete"), refresh="notes"),
    )


def _note(kept: Note, edit: Node) -> Element:
    remark = kept.remark if edit else ""
    if kept.question is None:
        (excerpt,) = kept.excerpts
        read = excerpt.parent_id and read_button(
            "Read it in its chapter", excerpt.parent_id, excerpt.start, excerpt.end
        )
        return place_figure(excerpt.label, excerpt.text, edit, read, calibre_button(excerpt.link), remark=remark)
    cited = [
        details[summary[f"[{each.number}] {each.label}"], div(".prose.excerpt", dir="auto")[each.text]]
        for each in kept.excerpts
    ]
    return figure(".place")[
        figcaption[kept.question],
        rows_table(kept.rows, None),
        div(".answer", dir="auto")[answer_html(kept.answer, None)],
        checks(kept.quotations, kept.invalid_citations, None),
        div(".meta")[cited],
        bool(remark) and p(".remark", dir="auto")[remark],
        div(".tools")[edit],
    ]


def highlight_list(highlights: Sequence[Highlight], warnings: Sequence[str], *, is_search: bool) -> Node:
    empty = "No highlight matches." if is_search else "What you highlight in Calibre's viewer appears here."
    return [h2["Highlights"], _highlights(highlights, warnings, empty)]


def highlights_page(title: str, highlights: Sequence[Highlight], warnings: Sequence[str]) -> Node:
    return sheet("Highlights", title, scrolling(_highlights(highlights, warnings, "Calibre has none for this book.")))


def _highlights(highlights: Sequence[Highlight], warnings: Sequence[str], empty: str) -> Node:
    def listed(each: Highlight) -> Element:
        find = show_button(
            "Find it here", address("quotation", words=each["text"][:500], book=each["book_id"]), "reader"
        )
        return place_figure(each["label"], each["text"], find, calibre_button(each["link"]), remark=each["note"])

    shown = list(map(listed, highlights[:_MOST_LISTED])) or p(".placeholder")[empty]
    return [[note(warning, "warning") for warning in warnings], shown, _rest(highlights)]


def _rest(items: Sequence[object]) -> Node:
    rest = len(items) - _MOST_LISTED
    return rest > 0 and p(".meta")[f"… and {rest:,} more. Search to find them."]
