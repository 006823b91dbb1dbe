"""What an ingest has done, and how far it has got."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from alexandria_li.types import BookEntry, Failure


@dataclass
class IngestReport:
    """Books are given by their manifest entries, each with the `path` that was read."""

    added: list[BookEntry] = field(default_factory=list)
    updated: list[BookEntry] = field(default_factory=list)
    unchanged: list[BookEntry] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    removed: list[BookEntry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    missing: list[BookEntry] = field(default_factory=list)  # Their sources are gone, and `prune` would remove them.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        counts = (f"{len(getattr(self, name))} {name}" for name in ("added", "updated", "unchanged", "failed"))
        return f"IngestReport({', '.join(counts)})"


@dataclass(frozen=True)
class IngestProgress:
    report: IngestReport  # So far.
    path: str
    files_done: int
    files_total: int
    work_done: float  # Estimated from the files' sizes and kinds, in no particular unit.
    work_total: float
    outlook: str = ""  # The pace and the time left, in words, once they can be told.


OnProgress = Callable[[IngestProgress], None]
