"""From a page's glyphs to its words, each cut into pieces wherever its size or its baseline changes."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from alexandria_li.readers.pdf.bidi import LEFTWARD
from alexandria_li.readers.pdf.drop_caps import DROP_CAP_SIZE
from alexandria_li.readers.pdf.frame import Frame, turn_of
from alexandria_li.readers.pdf.glyphs import Font, Glyphs
from alexandria_li.readers.pdf.page import Line, Style
from alexandria_li.readers.pdf.scripts import END, RAISED

_SPACES = (" ", "\n", "\xa0")
_SAME_BASELINE = 0.05  # Ems.
_SAME_LINE = 0.7  # Ems between the baselines of a line and its scripts.
_NARROWEST_SPACE = 0.17  # Ems.
_NARROWEST_HINTED = 0.12  # Ems, where PDFium sees a space too.
_SUPERIOR_RISE, _SUPERIOR_SIZE = 0.35, 0.6  # Ems.
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁾ⁿ]+")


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
    string = glyphs.string(word[0])
    font = glyphs.font(word[0], string)
    turn = turn_of(font.degrees) if math.isfinite(font.degrees) else None
    if turn is None:
        return None
    frame = frames[turn]
    if string == glyphs.string(word[-1]) and glyphs.superiors.isdisjoint(word):  # Nearly every word, so it is quick.
        return turn, [_piece(glyphs, word, " ", frame, page, font, frame.down(*glyphs.origin(word[0])))]
    pieces, groups = [], _by_level(glyphs, word, frame)
    for group in groups:
        letters = [index for index in group if glyphs.characters[index].isalpha()] or group[:1]
        typical = letters[len(letters) // 2]
        font, (baseline, size) = glyphs.font(typical), _level(glyphs, typical, frame)
        font = font._replace(style=Style(size, font.style.bold))
        pieces.append(_piece(glyphs, group, " " * (group is groups[-1]), frame, page, font, baseline))
    return turn, pieces


def _piece(glyphs: Glyphs, group: list[int], end: str, frame: Frame, page: int, font: Font, baseline: float) -> Line:
    edges = frame.extent(glyphs.box(group[0])) + frame.extent(glyphs.box(group[-1]))
    text = "".join([glyphs.characters[index] for index in group]).replace("\n", "") + end
    if not text.isascii():  # Characters beyond the Basic Multilingual Plane can arrive as two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = _SUPERSCRIPTS.sub(lambda found: RAISED + unicodedata.normalize("NFKC", found[0]) + END, text)
    return Line(text, page, min(edges), max(edges), baseline, font.style, font.monospaced)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character[0]) == "Mn"


def _level(glyphs: Glyphs, index: int, frame: Frame) -> tuple[float, float]:
    """The baseline and the size that a glyph has to the eye."""
    baseline, size = frame.down(*glyphs.origin(index)), glyphs.font(index).style.size
    if index in glyphs.superiors:
        return baseline - _SUPERIOR_RISE * size, _SUPERIOR_SIZE * size
    return baseline, size


def _by_level(glyphs: Glyphs, word: list[int], frame: Frame) -> list[list[int]]:
    groups: list[list[int]] = []
    level, last_size = math.inf, 0.0
    for _, string in groupby(word, lambda index: (glyphs.string(index), index in glyphs.superiors)):
        indexes = list(string)
        baseline, size = _level(glyphs, indexes[0], frame)
        is_level = abs(baseline - level) <= _SAME_BASELINE * size and last_size <= DROP_CAP_SIZE * size
        if groups and (is_level or _is_mark(glyphs.characters[indexes[0]])):
            groups[-1] += indexes
        else:
            groups.append(indexes)
            level, last_size = baseline, size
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
        if own != frame or abs(baseline - level) >= _SAME_LINE * max(size, font.style.size):
            yield line, frame
            line, frame, level, size = [], own, baseline, font.style.size
        line.append(index)
    yield line, frame


def _from_the_left(glyphs: Glyphs, line: list[int], frame: Frame) -> Iterator[list[int]]:
    """PDFium's own order for such a line is right in some files only, so only the positions are used."""
    cells: dict[float, list[int]] = defaultdict(list)  # By origin, which a ligature's letters share.
    for index in line:
        left, right = frame.extent(glyphs.box(index))
        if right > left or glyphs.characters[index] not in _SPACES:
            cells[round(frame.along(*glyphs.origin(index)), 1)].append(index)
    extents = {
        origin: (origin, max(frame.extent(glyphs.box(index))[1] for index in cell))
        for origin, cell in sorted(cells.items())
        if any(glyphs.characters[index] not in _SPACES and not _is_mark(glyphs.characters[index]) for index in cell)
    }
    gaps = set(cells) - set(extents)
    for origin in sorted(gaps) if extents else []:  # A vowel sign that was drawn by itself joins the letter under it.
        for mark in (index for index in cells[origin] if glyphs.characters[index] not in _SPACES):
            middle = sum(frame.extent(glyphs.ink(mark)))
            cells[min(extents, key=lambda letter: abs(sum(extents[letter]) - middle))].append(mark)
    spaces = [origin for origin in gaps if any(glyphs.characters[index] in _SPACES for index in cells[origin])]
    word: list[int] = []
    last, edge = -math.inf, -math.inf
    for left, right in extents.values():
        is_hinted = glyphs.characters[cells[left][0] - 1] in _SPACES
        is_apart = (
            left - edge
            > (_NARROWEST_HINTED if is_hinted else _NARROWEST_SPACE) * glyphs.font(cells[left][0]).style.size
        )
        if word and (is_apart or any(last < space < left for space in spaces)):
            yield word
            word = []
        printed = (index for index in cells[left] if glyphs.characters[index] not in _SPACES)
        word += sorted(printed, key=lambda at: (_is_mark(glyphs.characters[at]), frame.extent(glyphs.box(at)), at))
        last, edge = left, max(edge, right)
    if word:
        yield word
