"""The header and licence that Project Gutenberg puts around a book."""

import re

from alexandria_li.book import MatterSpan

_HEADER_END = re.compile(
    r"^\W{0,9}\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*{3}.*\s*"
    r"|^\*END\*? ?THE SMALL PRINT.*\s*",
    re.MULTILINE | re.IGNORECASE,
)
_CREDIT = re.compile(r"(?:Produced|(?:This )?E-?(?:text|book) (?:was )?(?:prepared|produced)) by.*(?:\n.+){0,5}\s*")
_LICENCE_START = re.compile(r"\n[ \t]{0,40}(?:[*\\]{3,6} ?)?End of (?:th(?:e|is) )?Project Gutenberg", re.IGNORECASE)
_FIELD = re.compile(r"^(Title|Author): +(.+(?:\n {2,}\S.*)*)", re.MULTILINE)
_LONGEST_HEADER = 30_000
_LONGEST_LICENCE = 40_000  # An earlier end mark is that of one book in a collection.


def gutenberg_matter(text: str) -> list[MatterSpan]:
    spans = []
    body_start = _body_start(text)
    if body_start:
        spans.append(MatterSpan(0, body_start, "front"))
    if licence := _LICENCE_START.search(text, max(body_start - 1, len(text) - _LONGEST_LICENCE, 0)):
        spans.append(MatterSpan(licence.start() + 1, len(text), "back"))
    return spans


def gutenberg_fields(text: str) -> dict[str, str]:
    """The header's "Title" and "Author"."""
    return {name: " ".join(value.split()) for name, value in _FIELD.findall(text, 0, _body_start(text))}


def _body_start(text: str) -> int:
    header = _HEADER_END.search(text, 0, _LONGEST_HEADER)
    return (_CREDIT.match(text, header.end()) or header).end() if header else 0
