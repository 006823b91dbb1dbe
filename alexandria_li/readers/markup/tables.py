"""Tables as grids, so that each value stays in its column."""

from lxml import etree

from alexandria_li.readers.markup.parsing import Element, text_of

_WIDEST_SPAN = 50  # Pages write colspan="100" to mean "to the end".
_LONGEST_REPEAT = 200  # Characters.


def cells_of(row: Element) -> list[Element]:
    return [cell for cell in row if cell.tag in ("td", "th")]


def unmerge_cells(table: Element) -> None:
    """Give every row a cell for each column. A value that spans rows is repeated in each of them."""
    rows = table.xpath("tr | */tr")
    width = min(max((len(cells_of(row)) for row in rows), default=0), _WIDEST_SPAN)
    carried: dict[int, tuple[str, int]] = {}  # By column: a value, and the last row that it spans.
    for number, row in enumerate(rows):
        waiting, column = cells_of(row)[::-1], 0
        carried = {at: span for at, span in carried.items() if span[1] >= number}
        is_title = len(waiting) == 1 and not carried
        while waiting or column <= max(carried, default=-1):
            if column in carried or not waiting:
                filler = etree.Element("td")
                filler.text = carried.get(column, ("", 0))[0]
                waiting[-1].addprevious(filler) if waiting else row.append(filler)
                column += 1
                continue
            cell = waiting.pop()
            columns = 1 if is_title else min(_span(cell, "colspan"), max(width, 2))
            for _ in range(columns - 1):
                cell.addnext(etree.Element("td"))
            if (last := number + _span(cell, "rowspan") - 1) > number and column < _WIDEST_SPAN:
                value = text if len(text := text_of(cell)) <= _LONGEST_REPEAT else ""
                carried |= {column + each: ("" if each else value, last) for each in range(columns)}
            column += columns


def table_text(table: Element) -> str:
    """A line for each row of a table whose cells hold only text."""
    unmerge_cells(table)
    rows = ([" ".join(" ".join(cell.itertext()).split()) for cell in cells_of(row)] for row in table.iter("tr"))
    return "\n".join(" | ".join(row).strip() for row in rows if any(row))


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "").strip()
    return max(int(value), 1) if value.isdecimal() and len(value) < 6 else 1
