"""Recall against budget: one column of panels for each kind of question."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eval.harness.peers import PEERS
from eval.harness.summary import Summary
from eval.harness.systems import REFERENCE
from eval.harness.tables import kind_title

_COLOURS = [*range(0, 20, 2), *range(1, 20, 2)]  # The dark half of the palette first.
_DODGE = 0.012  # Systems stand slightly apart, so that their intervals do not hide each other.


def plot(summary: Summary, path: Path) -> None:
    """Recall above; below it, contextual mode's paired lead over each other system."""
    kinds = summary["kinds"]
    systems = next(iter(kinds.values()))["systems"]
    measures = {"recall": "Evidence recall (%)"}
    if REFERENCE in systems and len(systems) > 1:
        measures["lead"] = "Contextual mode's lead (points)"

    figure = Figure(figsize=(2.5 + 5 * len(kinds), 0.5 + 4 * len(measures)), layout="constrained")
    grid = figure.subplots(len(measures), len(kinds), sharey="row", squeeze=False)
    for row, (measure, label) in zip(grid, measures.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, (kind, figures) in zip(row, kinds.items(), strict=True):
            axes.set_title(kind_title(kind, figures["count"]), parse_math=False)
            _draw(axes, figures["systems"], measure)
    figure.suptitle(f"{summary['dataset']}, with 95% bootstrap intervals", parse_math=False)
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=130)


def _draw(axes: Axes, systems: Mapping[str, Mapping[int, Any]], measure: str) -> None:
    budgets = list(next(iter(systems.values())))
    for index, (system, cells) in enumerate(systems.items()):
        estimates = [cell[measure] for cell in cells.values()]
        if None in estimates:
            axes.axhline(0, color="black", linewidth=1)
            continue
        axes.errorbar(
            [budget * (1 + _DODGE * (index - (len(systems) - 1) / 2)) for budget in budgets],
            [100 * each["mean"] for each in estimates],
            [[100 * abs(each[end] - each["mean"]) for each in estimates] for end in ("low", "high")],
            label=system,
            color="black" if system == REFERENCE else colormaps["tab20"](_COLOURS[index % len(_COLOURS)]),
            linestyle="--" if system in PEERS else "-",
            linewidth=2.5 if system == REFERENCE else 1.2,
            elinewidth=0.7,
            marker="o",
            markersize=3,
        )
    axes.set_xscale("log")
    axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.minorticks_off()
    axes.set_xlabel("Token budget")
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
