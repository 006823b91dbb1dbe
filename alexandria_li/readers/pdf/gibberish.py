"""Telling text from the glyph numbers that a PDF gives when its fonts have no character map."""

import re
import unicodedata
from itertools import pairwise

_VOWEL = re.compile(r"[aeiouy]")
_ENOUGH = 30  # Words or letters, below which a share means nothing.
_SPOILED = 0.25  # Of the pages.
_IN_WORDS_ON_A_SOUND_PAGE = 0.5  # Of the characters.
_IN_WORDS_IN_A_FORMULA = 0.2  # Of the characters.
_FEWEST_CHARACTERS = 12
_BROKEN = 0.1  # Of the characters.
_SHORT_TOKEN = 4  # Characters.
_ACCENTED_IN_ENGLISH = 0.02  # Of the letters.
_ACCENTED = 0.7  # Of the letters, which no language has.
_SOUP = 0.6  # Of the characters.
_SHORTEST_SOUP = 6  # Characters.
_CHANGES = 0.45  # Of a token's characters: those of another kind than the one before.
_WITHOUT_VOWELS = 0.2  # Of the words.
_FEWEST_WITHOUT_VOWELS = 10  # Words.


def garbled_pages(texts: list[str]) -> set[int]:
    """The indexes of the pages that are not language."""
    certain = {index for index, text in enumerate(texts) if is_unprintable(text)}
    suspect = certain | {index for index, text in enumerate(texts) if _is_enciphered(text)}
    written = {index for index, text in enumerate(texts) if text.strip()}
    if len(suspect) > len(written) / 2:  # The fonts are broken: even a page too short to judge is lost.
        return suspect | {index for index in written if _share_in_words(texts[index]) < _IN_WORDS_ON_A_SOUND_PAGE}
    # One page of keys or code can look enciphered. A broken font spoils many.
    return suspect if len(suspect) >= _SPOILED * len(written) else certain


def is_unprintable(text: str) -> bool:
    """Many control or private-use characters and few words. Formulae have either, seldom both."""
    characters = text.replace(" ", "").replace("\n", "")
    if len(characters) < _FEWEST_CHARACTERS or (characters.isprintable() and "\ufffd" not in characters):
        return False
    broken = sum(c == "\ufffd" or unicodedata.category(c) in ("Cc", "Co", "Cn") for c in characters)
    is_wordless = _share_in_words(text) < _IN_WORDS_IN_A_FORMULA and _mean_token_length(text) > _SHORT_TOKEN
    return broken > _BROKEN * len(characters) and is_wordless


def _is_enciphered(text: str) -> bool:
    """Printable, but the wrong characters: symbol soup, shifted letters, or Cyrillic read as Latin-1."""
    tokens = text.split()
    soup = sum(len(token) for token in tokens if _is_soup(token))
    letters = [character for character in text if character.isalpha()]
    is_ascii = sum(not letter.isascii() for letter in letters) < _ACCENTED_IN_ENGLISH * len(letters)
    words = re.findall(r"\b[a-z]{4,}\b", text) if is_ascii else []  # Czech does without vowels: "smrt".
    return (
        soup > max(_ENOUGH, _SOUP * sum(map(len, tokens)))
        or sum(not _VOWEL.search(word) for word in words) > max(_FEWEST_WITHOUT_VOWELS, _WITHOUT_VOWELS * len(words))
        or sum("À" <= letter <= "ÿ" for letter in letters) > max(_ENOUGH, _ACCENTED * len(letters))
    )


def _is_soup(token: str) -> bool:
    if len(token) < _SHORTEST_SOUP or max(token) > "ÿ":
        return False
    kinds = ["a" if c.islower() else "A" if c.isupper() else "1" if c.isdigit() or c in ".," else c for c in token]
    return sum(one != other for one, other in pairwise(kinds)) > _CHANGES * len(token)


def _share_in_words(text: str) -> float:
    tokens = [token.strip('.,;:!?()"“”') for token in re.split(r"[ \n]", text)]
    words = (token for token in tokens if len(token) > 2 and token.isalpha() and not _is_soup(token))
    return sum(map(len, words)) / max(1, sum(map(len, tokens)))


def _mean_token_length(text: str) -> float:
    """The pieces of a matrix's brackets are unprintable too, but stand alone."""
    tokens = re.findall(r"[^ \n]+", text)
    return sum(map(len, tokens)) / len(tokens)
