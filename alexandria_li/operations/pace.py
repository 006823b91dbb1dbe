"""How fast a long piece of work goes, and how long the rest of it will take."""

import time
from dataclasses import dataclass, field

from alexandria_li.text.words import counted

_SECONDS_BEFORE_AN_ESTIMATE = 20


@dataclass(frozen=True)
class Pace:
    """It is taken over the whole run, since books differ widely. `things` and `work` were done before it `began`."""

    noun: str
    things: int = 0
    work: float = 0
    began: float = field(default_factory=lambda: time.monotonic())

    def seconds_left(self, work_done: float, work_total: float) -> float | None:
        """None while it is too early to tell."""
        seconds, done = time.monotonic() - self.began, work_done - self.work
        return seconds * (work_total - work_done) / done if done > 0 and seconds > _SECONDS_BEFORE_AN_ESTIMATE else None

    def outlook(self, things_done: int, work_done: float, work_total: float) -> str:
        """Such as "1,900 books an hour, 3 h 20 min left", or "" while there is no telling."""
        if not (left := self.seconds_left(work_done, work_total)):
            return ""
        hourly = round(float(f"{3600 * (things_done - self.things) / (time.monotonic() - self.began):.2g}"))
        hours, minutes = divmod(max(round(left / 60), 1), 60)
        rest = f"{hours} h {minutes} min left" if hours else f"{minutes} min left"
        return f"{counted(hourly, self.noun)} an hour, {rest}" if hourly else rest
