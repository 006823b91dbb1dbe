"""From a grid's lines to its rows, in which a cell may have several lines or none."""

from itertools import pairwise
from statistics import median

from alexandria_li.readers.pdf.grids import Extent, Grid, columns_under, is_figure
from alexandria_li.readers.pdf.page import Line, Rule, by_baseline, joined

Row = list[list[Line]]  # The lines of each cell.

_OVERLAP = 0.85  # Ems between baselines. Closer lines are those of cells that are centred in one row.
_LOOSER = 1.12  # Times the step between a cell's lines, which the step between rows exceeds if they are padded.
_PADDED_SHARE = 0.25  # Of the steps, which shows that the rows are padded and not only the header.
_FEWEST_RULED_ROWS = 3
_FEW_WORDS = 2
_SLACK = 1.5  # Ems: a space, and a cell's padding.


def rows_of(grid: Grid, rules: list[Rule]) -> list[Row]:
    """The grid's rows. Each has a cell for every column."""
    bands = [_cells(band, grid.columns) for band in grid.bands]
    edges = [(max(_baselines(above)), min(_baselines(below))) for above, below in pairwise(bands)]
    across = [rule for rule in rules if _lies_across(rule, grid.columns)]
    ruled = [any(top < rule.top < bottom for rule in across) for top, bottom in edges]
    is_each_ruled = _is_each_row_ruled(bands, ruled, grid.is_ruled)
    em = grid.bands[0][0].size
    steps = [bottom - top for top, bottom in edges]
    tightest = min((step for step in steps if step > _OVERLAP * em), default=em)
    is_padded = sum(step > _LOOSER * tightest for step in steps) >= max(2, _PADDED_SHARE * len(steps))
    rows = bands[:1]
    for band, step, is_parted in zip(bands[1:], steps, ruled, strict=True):
        row = rows[-1]
        if is_parted or any(is_figure(one) and is_figure(other) for one, other in zip(row, band, strict=True)):
            goes_on = False
        elif is_each_ruled or step < _OVERLAP * em:
            goes_on = True
        else:
            goes_on = step <= _LOOSER * tightest and _wraps(row, band, grid.columns, is_padded)
        if goes_on:
            rows[-1] = [one + other for one, other in zip(row, band, strict=True)]
        else:
            rows.append(band)
    return rows


def is_ruled_off(above: Row, below: Row, rules: list[Rule]) -> bool:
    top, bottom = max(_baselines(above)), min(_baselines(below))
    extents = [(cell[0].left, cell[0].right) for cell in above if cell]
    return any(top < rule.top < bottom and _lies_across(rule, extents) for rule in rules)


def _lies_across(rule: Rule, columns: list[Extent]) -> bool:
    """Whether a rule reaches into several columns, as an underline does not, or closes a cell of the last."""
    met = [(left, right) for left, right in columns if rule.left < right and left < rule.right]
    return not rule.is_upright and (len(met) > 1 or rule.left < columns[-1][0] < columns[-1][1] < rule.right)


def _baselines(row: Row) -> list[float]:
    return [line.baseline for cell in row for line in cell]


def _cells(band: list[Line], columns: list[Extent]) -> Row:
    """A part that lies across several columns goes into the first."""
    cells: Row = [[] for _ in columns]
    for part in band:
        nearest = min(range(len(columns)), key=lambda index: abs(sum(columns[index]) / 2 - part.middle))
        cells[next(iter(columns_under(part, columns)), nearest)].append(part)
    return [[joined(line) for line in by_baseline(cell)] for cell in cells]


def _is_each_row_ruled(bands: list[Row], ruled: list[bool], is_boxed: bool) -> bool:
    """Whether rules part all the rows, and not only the header or groups of rows."""
    full = [0]
    for band, is_parted in zip(bands, [False, *ruled], strict=True):
        full += [0] * is_parted
        full[-1] += all(band)
    if len(full) < _FEWEST_RULED_ROWS:
        return is_boxed and max(full) <= 1
    return median(full[1:]) <= (2 if is_boxed else 1) or (is_boxed and len(full) > _FEWEST_RULED_ROWS)


def _wraps(row: Row, band: Row, columns: list[Extent], is_padded: bool) -> bool:
    """Whether the band holds the next lines of the row's cells: each was full, and there is a sign that it goes on."""
    pairs = [
        (one[-1], other[0], column) for one, other, column in zip(row, band, columns, strict=True) if one and other
    ]
    if any(is_figure([below]) or _next_word_fits(above, below, column) for above, below, column in pairs):
        return False
    if is_padded or not pairs:
        return is_padded
    is_partial = not (band[0] and row[0]) or sum(map(bool, band)) == 1
    return all(len(above.text.split()) >= _FEW_WORDS or above.text.endswith("-") for above, _, _ in pairs) and (
        is_partial
        or all(below.text[0].islower() and not cell[0].text[0].islower() for cell, below in _firsts(row, band))
    )


def _firsts(row: Row, band: Row) -> list[tuple[list[Line], Line]]:
    return [(one, other[0]) for one, other in zip(row, band, strict=True) if one and other]


def _next_word_fits(above: Line, below: Line, column: Extent) -> bool:
    word = below.width * len(below.text.split()[0]) / len(below.text)
    return above.width + word + _SLACK * above.size < column[1] - column[0]
