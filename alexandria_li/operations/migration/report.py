"""What a migration has done, or would do."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from alexandria_li.types import MigratedBook


@dataclass
class MigrationReport:
    """Each book has its legacy `book_title`, `author`, `domain` and count of `legacy_chunks`."""

    dry_run: bool
    backups: str  # The folder of saved copies.
    migrated: list[MigratedBook] = field(default_factory=list)  # With `path`, `book_id` and `unmapped_chunks`.
    pending: list[MigratedBook] = field(default_factory=list)  # In order, each with its likeliest `path`.
    missing: list[MigratedBook] = field(default_factory=list)  # No file was found.
    failed: list[MigratedBook] = field(default_factory=list)  # With `path` and `reason`.
    estimated_seconds: int = 0  # To embed the pending books on this machine. Only a dry run estimates.
    estimated_bytes: int = 0  # Of free space that the library wants meanwhile.
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        counts = (f"{len(getattr(self, name))} {name}" for name in ("migrated", "pending", "missing", "failed"))
        return f"MigrationReport({', '.join(counts)})"


OnMigrated = Callable[[MigrationReport], None]  # Is called with the report so far, after each book.
