"""Rebuilding paragraphs from lines, across columns and pages."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from alexandria_li.book import PageStart, Span
from alexandria_li.readers.pdf.contents import LEADER
from alexandria_li.readers.pdf.page import SENTENCE_END, Line, Page, Paragraph, commonest_style, joined
from alexandria_li.readers.pdf.spelling import Vocabulary, ends_in_broken_word

_LIST_ITEM = re.compile(r"[•▪■◦‣●○]|(?:[–*-]|\(?\d{1,3}[.)]|\(?[a-z]\)|\[\d+\]) ")
_ROW_OF_FIGURES = re.compile(r"(?: [-+]?\d[\d.,]*%?){3}$")
_DEEPEST_INDENT = 33  # Characters.
_NEIGHBOURS = 4  # Lines on either side that show where a column's edges are.


class Flow(NamedTuple):
    text: str
    paragraphs: list[Paragraph]
    pages: list[PageStart]
    code: list[Span]


class _Setting(NamedTuple):
    """A line, with the room that it leaves at each side of its column."""

    line: Line
    indent: float
    spare: float


def reflow(pages: list[Page]) -> Flow:
    lines = [line for page in pages for line in page.lines]
    typewritten = sum(line.monospaced for line in lines) > 0.8 * len(lines)
    vocabulary = Vocabulary(line.text for line in lines)
    for page in pages:
        page.lines = [replace(line, text=vocabulary.with_drop_cap(line.text)) for line in page.lines]
    flow = Flow("", [], [], [])
    offset = 0
    for group, listing in _with_listings(_paragraphs(pages, typewritten), typewritten):
        paragraph = Paragraph([setting.line for setting in group], offset=offset)
        pieces = _code_lines(paragraph.lines, listing) if listing else _prose_lines(group, vocabulary)
        for line, piece in zip(paragraph.lines, pieces, strict=True):
            if not flow.pages or line.page > int(flow.pages[-1].label):
                flow.pages.append(PageStart(offset, line.page))
            offset += len(piece)
        paragraph.text = "".join(pieces)
        flow.paragraphs.append(paragraph)
        if len(listing) > 1:
            start = paragraph.offset if paragraph.lines[0] is listing[0] else flow.code.pop().start
            flow.code.append(Span(start, paragraph.end))
        offset += 2
    return flow._replace(text="\n\n".join(paragraph.text for paragraph in flow.paragraphs))


def _with_listings(groups: list[list[_Setting]], typewritten: bool) -> Iterator[tuple[list[_Setting], list[Line]]]:
    """Each paragraph, and if it is code, all the lines of its listing, which goes on over blank lines."""
    for is_code, run in groupby(groups, lambda group: not typewritten and all(each.line.monospaced for each in group)):
        paragraphs = list(run)
        listing = [each.line for group in paragraphs for each in group] if is_code else []
        yield from ((group, listing) for group in paragraphs)


def _paragraphs(pages: list[Page], typewritten: bool) -> list[list[_Setting]]:
    """Footnotes never interrupt a paragraph: they go before the one that runs on to the next page."""
    body_size = commonest_style(line for page in pages for line in page.lines).size
    usual_leading = _leading(pages)
    groups: list[list[_Setting]] = []
    notes: list[list[_Setting]] = []
    for page in pages:
        leading = _leading([page]) if page.recognised else usual_leading
        for column in _columns(page.lines):
            body, foot = _without_footnotes(column, body_size) if not page.recognised else (column, [])
            for setting in _settings(body):
                if groups and _continues(groups[-1][-1], setting, leading, page.recognised, typewritten):
                    groups[-1].append(setting)
                    if notes and groups[-1][0].line.page == notes[0][0].line.page:
                        groups[-1:-1], notes = notes, []
                else:
                    groups += [*notes, [setting]]
                    notes = []
            for index, setting in enumerate(_settings(foot)):
                if index and _continues(notes[-1][-1], setting, leading, False, typewritten):
                    notes[-1].append(setting)
                else:
                    notes.append([setting])
        if page.sideways:
            notes.append([_Setting(joined(page.sideways), 0, 0)])
    return [*groups, *notes]


def _leading(pages: list[Page]) -> float:
    """The usual distance between baselines, in ems."""
    steps = Counter(
        round((below.baseline - above.baseline) / above.size, 1)
        for page in pages
        for above, below in pairwise(page.lines)
        if len(above.text) > 30 and 0.8 * above.size < below.baseline - above.baseline < 3 * above.size
    )
    return steps.most_common(1)[0][0] if steps else 1.2


def _columns(lines: list[Line]) -> list[list[Line]]:
    columns: list[list[Line]] = []
    for line in lines:
        if not columns or line.baseline < columns[-1][-1].baseline - 2 * line.size:
            columns.append([])
        columns[-1].append(line)
    return columns


def _without_footnotes(column: list[Line], body_size: float) -> tuple[list[Line], list[Line]]:
    start = len(column)
    while start and column[start - 1].size < 0.93 * body_size:
        start -= 1
    return (column[:start], column[start:]) if start else (column, [])


def _settings(column: list[Line]) -> list[_Setting]:
    settings = []
    for index, line in enumerate(column):
        near = column[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
        alike = [other for other in near if other.size <= line.size + 0.5]
        left, right = min(other.left for other in alike), max(other.right for other in alike)
        settings.append(_Setting(line, line.left - left, right - line.right))
    return settings


def _continues(before: _Setting, after: _Setting, leading: float, recognised: bool, typewritten: bool) -> bool:
    above, below = before.line, after.line
    step, em = below.baseline - above.baseline, max(above.size, below.size)
    same_column = above.page == below.page and step > -2 * em
    if (not recognised and abs(above.size - below.size) > 0.08 * em) or LEADER.search(above.text):
        return False
    ended, short = bool(SENTENCE_END.search(above.text)), _next_word_fits(before, below)
    mid_sentence = not short and (ends_in_broken_word(above.text) or (not ended and below.text[0].islower()))
    if same_column and step > (1.8 if mid_sentence else 1.3) * leading * em:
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
        return not (ended or short or below.text.isupper()) and len(above.text) > 25
    indented = after.indent > 0.7 * em and below.left - above.left > 0.7 * em and not _LIST_ITEM.match(above.text)
    return not (ended and (short or indented))


def _next_word_fits(setting: _Setting, following: Line) -> bool:
    """If so the line was ended on purpose. Ragged text is given some slack."""
    word = following.text.split(maxsplit=1)[0]
    length = len(word) if len(word) < 20 else 1  # Chinese has no spaces, and breaks anywhere.
    return setting.spare > following.width * length / len(following.text) + 2 * following.size


def _prose_lines(group: list[_Setting], vocabulary: Vocabulary) -> list[str]:
    pieces = [
        f"{setting.line.text}\n"
        if _keeps_line_break(setting, following.line)
        else vocabulary.ending(setting.line.text, following.line.text)
        for setting, following in pairwise(group)
    ]
    return [*pieces, group[-1].line.text.rstrip("\xad")]


def _keeps_line_break(setting: _Setting, following: Line) -> bool:
    """True of verse, addresses and the rows of a table."""
    text = setting.line.text
    if ends_in_broken_word(text) or (following.text[0].islower() and len(text) > 40):
        return False
    return _next_word_fits(setting, following) or bool(_ROW_OF_FIGURES.search(text))


def _code_lines(lines: list[Line], listing: list[Line]) -> list[str]:
    """Indents count from the listing's left edge, unless another page or column has shifted that."""
    pitch = max(1.0, min(line.width / len(line.text) for line in lines))
    left, edge = min(line.left for line in lines), min(line.left for line in listing)
    indent = (left - edge) / pitch
    left = edge if indent < _DEEPEST_INDENT and abs(indent - round(indent)) < 0.25 else left
    pieces = [" " * min(80, round((line.left - left) / pitch)) + line.text for line in lines]
    return [*(f"{piece}\n" for piece in pieces[:-1]), pieces[-1]]
