"""The notes that go with a passage. Pure functions."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from textwrap import shorten

from alexandria_li.book import Book, NoteCall, Span
from alexandria_li.nodes import Note, in_force
from alexandria_li.parsers.chapters import Chapter
from alexandria_li.parsers.editorial import is_editors_note

# A commentary can have more notes than text. A long one is cut short here, and is whole where it is searched.
_CHARACTERS_FOR_A_PASSAGE = 1200
_SHORTEST_SHARE = 120
# Its number, and the link back to its place.
_OWN_MARK = re.compile(
    r"(?:\[\^[\w-]+\]:|\[?(?:Footnote|Note) \w+(?: \(\w+\))?:"
    r"|[\[{(]?(?:\d{1,4}[a-z*]?|[*†‡⁰¹²³⁴-⁹]+)[\]})]?\.?:?|\[\w\])"
    r"\s(?:\((?:return|retour|back)\)\s(?:\[\s?)?)?"
)
_WAY_BACK = " ↩↑\ufe0e\ufe0f"
_EDITORS = "Editor's note: "


class Notes:
    """A book's notes, by the places that call them."""

    def __init__(self, book: Book, chapters: Sequence[Chapter]) -> None:
        self._book = book
        self._calls = sorted(book.layout.calls)
        self._places = [(at, (trail, chapter)) for chapter in chapters for at, trail in chapter.places]
        self._texts: dict[int, str] = {}

    def called_in(self, span: Span, origin: int) -> list[Note]:
        """The notes of a range of the book, with offsets from `origin`. A mark follows its word."""
        first, stop = (bisect_right(self._calls, edge, key=lambda call: call.offset) for edge in span)
        calls = {call.start: call for call in reversed(self._calls[first:stop])}
        texts = {call: text for call in sorted(calls.values()) if (text := self._text_of(call))}
        share = _fair_share([len(text) for text in texts.values()])
        return [(call.offset - origin, _shortened(text, share)) for call, text in texts.items()]

    def _text_of(self, call: NoteCall) -> str:
        whole = " ".join(self._book.text[call.start : call.end].split())
        mark = _OWN_MARK.match(whole)
        text = (whole[mark.end() :] if mark else whole).rstrip(_WAY_BACK)
        text = text.removesuffix("]") if text.count("]") > text.count("[") else text
        trail, chapter = in_force(self._places, call.start) or ((), None)
        among = ""
        if chapter and chapter.start <= call.start < chapter.end and chapter.matter == "notes":
            among = self._texts.get(chapter.start) or self._book.text[chapter.start : chapter.end]
            self._texts[chapter.start] = among
        is_editors = not self._book.layout.markdown and is_editors_note(text, trail, self._book.author, among)
        return _EDITORS + text if text and is_editors else text


def _fair_share(sizes: list[int]) -> int:
    """The length to which the longer notes are cut, so that all fit a passage's allowance."""
    room = _CHARACTERS_FOR_A_PASSAGE
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return max(share, _SHORTEST_SHARE)
        room -= size
    return _CHARACTERS_FOR_A_PASSAGE


def _shortened(text: str, size: int) -> str:
    at_word = shorten(text[: 2 * size], size, placeholder=" …") if len(text) > size else text
    return at_word if 2 * len(at_word) > min(size, len(text)) else f"{text[:size]}…"
