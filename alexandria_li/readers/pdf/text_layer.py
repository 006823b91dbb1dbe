"""From the glyphs of a page's text layer to words, and from words to runs of words on one baseline."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from statistics import median

import pypdfium2 as pdfium

from alexandria_li.readers.pdf.glyphs import Box, Glyphs
from alexandria_li.readers.pdf.page import Line, Page, Style, joined
from alexandria_li.readers.pdf.spelling import AFTER_DROP_CAP

_WIDEST_SPACE = 0.9  # In ems. A wider gap may be a gutter, so the line is cut there for now.
_MAX_SLANT = 20  # Degrees. Text further off the square is a watermark.
_SMALLEST_TYPE = 2
_DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # Of writing, for each quarter turn.
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_TAKES_A_NOTE = re.compile(r"([^\W\d]{4}\)?|[.,;:!?”’\"]\)?)$")  # Unlike x or cm, which take exponents.


def read_text_layer(source: pdfium.PdfPage, number: int) -> Page:
    """The page in the order in which it was drawn, turned so that most of its text is upright."""
    frame = source.get_bbox()
    by_turn: defaultdict[int, list[Line]] = defaultdict(list)
    with closing(source.get_textpage()) as text_page:
        glyphs = Glyphs(source, text_page)
        words = list(_word_indexes(glyphs.characters))
        if frame != source.get_mediabox():  # A printer's marks, or the other half of a spread, are cropped away.
            words = [word for word in words if any(_is_inside(glyphs.box(word[end]), frame) for end in (0, -1))]
        for indexes in words:
            if placed := _word(glyphs, _in_logical_order(glyphs, indexes), frame, number):
                by_turn[placed[0]].append(placed[1])
        recognised = bool(words) and glyphs.invisible(words[len(words) // 2][0])
    if not by_turn:
        return Page(number, source.get_height())
    upright = max(by_turn, key=lambda turn: len(by_turn[turn]))
    body = by_turn.pop(upright)
    if recognised or median(word.size for word in body) < _SMALLEST_TYPE:
        body, recognised = _with_estimated_size(body), True
    height = frame[2] - frame[0] if upright % 2 else frame[3] - frame[1]
    sideways = [line for group in by_turn.values() for line in _runs(group)]
    return Page(number, height, _runs(_with_drop_caps_joined(body)), sideways, recognised)


def _is_inside(box: Box, frame: tuple[float, ...]) -> bool:
    return box.right > frame[0] and box.top > frame[1] and box.left < frame[2] and box.bottom < frame[3]


def _word_indexes(characters: list[str]) -> Iterator[list[int]]:
    word: list[int] = []
    for index, character in enumerate([*characters, " "]):
        if character not in ("", " ", "\n", "\xa0"):
            word.append(index)
        if word and character in (" ", "\n", "\xa0", "-\n"):
            yield word
            word = []


def _in_logical_order(glyphs: Glyphs, indexes: list[int]) -> list[int]:
    """PDFium spells some Arabic and Hebrew words backwards, so their letters are sorted by position."""
    if max(glyphs.characters[index] for index in indexes) < "א":
        return indexes
    kinds = {index: unicodedata.bidirectional(glyphs.characters[index][0]) for index in indexes}
    letters = [index for index in indexes if kinds[index] in ("R", "AL")]
    if len(letters) < 2 or {"L", "EN", "AN"} & set(kinds.values()):
        return indexes
    x = {index: (box.left + box.right) / 2 for index in indexes for box in [glyphs.box(index)]}
    if all(x[one] >= x[other] for one, other in pairwise(letters)):
        return indexes
    for mark in (index for index in indexes if kinds[index] == "NSM"):  # A vowel sign follows its letter.
        x[mark] = min((abs(x[letter] - x[mark]), x[letter]) for letter in letters)[1] - 0.01
    return sorted(indexes, key=lambda index: (-x[index], -index))


def _word(glyphs: Glyphs, indexes: list[int], frame: tuple[float, ...], page: int) -> tuple[int, Line] | None:
    """A word and its direction in quarter turns."""
    letters = [index for index in indexes if glyphs.characters[index].isalpha()] or indexes[:1]
    typical = letters[len(letters) // 2]
    font = glyphs.font(typical)
    if not math.isfinite(font.degrees) or abs((font.degrees + 45) % 90 - 45) > _MAX_SLANT:
        return None
    turn = round(font.degrees / 90) % 4
    dx, dy = _DIRECTIONS[turn]
    edges = [
        dx * x + dy * y for box in (glyphs.box(indexes[0]), glyphs.box(indexes[-1])) for x, y in (box[:2], box[2:])
    ]
    baseline = max(_height(frame[:2], turn), _height(frame[2:], turn)) - _height(glyphs.origin(typical), turn)
    text = _spelling(glyphs, indexes, typical, font.style.size, turn)
    return turn, Line(text, page, min(edges), max(edges), baseline, font.style, font.monospaced)


def _height(point: tuple[float, ...], turn: int) -> float:
    dx, dy = _DIRECTIONS[turn]
    return dx * point[1] - dy * point[0]


def _spelling(glyphs: Glyphs, indexes: list[int], typical: int, size: float, turn: int) -> str:
    """Raised digits are a note's number before a word, a note's marker after one, or an exponent."""
    text = ""
    for index in indexes:
        character = glyphs.characters[index]
        raised = (
            character.isdigit()
            and _height(glyphs.origin(index), turn) - _height(glyphs.origin(typical), turn) > 0.2 * size
        )
        if not raised:
            text += character.rstrip("\n")
        elif not text or (text.rstrip().isdecimal() and index < typical):
            text = f"{text.rstrip()}{character} "
        elif not _TAKES_A_NOTE.search(text):
            text += character.translate(_SUPERSCRIPTS)
    # Characters beyond the Basic Multilingual Plane can arrive as two halves.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _with_estimated_size(words: list[Line]) -> list[Line]:
    """OCR layers and bitmap fonts state no true size. A letter is about half an em wide."""
    style = Style(max(1, round(2.2 * median(word.width / max(1, len(word.text)) for word in words))))
    return [replace(word, style=style, monospaced=False) for word in words]


def _with_drop_caps_joined(words: list[Line]) -> list[Line]:
    result = words[:1]
    for initial, rest in pairwise(words):
        if (
            len(initial.text.lstrip('“‘"')) == 1
            and initial.text.isupper()
            and initial.size > 1.8 * rest.size
            and abs(rest.left - initial.right) < rest.size
            and -0.2 * rest.size < initial.baseline - rest.baseline < initial.size
        ):
            result[-1] = replace(rest, text=initial.text + AFTER_DROP_CAP + rest.text, left=initial.left)
        else:
            result.append(rest)
    return result


def _runs(words: list[Line]) -> list[Line]:
    runs = [words[:1]]
    for before, word in pairwise(words):
        if word.level_with(before) and before.distance_to(word) < _WIDEST_SPACE * max(before.size, word.size):
            runs[-1].append(word)
        else:
            runs.append([word])
    return [joined(_without_letter_spacing(run)) for run in runs]


def _without_letter_spacing(words: list[Line]) -> list[Line]:
    """A title set as T H E  E N D has wider gaps between its words than between its letters."""
    if len(words) < 4 - words[0].style.bold or not all(len(w.text) == 1 and w.text.isupper() for w in words):
        return words
    narrowest = min(before.distance_to(word) for before, word in pairwise(words))
    groups = [words[:1]]
    for before, word in pairwise(words):
        if before.distance_to(word) > narrowest + 0.2 * word.size:
            groups.append([])
        groups[-1].append(word)
    return [joined(group, "") for group in groups]
