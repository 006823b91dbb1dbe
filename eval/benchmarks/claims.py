"""How often `check` finds the passage that decides a claim, and how often a model's verdict is then right."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from alexandria_li import CheckReport, Library
from alexandria_li.evaluation.recall import evidence_recall
from eval.benchmarks.measuring import Figures, command, report
from eval.harness.datasets import QUESTIONS

_FOUND = 0.5  # A share of the evidence.


def scores(label: Mapping[str, Any], checked: CheckReport) -> dict[str, float]:
    """Only a true claim should come out as supported."""
    statuses = [each["status"] for each in checked.claims]
    found = {name: float(name in statuses) for name in ("supported", "contradicted", "not_found", "unchecked")}
    found["right"] = (statuses == ["supported"]) == (label["kind"] == "true")
    if "evidence" in label:
        passages = "\n\n".join(source["text"] for claim in checked.claims for source in claim["citations"])
        found["passage"] = evidence_recall([label["evidence"]], passages) >= _FOUND
    return found


def summary(scored: Sequence[tuple[str, Mapping[str, float]]]) -> Figures:
    """Per cent, by kind of claim. The balanced accuracy is between the true claims and all others."""
    columns = defaultdict[str, defaultdict[str, list[float]]](lambda: defaultdict(list))
    for kind, own in scored:
        for group in (kind, "all", *(["untrue"] if kind != "true" else [])):
            for name, value in own.items():
                columns[group][name].append(100 * value)
    figures = {group: {name: round(mean(each), 1) for name, each in own.items()} for group, own in columns.items()}
    return {**figures, "balanced_accuracy": round(mean(figures[each]["right"] for each in ("true", "untrue")), 1)}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("claims", __doc__)
    parser.add_argument("library", help="that of `eval.benchmarks.large_library`")
    parser.add_argument("--claims", type=Path, default=QUESTIONS / "claims.jsonl", help="default: %(default)s")
    given = parser.parse_args(arguments)
    labels = list(map(json.loads, given.claims.read_text(encoding="utf-8").splitlines()))

    def measured() -> Figures:
        with Library.open(given.library) as library:
            return summary([(each["kind"], scores(each, library.check(each["claim"]))) for each in labels])

    report(given.out, measured)


if __name__ == "__main__":
    main()
