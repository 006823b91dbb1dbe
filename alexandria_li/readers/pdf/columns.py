"""Putting a page's text in reading order.

Most programs draw a page in the order in which it is read, tables and sidebars included, so that order
is kept unless the geometry contradicts it.
"""

import unicodedata
from itertools import pairwise

from alexandria_li.readers.pdf.page import Line, joined

COLUMN_RISE = 2  # Ems. A line that stands so much higher than the last begins another column.

_MIN_COLUMN_LINES = 4
_WIDEST_LEADING = 1.7  # Ems.
_FLOWING = 0.7  # Of a column's lines: those that follow the last without a gap.
_MIN_PROSE_LENGTH = 20  # Characters. Table cells are mostly shorter.


def in_reading_order(parts: list[Line]) -> list[Line]:
    """Whole lines, from the parts of lines in the order in which they were drawn."""
    return [joined(row) for column in _columns(parts) for row in _rows(_upper_blocks_first(column))]


def split_columns(lines: list[Line]) -> list[list[Line]]:
    """Lines in reading order, cut wherever they go back up the page."""
    columns: list[list[Line]] = []
    for line in lines:
        if not columns or line.baseline < columns[-1][-1].baseline - COLUMN_RISE * line.size:
            columns.append([])
        columns[-1].append(line)
    return columns


def _columns(parts: list[Line]) -> list[list[Line]]:
    """Columns that were drawn row by row, or last column first, are taken apart."""
    prose = [part for part in parts if len(part.text) >= _MIN_PROSE_LENGTH]
    gutter = _gutter(prose)
    if gutter is None:
        return [parts]
    leftward = sum(unicodedata.bidirectional(part.text[0]) in ("R", "AL") for part in prose) > len(prose) / 2
    second = [(part.left >= gutter) != leftward for part in prose if not part.left < gutter < part.right]
    returns = sum(one and not other for one, other in pairwise(second))
    if not second[0] and returns < _MIN_COLUMN_LINES - 1:
        return [parts]
    result: list[list[Line]] = []
    sides: tuple[list[Line], list[Line]] = ([], [])
    for part in sorted(parts, key=lambda part: (round(part.baseline), -part.left if leftward else part.left)):
        if part.left < gutter < part.right:  # A line across the page closes the columns above it.
            result += [*_columns(sides[0]), *_columns(sides[1]), [part]]
            sides = ([], [])
        else:
            sides[(part.left >= gutter) != leftward].append(part)
    return [*result, *_columns(sides[0]), *_columns(sides[1])]


def _gutter(prose: list[Line]) -> float | None:
    """The left edge of a column that has another beside it."""
    best, most = None, _MIN_COLUMN_LINES - 1
    for edge in sorted({int(part.left) - 1 for part in prose}):
        left = [part for part in prose if part.right <= edge]
        right = [part for part in prose if part.left >= edge]
        count = min(len(left), len(right))
        if count > most and len(left) + len(right) > len(prose) / 2 and _flows(left) and _flows(right):
            best, most = edge, count
    return best


def _flows(column: list[Line]) -> bool:
    """Line follows on line, where a table would leave space between its rows."""
    steps = [
        below.baseline - above.baseline < _WIDEST_LEADING * above.size
        for above, below in pairwise(sorted(column, key=lambda part: part.baseline))
    ]
    return sum(steps) > _FLOWING * len(steps)


def _rows(parts: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for part in parts:
        longest = max(rows[-1], key=lambda each: len(each.text)) if rows else None
        if longest and part.level_with(longest) and part.table is None and longest.table is None:
            rows[-1].append(part)
        else:
            rows.append([part])
    return rows


def _upper_blocks_first(parts: list[Line]) -> list[Line]:
    """A block drawn late, often the title, moves ahead of the blocks that lie wholly beneath it."""
    blocks: list[list[Line]] = []
    for part in parts:
        if blocks and part.baseline > blocks[-1][-1].baseline - part.size and part.table == blocks[-1][-1].table:
            blocks[-1].append(part)
        else:
            blocks.append([part])
    ordered: list[tuple[float, Line, list[Line]]] = []
    for block in blocks:
        extent, bottom = joined(block), max(part.baseline for part in block)
        beneath = (
            index for index, (top, other, _) in enumerate(ordered) if top > bottom and extent.distance_to(other) < 0
        )
        ordered.insert(next(beneath, len(ordered)), (min(part.baseline for part in block), extent, block))
    return [part for *_, block in ordered for part in block]
