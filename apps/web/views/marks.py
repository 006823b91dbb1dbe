"""A text with ranges marked in it, which may overlap: matches, quoted words and the reader's own highlights."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from htpy import Node, mark, span

from alexandria_li import find_words
from alexandria_li.types import Highlight

_WORDS_TO_BE_SURE = 5


class Mark(NamedTuple):
    start: int
    end: int
    kind: Literal["match", "best", "lead", "quoted", "highlight"]
    title: str = ""
    quotation: int | None = None  # Its index among the answer's checks.
    note: str = ""  # The style sheet shows it, so that it is no part of the text.


def marked(text: str, start: int, end: int, marks: Sequence[Mark]) -> Iterator[Node]:
    """That range of the text. What is not marked is `.context`, which a style sheet can fold away."""
    cuts = {start, end, *(edge for each in marks for edge in (each.start, each.end) if start < edge < end)}
    for first, last in pairwise(sorted(cuts)):
        piece, over = text[first:last], [each for each in marks if each.start <= first < each.end]
        if over:
            title = "\n".join(filter(None, (each.title for each in over)))
            quoted = " ".join(str(each.quotation) for each in over if each.quotation is not None)
            note = " ".join(each.note for each in over if each.note and min(each.end, end) == last)
            said = {"title": title, "data-quoted": quoted, "data-note": note}
            yield mark({key: each for key, each in said.items() if each}, class_=[each.kind for each in over])[piece]
        else:
            yield span(".context")[span[piece]] if piece.strip() else piece


def highlight_marks(text: str, headings: Sequence[str], highlights: Sequence[Highlight]) -> Iterator[Mark]:
    """Calibre's positions are in its own rendering of a book, so each highlight is found again by its words.

    A few words may also stand elsewhere. They count only if they stand once, in the chapter that Calibre names.
    """
    for highlight in highlights:
        is_long = len(highlight["text"].split()) >= _WORDS_TO_BE_SURE
        is_due = is_long or set(highlight["breadcrumbs"][-1:]) & set(headings)
        spans = find_words(highlight["text"], text) if is_due else []
        if is_long or len(spans) == 1:
            title = f"Your note: {highlight['note']}" if highlight["note"] else "Your highlight"
            yield from (Mark(*each, "highlight", title, note=highlight["note"]) for each in spans)
