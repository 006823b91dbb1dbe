"""What the stages pass to each other. Lengths are in points, and y runs down from the top of the page."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’»«)\]」』]*$")


class Style(NamedTuple):
    """Sorts from the plainest to the most prominent."""

    size: float
    bold: bool = False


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

    @property
    def size(self) -> float:
        return self.style.size

    @property
    def width(self) -> float:
        return self.right - self.left

    def level_with(self, other: "Line") -> bool:
        """On the same line of print, allowing for superscripts."""
        return abs(self.baseline - other.baseline) < 0.6 * max(self.size, other.size)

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
    return max(characters, key=characters.__getitem__, default=Style(10))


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
        style=Style(size, plain < 0.15 * len(text)),
        monospaced=all(part.monospaced for part in parts),
    )
