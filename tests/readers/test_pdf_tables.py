"""Tables in a PDF, and what only looks like one."""

import textwrap

import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from alexandria_li.readers import read_book
from alexandria_li.text.markdown import table_header
from tests.pdf_files import BOLD, Text, cells, lines, page_at, paragraph, prose, write_pdf

HEADER = ["Lock", "Rise (cm)", "Width (cm)", "Toll"]
ROWS = [[f"Lock {chr(65 + n % 26)}", str(100 + 37 * n % 200), str(400 + n % 31), str(9 + n % 7)] for n in range(90)]
ROWS[3][3], ROWS[80] = "", ["Pennywhistle", "", "437", "58"]
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
RULED_ACROSS = [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")]


@pytest.fixture
def read(tmp_path):
    return lambda *pages: read_book(write_pdf(tmp_path / "book.pdf", pages))


@pytest.fixture
def typeset(tmp_path):
    def read(table):
        SimpleDocTemplate(str(tmp_path / "book.pdf")).build([wrapped(prose(1)), table, wrapped(prose(2))])
        return read_book(tmp_path / "book.pdf")

    return read


def wrapped(text):
    return Paragraph(text, getSampleStyleSheet()["BodyText"])


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


@pytest.mark.parametrize("repeated", [0, 1])
@pytest.mark.parametrize("style", [GRID, RULED_ACROSS, [], [("ALIGN", (1, 0), (-1, -1), "RIGHT")]])
def test_a_table_over_pages_keeps_its_rows_its_empty_cells_and_its_header(typeset, style, repeated):
    book = typeset(Table([HEADER, *ROWS], style=style, repeatRows=repeated))
    assert book.text.split("\n\n") == [prose(1), markdown(HEADER, ROWS), prose(2)]
    assert [book.text[start:end] for start, end in book.layout.blocks] == [markdown(HEADER, ROWS)]
    row = book.text.index("| Pennywhistle")
    assert (page_at(book, row), table_header(book.text, row)) == (3, markdown(HEADER, []) + "\n")


@pytest.mark.parametrize("style", [GRID, RULED_ACROSS, []])
def test_the_lines_of_a_cell_are_joined(typeset, style):
    header, rows = ["Name", "Remark", "Count"], [[f"Item {n}", prose(n, 9 * n), str(n % 3 or "")] for n in range(1, 7)]
    table = Table([header, *([wrapped(cell) for cell in row] for row in rows)], [60, 220, 60], style=style)
    assert markdown(header, rows) in typeset(table).text


def test_a_last_row_alone_on_its_page_keeps_its_columns(read):
    book = read(cells([HEADER, *ROWS[:9]], 560), [*cells([ROWS[80]]), *paragraph(1, 130)])
    assert book.text.split("\n\n") == [markdown(HEADER, [*ROWS[:9], ROWS[80]]), prose(1)]


def test_the_header_comes_again_after_an_interruption(read):
    book = read(cells([HEADER, *ROWS[:9]], 560), [Text("Table 1 (continued)", 72), *cells(ROWS[78:83])])
    assert book.text.endswith(markdown(HEADER, ROWS[78:83]))


def test_a_table_with_its_own_header_on_the_next_page_is_another(read):
    other = ["Weir", "Fall", "Span", "Cost"]
    book = read(cells([HEADER, *ROWS[:5]], 600), cells([other, *ROWS[5:9]]))
    assert book.text.split("\n\n") == [markdown(HEADER, ROWS[:5]), markdown(other, ROWS[5:9])]


def test_a_table_may_be_drawn_column_by_column(read):
    by_column = sorted(cells([HEADER, *ROWS[:14]]), key=lambda cell: cell.x)
    assert read(by_column).text == markdown(HEADER, ROWS[:14])


def test_a_heading_may_stand_clear_of_its_column(read):
    assert read([*cells([HEADER], x=110, font=BOLD), *cells(ROWS[4:9], 115)]).text == markdown(HEADER, ROWS[4:9])


def test_a_column_of_serial_numbers_is_not_taken_for_line_numbers(read):
    rows = [[str(n), prose(n, 6), str(n * n)] for n in range(1, 61)]
    book = read(cells([["No.", "Deed", "Fee"], *rows[:30]], pitch=200), cells(rows[30:], pitch=200))
    assert book.text == markdown(["No.", "Deed", "Fee"], rows)


@pytest.mark.parametrize(
    "page",
    [
        cells([["•", prose(n, 4)] for n in range(5)], pitch=20),
        cells([[f"{n}.", prose(n, 4)] for n in range(5)], pitch=30),
        cells([[f"{n}", f"Part {prose(n, 2)}", str(7 * n)] for n in range(1, 6)], pitch=150),
        cells([["a", "=", "b + c"], ["d", "=", "e"], ["f", "=", "g"]], pitch=30),
        cells([["x", "", "P"], ["", "O", "M"], ["y", "N", ""], ["A", "", "B"]]),
        cells([["int", "wick;"], ["char", "oil;"], ["long", "burn;"]], font="Courier"),
        [
            t
            for n in range(5)
            for t in (Text("HAMLET", 99 + 45 * n), *lines(textwrap.wrap(prose(n, 25)), 99 + 45 * n, 150))
        ],
        [t for x in (72, 230, 390) for t in lines([f"lamp {n}, {n + x}" for n in range(30)], x=x)],
    ],
    ids=["bullets", "numbered list", "contents", "equations", "diagram", "code", "play", "index"],
)
def test_other_things_that_line_up_are_no_table(read, page):
    assert "|" not in read(page).text
