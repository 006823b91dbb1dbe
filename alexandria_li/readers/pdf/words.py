"""From a page's glyphs to its words, each cut into pieces wherever its size or its baseline changes."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from alexandria_li.readers.pdf.bidi import LEFTWARD
from alexandria_li.readers.pdf.frame import Frame, turn_of
from alexandria_li.readers.pdf.glyphs import Glyphs
from alexandria_li.readers.pdf.page import Line

_SPACES = (" ", "\n", "\xa0")
_SAME_BASELINE = 0.05  # Ems.
_SAME_LINE = 0.7  # Ems between the baselines of a line and its scripts.
_NARROWEST_SPACE = 0.17  # Ems.
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def word_indexes(glyphs: Glyphs, frames: list[Frame]) -> Iterator[list[int]]:
    """The glyphs of each word. On a page with Hebrew or Arabic, words and glyphs run as they stand, from the left."""
    if LEFTWARD.search("".join(glyphs.characters)):
        for line, frame in _lines(glyphs, frames):
            yield from _from_the_left(glyphs, line, frame)
        return
    word: list[int] = []
    for index, character in enumerate([*glyphs.characters, " "]):
        if character and character not in _SPACES:
            word.append(index)
        if word and (character in _SPACES or character == "-\n"):
            yield word
            word = []


def pieces_of(glyphs: Glyphs, word: list[int], frames: list[Frame], page: int) -> tuple[int, list[Line]] | None:
    """A word's direction in quarter turns, and its pieces, of which the last ends in a space. None if it is slanted."""
    font = glyphs.font(word[0])
    turn = turn_of(font.degrees) if math.isfinite(font.degrees) else None
    if turn is None:
        return None
    frame = frames[turn]
    groups = [word] if glyphs.string(word[0]) == glyphs.string(word[-1]) else _by_level(glyphs, word, frame)
    pieces = []
    for group in groups:
        letters = [index for index in group if glyphs.characters[index].isalpha()] or group[:1]
        typical = letters[len(letters) // 2]
        font, edges = glyphs.font(typical), frame.extent(glyphs.box(group[0])) + frame.extent(glyphs.box(group[-1]))
        text = "".join([glyphs.characters[index] for index in group]).replace("\n", "") + " " * (group is groups[-1])
        if _HALF_A_CHARACTER.search(text):  # Of one beyond the Basic Multilingual Plane.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        baseline = frame.down(*glyphs.origin(typical))
        pieces.append(Line(text, page, min(edges), max(edges), baseline, font.style, font.monospaced))
    return turn, pieces


def _is_mark(character: str) -> bool:
    return unicodedata.category(character[0]) == "Mn"


def _by_level(glyphs: Glyphs, word: list[int], frame: Frame) -> list[list[int]]:
    groups: list[list[int]] = []
    level = math.inf
    for _, string in groupby(word, glyphs.string):
        indexes = list(string)
        baseline = frame.down(*glyphs.origin(indexes[0]))
        is_level = abs(baseline - level) <= _SAME_BASELINE * glyphs.font(indexes[0]).style.size
        if groups and (is_level or _is_mark(glyphs.characters[indexes[0]])):
            groups[-1] += indexes
        else:
            groups.append(indexes)
            level = baseline
    return groups


def _lines(glyphs: Glyphs, frames: list[Frame]) -> Iterator[tuple[list[int], Frame]]:
    """The glyphs that were drawn one after another on each line."""
    line: list[int] = []
    frame, level, size = frames[0], math.inf, 0.0
    for index, character in enumerate(glyphs.characters):
        if not character or glyphs.is_generated(index):
            continue
        font = glyphs.font(index)
        own = frames[turn_of(font.degrees) or 0] if math.isfinite(font.degrees) else frame
        baseline = own.down(*glyphs.origin(index))
        is_level = own == frame and abs(baseline - level) < _SAME_LINE * max(size, font.style.size)
        if not (is_level or _is_mark(character)):
            yield line, frame
            line, frame, level, size = [], own, baseline, font.style.size
        line.append(index)
    yield line, frame


def _from_the_left(glyphs: Glyphs, line: list[int], frame: Frame) -> Iterator[list[int]]:
    """PDFium's own order for such a line is right in some files only, so only the positions are used."""
    extents = {index: frame.extent(glyphs.box(index)) for index in line}
    marks = [index for index in line if _is_mark(glyphs.characters[index])]
    bases = sorted(set(line) - set(marks), key=lambda index: (sum(extents[index]), index))
    letters = [index for index in bases if glyphs.characters[index] not in _SPACES]
    borne: dict[int, list[int]] = {index: [] for index in letters}
    for mark in marks if letters else []:
        middle = sum(frame.extent(glyphs.ink(mark)))
        borne[min(letters, key=lambda letter: abs(sum(extents[letter]) - middle))].append(mark)
    word: list[int] = []
    edge = -math.inf
    for index in bases:
        left, right = extents[index]
        if word and (index not in borne or left - edge > _NARROWEST_SPACE * glyphs.font(index).style.size):
            yield word
            word = []
        if index in borne:
            word += [index, *borne[index]]
        edge = max(edge, right)
    if word:
        yield word
