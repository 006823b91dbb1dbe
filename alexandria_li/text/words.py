"""Words, and the one way in which case and accents are set aside. Pure functions."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime

import regex

# Scripts that put no space between words, or whose words change too much to match whole.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
WORD = regex.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")  # To `re`, a vowel sign or a loose accent would end a word.

_COUNTED_BY_CHARACTER = re.compile(rf"(?![\uac00-\ud7af])[{UNSPACED}]")  # Korean has spaces.
_CHARACTERS_PER_WORD = 1.6
_STROKES = str.maketrans("đłø’", "dlo'")


def fold(text: str) -> str:
    """The text without case, accents or odd spacing."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).casefold().translate(_STROKES)
        bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
        text = unicodedata.normalize("NFC", bare)  # Korean syllables have come apart too.
    return " ".join(text.casefold().split())


def words(text: str) -> list[str]:
    """The folded words of a text, in order."""
    return list(WORD.findall(fold(text)))


def spelled_out(text: str) -> str:
    """The folded words with one space between them: the form in which names are indexed and compared."""
    return " ".join(words(text.replace("&", " and ")))


def count_words(text: str) -> int:
    """The number of words. Scripts without spaces are counted by their characters."""
    spaced, unspaced = (text, 0) if text.isascii() else _COUNTED_BY_CHARACTER.subn("", text)
    return len(spaced.split()) + round(unspaced / _CHARACTERS_PER_WORD)


def counted(count: int, noun: str) -> str:
    """A number and its English noun: "1 book", "1,200 books"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """A list that stays short: "a, b and 1,200 more"."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def local_time(stored: str) -> str:
    """A stored moment on this machine's clock, to the minute: "2025-01-31 18:05"."""
    try:
        return datetime.fromisoformat(stored).astimezone().strftime("%Y-%m-%d %H:%M")
    except ValueError:  # Another program's.
        return stored
