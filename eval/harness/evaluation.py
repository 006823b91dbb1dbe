"""One run: every chosen system, on every question of a data set, at every budget."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from statistics import fmean
from typing import TypeVar

from llama_index.core.base.embeddings.base import BaseEmbedding
from rich.console import Console
from rich.markup import escape
from rich.progress import track

from alexandria_li.errors import LLMError
from alexandria_li.evaluation.recall import words
from alexandria_li.models.embedders import load_embedder
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.settings import AlexandriaSettings
from eval.harness.answers import Graded, grade, summarize_answers
from eval.harness.cache import Cache, CachedEmbedding
from eval.harness.cached_llm import CachedLLM
from eval.harness.outcomes import Outcome, Trials
from eval.harness.questions import Dataset, Question
from eval.harness.run_library import LibraryRunner, open_runner
from eval.harness.run_peers import PeerRunner, searchable_text
from eval.harness.summary import Summary, summarize
from eval.harness.systems import MODES, OURS, Options

logger = logging.getLogger(__name__)

_T = TypeVar("_T")


@dataclass(frozen=True)
class Plan:
    budgets: Sequence[int]
    ours: Mapping[str, Options] = field(default_factory=dict)
    peers: Sequence[str] = ()
    keep_index: bool = False
    llm: CachedLLM | None = None  # For answers, and for the variants that need a model.
    judge: CachedLLM | None = None  # With one, answers are written and graded.
    answer_budget: int = 2000
    concurrency: int = 1


def evaluate(dataset: Dataset, plan: Plan, cache: Cache) -> tuple[Summary, list[Graded]]:
    embedder = _embedder(cache)
    trials: dict[str, Trials] = {}
    off_topic_refused: dict[str, float] = {}
    graded: list[Graded] = []
    with ExitStack() as stack:
        if plan.ours or plan.judge or dataset.library:
            library = stack.enter_context(open_runner(dataset, cache, embedder, plan.llm, plan.keep_index))
        if dataset.library:
            texts = library.texts()
            _warn_of_missing_evidence(dataset.questions, texts.values())
        else:
            texts = {path: searchable_text(path) for path in dataset.files if plan.peers}
        for options in plan.ours.values():
            # This finds a mistyped option early, and keeps the loading of models out of the latencies.
            library.run(options, dataset.questions[0], plan.budgets[0])
        for name, options in plan.ours.items():
            trials[name] = _run(name, partial(library.run, options), dataset.questions, plan.budgets)
            if refusals := [library.refuses(options, each, max(plan.budgets)) for each in dataset.off_topic]:
                off_topic_refused[name] = fmean(refusals)
        if plan.judge:
            graded = _answer(library, dataset, plan, plan.judge)

    peers = PeerRunner(texts, embedder, cache)
    for name in plan.peers:
        trials[name] = _run(name, partial(peers.run, name), dataset.questions, plan.budgets)

    summary = summarize(dataset, trials, off_topic_refused)
    summary["options"] = plan.ours
    if graded and plan.llm and plan.judge:
        summary["answers"] = {
            "model": plan.llm.metadata.model_name,
            "judge": plan.judge.metadata.model_name,
            "budget": plan.answer_budget,
            "count": len(graded) // len(MODES),
            "modes": summarize_answers(graded),
        }
    return summary, graded


def _embedder(cache: Cache) -> BaseEmbedding:
    embedder = load_embedder(AlexandriaSettings().parent_embedding_model)
    is_onnx = isinstance(embedder, OnnxEmbedding)
    return CachedEmbedding(model_name=embedder.model_name, cache=cache) if is_onnx else embedder


def _run(
    name: str, run: Callable[[Question, int], Outcome], questions: Sequence[Question], budgets: Sequence[int]
) -> Trials:
    trials: Trials = {budget: [] for budget in budgets}
    for question in _progress(questions, name, len(questions)):
        for budget in budgets:
            trials[budget].append(run(question, budget))
    return trials


def _answer(library: LibraryRunner, dataset: Dataset, plan: Plan, judge: CachedLLM) -> list[Graded]:
    def answer(task: tuple[Question, str]) -> Graded:
        question, mode = task
        return grade(question, mode, library.ask(OURS[mode], question, plan.answer_budget), judge)

    tasks = list(product([question for question in dataset.questions if question.answer], MODES))
    if not tasks:
        logger.warning("%s has no reference answers, so no answers are graded.", dataset.name)
        return []
    first = answer(tasks[0])
    if first.error:  # A wrong key or model would fail every other call too.
        raise LLMError(first.error)
    with ThreadPoolExecutor(plan.concurrency) as pool:
        run = copy_context()  # It holds the cap on the run's cost.
        answers = pool.map(lambda task: run.copy().run(answer, task), tasks[1:])
        return [first, *_progress(answers, "answers", len(tasks) - 1)]


def _warn_of_missing_evidence(questions: Iterable[Question], texts: Iterable[str]) -> None:
    books = [" ".join(words(text)) for text in texts]
    for question in questions:
        passages = (" ".join(words(passage)) for passage in question.evidence)
        if not all(any(passage in book for book in books) for passage in passages):
            logger.warning("The evidence for %r is not in the library word for word.", question.text)


def _progress(items: Iterable[_T], title: str, total: int) -> Iterable[_T]:
    console = Console(stderr=True)
    if console.is_terminal:
        return track(items, escape(title), total, console=console, transient=True)
    logger.info("Running %s", title)
    return items
