"""From outcomes to figures: the plain data behind the table, the JSON and the plot."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from eval.harness.metrics import bootstrap, paired_gain
from eval.harness.outcomes import Outcome, Trials
from eval.harness.questions import WHY_HOW, Dataset
from eval.harness.systems import REFERENCE

Summary = dict[str, Any]


def summarize(dataset: Dataset, trials: Mapping[str, Trials], off_topic_refused: Mapping[str, float]) -> Summary:
    """Shares run from 0 to 1. `lead` is contextual mode's recall less the row's, on the same questions."""
    kinds = {kind for question in dataset.questions for kind in question.kinds}
    return {
        "dataset": dataset.name,
        "labels": dataset.labels,
        "kinds": {
            kind: _of_kind([i for i, each in enumerate(dataset.questions) if kind in each.kinds], trials)
            for kind in sorted(kinds, key=lambda kind: (kind != WHY_HOW, kind))
        },
        "behaviour": {
            system: {**_behaviour(outcomes), "off_topic_refused": off_topic_refused.get(system)}
            for system, by_budget in trials.items()
            if (outcomes := [each for run in by_budget.values() for each in run if each.seconds is not None])
        },
        "questions": [
            {
                "question": question.text,
                "kinds": question.kinds,
                "recall": {
                    system: {budget: round(run[index].recall, 4) for budget, run in by_budget.items()}
                    for system, by_budget in trials.items()
                },
            }
            for index, question in enumerate(dataset.questions)
        ],
    }


def _of_kind(indexes: Sequence[int], trials: Mapping[str, Trials]) -> dict[str, Any]:
    def recalls(system: str, budget: int) -> list[float]:
        return [trials[system][budget][index].recall for index in indexes]

    def cell(system: str, budget: int) -> dict[str, Any]:
        is_compared = REFERENCE in trials and system != REFERENCE
        lead = paired_gain(recalls(REFERENCE, budget), recalls(system, budget)) if is_compared else None
        return {
            "recall": bootstrap(recalls(system, budget))._asdict(),
            "lead": lead._asdict() if lead else None,
            "tokens": fmean(trials[system][budget][index].tokens for index in indexes),
        }

    systems = {system: {budget: cell(system, budget) for budget in trials[system]} for system in trials}
    return {"count": len(indexes), "systems": systems}


def _behaviour(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {
        "mean_ms": 1000 * fmean(outcome.seconds or 0 for outcome in outcomes),
        "used_parents": fmean(bool(outcome.used_parents) for outcome in outcomes),
        "refused": fmean(bool(outcome.refused) for outcome in outcomes),
        "warnings": Counter(warning for outcome in outcomes for warning in outcome.warnings),
    }
