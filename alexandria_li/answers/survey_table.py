"""`Survey`, and its rows as a table for a document or a spreadsheet."""

import csv
import io
from collections.abc import Sequence
from typing import Self

from alexandria_li.answers.result import RAGResult
from alexandria_li.errors import UsageError
from alexandria_li.text import markdown
from alexandria_li.text.controls import without_controls
from alexandria_li.types import SurveyOrder, SurveyRow

_HEADINGS = ("Book", "Author", "Year", "Stance", "Quotation", "Source")
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")


class Survey(RAGResult):
    """A result whose `rows` say which works treat a question, and how."""

    @classmethod
    def of(cls, result: RAGResult) -> Self:
        return cls(**vars(result))

    def sorted_by(self, order: SurveyOrder) -> list[SurveyRow]:
        """The rows, best first for "score", or oldest first for "year", where those with no date come last."""
        if order not in ("score", "year"):
            raise UsageError(f"A survey cannot be sorted by {order!r}. Choose score or year.")
        return oldest_first(self.rows) if order == "year" else self.rows

    def to_markdown(self, order: SurveyOrder = "score") -> str:
        """The question, the table and the closing answer."""
        blocks = [f"# {markdown.line(self.query)}", rows_markdown(self.sorted_by(order))]
        remarks = (f"*{markdown.line(each)}*" for each in (self.coverage, self.error, *self.warnings) if each)
        return markdown.document([*blocks, markdown.inert(self.answer or ""), *remarks])

    def to_csv(self, order: SurveyOrder = "score") -> str:
        """The table. Save it as "utf-8-sig", which Excel needs."""
        writer = csv.writer(text := io.StringIO())
        writer.writerow([*_HEADINGS, "Score"])
        for row in self.sorted_by(order):
            writer.writerow([*map(_as_text, _cells(row)), f"{row['score']:.2f}"])
        return text.getvalue()


def oldest_first(rows: Sequence[SurveyRow]) -> list[SurveyRow]:
    return sorted(rows, key=lambda row: (row["year"] is None, row["year"]))


def rows_markdown(rows: Sequence[SurveyRow]) -> str:
    return markdown.table(_HEADINGS, map(_cells, rows)) if rows else ""


def _cells(row: SurveyRow) -> list[str]:
    source = f"[{row['citations'][0]['number']}] {row['citations'][0]['label']}"
    cells = (row["book_title"], row["author"], row["year"], row["stance"], row["quotation"], source)
    return [" ".join(without_controls(str(each or "")).split()) for each in cells]


def _as_text(cell: str) -> str:
    """A spreadsheet would take a line that opens with a dash or an equals sign for a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_SIGNS) else cell
