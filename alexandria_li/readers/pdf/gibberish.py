"""Telling text from the glyph numbers that a PDF gives when its fonts have no character map."""

import re
import unicodedata
from itertools import pairwise

_VOWEL = re.compile(r"[aeiouy]")
_ENOUGH = 30  # Words or letters, below which a share means nothing.


def garbled_pages(texts: list[str]) -> set[int]:
    """The indexes of the pages that are not language."""
    certain = {index for index, text in enumerate(texts) if is_unprintable(text)}
    suspect = certain | {index for index, text in enumerate(texts) if _is_enciphered(text)}
    written = {index for index, text in enumerate(texts) if text.strip()}
    if len(suspect) > len(written) / 2:  # The fonts are broken: even a page too short to judge is lost.
        return suspect | {index for index in written if _share_in_words(texts[index]) < 0.5}
    # One page of keys or code can look enciphered. A broken font spoils many.
    return suspect if len(suspect) >= len(written) / 4 else certain


def is_unprintable(text: str) -> bool:
    """Many control or private-use characters and few words. Formulae have either, seldom both."""
    characters = text.replace(" ", "").replace("\n", "")
    if len(characters) < 12 or (characters.isprintable() and "\ufffd" not in characters):
        return False
    broken = sum(c == "\ufffd" or unicodedata.category(c) in ("Cc", "Co", "Cn") for c in characters)
    return broken > 0.1 * len(characters) and _share_in_words(text) < 0.2 and _mean_token_length(text) > 4


def _is_enciphered(text: str) -> bool:
    """Printable, but the wrong characters: symbol soup, shifted letters, or Cyrillic read as Latin-1."""
    tokens = text.split()
    soup = sum(len(token) for token in tokens if _is_soup(token))
    letters = [character for character in text if character.isalpha()]
    is_ascii = sum(not letter.isascii() for letter in letters) < 0.02 * len(letters)
    words = re.findall(r"\b[a-z]{4,}\b", text) if is_ascii else []  # Czech does without vowels: "smrt".
    return (
        soup > max(_ENOUGH, 0.6 * sum(map(len, tokens)))
        or sum(not _VOWEL.search(word) for word in words) > max(_ENOUGH / 3, 0.2 * len(words))
        or sum("À" <= letter <= "ÿ" for letter in letters) > max(_ENOUGH, 0.7 * len(letters))
    )


def _is_soup(token: str) -> bool:
    if len(token) < 6 or max(token) > "ÿ":
        return False
    kinds = ["a" if c.islower() else "A" if c.isupper() else "1" if c.isdigit() or c in ".," else c for c in token]
    return sum(one != other for one, other in pairwise(kinds)) > 0.45 * len(token)


def _share_in_words(text: str) -> float:
    tokens = [token.strip('.,;:!?()"“”') for token in re.split(r"[ \n]", text)]
    words = (token for token in tokens if len(token) > 2 and token.isalpha() and not _is_soup(token))
    return sum(map(len, words)) / max(1, sum(map(len, tokens)))


def _mean_token_length(text: str) -> float:
    """The pieces of a matrix's brackets are unprintable too, but stand alone."""
    tokens = re.findall(r"[^ \n]+", text)
    return sum(map(len, tokens)) / len(tokens)
