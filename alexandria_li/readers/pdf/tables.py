"""Tables, as a line of Markdown for each row, so that each value stays in its column."""

import re
from dataclasses import replace
from itertools import pairwise, takewhile
from statistics import fmean
from typing import NamedTuple

from alexandria_li.readers.labels import role_of
from alexandria_li.readers.pdf.bidi import leftward_share
from alexandria_li.readers.pdf.cells import Row, is_ruled_off, rows_of
from alexandria_li.readers.pdf.grids import LONGEST_SHORT_CELL, Extent, Grid, columns_under, find_grids, is_figure
from alexandria_li.readers.pdf.page import Line, Page, by_baseline, joined
from alexandria_li.readers.pdf.spelling import Vocabulary

_FEWEST_ROWS = 3  # Of a table without rules.
_MOST_LINES_IN_A_CELL = 25  # A taller one is a column of a framed page.
_LONGEST_VALUE = 40  # Characters. Two columns with longer ones are speeches or definitions, unless they have a header.
_MOST_ASTRIDE = 0.15  # Of the parts: those that lie across columns or share a cell's line.
_LEAST_FILLED = 0.6  # Of the cells, unless every column has a heading.
_MOST_FORMULAE = 0.3  # Of the rows.
_LINES_BETWEEN = 3  # Between the parts of a table on two pages, such as "continued overleaf".
_LIST_LABEL = re.compile(r"\W{1,2}|[\[(]?(?:\d+(?:\.\d+)*|[A-Za-z]|[ivx]+)[.)\]]?|o")
_WORD = re.compile(r"[^\W\d]{3}|[\u3040-\ud7af]")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_FORMULA = re.compile(r"=|^[+−×] |[+−×]$")


class _Table(NamedTuple):
    number: int
    columns: list[Extent]
    header: Row  # Its first row, in any case.
    end: Line  # Its last part so far.


def join_tables(pages: list[Page], vocabulary: Vocabulary) -> None:
    """Replace the parts of each table with a line for each of its rows."""
    table: _Table | None = None
    since: list[Line] = []  # What was drawn after that table.
    for page in pages:
        order = {id(part): index for index, part in enumerate(page.lines)}
        written = [[part] for part in page.lines]
        done = 0
        for grid in [] if page.recognised else find_grids(page):
            places = sorted(order[id(part)] for part in grid.parts)
            between = since + page.lines[done : places[0]]
            if table and (rows := _further_rows(grid, table, between, page)) is not None:
                table = table._replace(end=grid.parts[-1])
                lines = _lines(rows, grid, table, vocabulary)
            elif rows := _rows_if_table(grid, page):
                titles = list(takewhile(lambda row: _filled(row) == 1, rows))
                rows = rows[len(titles) :]
                table = _Table(table.number + 1 if table else 0, grid.columns, rows[0], grid.parts[-1])
                first, *rest = _lines(rows, grid, table, vocabulary)
                first = replace(first, is_header=_has_header(rows, grid, page))
                lines = [*(_title(row, vocabulary) for row in titles), first, *rest]
            else:
                continue
            for place in places:
                written[place] = lines if place == places[0] else []
            since, done = [], places[-1] + 1
        since = [part for part in since + page.lines[done:] if part.page == page.number]
        page.lines = [line for lines in written for line in lines]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _texts(row: Row) -> list[str]:
    return [" ".join(line.text for line in cell) for cell in row]


def _is_bold(row: Row) -> bool:
    return all(line.style.bold for cell in row for line in cell)


def _further_rows(grid: Grid, table: _Table, since: list[Line], page: Page) -> list[Row] | None:
    """The grid's rows if it carries a table on, in the next column or on the next page."""
    end, start = table.end, grid.parts[0]
    between = [part for part in since if part.size >= end.size and part.page == start.page]
    is_next = start.page == end.page + 1 or (start.page == end.page and start.baseline < end.baseline)
    below = [part for part in since if part.page == end.page and part.size > end.size - 1]
    if not is_next or max(len(by_baseline(between)), len(by_baseline(below)) - _LINES_BETWEEN) > 1:
        return None
    parts = grid.parts
    shifts = (0, grid.columns[0][0] - table.columns[0][0])  # Left and right pages have other margins.
    choices = [[(left + shift, right + shift) for left, right in table.columns] for shift in shifts]
    fitting = next((each for each in choices if _astride(parts, each) <= _MOST_ASTRIDE * len(parts)), None)
    columns = grid.columns if len(grid.columns) == len(table.header) else fitting
    if columns is None:
        return None
    rows = _with_one_header(rows_of(grid._replace(columns=columns), page.rules))
    if _texts(rows[0]) == _texts(table.header):
        return rows[1:]
    has_own_header = len(rows) > 1 and _is_header(rows[0], rows[1:])
    return None if has_own_header or not fitting else rows


def _astride(parts: list[Line], columns: list[Extent]) -> int:
    """How many of the parts do not lie in exactly one column."""
    return sum(len(columns_under(part, columns)) != 1 for part in parts)


