"""`alexandria evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import track
from rich.table import Table

import alexandria_li
from alexandria_li import Allowance
from alexandria_li.display import counted
from alexandria_li.types import UsageReport

from .common import FAILED, AsJson, Collection, Location, err, open_library, out, plain, print_json, print_warning
from .consent import YesToCost, settle_cost

if TYPE_CHECKING:
    from alexandria_li import Evaluation

_SETUPS = ["precise/quick", "contextual/quick", "contextual/planned"]
_LABELS = "Recall is model-labelled, and the comparisons are model-judged."
_FAILURES_IN_A_ROW = 3


def evaluate(
    count: Annotated[int, typer.Option(min=0, max=1000, help="Questions that the model writes.")] = 20,
    questions: Annotated[Path | None, typer.Option(help="A text file of your own questions, one to a line.")] = None,
    setup: Annotated[
        list[str] | None,
        typer.Option(help=f"MODE/EFFORT. The first is the one to beat. Default: {', '.join(_SETUPS)}."),
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The context's token budget. Default: 12000.")] = None,
    model: Annotated[str | None, typer.Option(help="The LLM. Default: ALEXANDRIA_LLM_MODEL.")] = None,
    judge_model: Annotated[str | None, typer.Option(help="Default: the model that answers.")] = None,
    seed: Annotated[int, typer.Option(help="For the passages that are sampled.")] = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate calls, tokens and cost.")] = False,
    yes: YesToCost = False,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Compare modes and efforts on your library, with questions that the LLM writes and judges."""
    with open_library(library, collection) as opened:
        evaluation = alexandria_li.Evaluation(
            opened,
            setup or _SETUPS,
            opened.load_llm(model, 0),
            opened.load_llm(judge_model or model, 0),
            count=count,
            questions=questions,
            max_context_tokens=max_tokens,
            seed=seed,
        )
        err.print(
            plain(f"Estimate for {counted(evaluation.question_count, 'question')}: {_spent(evaluation.estimate)}.")
        )
        if dry_run:
            return print_json(evaluation.estimate) if as_json else None
        with opened.spending() as allowance:
            settle_cost(allowance, evaluation.capped_cost, yes=yes, always_ask=True)
            _run(evaluation, allowance)
    if as_json:
        asked = [vars(each) for each in evaluation.questions]
        print_json({"labels": _LABELS, "scores": evaluation.scores(), "questions": asked})
    elif evaluation.questions:
        _print_scores(evaluation)
    if not evaluation.questions:
        raise typer.Exit(FAILED)
    return None


def _run(evaluation: "Evaluation", allowance: Allowance) -> None:
    """What has been paid for is kept, whether the model fails or the user stops it."""
    failures, total = 0, evaluation.question_count
    try:
        for error in track(evaluation.run(), "Asking", total, console=err, transient=True, disable=not err.is_terminal):
            failures = failures + 1 if error else 0
            if error:
                print_warning(f"A question was left out. {error}")
            if failures == _FAILURES_IN_A_ROW:
                print_warning(f"Stopped after {_FAILURES_IN_A_ROW} failures in a row.")
            if failures == _FAILURES_IN_A_ROW or (error and allowance.is_spent):
                return
    except KeyboardInterrupt:
        print_warning("Stopped. The scores are for the questions so far.")


def _print_scores(evaluation: "Evaluation") -> None:
    table = Table("Set-up", "Recall", f"Won, tied, lost against {evaluation.scores()[0]['setup']}", "Spent", box=None)
    for row, score in enumerate(evaluation.scores()):
        recall = "" if score["recall"] is None else f"{score['recall']:.0%}"
        verdicts = f"{score['wins']}, {score['ties']}, {score['losses']}" if row else ""
        table.add_row(score["setup"], recall, verdicts, _spent(score["usage"]))
    out.print(table)
    out.print(plain(f"{counted(len(evaluation.questions), 'question')}. {_LABELS}", "dim"), soft_wrap=True)


def _spent(usage: UsageReport) -> str:
    cost = "at an unknown cost" if usage["cost"] is None else f"${usage['cost']:.2f}"
    return f"{counted(usage['calls'], 'call')}, {counted(usage['tokens'], 'token')}, {cost}"
