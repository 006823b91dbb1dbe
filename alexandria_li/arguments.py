"""Arguments as people pass them, in the one form that the code behind `Library` expects."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from alexandria_li.errors import UsageError


def listed(given: Any) -> list[Any]:
    """One value is taken for a list of one, and not for a list of its letters. None is an empty list."""
    if given is None:
        return []
    return [given] if isinstance(given, str | BaseModel) or not isinstance(given, Iterable) else list(given)


def named(given: object) -> str:
    """The id or title of a book or a node. Qdrant's ids may be UUIDs or numbers."""
    if not isinstance(given, str | int | UUID):
        raise UsageError(f"A {type(given).__name__} names no book or node. Give its id, or a book's title.")
    return str(given)
