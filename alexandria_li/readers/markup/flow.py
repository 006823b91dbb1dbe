"""Text as it accumulates, with white space collapsed as a browser would."""

import re
import unicodedata
from dataclasses import dataclass, field

from alexandria_li.book import Heading, MatterSpan, PageStart, Span
from alexandria_li.readers.unwrap import join_wide_lines
from alexandria_li.text.decoding import clean

SPACE, LINE, PARAGRAPH = " ", "\n", "\n\n"

_STRENGTH = {"": 0, SPACE: 1, LINE: 2, PARAGRAPH: 3}
_TYPESETTING = re.compile("[\xad\u2060\ufeff\x00-\x08\x0e-\x1b\x7f-\x9f]")  # Invisible, and in the way of search.
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")


@dataclass
class Flow:
    """A run of text and its marks. A mark's offset is the length so far: it means "at the next word"."""

    length: int = 0
    anchors: dict[tuple[str, str], int] = field(default_factory=dict)  # By file and id.
    headings: list[Heading] = field(default_factory=list)
    pages: list[PageStart] = field(default_factory=list)
    matter: list[MatterSpan] = field(default_factory=list)
    blocks: list[Span] = field(default_factory=list)
    calls: list[tuple[int, tuple[str, str]]] = field(default_factory=list)  # A note's mark, and its link.
    links: list[tuple[int, tuple[str, str]]] = field(default_factory=list)  # All others within the book.
    note_edges: list[int] = field(default_factory=list)  # Where the markup starts or ends a note.
    breaks: list[int] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    _gap: str = PARAGRAPH
    _is_gap_fixed: bool = False
    _lead: str = ""
    _ends_word: bool = False

    @property
    def starts_paragraph(self) -> bool:
        return self._gap == PARAGRAPH

    @property
    def starts_line(self) -> bool:
        return self._gap.endswith(LINE)

    @property
    def follows_word(self) -> bool:
        return not self._gap

    @property
    def ending(self) -> str:
        """The last few characters, after a space if they are the first too."""
        return f" {''.join(piece[-20:] for piece in self.pieces[-2:])}"

    def write(self, text: str) -> None:
        if not text.isascii():
            text = join_wide_lines(unicodedata.normalize("NFC", text))
        text = _TYPESETTING.sub("", text)
        if text[:1].isspace() or (self._ends_word and text[:1].isalnum()):
            self.separate(SPACE)
        if words := " ".join(text.split()):
            self._append(words)
            self._gap = SPACE if text[-1].isspace() else ""

    def write_verbatim(self, text: str) -> None:
        text = clean(text)
        if self.starts_paragraph:
            text = _LEADING_BLANK_LINES.sub("", text)
        if kept := text.rstrip():
            self._append(kept)
        if not self.starts_paragraph:
            self._gap += text[len(kept) :]

    def separate(self, gap: str) -> None:
        """Put at least this gap before the next word."""
        if not self._is_gap_fixed and _STRENGTH[gap] > _STRENGTH.get(self._gap, 0):
            self._gap = gap

    def break_line(self) -> None:
        self.separate(PARAGRAPH if self._gap == LINE else LINE)

    def join_with(self, gap: str) -> None:
        """Put exactly this before the next word, whatever the markup between asks for."""
        self._gap, self._is_gap_fixed = gap, True

    def end_line(self, gap: str) -> None:
        """Put this gap before the next word, undoing `join_with`."""
        self._gap, self._is_gap_fixed = gap, False

    def close_with(self, mark: str) -> None:
        """Put this right after the last word, and before its gap. No later word runs on from it."""
        self._ends_word = True
        self.pieces.append(mark)
        self.length += len(mark)

    def lead_with(self, lead: str) -> None:
        """Put this before the next word, and after its gap."""
        self._lead = lead

    def _append(self, text: str) -> None:
        text, self._lead, self._ends_word = self._lead + text, "", False
        piece = self._gap + text if self.length else text
        self.pieces.append(piece)
        self.length += len(piece)
        self.end_line("")
