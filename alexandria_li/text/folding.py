"""Text without case, accents or punctuation, as bytes in which words are found at the speed of a scan."""

import re
import unicodedata

import numpy as np

from alexandria_li.book import Span
from alexandria_li.errors import UsageError
from alexandria_li.text.memory import WordMemory
from alexandria_li.text.words import UNSPACED, fold

_LETTER = rb"[a-z0-9\x80-\xff]"
_BREAK = b"-*+"  # Inside a word, as in "to-morrow", or at the end of a line.
_GAP = b"[ '-]"
_WORD_AND_GAP = re.compile(rb"(%s+)(%s*)" % (_LETTER, _GAP))
_ANY_ENDING = re.compile(r"(?<=\w)\*")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")

_OF_ASCII = bytes(
    byte if byte > 127 else ord(each.lower()) if (each := chr(byte)).isalnum() or each in "'-" else ord(" ")
    for byte in range(256)
)
_IS_LETTER = np.array([re.fullmatch(_LETTER, bytes([byte])) is not None for byte in range(256)])
_SIGNS = {**dict.fromkeys("‐‑", "-"), **dict.fromkeys("’ʼ", "'"), **dict.fromkeys("\xad\u200c\u200d\u2060", "")}
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe"})


def folded(text: str) -> bytes:
    """Each character is folded by itself. Of the punctuation, hyphens and apostrophes stay."""
    text = text.replace("--", "  ").replace("-\n", "--")  # A dash parts words, and a hyphen at a line's end does not.
    return _BEYOND_ASCII.sub(lambda run: _RUNS[run[0]], text).encode().translate(_OF_ASCII)


def spans_of(pattern: re.Pattern[bytes], text: str) -> list[Span]:
    """Where a pattern's matches stand in the text itself."""
    ends = np.cumsum(np.fromiter(map(_SIZES.__getitem__, text), np.intp, len(text)))  # Of each folded character.
    edges = np.array([(each.start(), each.end() - 1) for each in pattern.finditer(folded(text))], np.intp).reshape(
        -1, 2
    )
    firsts, lasts = np.searchsorted(ends, edges.T, "right")
    # Marks that fold to nothing, such as a loose accent, belong to the letter before them.
    return list(map(Span, firsts.tolist(), np.searchsorted(ends, ends[lasts], "right").tolist()))


def count_folded_words(text: bytes) -> int:
    is_letter = _IS_LETTER[np.frombuffer(b" " + text, np.uint8)]
    return int(np.count_nonzero(is_letter[1:] & ~is_letter[:-1]))


def pattern_for(words: str) -> re.Pattern[bytes] | None:
    """What finds these whole words in a folded text, if there are any. A word that ends in * takes any ending."""
    if "*" in _ANY_ENDING.sub("", words) or re.search(r"\*\w", words):
        raise UsageError("A * stands only for the ending of a word, as in pigeon*. Put it at the end of one.")
    pattern, joint = b"", b""
    for index, stretch in enumerate(stretches := _ANY_ENDING.split(words)):
        for word, gap in _WORD_AND_GAP.findall(folded(stretch)):
            first, *rest = (word[at : at + 1] for at in range(len(word)))
            # A pattern that opens with a plain letter is scanned for several times as fast.
            opening = joint + first if pattern else b"%s(?<!%s%s)" % (first, _LETTER, first)
            pattern += _BREAK.join([opening, *rest])
            joint = _GAP + (b"*" if gap == b"-" else b"+")
        if pattern and index < len(stretches) - 1:
            pattern += _LETTER + b"*"
    # "Pigeon's" has a pigeon in it, but "won't" has no "won".
    return re.compile(pattern + rb"(?!%s)(?!'t(?!%s))" % (_LETTER, _LETTER)) if pattern else None


def _fold_character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if not unicodedata.category(character).startswith(("L", "M", "Nd")):  # A raised figure marks a note.
        return " "
    letters = fold(character).translate(_LIGATURES)
    return f" {letters} " if _IS_UNSPACED.match(letters) else letters


_CHARACTERS = WordMemory(_fold_character)
_RUNS = WordMemory(lambda run: "".join(map(_CHARACTERS.__getitem__, run)))
_SIZES = WordMemory(lambda character: len(folded(character)))
