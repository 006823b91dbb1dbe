"""What calls to language models come to: their number, their tokens and their cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from alexandria_li.types import UsageReport


@dataclass
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0  # Dollars. None if a server gives neither a cost nor prices.

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def add(self, llm: object, prompt_tokens: int, completion_tokens: int, cost: float | None = None) -> None:
        """Count one call. Without a `cost`, it goes by the model's listed prices."""
        cost = listed_cost(llm, prompt_tokens, completion_tokens) if cost is None else cost
        self.calls += 1
        self.prompt_tokens += prompt_tokens
        self.completion_tokens += completion_tokens
        self.cost = None if cost is None or self.cost is None else self.cost + cost

    def report(self) -> UsageReport:
        return {"calls": self.calls, "tokens": self.tokens, "cost": None if self.cost is None else round(self.cost, 6)}


def listed_cost(llm: object, prompt_tokens: int, completion_tokens: int) -> float | None:
    """The dollars for one call by the model's listed prices, if it has any."""
    card = getattr(llm, "card", None)
    if card is None or card.prompt_price is None or card.completion_price is None:
        return None
    return float(prompt_tokens * card.prompt_price + completion_tokens * card.completion_price)


_current: ContextVar[Usage | None] = ContextVar("usage", default=None)


@contextmanager
def metering(usage: Usage) -> Iterator[Usage]:
    """Every whole call that is made inside it, by whichever component, is added to `usage`."""
    token = _current.set(usage)
    try:
        yield usage
    finally:
        _current.reset(token)


def current_usage() -> Usage | None:
    return _current.get()
