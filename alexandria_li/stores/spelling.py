"""The ways in which people write a title or an author's name. Pure functions."""

import re
import unicodedata
from functools import lru_cache

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.stores.keywords import UNSPACED

WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")

_SUBTITLE = re.compile(r"[:;(\[—–]|,? or,? | - |, ")
_ARTICLE = re.compile(r"^(the|an?) ")
_SUFFIX = re.compile(r" (jr|sr|ii|iii|phd|md)$")


def plain(text: str) -> str:
    """Without case, accents or odd spacing."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("’", "'"))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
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
    for author in authors.split("&") if authors != UNKNOWN_AUTHOR else ():
        family, _, given = _SUFFIX.sub("", plain(author).rstrip(".")).partition(",")
        if name := spelled_out(f"{given} {family}").split():
            forms += [" ".join(name), " ".join([*name[:-1][:1], name[-1]]), name[-1]]
    return tuple(dict.fromkeys(forms))
