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
# In an EPUB, each further name is a paragraph of its own.
_FIELD = re.compile(
    r"^(Title|Author|Translator|Editor|Original [Pp]ublication)s?: +(.+(?:\n {2,}\S.*|\n\n\w[^:\n]{2,60}(?=\n\n))*)",
    re.MULTILINE,
)
_PEOPLE = ("Author", "Translator", "Editor")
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
    """The header's "Title", "Author", "Translator", "Editor" and "Original publication". " & " joins people."""
    fields: dict[str, list[str]] = {}
    for name, value in _FIELD.findall(text, 0, _body_start(text)):
        lines = (value if name in _PEOPLE else value.partition("\n\n")[0]).splitlines()
        fields.setdefault(name.capitalize(), []).extend(" ".join(each.split()) for each in lines if each)
    return {name: (" & " if name in _PEOPLE else " ").join(dict.fromkeys(lines)) for name, lines in fields.items()}


def _body_start(text: str) -> int:
    header = _HEADER_END.search(text, 0, _LONGEST_HEADER)
    return (_CREDIT.match(text, header.end()) or header).end() if header else 0
