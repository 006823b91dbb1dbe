"""The rows of the table: Alexandria's configurations, the peers, and a user's variants."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from alexandria_li.errors import UsageError
from eval.harness.peers import PEERS

Options = Mapping[str, Any]  # Keyword arguments of `Library.search`.

MODES = ("precise", "contextual", "comprehensive")
REFERENCE = "contextual"  # Every other row is compared with this one.
DENSE_ONLY = "contextual-dense"

OURS: dict[str, Options] = {
    **{mode: {"context_mode": mode} for mode in MODES},
    # Left to itself, precise mode stops at five passages however large the budget is.
    "precise-filled": {"context_mode": "precise", "limit": 100},
    # A plain cosine of 0.5 refuses many questions, which would be mistaken for a gap in ranking.
    DENSE_ONLY: {"context_mode": "contextual", "keyword_search": False, "threshold": 0},
}

_GROUPS = {"all": [*OURS, *PEERS], "ours": [*OURS], "modes": [*MODES], "peers": [*PEERS]}
_SET_BY_THE_RUN = {"book": "the data set", "max_context_tokens": "--budgets"}


def choose_systems(names: Sequence[str], variants: Sequence[str]) -> tuple[dict[str, Options], list[str]]:
    """Alexandria's configurations and the peers that `names`, which may be groups, and `variants` ask for."""
    chosen = {system for name in names for system in _GROUPS.get(name.lower(), [name.lower()])}
    if unknown := chosen - set(_GROUPS["all"]):
        raise UsageError(f"There is no system {min(unknown)!r}. Choose from: {', '.join([*_GROUPS, *OURS, *PEERS])}.")
    ours = {name: options for name, options in OURS.items() if name in chosen}
    for name, options in map(parse_variant, variants):
        if name in (*OURS, *PEERS, *ours):
            raise UsageError(f"There is already a system called {name!r}. Give the variant another name.")
        ours[name] = options
    return ours, [peer for peer in PEERS if peer in chosen]


def parse_variant(text: str) -> tuple[str, Options]:
    """`NAME:option=value,...` is contextual mode with these further options."""
    name, _, assignments = (part.strip() for part in text.partition(":"))
    pairs = [[part.strip() for part in pair.split("=", 1)] for pair in assignments.split(",")]
    if not name or not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise UsageError(f"--variant cannot be {text!r}. Write it as 'NAME:option=value,option=value'.")
    options = {option: _value(value) for option, value in pairs}
    for option in options.keys() & _SET_BY_THE_RUN.keys():
        raise UsageError(f"A variant cannot set {option}, which comes from {_SET_BY_THE_RUN[option]}.")
    return name, {**OURS[REFERENCE], **options}


def _value(text: str) -> Any:
    try:
        return json.loads("null" if text.lower() == "none" else text.lower())
    except ValueError:
        return text
