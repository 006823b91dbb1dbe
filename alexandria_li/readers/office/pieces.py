"""What the readers of documents and of slides hand on."""

import re
from typing import NamedTuple

_NUMBERED = re.compile(r"\d{1,3}[.)] ")


class Piece(NamedTuple):
    """A paragraph, a table, or a heading of some depth."""

    text: str
    depth: int = 0
    is_table: bool = False
    page: int | None = None


def list_item(text: str) -> str:
    return text if _NUMBERED.match(text) else f"• {text}"
