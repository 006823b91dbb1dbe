"""From the words of a page's text layer to runs of words on one baseline."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from statistics import median

import pypdfium2 as pdfium

from alexandria_li.readers.pdf.bidi import in_reading_direction
from alexandria_li.readers.pdf.drop_caps import with_drop_caps_joined
from alexandria_li.readers.pdf.frame import frames_of
from alexandria_li.readers.pdf.glyphs import Box, Glyphs
from alexandria_li.readers.pdf.page import Line, Page, Rule, Style, joined
from alexandria_li.readers.pdf.rules import read_rules
from alexandria_li.readers.pdf.scripts import leads, with_scripts
from alexandria_li.readers.pdf.words import pieces_of, word_indexes

# In ems, beside no figure, one and two. A wider gap may part columns, so the line is cut there for now.
_WIDEST_SPACES = (0.9, 0.5, 0.35)
_WIDEST_AFTER_A_LABEL = 3  # Ems between a note's raised number and its text.
_ROUNDING = 1  # Points by which a rule's place may be off.
_SMALLEST_TYPE = 2  # Points.
_LETTERS_TO_AN_EM = 2.2
_FEWEST_SPACED_LETTERS = 4  # One fewer will do in bold.
_WIDER_BETWEEN_WORDS = 0.2  # Ems more than between spaced letters.
_FIGURE = re.compile(r"\W?\d[\d.,]*(?<![.,])%? ")


def read_text_layer(source: pdfium.PdfPage, number: int) -> Page:
    """The page in the order in which it was drawn, turned so that most of its text is upright."""
    bounds = source.get_bbox()
    frames = frames_of(bounds)
    by_turn: defaultdict[int, list[Line]] = defaultdict(list)
    with closing(source.get_textpage()) as text_page:
        glyphs = Glyphs(source, text_page)
        words = list(word_indexes(glyphs, frames))
        if bounds != source.get_mediabox():  # A printer's marks, or the other half of a spread, are cropped away.
            words = [word for word in words if any(_is_inside(glyphs.box(word[end]), bounds) for end in (0, -1))]
        for word in words:
            if placed := pieces_of(glyphs, word, frames, number):
                by_turn[placed[0]] += placed[1]
        recognised = bool(words) and glyphs.invisible(words[len(words) // 2][0])
    if not by_turn:
        return Page(number, source.get_height())
    upright = max(by_turn, key=lambda turn: len(by_turn[turn]))
    body, rules = by_turn.pop(upright), read_rules(source, frames[upright])
    if recognised or median(piece.size for piece in body) < _SMALLEST_TYPE:
        body, recognised = _with_estimated_size(body), True
    sideways = [run for group in by_turn.values() for run in _runs(group, [])]
    return Page(number, frames[upright].height, _runs(with_drop_caps_joined(body), rules), sideways, recognised, rules)


def _is_inside(box: Box, bounds: tuple[float, ...]) -> bool:
    left, bottom, right, top = bounds
    return box.right > left and box.top > bottom and box.left < right and box.bottom < top


def _with_estimated_size(pieces: list[Line]) -> list[Line]:
    """OCR layers and bitmap fonts state no true size."""
    letter = median(piece.width / max(1, len(piece.text.strip())) for piece in pieces)
    style = Style(max(1, round(_LETTERS_TO_AN_EM * letter)))
    return [replace(piece, style=style, monospaced=False) for piece in pieces]


def _runs(pieces: list[Line], rules: list[Rule]) -> list[Line]:
    """The runs of each line, in the order in which they are read and with their text in that order."""
    borders = [rule for rule in rules if rule.is_upright]
    lines = [[_run(with_scripts(group, rules)) for group in _cut_at_gaps(line, borders)] for line in _lines(pieces)]
    return in_reading_direction(lines)


def _lines(pieces: list[Line]) -> Iterator[list[Line]]:
    line, base = pieces[:1], pieces[0]
    for before, piece in pairwise(pieces):
        step = abs(piece.baseline - before.baseline)
        is_attached = not step or (step < base.size and not before.text.endswith(" "))
        if not (is_attached or piece.level_with(before) or piece.level_with(base)):
            yield line
            line, base = [], piece
        line.append(piece)
        base = piece if piece.size >= base.size else base
    yield line


def _cut_at_gaps(line: list[Line], borders: list[Rule]) -> Iterator[list[Line]]:
    borders = [rule for rule in borders if rule.top < line[0].baseline - line[0].size / 2 < rule.bottom]
    run, edge = line[:1], line[0].right
    for before, piece in pairwise(line):
        em = max(before.size, piece.size) or 1
        gap = max(piece.left - edge, min(before.left, run[0].left) - piece.right) / em
        is_narrow = gap < _WIDEST_SPACES[-1] or piece.monospaced
        figures = 0 if is_narrow else sum(bool(_FIGURE.fullmatch(each.text)) for each in (before, piece))
        is_border = (
            borders and gap > 0 and any(edge - _ROUNDING <= rule.left <= piece.left + _ROUNDING for rule in borders)
        )
        is_label = before is line[0] and gap < _WIDEST_AFTER_A_LABEL and leads(before, piece)
        if is_border or (gap >= _WIDEST_SPACES[figures] and not is_label):
            yield run
            run, edge = [], piece.right
        run.append(piece)
        edge = max(edge, piece.right)
    yield run


def _run(words: list[Line]) -> Line:
    run = joined(_without_letter_spacing(words), "")
    return replace(run, text=run.text.strip())


def _without_letter_spacing(words: list[Line]) -> list[Line]:
    """A title set as T H E  E N D has wider gaps between its words than between its letters."""
    if len(words) < _FEWEST_SPACED_LETTERS - words[0].style.bold or not all(
        len(word.text.strip()) == 1 and word.text.isupper() for word in words
    ):
        return words
    gaps = [before.distance_to(word) for before, word in pairwise(words)]
    widest = min(gaps) + _WIDER_BETWEEN_WORDS * words[0].size
    closed = (
        word if gap > widest else replace(word, text=word.text[0]) for word, gap in zip(words, gaps, strict=False)
    )
    return [*closed, words[-1]]
