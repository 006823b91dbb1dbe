"""Sentence boundaries."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from alexandria_li.book import Span

LIST_MARKER = r"[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]"

# A sentence always ends at a blank line, and before a list item, a table row or a Markdown heading.
_HARD_BREAK = re.compile(rf"\n(?:[^\S\n]*\n\s*|(?={LIST_MARKER}|[ \t]*\||#+ ))")
_NUMBER_ALONE = re.compile(r"[\s#>§]*(?:\d+[a-z]?|[IVXLC]+)[.)]\s*")
_OPENING_MARK = re.compile(r"""[“„«「『]|(?<!\S)["‘'(]""")
_LONG_SENTENCE = 400  # Characters.
_LONGEST_INPUT = 5000  # The segmenter slows down more than linearly on endless paragraphs.


def split_sentences(text: str, language: str = "en") -> list[Span]:
    """Spans that tile `text`. White space stays with the sentence before it."""
    starts = []
    for start, end in pairwise([0, *(gap.end() for gap in _HARD_BREAK.finditer(text)), len(text)]):
        paragraph = text[start:end]
        if not paragraph.strip():
            continue
        starts.append(skip_space(text, start))
        for offset in filter(None, _inner_starts(paragraph, language)):
            sentence = skip_space(text, start + offset)
            if starts[-1] < sentence < end and not _NUMBER_ALONE.fullmatch(text, starts[-1], sentence):
                starts.append(sentence)
    inner = sorted(set(starts))[1:]
    return list(map(Span, [0, *inner], [*inner, len(text)])) if text else []


def skip_space(text: str, offset: int) -> int:
    """The next offset that holds no white space, or the start of its line if that line is indented."""
    end = offset
    while end < len(text) and text[end].isspace():
        end += 1
    if end in (0, len(text)) or not text[end - 1].isspace():
        return end
    indent_start = text.rfind("\n", max(offset - 1, 0), end) + 1
    return indent_start or end


def starts_paragraph(text: str, offset: int) -> bool:
    return text[max(0, offset - 16) : offset].replace(" ", "").replace("\r", "").endswith("\n\n")


def _inner_starts(paragraph: str, language: str) -> Iterator[int]:
    for start, end in pairwise([*_segment(paragraph, language), len(paragraph)]):
        yield start
        if end - start > _LONG_SENTENCE:
            # The segmenter never cuts inside quotation marks, though a speech may run for pages.
            speech = paragraph[start:end]
            for offset in _segment(_OPENING_MARK.sub(" ", speech), language)[1:]:
                yield start + offset - bool(_OPENING_MARK.match(speech, offset - 1))


def _segment(text: str, language: str) -> list[int]:
    starts = [0]
    position = 0
    while True:
        stretch = text[position : position + _LONGEST_INPUT]
        found = sentencex.get_sentence_boundaries(language, stretch)
        starts += [position + sentence["start_index"] for sentence in found[1:]]
        if position + len(stretch) == len(text):
            return starts
        position = max(starts[-1], position + _LONGEST_INPUT // 2)
