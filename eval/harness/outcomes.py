"""What one system did with one question."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    recall: float
    tokens: int
    # The rest is known for Alexandria only. Peers never refuse, and their times here would mean nothing.
    seconds: float | None = None
    refused: bool | None = None
    used_parents: bool | None = None
    warnings: tuple[str, ...] = ()


Trials = dict[int, list[Outcome]]  # For each budget, one outcome for each question.
