"""`alexandria survey`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import alexandria_li
from alexandria_li.types import SURVEYED_BOOKS, Filters, SurveyRow

from . import filters
from .answer_view import print_checks, print_estimate, print_row, print_rows
from .common import AsJson, Collection, Location, conclude, err, open_library, out, plain, print_json
from .consent import YesToCost, agreeing

_WHAT_A_MODEL_ADDS = (
    "A language model would add each book's stance, and say who agrees and who differs. "
    "Set OPENROUTER_API_KEY, or ALEXANDRIA_LLM_BASE_URL."
)


class Order(StrEnum):
    SCORE = "score"
    YEAR = "year"


@filters.filtered
def survey(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="A question or a topic.")],
    scope: Filters,
    books: Annotated[int, typer.Option(min=1, help="The most rows.")] = SURVEYED_BOOKS,
    sort: Annotated[Order, typer.Option(help="Best first, or oldest first.")] = Order.SCORE,
    file: Annotated[Path | None, typer.Option("--out", help="Also write the table to a new .csv or .md file.")] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Keep it as a note.")] = False,
    model: Annotated[str | None, typer.Option(help="The LLM. Default: ALEXANDRIA_LLM_MODEL.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only the rows, and what the LLM would cost.")] = False,
    yes: YesToCost = False,
    conversation: filters.Conversation = None,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Find which books treat a question, and what each of them says."""
    if file and (file.suffix.lower() not in (".csv", ".md") or file.exists() or not file.parent.is_dir()):
        raise alexandria_li.UsageError(f"{file} cannot take the table. Name a new .csv or .md file, in a folder.")
    shown = []

    def show(row: SurveyRow) -> None:
        if sort is Order.SCORE and not as_json:
            print_row(row)
            shown.append(row)

    with open_library(library, collection) as opened:
        llm, desk = opened.load_llm(model), opened.desk()
        result = opened.survey(
            question,
            books,
            history=desk.history(conversation),
            llm=llm,
            dry_run=dry_run,
            on_row=show,
            on_estimate=agreeing(opened, yes=yes),
            **scope,
        )
        if keep and result.rows:
            err.print(f"Kept as note {desk.keep(result).id}.", style="dim")
    if file:
        is_csv = file.suffix.lower() == ".csv"
        text = result.to_csv(sort.value) if is_csv else result.to_markdown(sort.value)
        file.write_text(text, encoding="utf-8-sig" if is_csv else "utf-8", newline="")
    if as_json:
        print_json(result.to_dict() | {"rows": result.sorted_by(sort.value)})
    elif result.rows:
        print_rows(result, [row for row in result.sorted_by(sort.value) if row not in shown])
        if result.answer:
            out.print(plain(f"{result.answer}\n"), soft_wrap=True)
        print_checks(result)
        out.print(result.spent if llm else _WHAT_A_MODEL_ADDS, style="dim", soft_wrap=True)
        if dry_run and result.estimate:
            print_estimate(result.estimate)
    conclude(result.warnings, result.error)
