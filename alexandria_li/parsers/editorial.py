"""What stands round a work: introductions, which are often an editor's, appendices and glossaries. Pure functions."""

import re
from collections.abc import Sequence

from alexandria_li.nodes import ChapterInfo, Node
from alexandria_li.readers.labels import role_of

_OF_THE_WORK = re.compile("pr[oó]log|[eé]p[ií]log|conclusion|zaključak|пролог|эпилог|楔子|尾", re.IGNORECASE)
_SECOND_SUBJECT = re.compile(r" (?:and|&|of the) ", re.IGNORECASE)  # "Introduction and Analysis".
_FEWEST_TOKENS = 15_000  # A short document's introduction is its author's, and its best summary.


def editorial_parts(parts: Sequence[Node | ChapterInfo]) -> set[int]:
    """The indexes of the chapters or sections that stand round the work. Some always remain."""
    if sum(part.token_count for part in parts) < _FEWEST_TOKENS:
        return set()
    found = {index for index, part in enumerate(parts) if is_editorial(part.chapter_title)}
    return found if len(found) < len(parts) else set()


def is_editorial(title: str) -> bool:
    opening = _SECOND_SUBJECT.split(title)[0]
    return "prose" in (role_of(title), role_of(opening)) and not _OF_THE_WORK.search(opening)
