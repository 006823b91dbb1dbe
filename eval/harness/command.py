"""The command line of `eval/run_why_how.py`."""

import argparse
import json
import logging
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from alexandria_apps.cli import app

from alexandria_li.errors import AlexandriaError, ReadError, UsageError
from alexandria_li.models.llm import load_llm
from alexandria_li.models.spending import capped
from alexandria_li.settings import AlexandriaSettings
from eval.harness.blind import write_blind_sheet
from eval.harness.cache import Cache
from eval.harness.cached_llm import CachedLLM
from eval.harness.datasets import own_dataset, public_datasets, sample_dataset
from eval.harness.evaluation import Plan, evaluate
from eval.harness.plot import plot
from eval.harness.questions import Dataset
from eval.harness.systems import choose_systems
from eval.harness.tables import render

logger = logging.getLogger("eval")


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 when done, 1 if something failed, and 2 for wrong usage."""
    argv = sys.argv[1:] if argv is None else argv
    flags = {each.partition("=")[0] for each in argv}
    if "--library" in flags and "--dataset" not in flags:
        return _without_labels(argv)
    arguments = _parser().parse_args(argv)
    try:
        with closing(Cache(arguments.cache)) as cache, capped(AlexandriaSettings().alexandria_max_cost):
            plan = _plan(arguments, cache)
            datasets = _datasets(arguments, cache.folder / "files")
            return max(
                _report(each.sample(arguments.limit, arguments.seed), plan, cache, arguments) for each in datasets
            )
    except AlexandriaError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        print(f"{error.filename}: {error.strerror}. Check the path and its permissions.", file=sys.stderr)
        return 1


def _without_labels(argv: Sequence[str]) -> int:
    try:
        app(["evaluate", *argv], prog_name="alexandria")
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python eval/run_why_how.py",
        description="Measure how much of each question's evidence reaches the context, beside flat peers at "
        "the same token budget. With no arguments, runs the sample library.",
    )
    add = parser.add_argument_group("questions").add_argument
    add(
        "--dataset",
        type=Path,
        metavar="PATH",
        help="a folder that holds LiteraryQA, FairytaleQA, QMSum or chunking_evaluation (each set found is run), "
        "or your own JSONL file of questions, each with its evidence",
    )
    add("--split", default="val", choices=("train", "val", "test"), type=str.lower, help="default: val")
    add(
        "--library",
        metavar="DIR_OR_URL",
        help="the library that your own questions are about. With no --dataset, "
        "`alexandria evaluate` is run on it, and takes its own options",
    )
    add("--limit", type=_positive, metavar="N", help="a random sample of N questions")
    add("--seed", type=int, default=0, help="for that sample and the blind sheet (default: 0)")

    add = parser.add_argument_group("systems").add_argument
    add("--budgets", nargs="+", default=["1000,2000,4000"], metavar="TOKENS", help="default: 1000 2000 4000")
    add(
        "--systems",
        nargs="+",
        default=["all"],
        metavar="NAME",
        help="rows of the table, or the groups modes, ours, peers and all (default: all)",
    )
    add(
        "--variant",
        action="append",
        default=[],
        metavar="NAME:OPTION=VALUE,...",
        help="a further row: contextual mode with these options of Library.search",
    )

    add = parser.add_argument_group("answers").add_argument
    add("--answers", action="store_true", help="have the configured LLM answer in each mode, and grade it")
    add("--answer-budget", type=_positive, default=2000, metavar="TOKENS", help="default: 2000")
    add("--judge-model", metavar="MODEL", help="default: the model that answers")
    add("--concurrency", type=_positive, default=4, metavar="N", help="calls at a time (default: 4)")

    add = parser.add_argument_group("files").add_argument
    add("--out", type=Path, default=Path("build/eval"), metavar="DIR", help="default: build/eval")
    add(
        "--cache",
        type=Path,
        default=Path("build/eval-cache"),
        metavar="DIR",
        help="default: build/eval-cache",
    )
    add("--keep-index", action="store_true", help="use the cached library even if the indexing code changed")
    return parser


def _plan(arguments: argparse.Namespace, cache: Cache) -> Plan:
    def cached_llm(model: str | None = None) -> CachedLLM | None:
        llm = load_llm(model=model, temperature=0)
        return CachedLLM(llm=llm, cache=cache) if llm else None

    try:
        budgets = sorted(set(map(_positive, _listed(arguments.budgets))))
    except argparse.ArgumentTypeError as error:
        raise UsageError(f"--budgets: {error}.") from None
    ours, peers = choose_systems(_listed(arguments.systems), arguments.variant)
    llm = cached_llm() if arguments.answers or arguments.variant else None
    if arguments.answers and llm is None:
        raise UsageError("--answers needs a language model. Set OPENROUTER_API_KEY or ALEXANDRIA_LLM_BASE_URL.")
    judge = cached_llm(arguments.judge_model) if arguments.answers else None
    return Plan(budgets, ours, peers, arguments.keep_index, llm, judge, arguments.answer_budget, arguments.concurrency)


def _datasets(arguments: argparse.Namespace, workspace: Path) -> list[Dataset]:
    path = arguments.dataset and arguments.dataset.expanduser()
    if path and not path.exists():
        raise ReadError(path, "there is no such file or folder. Check the path.")
    if bool(path and path.is_file()) != bool(arguments.library):
        raise UsageError("Your own questions need both --dataset FILE.jsonl and --library; other sets, no library.")
    if arguments.library:
        return [own_dataset(path, arguments.library)]
    return public_datasets(path, arguments.split, workspace) if path else [sample_dataset(workspace)]


def _report(dataset: Dataset, plan: Plan, cache: Cache, arguments: argparse.Namespace) -> int:
    folder = arguments.out.expanduser() / dataset.name
    folder.mkdir(parents=True, exist_ok=True)
    summary, graded = evaluate(dataset, plan, cache)
    summary |= {"limit": arguments.limit, "seed": arguments.seed}
    print(table := render(summary), flush=True)
    (folder / "results.md").write_text(table, encoding="utf-8")
    (folder / "results.json").write_text(json.dumps(summary, indent=1, ensure_ascii=False), encoding="utf-8")
    plot(summary, folder / "recall.png")
    logger.info("Wrote results.md, results.json and recall.png in %s", folder)
    if graded:
        logger.info(
            "To score blind, fill in %s before you open %s",
            *write_blind_sheet(graded, folder, arguments.seed),
        )
    if errors := [each.error for each in graded if each.error]:
        logger.warning("%d calls failed; run again to retry only those. The first: %s", len(errors), errors[0])
    return 1 if errors else 0


def _listed(values: Sequence[str]) -> list[str]:
    return [item.strip() for value in values for item in value.strip(",").split(",")]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
