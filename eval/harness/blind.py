"""A spreadsheet in which a person can score answers without knowing their mode."""

import csv
import random
from collections.abc import Iterable, Sequence
from pathlib import Path

from eval.harness.answers import Graded
from eval.harness.cache import digest


def write_blind_sheet(graded: Sequence[Graded], folder: Path, seed: int) -> tuple[Path, Path]:
    """Write the shuffled answers, and apart from them the key. Return both paths.

    The files are named after their contents, and a sheet that exists is left alone: it may hold scores.
    """
    answers = [each for each in graded if each.text]
    random.Random(seed).shuffle(answers)
    items = list(enumerate(answers, start=1))
    rows = [(item, each.question.text, each.question.answer, each.text, "") for item, each in items]
    name = f"blind-{digest(rows, [each.mode for each in answers])[:8]}"
    sheet, key = folder / f"{name}.csv", folder / f"{name}-key.csv"
    if not sheet.exists():
        _write(sheet, ("item", "question", "reference answer", "answer", "score (1-5)"), rows)
    _write(key, ("item", "mode", "model-judged score"), ((item, each.mode, each.score) for item, each in items))
    return sheet, key


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to read UTF-8.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(header)
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts with one of these signs as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
