"""Reading the citations in an answer: [1], [1, 2], [1][2], [1-3] and their kin."""

import re
from typing import NamedTuple

_NUMBERS = r"(?:sources?:? ?#?|\^)?\**\d{1,3}(?: ?[-–—] ?\d{1,3})?\**"
_LIST = rf"{_NUMBERS}(?:(?: ?[,;，、&] ?|,? and ){_NUMBERS})*"
_LOCATOR = r"(?:, (?:pp?\.|§+|ch(?:\.|apter )) ?[\w–-]+|†[\w -]*)"  # Its numbers are no sources.
_MARKER = rf"(?:\\?[\[【［] ?{_LIST}{_LOCATOR}? ?\\?[\]】］]|\((?=source){_LIST}{_LOCATOR}?\))"
_GROUP = re.compile(rf"{_MARKER}(?:(?:[-–]|,? ?){_MARKER})*", re.IGNORECASE)
_RANGE = re.compile(rf"{_LOCATOR}|(\d+)(?:\]? ?[-–—] ?\[?(\d+))?", re.IGNORECASE)
_CODE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|(`+)[^`\n]+\2", re.DOTALL | re.MULTILINE)
_NAME_BEFORE = re.compile(r"(?:[A-Za-z_]\w*|\w\(\)|\])\Z", re.ASCII)
_CLAUSE_END = re.compile(r"[.,;:!?\"”]+(?:\s|$)|[ \t]*$", re.MULTILINE)
_LONGEST_NAME = 40
_WIDEST_RANGE = 50


class Citation(NamedTuple):
    start: int
    end: int
    numbers: list[int]


def find_citations(text: str) -> list[Citation]:
    """Each group of markers that stand together: where it is in the text, and the sources that it names."""
    groups = (Citation(*group.span(), _numbers(group[0])) for group in _GROUP.finditer(without_code(text)))
    return [group for group in groups if not _is_subscript(group, text)]


def without_code(text: str) -> str:
    """The text at the same length, with Markdown's code blocks and code spans blotted out."""
    return _CODE.sub(lambda code: re.sub(r".", "•", code[0]), text)


def _numbers(group: str) -> list[int]:
    numbers: list[int] = []
    for first, last in _RANGE.findall(group):
        ends = [int(each) for each in (first, last) if each]
        is_range = len(ends) == 2 and 0 < ends[1] - ends[0] <= _WIDEST_RANGE
        numbers += range(ends[0], ends[1] + 1) if is_range else ends
    return list(dict.fromkeys(numbers))


def _is_subscript(group: Citation, text: str) -> bool:
    """Brackets that touch a name are code, as in a[0], unless it is a plain word that ends a clause."""
    name = _NAME_BEFORE.search(text, max(group.start - _LONGEST_NAME, 0), group.start)
    if name is None or (name.start() > 0 and text[name.start() - 1].isalpha()):
        return False
    is_word = name[0].isalpha() and len(name[0]) > 1
    return not (is_word and 0 not in group.numbers and _CLAUSE_END.match(text, group.end))
