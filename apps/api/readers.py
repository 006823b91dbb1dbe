"""What a reading program says of itself in its messages: which book is open, and which words are selected."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from alexandria_li import AlexandriaError, Library, UsageError
from alexandria_li.display import holds_words, title_forms
from alexandria_li.types import QuotePlace

from ..listing import ListedBook, all_books

# Calibre's viewer, and then KOReader's assistant. Each takes the whole of what the program has added.
_OPEN_BOOK = re.compile(r"(?:I am currently reading the book: |I'm reading something titled ')(.*)")
_SELECTIONS = (
    re.compile(r"[-\s]*Text to analyze: (?P<words>.*)", re.DOTALL),
    re.compile(r"I have selected the following text from this book:(?P<words>.*)", re.DOTALL),
    re.compile(r"I have a question about the following highlighted text: `*(?P<words>.*?)(?:```.*)?\Z", re.DOTALL),
)
_QUESTION_AFTER_THE_BOOK = re.compile(r".*?the question is: ", re.DOTALL)
_UNASKED = "Explain this passage."
_MOST_SELECTED, _WORDS_TO_PLACE, _MOST_TO_PLACE = 4000, 12, 150  # Characters, words, and characters again.
_MOST_PLACES = 200


@dataclass
class Chat:
    """A client's messages, as the arguments of a question."""

    question: str
    history: list[dict[str, str]]
    options: dict[str, Any] = field(default_factory=dict)
    remark: str = ""  # For the reader.


def chat_of(library: Library, messages: Sequence[tuple[str, str]]) -> Chat:
    """`messages` are roles and texts. A client's own instructions are not passed on."""
    opened, selection, turns = "", "", []
    for role, text in messages:
        if role != "assistant":
            for found in filter(None, (each.search(text) for each in _SELECTIONS)):
                selection, text = found["words"].strip(), text[: found.start()]
            if book := _OPEN_BOOK.search(text):
                asked = _QUESTION_AFTER_THE_BOOK.match(text, book.start())
                opened, text = book[1], text[: book.start()] + text[(asked or book).end() :]
        if role in ("user", "assistant") and text.strip():
            turns.append({"role": role, "content": text.strip()})
    is_asked = bool(turns) and turns[-1]["role"] == "user"
    if not (is_asked or selection):
        raise UsageError("The messages hold no question. End them with one of the user's.")
    chat = Chat(
        turns.pop()["content"] if is_asked else _UNASKED, turns, {"selection": selection[-_MOST_SELECTED:] or None}
    )
    if opened:
        _keep_to_what_is_read(library, chat, opened, selection)
    return chat


def _keep_to_what_is_read(library: Library, chat: Chat, opened: str, selection: str) -> None:
    editions = _editions(all_books(library), opened)
    trees = [str(each.get("book_id")) for each in editions if "book_id" in each]
    if selection:
        # Under another title, it may still be known by its words.
        is_telling = trees or (not editions and len(selection.split()) >= _WORDS_TO_PLACE // 2)
        place = _place(library, trees, selection) if is_telling else None
    else:
        place = _viewers_place(library, trees)
    if place:
        chat.options["up_to"] = place
    elif not editions:
        chat.remark = "No book in the library has the open book's title, so no spoiler limit was set."
    elif selection:
        chat.options["exclude_book"] = [each.get("book_id") or each["book_title"] for each in editions]
        chat.remark = "The selection has no place in our copy of the open book, which was left out to spoil nothing."
    else:
        chat.remark = "Nothing is selected, so the whole of the open book was searched."
    if editions and not selection and not chat.history:
        chat.question = f"In {editions[0]['book_title']}: {chat.question}"


def _editions(books: Sequence[ListedBook], said: str) -> list[ListedBook]:
    """The books with the title that opens "TITLE by AUTHORS. …". A title may itself have a "by" or a full stop."""
    for end in reversed([each.start() for each in re.finditer(r"'? by |\.(?: |\Z)|\Z", said[:500])]):
        forms = set(title_forms(said[:end]))
        if found := [each for each in books if forms.intersection(title_forms(each["book_title"]))]:
            return [each for each in found if holds_words(each["author"], said)] or found
    return []


def _place(library: Library, book_ids: Sequence[str], selection: str) -> QuotePlace | None:
    """Where the selection ends. Of several places, the last that the viewer has passed, or else the first."""
    words, found = selection.replace("*", " ").split(), list[QuotePlace]()
    # A note's mark in the selection is not in our text, so earlier words are tried too.
    for end in range(len(words), 0, -_WORDS_TO_PLACE // 2)[:4]:
        sought = " ".join(words[max(end - _WORDS_TO_PLACE, 0) : end])[-_MOST_TO_PLACE:]
        with suppress(UsageError):  # It is all punctuation.
            if found := library.concordance(sought, _MOST_PLACES, book=book_ids or None).places:
                break
    if len(found) > 1 and (read := _viewers_place(library, book_ids)):
        passed = [each for each in found if each["book_id"] == read["book_id"] and _order(each) <= _order(read)]
        found = passed[-1:] or found
    return found[0] if found else None


def _viewers_place(library: Library, book_ids: Sequence[str]) -> QuotePlace | None:
    with suppress(AlexandriaError):  # Calibre's folder may be out of reach.
        return next(filter(None, map(library.reading_place, book_ids)), None)
    return None


def _order(place: QuotePlace) -> tuple[int, int]:
    return place["section_index"] or 0, place["end"] or 0
