"""Undoing what typesetting did to words: ligatures, symbol-font bullets and line-end hyphens."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from spellchecker import SpellChecker

from alexandria_li.readers.pdf.page import Line
from alexandria_li.text.words import UNSPACED

AFTER_DROP_CAP = "\u2060"  # It stands for a space or for nothing, until the book's vocabulary says which.

_DROP_CAP = re.compile(rf"(\w){AFTER_DROP_CAP}(\w*)")
# Where TeX's two font encodings keep their ligatures; they come through when a font has no character map.
_TEX_LIGATURES = dict(
    zip("\x0b\x0c\x0d\x0e\x0f\x1b\x1c\x1d\x1e\x1f", ("ff", "fi", "fl", "ffi", "ffl") * 2, strict=True)
)
_TEX_LIGATURE = re.compile(r"[\x0b-\x0f\x1b-\x1f](?=[a-z]{2})|(?<=[A-Za-z][a-z])[\x0b-\x0f\x1b-\x1f]")
_PRESENTATION_FORMS = re.compile(r"[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]+")
_SYMBOL_BULLET = re.compile(r"^[\ue000-\uf8ff\x7f](?= |$)")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff\ufeff\u200b]|\xad(?!$)")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HYPHENATED_PAIR = re.compile(r"\b(?=(\w+-\w+))")
_BROKEN = re.compile(r"(\w+)[-‐\xad]$")
_UNSPACED = re.compile(rf"(?![\uac00-\ud7af])[{UNSPACED}\u3000-\u303f\uff00-\uffef]")  # Korean has spaces.
_LONGEST_AFFIX = 3  # Letters. "Be" and "for" are words too, but "be-fore" is no compound.
_AFTER_SUSPENDED_HYPHEN = frozenset({"and", "or", "und", "oder", "ili", "och", "og"})


def plain_characters(text: str) -> str:
    text = _TEX_LIGATURE.sub(lambda match: _TEX_LIGATURES[match[0]], text)
    text = _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _UNPRINTABLE.sub("", _SYMBOL_BULLET.sub("•", text))
    return unicodedata.normalize("NFC", " ".join(text.split()))


def english_uses(word: str) -> int:
    """How often the corpus behind an English dictionary has the word, or its American spelling."""
    return max(_dictionary()[each] for each in (word.lower(), word.lower().replace("our", "or")))


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker(distance=1)


def ends_in_broken_word(text: str) -> bool:
    return bool(_BROKEN.search(text[-2:]))


class Vocabulary:
    """The words that a document prints whole. They say which line-end hyphens are the typesetter's."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words: set[str] = set()
        after_break = False
        for line in lines:
            words, broken = _WORD.findall(_DROP_CAP.sub("", line).lower()), ends_in_broken_word(line)
            self._words.update(words[after_break : len(words) - broken])
            self._words.update(_HYPHENATED_PAIR.findall(line.lower()))  # "state-of" in "state-of-the-art".
            after_break = broken

    def with_drop_cap(self, line: Line) -> Line:
        """The line, with its drop cap as a word ("A man") or as the start of one ("Along")."""

        def spelled(found: re.Match[str]) -> str:
            return found[1] + " " * self._are_two_words(found[1].lower(), found[2].lower()) + found[2]

        if AFTER_DROP_CAP not in line.text:
            return line
        return replace(line, text=_DROP_CAP.sub(spelled, line.text).replace(AFTER_DROP_CAP, ""))

    def ending(self, line: str, following: str) -> str:
        """`line` as it should stand when `following` is appended to it."""
        broken, rest = _BROKEN.search(line), re.match(r"[^\W_]+", following)
        if broken is None or rest is None:
            unspaced = _UNSPACED.match(line[-1]) or _UNSPACED.match(following) or re.search(r"\S[—–/]$", line)
            return line.rstrip("\xad") + ("" if unspaced else " ")
        head, tail = broken[1], rest[0]
        if line.endswith("\xad") or self._is_one_word(head, tail):
            return line[:-1]
        return f"{line} " if tail in _AFTER_SUSPENDED_HYPHEN and not following.startswith(f"{tail}-") else line

    def _are_two_words(self, initial: str, rest: str) -> bool:
        """The book's own words decide if they can, and a dictionary if the book has neither spelling again."""
        if not rest or initial + rest in self._words or not (initial in "aio" or initial in self._words):
            return False
        if rest in self._words:
            return True
        return initial in "aio" and "the" in self._words and not english_uses(initial + rest) and english_uses(rest) > 0

    def _is_one_word(self, head: str, tail: str) -> bool:
        first, second = head.lower(), tail.lower()
        if f"{first}-{second}" in self._words or not (head + tail).isalpha():
            return False
        if first + second in self._words:
            return True
        if head[-1].isupper() != tail[0].isupper() or tail in _AFTER_SUSPENDED_HYPHEN:
            return False
        return not all(len(half) > _LONGEST_AFFIX and half in self._words for half in (first, second))
