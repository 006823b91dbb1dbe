"""A summary as Markdown, padded so that it also reads well in a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eval.harness.peers import PEERS
from eval.harness.questions import CROSS_REFERENCE, WHY_HOW
from eval.harness.summary import Summary
from eval.harness.systems import DENSE_ONLY, OURS, REFERENCE

_FLAT_DENSE = ("llamaindex-default", "dense-256")
_KIND_TITLES = {WHY_HOW: "Why/how", CROSS_REFERENCE: "Cross-reference"}

_Cells = Mapping[str, Mapping[int, Any]]  # By system, then by budget.


def render(summary: Summary) -> str:
    blocks = [
        f"# {summary['dataset']}",
        f"Questions and evidence: {summary['labels']}.\n"
        "Evidence recall in per cent at each token budget, with 95% bootstrap intervals.\n"
        "Lead: contextual mode's recall less the row's, paired by question.\n"
        "Used: the share of the budget that was filled.",
    ]
    for kind, figures in summary["kinds"].items():
        blocks += [f"## {kind_title(kind, figures['count'])}", _recall_table(figures["systems"])]
        blocks += _comparisons(figures["systems"])
    if summary["behaviour"]:
        blocks += ["## Behaviour, over all budgets", *_behaviour(summary["behaviour"])]
    if "answers" in summary:
        blocks += ["## Answers", *_answers(summary["answers"])]
    return "\n\n".join(blocks) + "\n"


def kind_title(kind: str, count: int) -> str:
    return f"{_KIND_TITLES.get(kind, kind.capitalize())} questions ({count:,})"


def _recall_table(systems: _Cells) -> str:
    budgets = list(next(iter(systems.values())))
    header = ["System", *(f"{budget:,}" for budget in budgets), *(f"Lead at {b:,}" for b in budgets), "Used"]
    rows = [
        [
            system,
            *(_interval(cells[budget]["recall"]) for budget in budgets),
            *(_interval(cells[budget]["lead"], "+.1f") for budget in budgets),
            _percent(sum(cells[budget]["tokens"] for budget in budgets) / sum(budgets), digits=0),
        ]
        for system, cells in systems.items()
    ]
    return _table(header, rows)


def _comparisons(systems: _Cells) -> Iterator[str]:
    """Contextual mode against the strongest of each family, which may be another system at each budget."""
    families = {"Best flat peer": PEERS, "Best flat dense peer": _FLAT_DENSE, "Keywords off": [DENSE_ONLY]}
    rows = []
    for title, family in families.items():
        for budget, ours in systems.get(REFERENCE, {}).items():
            if means := {name: systems[name][budget]["recall"]["mean"] for name in family if name in systems}:
                best = max(means, key=means.__getitem__)
                ratio = f"{ours['recall']['mean'] / means[best]:.2f}" if means[best] else ""
                rows.append([title, f"{budget:,}", best, _interval(systems[best][budget]["lead"], "+.1f"), ratio])
    if rows:
        yield _table(["Contextual against", "Budget", "System", "Lead", "Ratio"], rows)


def _behaviour(systems: Mapping[str, Any]) -> Iterator[str]:
    shares = {
        "Used parent context": "used_parents",
        "Refused": "refused",
        "Off-topic refused": "off_topic_refused",
    }
    rows = [
        [system, f"{figures['mean_ms']:.0f}", *(_percent(figures[key]) for key in shares.values())]
        for system, figures in systems.items()
    ]
    yield _table(["System", "Mean ms", *shares], rows)
    yield from _warnings({system: figures for system, figures in systems.items() if system not in OURS})


def _answers(answers: Mapping[str, Any]) -> Iterator[str]:
    yield (
        f"{answers['count']} questions, answered by {answers['model']} from {answers['budget']:,} tokens. "
        f"Scores are model-judged, by {answers['judge']}."
    )
    modes = answers["modes"].values()
    rows = {
        "Model-judged score, 1 to 5": [_interval(mode["score"], ".2f", 1) for mode in modes],
        "Score less precise mode's, paired": [_interval(mode["score_gain"], "+.2f", 1) for mode in modes],
        "Word overlap with the reference (F1, %)": [_interval(mode["overlap"]) for mode in modes],
        "Answers that cite a source": [_percent(mode["cited"]) for mode in modes],
        "Citations of a source not in the prompt": [_percent(mode["fabricated"]) for mode in modes],
        "Quotations verified / elsewhere / not found": [
            " / ".join(map(str, mode["quotations"].values())) for mode in modes
        ],
        "Refused": [str(mode["refused"]) for mode in modes],
        "Verdicts that could not be parsed": [str(mode["unparsable"]) for mode in modes],
        "Failed calls": [str(mode["failed"]) for mode in modes],
    }
    yield _table(["", *answers["modes"]], [[title, *cells] for title, cells in rows.items()])
    yield from _warnings(answers["modes"])


def _warnings(systems: Mapping[str, Any]) -> Iterator[str]:
    """A stage that failed, or a window smaller than the budget, would otherwise pass for a poor result."""
    for system, figures in systems.items():
        for warning, count in figures["warnings"].most_common(3):
            yield f"Warning from {system}, on {count:,} of its runs: {warning}"


def _interval(estimate: Mapping[str, float] | None, form: str = ".1f", scale: int = 100) -> str:
    if estimate is None:
        return ""
    mean, low, high = (format(scale * estimate[key], form) for key in ("mean", "low", "high"))
    return f"{mean} ({low}, {high})"


def _percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{share:.{digits}%}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A column with nothing in it is left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = []
    for column in columns:
        title, *cells = (cell.replace("|", "\\|") for cell in column)
        width = max(map(len, [title, *cells, "---"]))
        padded.append([cell.ljust(width) for cell in (title, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
