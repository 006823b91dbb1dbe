"""What the stages pass to each other. Lengths are in points, and y runs down from the top of the page."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’»«)\]」』]*$")
SMALL_PRINT = 0.93  # Of the size of the text.

_USUAL_LEADING = 1.2  # Ems from one baseline to the next.
_LEADINGS = (0.8, 3)  # Ems, the least and the most.
_SHORT_LINE = 30  # Characters.
_LEVEL = 0.6  # Ems by which the baselines of one line may differ.
_MOST_PLAIN_IN_BOLD = 0.15  # Of a line's characters.


class Style(NamedTuple):
    """Sorts from the plainest to the most prominent."""

    size: float
    bold: bool = False


USUAL_STYLE = Style(10)


class Rule(NamedTuple):
    """A straight line that is drawn across or down the page."""

    left: float
    right: float
    top: float
    bottom: float

    @property
    def is_upright(self) -> bool:
        return self.bottom - self.top > self.right - self.left


@dataclass(frozen=True, slots=True)
class Line:
    """Text on one baseline: a word, a part of a line or a whole line."""

    text: str
    page: int
    left: float
    right: float
    baseline: float
    style: Style
    monospaced: bool = False
    table: int | None = None  # Set if it is a row. The tables and the notes of a file are each numbered through.
    is_header: bool = False  # Of its table.
    at_foot: bool = False  # Below the running text of its column.
    note: int | None = None  # Set if it is a line of a footnote.
    calls: tuple[tuple[int, int], ...] = ()  # Where in the text a mark stood, and the note that it called.

    @property
    def size(self) -> float:
        return self.style.size

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def level_with(self, other: "Line") -> bool:
        """On the same line of print, allowing for superscripts."""
        return abs(self.baseline - other.baseline) < _LEVEL * max(self.size, other.size)

    def distance_to(self, other: "Line") -> float:
        """The horizontal gap, in either direction of writing; negative for an overlap."""
        return max(other.left - self.right, self.left - other.right)


@dataclass
class Page:
    number: int  # In the file, from 1.
    height: float
    lines: list[Line] = field(default_factory=list)
    sideways: list[Line] = field(default_factory=list)  # Axis labels and margin stamps.
    recognised: bool = False  # From OCR, ours or an earlier one: type sizes and weights mean little.
    rules: list[Rule] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


@dataclass
class Paragraph:
    lines: list[Line]
    text: str = ""
    offset: int = 0

    @property
    def end(self) -> int:
        return self.offset + len(self.text)

    @property
    def page(self) -> int:
        return self.lines[0].page

    @property
    def style(self) -> Style:
        return commonest_style(self.lines)

    @property
    def one_line(self) -> str:
        return " ".join(self.text.split())


def commonest_style(lines: Iterable[Line]) -> Style:
    characters: Counter[Style] = Counter()
    for line in lines:
        characters[line.style] += len(line.text)
    return max(characters, key=characters.__getitem__, default=USUAL_STYLE)


def body_style(pages: Iterable[Page]) -> Style:
    return commonest_style(line for page in pages for line in page.lines)


def leading_of(pages: Iterable[Page]) -> float:
    """The usual distance between baselines, in ems."""
    steps = Counter(
        round(step, 1)
        for page in pages
        for above, below in pairwise(page.lines)
        if len(above.text) > _SHORT_LINE and above.size and above.table is None
        if _LEADINGS[0] < (step := (below.baseline - above.baseline) / above.size) < _LEADINGS[1]
    )
    return steps.most_common(1)[0][0] if steps else _USUAL_LEADING


def by_baseline(parts: Iterable[Line]) -> list[list[Line]]:
    """The lines of print from the top down, each as its parts from the left."""
    rows: list[list[Line]] = []
    for part in sorted(parts, key=lambda part: part.baseline):
        if rows and part.level_with(rows[-1][0]):
            rows[-1].append(part)
        else:
            rows.append([part])
    return [sorted(row, key=lambda part: part.left) for row in rows]


def joined(parts: list[Line], separator: str = " ") -> Line:
    """One line from its parts. It is bold only if nearly all of it is: a run-in heading is not."""
    if len(parts) == 1:
        return parts[0]
    size = commonest_style(parts).size
    plain = sum(len(part.text) for part in parts if not part.style.bold)
    text = separator.join(part.text for part in parts)
    return replace(
        max(parts, key=lambda part: (part.size == size, len(part.text))),
        text=text,
        left=min(part.left for part in parts),
        right=max(part.right for part in parts),
        style=Style(size, plain < _MOST_PLAIN_IN_BOLD * len(text)),
        monospaced=all(part.monospaced for part in parts),
    )
