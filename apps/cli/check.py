"""`alexandria check`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alexandria_li.display import counted
from alexandria_li.types import Filters

from . import filters
from .answer_view import print_claims, print_estimate, print_quotations
from .common import FAILED, AsJson, Collection, Location, conclude, open_library, out, print_json
from .consent import YesToCost, agreeing
from .progress import WorkBar

if TYPE_CHECKING:
    from alexandria_li import CheckReport


@filters.filtered
def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A draft, in any format that can be ingested.")],
    scope: Filters,
    model: Annotated[str | None, typer.Option(help="The LLM. Default: ALEXANDRIA_LLM_MODEL.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Judge no claim, and say what that would cost.")] = False,
    yes: YesToCost = False,
    conversation: filters.Conversation = None,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Check a draft's quotations and claims against the books. It exits with 1 if any is wrong."""
    with open_library(library, collection) as opened, WorkBar("Reading the draft") as bar:

        def advance(done: int, total: int) -> None:
            bar.move("Looking up sentences", done, total, done, total)
            if done == total:  # A question about the cost may follow.
                bar.stop()

        report = opened.check(
            file,
            history=opened.desk().history(conversation),
            llm=opened.load_llm(model, 0),
            dry_run=dry_run,
            on_progress=advance,
            on_estimate=agreeing(opened, yes=yes),
            **scope,
        )
    if as_json:
        print_json(report.to_dict())
    else:
        print_quotations(report.quotations)
        print_claims(report.claims)
        out.print(_tally(report), soft_wrap=True)
        if dry_run and report.estimate:
            print_estimate(report.estimate)
    conclude(report.warnings)
    if report.has_faults:
        raise typer.Exit(FAILED)


def _tally(report: "CheckReport") -> str:
    lines = []
    for noun, checks in (("quotation", report.quotations), ("claim", report.claims)):
        counts = Counter(each["status"].replace("_", " ") for each in checks)
        details = ", ".join(f"{count} {status}" for status, count in counts.most_common())
        lines.append(f"{counted(len(checks), noun)}{details and f': {details}'}.")
    return " ".join([*lines, report.spent]).strip()
