"""`alexandria evaluate`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import track
from rich.table import Table

import alexandria_li
from alexandria_li.models.spending import Allowance, capped, dollars
from alexandria_li.text.words import counted
from alexandria_li.types import UsageReport

from .common import FAILED, AsJson, Collection, Location, err, open_library, out, plain, print_json, print_warning
from .consent import YesToCost, settle_cost

if TYPE_CHECKING:
    from alexandria_li.evaluation.comparison import Comparison
    from alexandria_li.evaluation.questions import Question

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
    from alexandria_li.evaluation.comparison import Comparison, Setup, estimate
    from alexandria_li.evaluation.questions import Question, sample_passages, write_question
    from alexandria_li.options import SearchOptions, check_question
    from alexandria_li.retrieval.stages.variants import NO_LLM
    from alexandria_li.text.decoding import read_text

    lines = read_text(questions.expanduser()).splitlines() if questions else []
    own = [check_question(line) for line in lines if line.strip()]
    setups = [Setup(mode, effort or "quick") for mode, _, effort in (each.partition("/") for each in setup or _SETUPS)]
    with open_library(library, collection) as opened:
        (budget,) = {
            SearchOptions.resolve(
                opened.settings, context_mode=each.mode, effort=each.effort, max_context_tokens=max_tokens
            ).max_context_tokens
            for each in setups
        }
        llm, judge = opened.load_llm(model, 0), opened.load_llm(judge_model or model, 0)
        if llm is None or judge is None:
            raise alexandria_li.UsageError(f"The library cannot be evaluated. {NO_LLM}")
        samples = sample_passages(opened.store, count, seed)
        if not samples and not own:
            raise alexandria_li.UsageError("There is nothing to ask. Ingest some books, or give --questions FILE.")
        expected = estimate(llm, judge, setups, len(samples), len(own), budget).report()
        err.print(plain(f"Estimate for {counted(len(samples) + len(own), 'question')}: {_spent(expected)}."))
        if dry_run:
            return print_json(expected) if as_json else None
        comparison = Comparison(opened, llm, judge, setups, budget, seed)
        writers = [partial(write_question, llm, each) for each in samples] + [partial(Question, q) for q in own]
        with capped(opened.settings.alexandria_max_cost) as allowance:
            settle_cost(allowance, dollars(llm, expected["cost"], expected["tokens"]), yes=yes, always_ask=True)
            _run(comparison, writers, allowance)
    if as_json:
        asked = [vars(each) for each in comparison.questions]
        print_json({"labels": _LABELS, "scores": comparison.scores(), "questions": asked})
    elif comparison.questions:
        _print_scores(comparison)
    if not comparison.questions:
        raise typer.Exit(FAILED)
    return None


def _run(comparison: "Comparison", writers: Sequence[Callable[[], "Question"]], allowance: Allowance) -> None:
    """What has been paid for is kept, whether the model fails or the user stops it."""
    failures = 0
    for write in track(writers, "Asking", console=err, transient=True, disable=not err.is_terminal):
        try:
            comparison.add(write())
            failures = 0
        except alexandria_li.LLMError as error:
            print_warning(f"A question was left out. {error}")
            if allowance.is_spent:
                return None
            if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                return print_warning(f"Stopped after {_FAILURES_IN_A_ROW} failures in a row.")
        except KeyboardInterrupt:
            return print_warning("Stopped. The scores are for the questions so far.")
    return None


def _print_scores(comparison: "Comparison") -> None:
    table = Table("Set-up", "Recall", f"Won, tied, lost against {comparison.setups[0]}", "Spent", box=None)
    for row, score in enumerate(comparison.scores()):
        recall = "" if score["recall"] is None else f"{score['recall']:.0%}"
        verdicts = f"{score['wins']}, {score['ties']}, {score['losses']}" if row else ""
        table.add_row(score["setup"], recall, verdicts, _spent(score["usage"]))
    out.print(table)
    out.print(plain(f"{counted(len(comparison.questions), 'question')}. {_LABELS}", "dim"), soft_wrap=True)


def _spent(usage: UsageReport) -> str:
    cost = "at an unknown cost" if usage["cost"] is None else f"${usage['cost']:.2f}"
    return f"{counted(usage['calls'], 'call')}, {counted(usage['tokens'], 'token')}, {cost}"
