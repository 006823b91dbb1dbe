"""The progress bar of a command that may run for hours."""

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column

from .common import err, plain

_MILESTONES = 20
_ETA_WINDOW_SECONDS = 1800  # Books differ widely, so the rate is taken over many of them.


class WorkBar(Progress):
    def __init__(self, opening: str = "Looking for books") -> None:
        name = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        super().__init__(
            BarColumn(),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
            TextColumn("ETA"),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False, table_column=name),
            console=err,
            transient=True,
            expand=True,
            disable=not err.is_terminal,
            speed_estimate_period=_ETA_WINDOW_SECONDS,
        )
        self._task, self._milestone = self.add_task(opening, total=None, count=""), 0

    def move(self, name: str, done: int, total: int, work_done: float, work_total: float) -> None:
        count = f"{done:,}/{total:,}"
        self.update(self._task, description=plain(name).plain, completed=work_done, total=work_total, count=count)

    def log_milestone(self, done: int, total: int, what: str) -> None:
        """A line now and then, in a log, which cannot show a bar."""
        if not err.is_terminal and (due := done * _MILESTONES // total) > self._milestone:
            self._milestone = due
            err.print(plain(f"{done:,} of {total:,} {what}"), soft_wrap=True)
