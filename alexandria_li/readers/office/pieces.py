"""What the readers of documents and of slides hand on."""

import re
from typing import NamedTuple

CALL = re.compile("\ue000([^\ue001]*)\ue001")  # Stands in a piece's text where the note with this key is called.

_NUMBERED = re.compile(r"\d{1,3}[.)] ")


class Piece(NamedTuple):
    """A paragraph, a table, or a heading of some depth."""

    text: str
    depth: int = 0
    is_table: bool = False
    page: int | None = None


def call_to(key: str) -> str:
    return f"\ue000{key}\ue001"


def list_item(text: str) -> str:
    return text if _NUMBERED.match(text) else f"• {text}"
