"""Matching words exactly, whatever their case, spacing, punctuation and Unicode form."""

import re
import unicodedata
from bisect import bisect_right
from functools import cached_property

import regex

from alexandria_li.book import Span

MAX_OMITTED_WORDS = 300  # For one ellipsis.

_APOSTROPHES = "'’‘ʼ`´"
_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&[\p{L}\p{N}]]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_WORD = regex.compile(
    rf"""(?={_UNSPACED})\X                              # Where there are no spaces, a character is a word.
    | (?:(?<![\w\p{{P}}])[-−](?=\d))? [\p{{L}}\p{{N}}] {_LETTER}*
      (?: (?:[{_APOSTROPHES}\xad\u200c\u200d]|(?<=\d)[.,:](?=\d)) {_LETTER}+ )*    # Such as can't, -5 and 3.5.
    | [\p{{Sc}}%％+=<≤≥≠] | (?<!^[\ >]*)>                # Signs that are read aloud.""",
    regex.VERBOSE | regex.VERSION1 | regex.MULTILINE,
)
_INSIDE_COMPOUND = regex.compile(rf"(?<={_LETTER}[-‐‑]){_LETTER}|(?<={_LETTER})[-‐‑]{_LETTER}", regex.VERSION1)
_ELLIPSIS = re.compile(r"[…⋯]|\.(?:\s?\.){2,}")
_CHANGED_CASE = re.compile(r"(?<!\w)\[([^\W\d])\](?=\w)")  # "[T]he"
_EDITORS_NOTE = re.compile(r"\[(?:sic|truncated)\]")
_FOLDED = {**dict.fromkeys(_APOSTROPHES, "'"), **dict.fromkeys("\xad\u200c\u200d", ""), "−": "-"}


class Phrase:
    """Words to look for. An ellipsis among them may stand for others."""

    def __init__(self, text: str) -> None:
        parts = _ELLIPSIS.split(_CHANGED_CASE.sub(r"\1", _EDITORS_NOTE.sub(" ", text)))
        self._fragments = [words for part in parts if (words := list(map(_fold, _WORD.findall(part))))]
        self.text = unicodedata.normalize("NFC", " ".join(parts))
        self.words = [word for fragment in self._fragments for word in fragment]

    @property
    def plain_words(self) -> list[str]:
        """Those of letters alone, as they were written, which any index takes for whole words."""
        return [word for word in dict.fromkeys(_WORD.findall(self.text)) if word.isalpha()]

    def find_in(self, text: str) -> list[Span]:
        """The places where they stand, in order and without overlaps."""
        if not self.words or not self._might_be_in(text):
            return []
        found = list(_WORD.finditer(text))
        words = [_fold(word[0]) for word in found]

        def occurrences(fragment: list[str]) -> list[range]:
            starts = (index for index, word in enumerate(words) if word == fragment[0])
            return [
                range(start, end)
                for start in starts
                if words[start : (end := start + len(fragment))] == fragment
                and not _INSIDE_COMPOUND.match(text, found[start].start())
                and not _INSIDE_COMPOUND.match(text, found[end - 1].end())
            ]

        chains = occurrences(self._fragments[0])
        for fragment in self._fragments[1:]:
            chains = _continued(chains, occurrences(fragment))
        return [Span(found[chain[0]].start(), found[chain[-1]].end()) for chain in _apart(chains)]

    def _might_be_in(self, text: str) -> bool:
        """A test that is many times quicker than cutting the text into words."""
        folded = _fold(text)
        return all(pattern.search(folded) for pattern in self._loose_patterns)

    @cached_property
    def _loose_patterns(self) -> list[re.Pattern[str]]:
        return [re.compile(r"[\W_]*?".join(map(re.escape, fragment))) for fragment in self._fragments]


def _fold(text: str) -> str:
    for character, replacement in _FOLDED.items():
        text = text.replace(character, replacement)
    return unicodedata.normalize("NFKC", text).casefold()


def _continued(chains: list[range], fragments: list[range]) -> list[range]:
    """Each fragment, joined to the nearest chain that ends before it, if that is near enough."""
    ends = [chain.stop for chain in chains]
    return [
        range(chains[before].start, fragment.stop)
        for fragment in fragments
        if (before := bisect_right(ends, fragment.start) - 1) >= 0
        and fragment.start - ends[before] <= MAX_OMITTED_WORDS
    ]


def _apart(chains: list[range]) -> list[range]:
    kept: list[range] = []
    for chain in chains:
        if not kept or chain.start >= kept[-1].stop:
            kept.append(chain)
    return kept
