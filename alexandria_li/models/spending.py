"""The cap on what one run of many calls may cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock

from alexandria_li.errors import LLMError

NO_KEY = "none"  # What a server that wants no key is sent.

_ASSUMED_PRICE = 3 / 1_000_000  # Dollars for a token, where a server takes a key and names no price.
_ROOM_OVER_AN_ESTIMATE = 2


def dollars(llm: object, cost: float | None, tokens: int) -> float:
    """What some calls count for against the cap. A server that names no price and takes no key is free."""
    if cost is not None:
        return cost
    return 0.0 if getattr(llm, "api_key", None) in (None, "", NO_KEY) else tokens * _ASSUMED_PRICE


@dataclass
class Allowance:
    """Dollars for one run. Calls that are under way when it runs out still end, and are paid for."""

    limit: float
    spent: float = 0.0
    _lock: Lock = field(default_factory=Lock, repr=False)

    @property
    def is_spent(self) -> bool:
        return self.spent > self.limit

    def covers(self, estimate: float) -> bool:
        return self.spent + estimate <= self.limit

    def check_estimate(self, estimate: float, remedy: str = "Raise ALEXANDRIA_MAX_COST.") -> None:
        if not self.covers(estimate):
            raise LLMError(
                f"This would cost about {_amount(self.spent + estimate)}, which is over the cap of "
                f"{_amount(self.limit)} for one run, so it was not begun. {remedy}"
            )

    def consent_to(self, estimate: float) -> None:
        """Raise the limit to what the user has agreed to, with room for the estimate's error."""
        self.limit = max(self.limit, self.spent + estimate * _ROOM_OVER_AN_ESTIMATE)

    def check(self) -> None:
        if self.is_spent:
            raise LLMError(
                f"This run has cost {_amount(self.spent)}, and stops at its cap of {_amount(self.limit)}. "
                "Run it again, or raise ALEXANDRIA_MAX_COST."
            )

    def charge(self, amount: float) -> None:
        with self._lock:
            self.spent += amount


_current: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def capped(limit: float) -> Iterator[Allowance]:
    """Every call that is made inside it draws on one allowance. Inside another run, that is the outer one's."""
    token = _current.set(allowance := _current.get() or Allowance(limit))
    try:
        yield allowance
    finally:
        _current.reset(token)


def current_allowance() -> Allowance | None:
    return _current.get()


def _amount(value: float) -> str:
    return f"${value:,.2f}" if value >= 0.1 or not value else f"${value:.4f}"
