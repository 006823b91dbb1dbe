"""A survey's rows."""

from collections.abc import Sequence

from htpy import Element, Node, b, div, p, span, table, tbody, td, th, thead, tr

from alexandria_li.types import SurveyRow

from .parts import cite, facts


def rows_table(rows: Sequence[SurveyRow], source_count: int | None) -> Node:
    def row(each: SurveyRow) -> Element:
        return tr[
            td[b[each["book_title"] or "Untitled"], div(".meta")[facts(each["author"], each["year"])]],
            td(dir="auto")[
                each["stance"] and p[each["stance"]],
                each["quotation"] and span(".prose")[f"“{' '.join(each['quotation'].split())}” "],
                cite(each["citations"][0]["number"], source_count),
            ],
        ]

    return bool(rows) and table(".rows")[thead[tr[th["Book"], th["What it says"]]], tbody[list(map(row, rows))]]
