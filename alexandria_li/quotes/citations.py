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
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]+|[A-Z]{2,}s?|(?:[A-Z][a-z]+){2}")
_CODE_BEFORE = re.compile(r"(?:[\w)]\.|\w\(|[$@{]|= ?)\Z")
_CODE_AFTER = re.compile(r"\.[a-z_]|\(| ?[-+*/!<>]?=")
_LONGEST_NAME = 40
_WIDEST_RANGE = 50


class Marker(NamedTuple):
    start: int
    end: int
    numbers: list[int]


def find_citations(text: str) -> list[Marker]:
    """The citations in an answer.

    Args:
        text: The answer.

    Returns:
        For each group of markers that stand together, its `start` and `end`, and the sources' `numbers`.
    """
    groups = (Marker(*group.span(), _numbers(group[0])) for group in _GROUP.finditer(without_code(text)))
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


def _is_subscript(group: Marker, text: str) -> bool:
    """Brackets that touch a plain word in prose cite. Those in a[1], my_list[4], sys.argv[1] and items[0] do not."""
    earliest = max(group.start - _LONGEST_NAME, 0)
    name = _NAME_BEFORE.search(text, earliest, group.start)
    if name is None or (name.start() > 0 and text[name.start() - 1].isalpha()):
        return False
    if name[0] == "s" and text.endswith(("'s", "’s"), 0, group.start):
        return False
    is_in_code = _CODE_BEFORE.search(text, earliest, name.start()) or _CODE_AFTER.match(text, group.end)
    return bool(is_in_code) or 0 in group.numbers or not _PLAIN_WORD.fullmatch(name[0])
