"""From the order in which Hebrew and Arabic stand on the page to the order in which they are read.

This is the inverse of Unicode's bidirectional algorithm, for text with one level of embedding.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

import regex

from alexandria_li.readers.pdf.page import Line
from alexandria_li.readers.pdf.scripts import SCRIPT

LEFTWARD = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}](?<=\p{L})")

_RIGHTWARD = regex.compile(r"\p{Bidi_Class=L}")
_UNIT = regex.compile(rf"{SCRIPT.pattern}|.\p{{M}}*", regex.DOTALL)  # What is never turned round within itself.
# A unit is a letter (L, R), a digit (n), a separator within a number (s), its sign (t), a bracket, or neutral (.).
_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "n", "AN": "n", "CS": "s", "ES": "s", "ET": "t"}
_NUMBER = r"t*n+(?:sn+)*t*"
_RIGHTWARD_RUN = re.compile(rf"(?:{_NUMBER}s?)?L(?:[^R()]*(?:L|nt*|\([^R()]*\)))*|{_NUMBER}")
_LEFTWARD_RUN = re.compile(r"R(?:[^L]*R)?")
_COMMON = 0.25  # Of a page's letters.
_FLUSH = 2  # Points.
_STOP_ON_THE_LEFT = re.compile(r"[()]?[.,:;!?]")
_OPENING, _CLOSING = "([{", ")]}"
_BRACKET = re.compile(r"[()\[\]{}]")


def leftward_share(text: str) -> float:
    """The share of the letters that are written from right to left."""
    leftward = len(LEFTWARD.findall(text))
    return leftward and leftward / (leftward + len(_RIGHTWARD.findall(text)))


def in_reading_direction(lines: list[list[Line]]) -> list[Line]:
    """The runs of a page's lines, given as they stand from left to right, as they are read."""
    texts = [" ".join(run.text for run in line) for line in lines]
    share = leftward_share("".join(texts))
    if not share:
        return [run for line in lines for run in line]
    lefts = Counter(round(line[0].left / _FLUSH) for line in lines)
    rights = Counter(round(line[-1].right / _FLUSH) for line in lines)
    # Where both directions are common, the side on which the lines are flush tells the page's.
    is_leftward_page = share > 1 / 2 or (share > _COMMON and max(rights.values()) >= max(lefts.values()))
    result = []
    for line, text in zip(lines, texts, strict=True):
        edge = round(line[-1].right / _FLUSH)
        is_flush = edge >= max(rights) - 1 or sum(rights[edge + off] for off in (-1, 0, 1)) > 1
        leftward = _runs_leftward(text, is_leftward_page and is_flush)
        result += [replace(run, text=in_logical_order(run.text, leftward)) for run in line][:: -1 if leftward else 1]
    return result


def _runs_leftward(line: str, is_expected: bool) -> bool:
    """Whether a line is read from its right end. `is_expected` is what its place on the page suggests."""
    letters = re.sub("[^LR]", "", "".join(map(_kind, line)))
    if "R" not in letters:
        return is_expected and (not letters or bool(_STOP_ON_THE_LEFT.match(line)))
    if is_expected or letters[0] == letters[-1]:
        return is_expected or letters[0] == "R"
    return bool(_STOP_ON_THE_LEFT.match(line)) or (leftward_share(line) > 1 / 2 and not line.endswith((".", ",")))


def in_logical_order(text: str, leftward: bool) -> str:
    """Text as it is read, given as it stands from left to right, in a line of that direction."""
    units = [found[0] for found in _UNIT.finditer(_with_brackets_facing_in(text))]
    kinds = "".join(_kind(unit[0]) for unit in units)
    if not leftward and "R" not in kinds:
        return text
    if leftward:
        return _with_brackets_facing_in("".join(_turned(units, kinds)))
    for run in _LEFTWARD_RUN.finditer(kinds):
        units[run.start() : run.end()] = _turned(units[run.start() : run.end()], run[0])
    return _with_brackets_facing_in("".join(units))


def _kind(character: str) -> str:
    if character in _OPENING + _CLOSING:
        return "(" if character in _OPENING else ")"
    return _KINDS.get(unicodedata.bidirectional(character), ".")


def _turned(units: list[str], kinds: str) -> list[str]:
    """Reversed, except within each number and each run of left-to-right words."""
    turned = list(units)
    for run in _RIGHTWARD_RUN.finditer(kinds):
        turned[run.start() : run.end()] = units[run.start() : run.end()][::-1]
    return turned[::-1]


def _with_brackets_facing_in(text: str) -> str:
    """Some files give a mirrored bracket's shape and some its meaning, so its neighbours decide."""

    def faced(found: re.Match[str]) -> str:
        pair = (_OPENING + _CLOSING).index(found[0]) % len(_OPENING)
        before, after = text[: found.start()][-1:], text[found.end() :][:1]
        if after.isalnum() and not before.strip():
            return _OPENING[pair]
        return _CLOSING[pair] if before.strip() and not after.isalnum() else found[0]

    return _BRACKET.sub(faced, text)
