"""Sentence boundaries."""

import re
from itertools import pairwise

import sentencex

from alexandria_li.book import Span

_PARAGRAPH_GAP = re.compile(r"\n[^\S\n]*\n\s*")
_SPACE = re.compile(r"\s*")


def split_sentences(text: str, language: str = "en") -> list[Span]:
    """Spans that tile `text`. White space stays with the sentence before it."""
    starts = set()
    for start, end in pairwise([0, *(gap.end() for gap in _PARAGRAPH_GAP.finditer(text)), len(text)]):
        starts.add(start)
        found = sentencex.get_sentence_boundaries(language, text[start:end])
        starts.update(start + sentence["start_index"] for sentence in found)
    inner = sorted({skip_space(text, start) for start in starts} - {skip_space(text, 0), len(text)})
    return [Span(*bounds) for bounds in pairwise([0, *inner, len(text)])] if text else []


def skip_space(text: str, offset: int) -> int:
    """The next offset that holds no white space, or the start of its line if that line is indented."""
    end = _SPACE.match(text, offset).end()  # type: ignore[union-attr]
    if end == len(text):
        return end
    line_start = text.rfind("\n", max(offset - 1, 0), end) + 1
    return line_start or end


def starts_paragraph(text: str, offset: int) -> bool:
    return text[max(0, offset - 16) : offset].replace(" ", "").replace("\r", "").endswith("\n\n")
