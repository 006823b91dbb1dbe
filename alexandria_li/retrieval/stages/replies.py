"""Reading what a model wrote, which is seldom quite in the form that was asked for."""

import re

_DECORATION = re.compile(
    r"^\W*(?:(?:line|passage|question|query) ?\d*\W*:|\d+[.)]\s)?[\s*\"“]*|[\s*\"”]+$", re.IGNORECASE
)


def listed_items(reply: str) -> list[str]:
    """The reply's distinct lines, without their numbers, bullets and quotation marks, or a lead-in."""
    lines = (_DECORATION.sub("", line) for line in reply.splitlines())
    return list(dict.fromkeys(line for line in lines if line and not line.endswith((":", "："))))
