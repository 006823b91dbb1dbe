"""Matching words, exactly or nearly, whatever their case, spacing, punctuation and Unicode form."""

import re
import unicodedata
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

import regex
from rapidfuzz import fuzz

from alexandria_li.book import Span

MAX_OMITTED_WORDS = 300  # For one ellipsis.
MAX_EDITED_WORDS = 3  # In one pair of square brackets, and in the text that they replace.

_SLACK_WORDS = 6  # By which either end of a line may lie from where its likest stretch has it.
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
_CLAUSE_END = regex.compile(r"(?![-‐‑])\W?[\p{P}\n]")
_ELLIPSIS = re.compile(r"[…⋯]|\.(?:\s?\.){2,}")
_CHANGED_CASE = re.compile(r"(?<!\w)\[([^\W\d])\](?=\w)")  # "[T]he"
_EDITORS_NOTE = re.compile(r"\[(?:sic|truncated|(?:emphasis|italics) [a-z ]+)\]")
_ENDING_LETTERS = 3
_NEW_ENDING = re.compile(rf"\b([^\W\d]{{2,}})\[(?!not\])[^\W\d]{{0,{_ENDING_LETTERS}}}\](?!\w)")  # "want[ed]"
_NEGATION = r"[^\[\]]*(?:\b(?:no|not|never|nor|neither|none|nothing|nobody|cannot|without)|n['’]t)\b"
_NEW_WORDS = re.compile(  # "[the philosophers]", but not what turns the sense round: "[not]", "[un]able".
    rf"(?<!\w)\[(?!{_NEGATION})[^\s\[\]]+(?: [^\s\[\]]+){{0,{MAX_EDITED_WORDS - 1}}}\](?!\w)", re.IGNORECASE
)
_FOLDED = {**dict.fromkeys(_APOSTROPHES, "'"), **dict.fromkeys("\xad\u200c\u200d", ""), "−": "-"}


class Phrase:
    """Words to look for. An ellipsis among them may stand for others.

    If they are `edited`, so may words in square brackets, and an ending in them stands for any other.
    """

    def __init__(self, text: str, *, edited: bool = False) -> None:
        text = _CHANGED_CASE.sub(r"\1", _EDITORS_NOTE.sub(" ", text))
        self._stems = [_fold(stem) for stem in _NEW_ENDING.findall(text)] if edited else []
        self._fragments: list[list[str]] = []
        self._gaps: list[int] = []  # The most words that may be missing before each fragment.
        parts: list[str] = []
        for stretch in _ELLIPSIS.split(_NEW_ENDING.sub(r"\1", text) if edited else text):
            parts += (pieces := _NEW_WORDS.split(stretch) if edited else [stretch])
            for index, words in enumerate(filter(None, map(_WORD.findall, pieces))):
                self._fragments.append(list(map(self._compared, words)))
                self._gaps.append(MAX_EDITED_WORDS if index else MAX_OMITTED_WORDS)
        self.text = unicodedata.normalize("NFC", " ".join(parts))
        self.longest_run = "" if self._stems else max(parts, key=len)  # Words that must stand together as they are.
        self.words = [word for fragment in self._fragments for word in fragment]

    @property
    def plain_words(self) -> list[str]:
        """Those of letters alone, as they were written, which any index takes for whole words."""
        words = dict.fromkeys(_WORD.findall(self.text))
        return [word for word in words if word.isalpha() and self._compared(word) not in self._stems]

    def find_in(self, text: str) -> list[Span]:
        """The places where they stand, in order and without overlaps."""
        if not self.words or not self._might_be_in(text):
            return []
        found = list(_WORD.finditer(text))
        words = [self._compared(word[0]) for word in found]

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
        for fragment, gap in zip(self._fragments[1:], self._gaps[1:], strict=True):
            chains = _continued(chains, occurrences(fragment), gap)
        return [Span(found[chain[0]].start(), found[chain[-1]].end()) for chain in _apart(chains)]

    def closest_in(self, text: str, within: Span) -> tuple[Span, float]:
        """The words in a range of the text that are most like these, rounded to clauses, and how like, from 0 to 1."""
        found = list(_WORD.finditer(text, *within))
        words, wanted = [_fold(word[0]) for word in found], " ".join(self.words)
        if not (stretch := words and fuzz.partial_ratio_alignment(wanted, " ".join(words))):
            return within, 0
        starts = [0, *accumulate(len(word) + 1 for word in words[:-1])]
        first, last = (bisect_right(starts, offset) - 1 for offset in (stretch.dest_start, stretch.dest_end))

        def around(index: int) -> range:
            return range(max(index - _SLACK_WORDS, 0), min(index + _SLACK_WORDS + 1, len(words)))

        def closeness(run: tuple[int, int]) -> float:
            """Letters forgive a changed ending, and words keep chance likenesses of letters from counting."""
            some = words[run[0] : run[1] + 1]
            return (fuzz.ratio(wanted, " ".join(some)) + fuzz.ratio(self.words, some)) / 200

        best = max(((start, end) for start in around(first) for end in around(last) if start <= end), key=closeness)
        breaks = [index for index in range(1, len(found)) if _CLAUSE_END.match(text, found[index - 1].end())]
        start = max((index for index in (0, *breaks) if 0 <= best[0] - index <= _SLACK_WORDS), default=best[0])
        end = min((index - 1 for index in breaks if 0 < index - best[1] <= _SLACK_WORDS), default=best[1])
        return Span(found[start].start(), found[end].end()), closeness(best)

    def _compared(self, word: str) -> str:
        """The form in which a word must agree."""
        folded = _fold(word)
        for stem in self._stems:
            if folded.startswith(stem) and folded.isalpha() and len(folded) <= len(stem) + _ENDING_LETTERS:
                return stem
        return folded

    def _might_be_in(self, text: str) -> bool:
        """A test that is many times quicker than cutting the text into words."""
        folded = _fold(text)
        return all(pattern.search(folded) for pattern in self._loose_patterns)

    @cached_property
    def _loose_patterns(self) -> list[re.Pattern[str]]:
        def pattern(word: str) -> str:
            return re.escape(word) + (r"\w*" if word in self._stems else "")

        return [re.compile(r"[\W_]*?".join(map(pattern, fragment))) for fragment in self._fragments]


def find_words(words: str, text: str) -> list[Span]:
    """Each `start` and `end` at which some words stand in a text, compared as a quotation's are."""
    return Phrase(words).find_in(text)


def readings_of(quotation: str) -> list[Phrase]:
    """What a quotation may stand for. Brackets may be the author's own, so only then are they taken for edits."""
    phrases = [Phrase(quotation), *([Phrase(quotation, edited=True)] if "[" in quotation else [])]
    return [each for each in phrases if each.words]


def _fold(text: str) -> str:
    for character, replacement in _FOLDED.items():
        text = text.replace(character, replacement)
    return unicodedata.normalize("NFKC", text).casefold()


def _continued(chains: list[range], fragments: list[range], gap: int) -> list[range]:
    """Each fragment, joined to the nearest chain that ends before it, if that is near enough."""
    ends = [chain.stop for chain in chains]
    return [
        range(chains[before].start, fragment.stop)
        for fragment in fragments
        if (before := bisect_right(ends, fragment.start) - 1) >= 0 and fragment.start - ends[before] <= gap
    ]


def _apart(chains: list[range]) -> list[range]:
    kept: list[range] = []
    for chain in chains:
        if not kept or chain.start >= kept[-1].stop:
            kept.append(chain)
    return kept
