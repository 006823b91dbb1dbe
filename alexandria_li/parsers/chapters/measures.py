"""Quick measures of a stretch of text."""

import re
from collections.abc import Iterator

from alexandria_li.book import Book, Span
from alexandria_li.readers.labels import label_of, letters

_SENTENCE_LINE = re.compile(r"^.{24,}[.,;:!?…。，；！？؟।—][\"'”’»«」』)\]_]*$", re.MULTILINE)
_LEADER = re.compile(r"(?:\. ?){4}")
_LONGEST_ENTRY = 200


def body_size(book: Book, start: int, end: int) -> int:
    """Roughly the tokens in a range, marked matter aside. Four bytes make a token in any script."""

    def size(start: int, end: int) -> int:
        return len(book.text[start:end].encode(errors="replace"))

    marked = (span for span in book.layout.matter if span.start < end and span.end > start)
    return (size(start, end) - sum(size(max(start, span.start), min(end, span.end)) for span in marked) + 3) // 4


def prose_lines(text: str, start: int, end: int) -> Iterator[Span]:
    """Lines that read as sentences or verse, and not as a title page or a list of chapters."""
    for line in _SENTENCE_LINE.finditer(text, start, end):
        words = line[0]
        is_entry = len(words) < _LONGEST_ENTRY and (label_of(words) or words.isupper())
        if not is_entry and not _LEADER.search(words):
            yield Span(*line.span())


def prose_length(text: str, start: int, end: int) -> int:
    return sum(line.end - line.start for line in prose_lines(text, start, end))


def is_only(title: str, text: str, start: int, end: int) -> bool:
    """Whether a range holds nothing but this title."""
    return end - start < 3 * len(title) + 40 and letters(text[start:end]) in letters(title)
