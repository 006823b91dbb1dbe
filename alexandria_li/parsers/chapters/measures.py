"""Quick measures of a stretch of text."""

import re
from collections.abc import Iterator
from itertools import accumulate

from alexandria_li.book import Book, Span
from alexandria_li.readers.labels import label_of, letters

SOME_PROSE = 600  # Characters. A title page or a dedication has less.

_LINE = re.compile(r"^.{20,}$", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.,;:!?…。，；！？؟।—][\"'”’»«」』)\]_]*$")
_FIGURE = re.compile(r"\d+")
_LEADER = re.compile(r"(?:\. ?){4}")
_LONGEST_ENTRY = 200
_CHARACTERS_PER_FIGURE = 60  # References and index entries have their years and pages closer together.
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b")
_TITLE_BLOCK = 400


def body_size(book: Book, start: int, end: int) -> int:
    """Roughly the tokens in a range, marked matter aside. Four bytes make a token in any script."""

    def size(start: int, end: int) -> int:
        return len(book.text[start:end].encode(errors="replace"))

    marked = (span for span in book.layout.matter if span.start < end and span.end > start)
    return (size(start, end) - sum(size(max(start, span.start), min(end, span.end)) for span in marked) + 3) // 4


def prose_lines(text: str, start: int, end: int) -> Iterator[Span]:
    """Lines that read as sentences or verse, and not as a title page, a list of chapters or a reference."""
    return (Span(*line.span()) for line in _LINE.finditer(text, start, end) if _is_prose(line[0]))


def _is_prose(line: str) -> bool:
    is_short, words = len(line) < _LONGEST_ENTRY, line.split(maxsplit=60)
    if (is_short and (label_of(line) or line.isupper())) or _LEADER.search(line):
        return False
    capitals, figures = sum(word[0].isupper() for word in words), len(_FIGURE.findall(line))
    is_reference = len(line) < 2 * _LONGEST_ENTRY and 5 * capitals > len(words) and _YEAR.search(line)
    if is_reference or (figures > 1 and figures * _CHARACTERS_PER_FIGURE > len(line) and line.count(",") > figures / 3):
        return False
    is_verse = len(words) > 3 and 2 * capitals < len(words) and not line[-1].isdigit()
    return is_verse or _SENTENCE_END.search(line) is not None


def prose_length(text: str, start: int, end: int) -> int:
    return sum(line.end - line.start for line in prose_lines(text, start, end))


def has_prose(book: Book, start: int, end: int) -> bool:
    """Whether a range has more running text than a title page would, marked matter aside."""
    for first, last, _ in book.layout.matter:
        if first <= start < last:
            start = last
        elif start < first < end and last >= end:
            end = first
    sizes = accumulate(line.end - line.start for line in prose_lines(book.text, start, end))
    return any(size > min(SOME_PROSE, max((end - start) // 2, SOME_PROSE // 2)) for size in sizes)


def refers_to_places(text: str, start: int, end: int) -> bool:
    """Whether a range has as many numbers as an index, however long its lines are."""
    return len(_FIGURE.findall(text, start, end)) * _CHARACTERS_PER_FIGURE > end - start


def is_printed(title: str, text: str, offset: int) -> bool:
    """Whether a title, or the name after its number, stands in the text at this offset."""
    label = label_of(title)
    return letters((label and label.name) or title) in letters(text[offset : offset + len(title) + _TITLE_BLOCK])


def is_only(title: str, text: str, start: int, end: int) -> bool:
    """Whether a range holds nothing but this title."""
    return end - start < 3 * len(title) + 40 and letters(text[start:end]) in letters(title)
