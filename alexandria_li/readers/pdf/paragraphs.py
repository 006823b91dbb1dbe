"""Rebuilding paragraphs from lines, across columns and pages."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from alexandria_li.readers.pdf.bidi import leftward_share
from alexandria_li.readers.pdf.columns import COLUMN_RISE, split_columns
from alexandria_li.readers.pdf.contents import LEADER
from alexandria_li.readers.pdf.page import SENTENCE_END, Line, Page, joined, leading_of
from alexandria_li.readers.pdf.spelling import Vocabulary, ends_in_broken_word

_LIST_ITEM = re.compile(r"[•▪■◦‣●○]|(?:[–*-]|\(?\d{1,3}[.)]|\(?[a-z]\)|\[\d+\]) ")
_ROW_OF_FIGURES = re.compile(r"(?: [-+]?\d[\d.,]*%?){3}$")
_NEIGHBOURS = 4  # Lines on either side that show where a column's edges are.
_SAME_SIZE = 0.5  # Points.
_OTHER_SIZE = 0.08  # Ems.
_GAP = 1.3  # Times the leading, between paragraphs.
_GAP_IN_A_SENTENCE = 1.8  # Times the leading. A tall formula pushes the lines of a sentence apart.
_INDENT = 0.7  # Ems.
_RAGGED = 2  # Ems that a line may leave empty though the next word would fit.
_LONGEST_WORD = 20  # Characters.
_LONGEST_LABEL = 25  # Characters. A line that ends a column, and is no longer, runs on to nothing.
_LONGEST_VERSE = 40  # Characters, where the next line starts in lower case.


class Setting(NamedTuple):
    """A line, with the room that it leaves at each side of its column."""

    line: Line
    indent: float
    spare: float


def paragraphs_of(pages: list[Page], typewritten: bool) -> list[list[Setting]]:
    """The lines of each paragraph. Footnotes never interrupt one: they go before the one that runs on."""
    usual_leading = leading_of(pages)
    groups: list[list[Setting]] = []
    waiting: list[list[Setting]] = []
    last_at_foot: list[Setting] = []
    for page in pages:
        leading = leading_of([page]) if page.recognised else usual_leading
        for column in split_columns(page.lines):
            for setting in _settings([line for line in column if not line.at_foot]):
                if groups and _continues(groups[-1][-1], setting, leading, page.recognised, typewritten):
                    groups[-1].append(setting)
                    if waiting and groups[-1][0].line.page == waiting[0][0].line.page:
                        groups[-1:-1], waiting = waiting, []
                else:
                    groups += [*waiting, [setting]]
                    waiting = []
            for index, setting in enumerate(_settings([line for line in column if line.at_foot])):
                note = setting.line.note
                is_same_note = bool(last_at_foot) and last_at_foot[-1].line.note == note
                if is_same_note and (
                    _continues(last_at_foot[-1], setting, leading, False, typewritten) if index else note is not None
                ):
                    last_at_foot.append(setting)
                else:
                    waiting.append(last_at_foot := [setting])
        if page.sideways:
            waiting.append([Setting(joined(page.sideways), 0, 0)])
    return [*groups, *waiting]


def _settings(column: list[Line]) -> list[Setting]:
    if leftward_share("".join(line.text for line in column)) > 1 / 2:  # Its lines start on the right.
        column = [replace(line, left=-line.right, right=-line.left) for line in column]
    settings = []
    for index, line in enumerate(column):
        near = column[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
        alike = [other for other in near if other.size <= line.size + _SAME_SIZE]
        left, right = min(other.left for other in alike), max(other.right for other in alike)
        settings.append(Setting(line, line.left - left, right - line.right))
    return settings


def _continues(before: Setting, after: Setting, leading: float, recognised: bool, typewritten: bool) -> bool:
    above, below = before.line, after.line
    if above.table is not None or below.table is not None:
        return above.table == below.table
    step, em = below.baseline - above.baseline, max(above.size, below.size)
    same_column = above.page == below.page and step > -COLUMN_RISE * em
    if (not recognised and abs(above.size - below.size) > _OTHER_SIZE * em) or LEADER.search(above.text):
        return False
    ended, short = bool(SENTENCE_END.search(above.text)), _next_word_fits(before, below)
    mid_sentence = not short and (ends_in_broken_word(above.text) or (not ended and below.text[0].islower()))
    if same_column and step > (_GAP_IN_A_SENTENCE if mid_sentence else _GAP) * leading * em:
        return False
    if not typewritten and (above.monospaced and below.monospaced):
        return True
    if mid_sentence:
        return same_column or not above.style.bold
    if above.style.bold and below.style.bold and same_column and above.text.endswith(":"):
        return True  # A heading and its subtitle.
    if above.style.bold != below.style.bold and (ended or short or not same_column):
        return False
    if _LIST_ITEM.match(below.text) and (ended or short or not below.text[0].isalnum()):
        return False
    if not same_column:
        if not (ended or above.monospaced or below.monospaced) and above.text[-1].islower() and below.text[0].islower():
            return not above.style.bold  # Even after a short line.
        return not (ended or short or below.text.isupper()) and len(above.text) > _LONGEST_LABEL
    indented = (
        after.indent > _INDENT * em and below.left - above.left > _INDENT * em and not _LIST_ITEM.match(above.text)
    )
    return not (ended and (short or indented))


def _next_word_fits(setting: Setting, following: Line) -> bool:
    """If so the line was ended on purpose. Ragged text is given some slack."""
    word = following.text.split(maxsplit=1)[0]
    length = len(word) if len(word) < _LONGEST_WORD else 1  # Chinese has no spaces, and breaks anywhere.
    return setting.spare > following.width * length / len(following.text) + _RAGGED * following.size


def prose_lines(group: list[Setting], vocabulary: Vocabulary) -> list[str]:
    """Each line as it stands in its paragraph, with what joins it to the next."""
    pieces = [
        f"{setting.line.text}\n"
        if _keeps_line_break(setting, following.line)
        else vocabulary.ending(setting.line.text, following.line.text)
        for setting, following in pairwise(group)
    ]
    return [*pieces, group[-1].line.text.rstrip("\xad")]


def _keeps_line_break(setting: Setting, following: Line) -> bool:
    """True of verse, addresses and rows of figures."""
    text = setting.line.text
    if ends_in_broken_word(text) or (
        following.text[0].islower() and (len(text) > _LONGEST_VERSE or following.page != setting.line.page)
    ):
        return False
    return _next_word_fits(setting, following) or bool(_ROW_OF_FIGURES.search(text))
