"""Finding what stands at the foot of a column, outside its running text: footnotes, and a footer printed once."""

import re
from dataclasses import replace

from alexandria_li.readers.pdf.columns import split_columns
from alexandria_li.readers.pdf.notes import mark_labels, note_label, opens_a_note
from alexandria_li.readers.pdf.page import SENTENCE_END, SMALL_PRINT, Line, Page, body_style, leading_of
from alexandria_li.readers.pdf.scripts import RAISED, SCRIPT

_GAP = 1.4  # Times the leading.
_FOOT = 0.75  # Of the way down to the book's lowest line. A footer stands below that.
_FULL_LINE = 0.75  # Of the column's width.
_UNDERLINE = 0.3  # Ems below a baseline, within which a rule only underlines.
_RULE_OFFSET = 3  # Ems between the left ends of a rule and of the note under it.
_WORD = re.compile(r"[^\W\d]{3}|\d{4}")
_NO_FOOTER = re.compile(r"[•▪■◦‣●○]|.*(?: [=<>≤≥+] |[∑∫√])")  # An item of a list, or a formula.


def mark_feet(pages: list[Page]) -> None:
    """Set `at_foot` on each line that stands below the running text of its column."""
    size, leading = body_style(pages).size, leading_of(pages)
    foot = _FOOT * max((line.baseline for page in pages for line in page.lines), default=0)
    columns = [(page, column) for page in pages for column in split_columns(page.lines)]
    marked: dict[int, list[Line]] = {page.number: [] for page in pages}
    for (page, column), following in zip(columns, [*(column for _, column in columns[1:]), []], strict=False):
        start = len(column)
        if not page.recognised:
            start = _start_of_footer(column, following, page, size, leading, foot)
            start = _start_of_small_print(column[:start], following, size)
            start = _start_of_notes(column[:start], page, leading, foot)
        marked[page.number] += [*column[:start], *(replace(line, at_foot=True) for line in column[start:])]
    for page in pages:
        page.lines = marked[page.number]


def _is_set_apart(above: Line, line: Line, leading: float) -> bool:
    return line.baseline - above.baseline > _GAP * leading * max(above.size, line.size)


def _start_of_small_print(column: list[Line], following: list[Line], size: float) -> int:
    start, going_on = len(column), {line.table for line in following} - {None}
    while start and column[start - 1].size < SMALL_PRINT * size and column[start - 1].table not in going_on:
        start -= 1
    return start if start and not column[start - 1].style.bold else len(column)  # Under a heading it is the text.


def _start_of_notes(column: list[Line], page: Page, leading: float, foot: float) -> int:
    """Notes in the size of the text are known by their labels, and by a rule or a gap above them."""
    opens = [not line.style.bold and opens_a_note(line.text, page.lines) for line in column]
    start = len(column)
    for index in range(len(column) - 1, 0, -1) if any(opens) else []:
        above, line = column[index - 1 : index + 1]
        if line.size > column[-1].size or line.table is not None:
            break
        if _has_rule_between(above, line, page):
            return index if any(opens[index:]) else start
        is_apart = _is_set_apart(above, line, leading)
        if opens[index]:
            is_sure = line.baseline > foot or (line.text.startswith(RAISED) and line.baseline > foot / 2)
            start = index if is_sure and is_apart and note_label(line.text) in mark_labels(page.lines) else start
        elif is_apart:
            break
    return start


def _has_rule_between(above: Line, line: Line, page: Page) -> bool:
    return any(
        above.baseline + _UNDERLINE * above.size < rule.top == rule.bottom < line.baseline
        and abs(rule.left - line.left) < _RULE_OFFSET * line.size
        for rule in page.rules
    )


def _start_of_footer(
    column: list[Line], following: list[Line], page: Page, size: float, leading: float, foot: float
) -> int:
    """A sentence that breaks off before a gap goes on in the next column, if nothing below the gap carries it on."""
    if not following or following[0].style.bold or following[0].size > size or following[0].table is not None:
        return len(column)
    full = _FULL_LINE * max(line.width for line in column)

    def breaks_off(line: Line) -> bool:
        is_prose = line.size == size and line.table is None and not line.monospaced
        return is_prose and line.width > full and not SENTENCE_END.search(SCRIPT.sub("", line.text))

    start, goes_on = len(column), following[0].text[0].islower()
    for index in range(len(column) - 1, 0, -1):
        above, line = column[index - 1 : index + 1]
        if line.size >= SMALL_PRINT * size and not _may_be_in_a_footer(line, foot):
            break
        is_ruled_off = _has_rule_between(above, line, page)
        is_cut_short = goes_on and above.size == size and above.text[-1].islower()
        if (breaks_off(above) or (is_cut_short and not (above.style.bold or above.monospaced))) and (
            is_ruled_off or _is_set_apart(above, line, leading)
        ):
            is_far = is_ruled_off or _is_set_apart(above, line, _GAP * leading)
            rest = [each for each in column[index:] if each.size >= SMALL_PRINT * size]
            runs_on = bool(rest) and breaks_off(rest[-1]) and len(rest[-1].text) > _FULL_LINE * len(above.text)
            opens_as_text = bool(rest) and (rest[0].text[0].islower() or rest[0].style.bold)
            start = index if is_far + (goes_on and breaks_off(above)) > runs_on + opens_as_text else start
    return start


def _may_be_in_a_footer(line: Line, foot: float) -> bool:
    is_worded = bool(_WORD.search(line.text)) and not _NO_FOOTER.match(line.text)
    return is_worded and line.baseline > foot and line.table is None
