"""Asking before what costs money or cannot be undone. A script cannot be asked, so it says `--yes`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from alexandria_li import Allowance
from alexandria_li.types import UsageReport

from .answer_view import print_estimate
from .relay import at_the_terminal

if TYPE_CHECKING:
    from alexandria_li import Library

YesToCost = Annotated[bool, typer.Option("--yes", "-y", help="Agree to the estimate, even above ALEXANDRIA_MAX_COST.")]


@at_the_terminal
def has_consent(question: str, *, yes: bool) -> bool:
    """False if there is nobody to ask. A "no" ends the command."""
    return yes or (_is_attended() and typer.confirm(question, abort=True, err=True))


def agreeing(library: "Library", *, yes: bool) -> Callable[[UsageReport], bool]:
    """An `on_estimate` that says what the calls will cost, and asks if that is over the cap."""
    cap = library.settings.alexandria_max_cost

    def agree(estimate: UsageReport) -> bool:
        print_estimate(estimate)
        question = f"That is over the cap of ${cap:g} for one run. Go on?"
        return yes or ((estimate["cost"] or 0) > cap and has_consent(question, yes=False))

    return agree


def settle_cost(allowance: Allowance, estimate: float, *, yes: bool, always_ask: bool) -> None:
    """Go on within the cap, or above it with consent. Otherwise raise `LLMError`."""
    is_over = not allowance.covers(estimate)
    question = f"That is over the cap of ${allowance.limit:g} for one run. Go on?" if is_over else "Go on?"
    if (is_over or always_ask) and has_consent(question, yes=yes) and is_over:
        allowance.consent_to(estimate)
    allowance.check_estimate(estimate, "Add --yes to agree to that, or raise ALEXANDRIA_MAX_COST.")


def _is_attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
