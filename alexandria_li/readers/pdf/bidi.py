"""From the order in which Hebrew and Arabic stand on the page to the order in which they are read.

This is the inverse of Unicode's bidirectional algorithm, for text with one level of embedding.
"""

import re
import unicodedata

import regex

from alexandria_li.readers.pdf.scripts import SCRIPT

LEFTWARD = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")

_RIGHTWARD = regex.compile(r"\p{Bidi_Class=L}")
_UNIT = regex.compile(rf"{SCRIPT.pattern}|.\p{{M}}*", regex.DOTALL)  # What is never turned round within itself.
# A unit is a letter (L, R), a digit (n), a separator within a number (s), its sign (t), a bracket, or neutral (.).
_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "n", "AN": "n", "CS": "s", "ES": "s", "ET": "t"}
_NUMBER = r"t*n+(?:sn+)*t*"
_RIGHTWARD_RUN = re.compile(rf"(?:{_NUMBER}s?)?L(?:[^R()]*(?:L|nt*|\([^R()]*\)))*|{_NUMBER}")
_LEFTWARD_RUN = re.compile(r"R(?:[^L]*R)?")
_OPENING, _CLOSING = "([{", ")]}"
_BRACKET = re.compile(r"[()\[\]{}]")


def leftward_share(text: str) -> float:
    """The share of the letters that are written from right to left."""
    leftward = len(LEFTWARD.findall(text))
    return leftward and leftward / (leftward + len(_RIGHTWARD.findall(text)))


def runs_leftward(line: str, page_share: float) -> bool:
    """Whether a line, given as it stands from left to right, is read from its right end."""
    letters = re.sub("[^LR]", "", "".join(map(_kind, line)))
    if not letters or letters[0] == letters[-1]:
        return letters[:1] == "R" or page_share > 1 / 2
    return leftward_share(line) + page_share > 1


def in_logical_order(text: str, leftward: bool) -> str:
    """Text as it is read, given as it stands from left to right, in a line of that direction."""
    units = [found[0] for found in _UNIT.finditer(text)]
    kinds = "".join(_kind(unit[0]) for unit in units)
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
