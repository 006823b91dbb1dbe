"""A stage is optional, so a search goes on without one that fails."""

from alexandria_li.errors import AlexandriaError
from alexandria_li.notices import warn


def skip(title: str, reason: Exception | str) -> None:
    is_explained = isinstance(reason, AlexandriaError | str)
    cause = str(reason) if is_explained else f"{type(reason).__name__}: {reason}"
    warn(f"{title} was skipped. {' '.join(cause.split())}")
