"""The ways in which people write a title or an author's name. Pure functions."""

import re
import unicodedata
from functools import lru_cache

import regex

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.stores.keywords import UNSPACED

WORD = regex.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")  # To `re`, a vowel sign or a loose accent would end a word.

_SUBTITLE = re.compile(r"[:;(\[—–]|,? or,? | - |, ")
_ARTICLE = re.compile(r"^(the|an?) ")
_STROKES = str.maketrans("đłø’", "dlo'")
_BETWEEN_AUTHORS = re.compile(r"[&;]| and ")
_BESIDE_A_NAME = re.compile(r"\(.*?\)|\[.*?\]|\d{3,4}[-–]\d*| (jr|sr|ii|iii|phd|md)\.?$")
_PART_OF_A_NAME = regex.compile(r"\w+")
_NOBODY = (UNKNOWN_AUTHOR.lower(), "anonymous", "various")


def plain(text: str) -> str:
    """Without case, accents or odd spacing."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).casefold().translate(_STROKES)
        bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
        text = unicodedata.normalize("NFC", bare)  # Korean syllables have come apart too.
    return " ".join(text.casefold().split())


def words(text: str) -> set[str]:
    return set(WORD.findall(plain(text)))


def spelled_out(text: str) -> str:
    """Its plain words alone, in order."""
    return " ".join(WORD.findall(plain(text.replace("&", " and "))))


@lru_cache(maxsize=2**15)
def title_forms(title: str) -> tuple[str, ...]:
    """With and without subtitle and article. The whole title comes first."""
    forms = [spelled_out(title), spelled_out(_SUBTITLE.split(title)[0])]
    return tuple(dict.fromkeys([*forms, *(_ARTICLE.sub("", form) for form in forms)]))


def author_forms(authors: str) -> tuple[str, ...]:
    """Of "John Stuart Mill & Taylor, Harriet": "john stuart mill", "john mill", "mill", "harriet taylor", "taylor"."""
    forms: list[str] = []
    for author in map(plain, _BETWEEN_AUTHORS.split(authors)):
        family, _, given = _BESIDE_A_NAME.sub("", author).partition(",")
        # Split before spelling out, or the last character of a Chinese name would pass for a surname.
        name = list(filter(None, map(spelled_out, _PART_OF_A_NAME.findall(f"{given} {family}"))))
        if name and author not in _NOBODY:
            forms += [" ".join(name), " ".join([*name[:-1][:1], name[-1]]), name[-1]]
    return tuple(dict.fromkeys(forms))
