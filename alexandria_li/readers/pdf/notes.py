"""Pairing the marks in a page's text with the footnotes that they call."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from alexandria_li.readers.pdf.page import SENTENCE_END, Line, Page
from alexandria_li.readers.pdf.scripts import END, RAISED, SCRIPT, written

_SIGNS = r"[*∗†‡§¶]{1,3}"
_LABEL = re.compile(
    rf"{RAISED}\W*?(\w{{1,4}}|{_SIGNS})\W*?{END}|({_SIGNS})|[\[(]?(\d{{1,3}})[.)\]]?(?: |(?=[A-Z“\"]))|\(?([a-z])[.)] "
)
_MARK = re.compile(rf"(?<=\S) ?{SCRIPT.pattern}|(?<=[^\s*∗]{{2}})({_SIGNS})(?![\w*∗])")
_AFTER_PUNCTUATION = re.compile(r"[.,;:!?”’\"»]\)?$")
_AFTER_A_WORD = re.compile(r"[^\W\d]{4}\)?$")  # Unlike x or cm, which take exponents.
_AFTER_LETTERS = re.compile(r"[^\W\d]{2}$|\d{3}$")
_POWERS_OF_WORDS = ("2", "3")  # As in "metres²".
_SURE = 2  # The likelihood of a mark after punctuation. After a word it is 1, and after a symbol 0.
_NOTE_GAP = 2.5  # Ems between baselines. What stands further below a note is no part of it.


class _Mark(NamedTuple):
    line: int
    found: re.Match[str]
    label: str

    @property
    def follows_a_symbol(self) -> bool:
        return not _AFTER_LETTERS.search(self.found.string[: self.found.start()])

    @property
    def likelihood(self) -> int:
        """How surely it calls a note, as far as the text before it shows."""
        before = self.found.string[: self.found.start()]
        return _SURE if _AFTER_PUNCTUATION.search(before) else int(bool(_AFTER_A_WORD.search(before)))


def note_label(text: str) -> str | None:
    """The number or sign that the text opens with, if a note could open so."""
    found = _LABEL.match(text)
    return found and next(filter(None, found.groups())).replace("∗", "*")


def mark_labels(lines: list[Line]) -> set[str]:
    """Whatever is raised in these lines, or may otherwise call a note."""
    return {mark.label for mark in _marks(lines)}


def opens_a_note(text: str, lines: list[Line]) -> bool:
    """Whether the text opens with a label that is raised, or that one of these lines has as a mark."""
    label = note_label(text)
    return label is not None and (text.startswith(RAISED) or label in mark_labels(lines))


def pair_notes(pages: list[Page]) -> None:
    """Number the footnotes, turn their marks into calls, and write out whatever else is raised."""
    numbers = count()
    last_note: Line | None = None
    last_mark = "0"
    for page in pages:
        notes = _number_notes(page.lines, numbers, last_note)
        last_note = next((line for line in reversed(page.lines) if line.note is not None), None)
        marks = list(_marks(page.lines))
        called = _called(marks, notes)
        for mark in marks:
            if mark in called or _is_of_an_endnote(mark, last_mark):
                called.setdefault(mark, None)
                last_mark = mark.label
        page.lines = [
            _written_out(line, {mark: note for mark, note in called.items() if mark.line == index})
            for index, line in enumerate(page.lines)
        ]
        page.sideways = [_written_out(line, {}) for line in page.sideways]


def _marks(lines: Iterable[Line]) -> Iterator[_Mark]:
    for index, line in enumerate(lines):
        for found in _MARK.finditer(line.text):
            if not (found[0][0] == " " and line.text[found.end() :][:1].isalnum()):  # That one leads the next word.
                for label in (found[1] or found[2] or "").replace("∗", "*").split(","):
                    yield _Mark(index, found, label.strip("[]() "))


def _number_notes(lines: list[Line], numbers: Iterator[int], before: Line | None) -> dict[str, int]:
    """Give each line of a note the note's number. Returns those numbers by the notes' labels."""
    notes: dict[str, int] = {}
    for index, line in enumerate(lines):
        if not line.at_foot or line.table is not None:
            continue
        if opens_a_note(line.text, lines) and (label := note_label(line.text)) and label not in notes:
            lines[index] = before = replace(line, note=notes.setdefault(label, next(numbers)))
        elif before is not None and _goes_on(before, line):
            lines[index] = before = replace(line, note=before.note)
        else:
            before = None
    return notes


def _goes_on(above: Line, line: Line) -> bool:
    if above.page != line.page or line.baseline < above.baseline:
        return above.size == line.size and not SENTENCE_END.search(above.text) and line.text[0].islower()
    return line.size <= above.size + 1 and line.baseline - above.baseline < _NOTE_GAP * line.size


def _called(marks: list[_Mark], notes: dict[str, int]) -> dict[_Mark, int | None]:
    """The note that each mark calls. An exponent may look the same, so each note takes the likeliest."""
    called: dict[_Mark, int | None] = {}
    previous = -1
    for label, note in notes.items():
        if own := [index for index, mark in enumerate(marks) if mark.label == label]:
            previous = max(
                own, key=lambda index: (marks[index].likelihood, not marks[index].follows_a_symbol, index > previous)
            )
            called |= {marks[index]: note for index in own if index == previous or marks[index].likelihood == _SURE}
    return called


def _is_of_an_endnote(mark: _Mark, last: str) -> bool:
    """Whether a mark with no note on its page is a mark all the same, and not an exponent."""
    if not re.fullmatch(r"\d+(?:[–-]\d+)?", mark.label):
        return False
    is_next = last.isdecimal() and mark.label == str(int(last) + 1)
    return mark.likelihood > (mark.label in _POWERS_OF_WORDS and not is_next)


def _written_out(line: Line, marks: dict[_Mark, int | None]) -> Line:
    text, calls, done = "", [], 0
    if line.note is not None and (label := _LABEL.match(line.text)) and not label[0].endswith(" "):
        text, done = SCRIPT.sub(r"\1", label[0]) + " " * (line.text[label.end() :][:1] != " "), label.end()
    elif not marks and RAISED not in line.text:
        return line
    for mark, note in sorted(marks.items(), key=lambda item: item[0].found.start()):
        text += SCRIPT.sub(written, line.text[done : mark.found.start()])
        done = mark.found.end()
        calls += [] if note is None else [(len(text), note)]
        text += " " * (line.text[done:][:1].isalnum() and text[-1:] != " ")
    text += SCRIPT.sub(written, line.text[done:])
    return replace(line, text=text.replace(RAISED, "").replace(END, "").rstrip() or "·", calls=tuple(calls))
