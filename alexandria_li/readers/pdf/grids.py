"""Finding the parts of a page that are laid out in rows and columns, by their rules or by the space between them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from alexandria_li.readers.labels import is_caption
from alexandria_li.readers.pdf.contents import LEADER
from alexandria_li.readers.pdf.page import Line, Page, Rule, by_baseline

Extent = tuple[float, float]  # From left to right.

LONGEST_SHORT_CELL = 20  # Characters.

_FIGURE = re.compile(r"\W*\d[\d\W]*")
_SECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.?|\d\.")
_STACKED = 3  # Cells one under another that show a table to be drawn column by column.
_STACKED_SHARE = 0.2  # Of the parts, likewise. The axis of a chart beside a column of prose has fewer.
_TOUCHING = 3  # Points between rules that meet.
_TALLEST_CELL = 10  # Ems. Text that is drawn further up the page than that begins another column of the page.
_NARROWEST_COLUMN = 10  # Points. An empty one that is narrower lies within a double rule.
_RECENT = 10  # Bands that show where the columns are.
_WIDEST_STEP = 3.5  # Ems from one row's last baseline to the next row's first.
_LONE_STEP = 1.25  # Times the usual step, above a row that has one cell only.
_OTHER_SIZE = 0.15  # Ems.
_SAME_LINE = 0.6  # Ems.


class Grid(NamedTuple):
    """`bands` are its parts, in strips across the page. A strip is a row, or some lines of one."""

    bands: list[list[Line]]
    columns: list[Extent]
    is_ruled: bool

    @property
    def parts(self) -> list[Line]:
        return [part for band in self.bands for part in band]


def find_grids(page: Page) -> list[Grid]:
    """Whatever may be a table, in the order in which it was drawn."""
    grids = list(_ruled(page))
    taken = {id(part) for grid in grids for part in grid.parts}
    for stack in _stacks(page.lines, taken):
        grids += [Grid(bands, _columns(bands), False) for bands in _aligned(_bands(stack))]
    order = {id(part): index for index, part in enumerate(page.lines)}
    return sorted(grids, key=lambda grid: order[id(grid.bands[0][0])])


def columns_under(part: Line, columns: list[Extent]) -> list[int]:
    return [index for index, (left, right) in enumerate(columns) if part.left < right and left < part.right]


def _ruled(page: Page) -> Iterator[Grid]:
    """Upright rules that stand side by side, joined by rules across, are the borders of columns."""
    upright = [rule for rule in page.rules if rule.is_upright]
    frames: list[set[Rule]] = []
    for across in (rule for rule in page.rules if upright and not rule.is_upright):
        if met := {rule for rule in upright if _meet(rule, across)}:
            frame = met.union({across}, *(each for each in frames if each & met))
            frames = [*(each for each in frames if not each & met), frame]
    free = page.lines
    for frame in sorted(frames, key=len, reverse=True):
        left, right = min(rule.left for rule in frame), max(rule.right for rule in frame)
        top, bottom = min(rule.top for rule in frame), max(rule.bottom for rule in frame)
        inside = [part for part in free if left < part.middle < right and top < part.baseline < bottom + 1]
        borders = sorted({left, right, *(rule.left for rule in frame if rule.is_upright)})
        used = sorted({bisect_left(borders, part.left + part.size / 2) for part in inside} - {0, len(borders)})
        columns = [(borders[index - 1] + 1, borders[index] - 1) for index in range(1, len(borders))]
        columns = [
            each for index, each in enumerate(columns, 1) if index in used or each[1] - each[0] > _NARROWEST_COLUMN
        ]
        if len(used) > 1:
            bands = by_baseline(inside)
            spaced = _columns(bands)  # A table may rule off its first column only.
            has_more = min(len(spaced), median(map(len, bands))) > len(columns)
            yield Grid(bands, spaced if has_more else columns, True)
            taken = set(inside)
            free = [part for part in free if part not in taken]


def _meet(upright: Rule, across: Rule) -> bool:
    return (
        across.left - _TOUCHING <= upright.left <= across.right + _TOUCHING
        and upright.top - _TOUCHING <= across.top <= upright.bottom + _TOUCHING
    )


def _stacks(parts: list[Line], taken: set[int]) -> list[list[Line]]:
    """The parts in the order in which they were drawn, cut wherever that goes back far up the page."""
    stacks: list[list[Line]] = [[]]
    for index, part in enumerate(parts):
        goes_back = bool(stacks[-1]) and stacks[-1][-1].baseline - part.baseline > _TALLEST_CELL * part.size
        if id(part) in taken or (goes_back and not _opens_a_column_of_cells(parts[index:], stacks[-1])):
            stacks.append([])
        if id(part) not in taken:
            stacks[-1].append(part)
    return [stack for stack in stacks if stack]


def _opens_a_column_of_cells(parts: list[Line], before: list[Line]) -> bool:
    cells, baselines = parts[:_STACKED], {part.baseline for part in before}
    is_stacked = all(above.baseline < below.baseline for above, below in pairwise(cells))
    return is_stacked and all(len(cell.text) < LONGEST_SHORT_CELL and cell.baseline in baselines for cell in cells)


def _bands(stack: list[Line]) -> list[list[Line]]:
    """A table is drawn row by row, so a band ends where all that follows stands lower than all that came before."""
    lowest = accumulate((part.baseline for part in stack), max)
    highest = list(accumulate((part.baseline for part in reversed(stack)), min))[::-1]
    bands = [stack[:1]]
    for part, above, below in zip(stack[1:], lowest, highest[1:], strict=False):
        if below - above > _SAME_LINE * part.size:
            bands.append([])
        bands[-1].append(part)
    return [row for band in bands for row in (by_baseline(band) if _is_drawn_by_columns(band) else [band])]


def _is_drawn_by_columns(band: list[Line]) -> bool:
    """No cell holds figures one under another."""
    stacked = (
        one.distance_to(other) < 0 and one.baseline < other.baseline and is_figure([one, other])
        for one, other in pairwise(band)
    )
    return sum(stacked) >= max(_STACKED - 1, _STACKED_SHARE * len(band))


def is_figure(cell: list[Line]) -> bool:
    return bool(cell) and all(_FIGURE.fullmatch(line.text) for line in cell)


def _extents(parts: list[Line]) -> list[Extent]:
    """The stretches across the page that the parts cover."""
    extents: list[Extent] = []
    for part in sorted(parts, key=lambda part: part.left):
        if extents and part.left < extents[-1][1]:
            extents[-1] = (extents[-1][0], max(extents[-1][1], part.right))
        else:
            extents.append((part.left, part.right))
    return extents


def _size(band: list[Line]) -> float:
    return max(part.size for part in band)


def _step(above: list[Line], below: list[Line]) -> float:
    return min(part.baseline for part in below) - max(part.baseline for part in above)


def _aligned(bands: list[list[Line]]) -> Iterator[list[list[Line]]]:
    """Each run of bands that starts with one of several cells and leaves the same gaps open."""
    run: list[list[Line]] = []
    for band in bands:
        if run and not _carries_on(run, band):
            yield run
            run = []
        if run or (len(_extents(band)) > 1 and not _is_no_row(band)):
            run.append(band)
    if run:
        yield run


def _is_no_row(band: list[Line]) -> bool:
    is_heading = len(band) == 2 and band[1].style.bold and bool(_SECTION_NUMBER.fullmatch(band[0].text))
    return is_heading or is_caption(band[0].text) or bool(LEADER.search(" ".join(part.text for part in band)))


def _carries_on(run: list[list[Line]], band: list[Line]) -> bool:
    size, step = _size(run[-1]), _step(run[-1], band)
    if step > _WIDEST_STEP * size or abs(_size(band) - size) > _OTHER_SIZE * size or _is_no_row(band):
        return False
    cells = [part for each in run[-_RECENT:] if len(_extents(each)) > 1 for part in each]
    if len(_extents(band)) > 1:
        return len(_extents([*(each for each in run[-1] if each in cells), *band])) > 1
    usual = max((_step(*pair) for pair in pairwise(run[-_RECENT:])), default=step)
    columns = _extents(cells)
    is_within = all(len(columns_under(part, columns)) <= 1 for part in band)
    return len(columns) > 1 and is_within and step <= _LONE_STEP * usual


def _columns(bands: list[list[Line]]) -> list[Extent]:
    """A centred heading may stand clear of its column, so a header with a cell for each is matched in order."""
    header, below = _extents(bands[0]), _columns_of_rows(bands[1:])
    both = [(min(one[0], other[0]), max(one[1], other[1])) for one, other in zip(header, below, strict=False)]
    is_matched = len(header) == len(below) and all(one[1] < other[0] for one, other in pairwise(both))
    return both if is_matched and len(bands) > _STACKED else _columns_of_rows(bands)


def _columns_of_rows(bands: list[list[Line]]) -> list[Extent]:
    """The commonest rows set the columns. Other rows widen them or add to them, but a cell across two joins none."""
    rows = [_extents(band) for band in bands]
    counts = Counter(len(row) for row in rows if len(row) > 1)
    columns: list[Extent] = []
    for row in sorted(rows, key=lambda row: (counts[len(row)], len(row)), reverse=True):
        for left, right in row:
            under = [each for each in columns if left < each[1] and each[0] < right]
            if len(under) <= 1:
                columns = [each for each in columns if each not in under]
                columns.append((min([left, *(each[0] for each in under)]), max([right, *(each[1] for each in under)])))
    return sorted(columns)