def _is_header(row: Row, below: list[Row]) -> bool:
    """Whether the row is bold above plain rows, or has words above a column of figures."""
    if _is_bold(row) and not _is_bold(below[0]):
        return True
    has_figures = (
        all(is_figure(cell) for cell in column if cell) and any(column) for column in zip(*below, strict=True)
    )
    return not any(map(is_figure, row)) and any(
        cell and figures for cell, figures in zip(row, has_figures, strict=True)
    )


def _has_header(rows: list[Row], grid: Grid, page: Page) -> bool:
    """A list of pairs has none, nor has a table that opens with figures other than years, unless something says so."""
    first, *rest = rows
    if not rest or grid.is_ruled or _is_header(first, rest) or is_ruled_off(first, rest[0], page.rules):
        return True
    figures = [text for cell, text in zip(first, _texts(first), strict=True) if is_figure(cell)]
    return len(first) > 2 and all(map(_YEAR.fullmatch, figures)) and not is_figure(first[0])


def _rows_if_table(grid: Grid, page: Page) -> list[Row] | None:
    """The grid's rows, unless it is a list, a contents page, code, formulae or columns of prose."""
    if len(grid.columns) < 2:
        return None
    rows = _with_one_header(rows_of(grid, page.rules))
    full = [row for row in rows if _filled(row) > 1]
    if not full or max(len(cell) for row in rows for cell in row) > _MOST_LINES_IN_A_CELL:
        return None
    if _is_a_drawing(full):
        return None
    if grid.is_ruled:
        return rows if len(full) > 1 or _is_bold(full[0]) else None
    parts = grid.parts
    has_header = len(full) > 1 and (_is_header(full[0], full[1:]) or is_ruled_off(full[0], full[1], page.rules))
    if len(full) < _FEWEST_ROWS - (has_header and _is_bold(full[0])) or all(part.monospaced for part in parts):
        return None
    texts = [_texts(row) for row in full]
    columns = [[text for text in column if text] or [""] for column in zip(*texts, strict=True)]
    lengths = [fmean(map(len, column)) for column in columns]
    astride = _astride(parts, grid.columns) + len(parts) - sum(len(cell) for row in rows for cell in row)
    if (
        astride > _MOST_ASTRIDE * len(parts) + has_header * len(grid.columns)
        or fmean(any(map(_FORMULA.search, row)) for row in texts) > _MOST_FORMULAE
        or _is_contents(columns, page)
    ):
        return None
    if len(columns) == 2 and all(map(_LIST_LABEL.fullmatch, columns[0])) and not is_figure(full[-1][1]):
        return None
    is_prose = min(lengths) >= LONGEST_SHORT_CELL or (len(columns) == 2 and max(lengths) > _LONGEST_VALUE)
    return rows if has_header or not is_prose else None


def _is_a_drawing(rows: list[Row]) -> bool:
    """The labels of a diagram line up here and there, but they leave most cells empty, or are single letters."""
    filled = fmean(_filled(row) / len(row) for row in rows)
    header = _texts(rows[0])
    if not _WORD.search(" ".join(header)) and not all(map(is_figure, rows[0][1:])):
        return filled < 1 or any(len(cell) > 1 for row in rows for cell in row)
    return filled < _LEAST_FILLED and not all(header[1:])


def _is_contents(columns: list[list[str]], page: Page) -> bool:
    """Titles, and last their pages in rising order."""
    head, *last = columns[-1]
    pages = [int(text) for text in last if text.isdecimal()]
    if len(pages) < len(last) / 2 or any(one > other for one, other in pairwise(pages)):
        return False
    has_title = any(role_of(part.text) == "contents" for part in page.lines)
    has_titles = not any(text.isdecimal() for text in columns[-2])
    return has_title or head.lower().startswith("page") or (head.isdecimal() and has_titles)


def _with_one_header(rows: list[Row]) -> list[Row]:
    """Headings over groups of columns join the headings of those columns."""
    if len(rows) <= 2 or not 1 < _filled(rows[0]) < _filled(rows[1]):
        return rows
    upper, lower, *rest = rows
    if any(map(is_figure, lower)) or not (any(map(is_figure, rest[0])) or _is_bold(lower)):
        return rows
    groups = [cell for cell in upper if cell]
    header = [
        (own or next((group for group in groups if cell and group[0].distance_to(cell[0]) < cell[0].size), [])) + cell
        for own, cell in zip(upper, lower, strict=True)
    ]
    return [header, *rest]


def _cell_text(cell: list[Line], vocabulary: Vocabulary) -> str:
    ended = (vocabulary.ending(line.text, following.text) for line, following in pairwise(cell))
    return "".join([*ended, *(line.text for line in cell[-1:])]).replace("|", "¦")


def _title(row: Row, vocabulary: Vocabulary) -> Line:
    cell = next(filter(None, row))
    return replace(joined(cell), text=_cell_text(cell, vocabulary))


def _lines(rows: list[Row], grid: Grid, table: _Table, vocabulary: Vocabulary) -> list[Line]:
    direction = -1 if leftward_share("".join(_texts(table.header))) > 1 / 2 else 1
    whole = joined(grid.parts)
    return [
        replace(
            whole,
            text=f"| {' | '.join(_cell_text(cell, vocabulary) for cell in row[::direction])} |",
            baseline=min(line.baseline for cell in row for line in cell),
            style=whole.style._replace(bold=False),
            monospaced=False,
            table=table.number,
        )
        for row in rows
    ]
