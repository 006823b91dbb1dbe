"""The progress bar of a command that may run for hours."""

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from .common import err, plain

_MILESTONES = 20


class WorkBar(Progress):
    def __init__(self, opening: str = "Looking for books") -> None:
        name = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        super().__init__(
            BarColumn(bar_width=12),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
            TextColumn("{task.fields[outlook]}"),
            TextColumn("{task.description}", markup=False, table_column=name),
            console=err,
            transient=True,
            expand=True,
            disable=not err.is_terminal,
        )
        self._task, self._milestone = self.add_task(opening, total=None, count="", outlook=""), 0

    def move(self, name: str, done: int, total: int, work_done: float, work_total: float, outlook: str = "") -> None:
        name, count = plain(name).plain, f"{done:,}/{total:,}"
        self.update(self._task, description=name, completed=work_done, total=work_total, count=count, outlook=outlook)

    def log_milestone(self, done: int, total: int, what: str, outlook: str) -> None:
        """A line now and then, in a log, which cannot show a bar."""
        if not err.is_terminal and (due := done * _MILESTONES // total) > self._milestone:
            self._milestone = due
            err.print(plain(f"{done:,} of {total:,} {what}{outlook and f' ({outlook})'}"), soft_wrap=True)
