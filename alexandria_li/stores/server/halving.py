"""Batches that fit limits which a server, or a proxy before it, tells only by refusing."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic_core import to_json

from alexandria_li.stores.refusals import TooLargeError
from alexandria_li.stores.server.failures import OversizeError

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


def in_halves(items: Sequence[_Item], send: Callable[[Sequence[_Item]], _Answer]) -> list[_Answer]:
    """The answers to `send`, in order. A batch that is refused as too large is sent again as two."""
    try:
        return [send(items)] if items else []
    except OversizeError as error:
        if len(items) == 1:
            megabytes = len(to_json(items[0], exclude_none=True)) / 1e6
            raise TooLargeError(f"{error} It held one item of {megabytes:.2g} MB, which cannot be split.") from None
    middle = len(items) // 2
    return [*in_halves(items[:middle], send), *in_halves(items[middle:], send)]
