"""Writing out a book's text, and noting where its pages, listings, tables and footnotes fall."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from alexandria_li.book import NoteCall, PageLabel, PageStart, Span
from alexandria_li.readers.pdf.page import Line, Page, Paragraph
from alexandria_li.readers.pdf.paragraphs import Setting, paragraphs_of, prose_lines
from alexandria_li.readers.pdf.spelling import Vocabulary

_BETWEEN_PARAGRAPHS = "\n\n"
_TYPEWRITTEN = 0.8  # Of the lines. If more are monospaced, that does not make them code.
_DEEPEST_SHIFT = 33  # Characters, by which a paragraph of a listing may be indented as a whole.
_DEEPEST_INDENT = 80  # Characters.
_OFF_THE_GRID = 0.25  # Characters.


class Flow(NamedTuple):
    text: str
    paragraphs: list[Paragraph]
    pages: list[PageStart]
    blocks: list[Span]
    calls: list[NoteCall]


def reflow(pages: list[Page], labels: dict[int, PageLabel], vocabulary: Vocabulary) -> Flow:
    lines = [line for page in pages for line in page.lines]
    typewritten = sum(line.monospaced for line in lines) > _TYPEWRITTEN * len(lines)
    paragraphs: list[Paragraph] = []
    blocks: list[Span] = []
    placed: list[tuple[Line, Span]] = []
    headers: dict[int, Line] = {}
    offset = 0
    for group, listing in _with_listings(paragraphs_of(pages, typewritten), typewritten):
        paragraph = Paragraph([setting.line for setting in group], offset=offset)
        first = paragraph.lines[0]
        if first.table is not None:
            pieces = _table_lines(paragraph.lines, headers.setdefault(first.table, first))
        else:
            pieces = _code_lines(paragraph.lines, listing) if listing else prose_lines(group, vocabulary)
        for line, piece in zip(paragraph.lines, pieces, strict=True):
            placed.append((line, Span(offset, offset + len(piece))))
            offset += len(piece)
        paragraph.text = "".join(pieces)
        paragraphs.append(paragraph)
        if first.table is not None or len(listing) > 1:
            goes_on = listing and first is not listing[0]
            blocks.append(Span(blocks.pop().start if goes_on else paragraph.offset, paragraph.end))
        offset += len(_BETWEEN_PARAGRAPHS)
    text = _BETWEEN_PARAGRAPHS.join(paragraph.text for paragraph in paragraphs)
    return Flow(text, paragraphs, _page_starts(placed, labels), blocks, _calls(placed, text))


def _page_starts(placed: list[tuple[Line, Span]], labels: dict[int, PageLabel]) -> list[PageStart]:
    """A page starts again if its footnote comes after a paragraph that ran on to the next."""
    runs = groupby(placed, lambda each: labels.get(each[0].page))
    starts = [PageStart(next(run)[1].start, label) for label, run in runs]
    return starts[1:] if starts and starts[0].label is None else starts


def _calls(placed: list[tuple[Line, Span]], text: str) -> list[NoteCall]:
    notes: dict[int, Span] = {}
    for line, span in placed:
        if line.note is not None:
            so_far = notes.setdefault(line.note, span)
            if span.start <= so_far.end + len(_BETWEEN_PARAGRAPHS):
                notes[line.note] = Span(so_far.start, span.end)
    return [  # An indent or a table's header may stand before the line.
        NoteCall(max(text.find(line.text[:at], *span), span.start) + at, *notes[note])
        for line, span in placed
        for at, note in line.calls
    ]


def _with_listings(groups: list[list[Setting]], typewritten: bool) -> Iterator[tuple[list[Setting], list[Line]]]:
    """Each paragraph, and if it is code, all the lines of its listing, which goes on over blank lines."""
    for is_code, run in groupby(groups, lambda group: not typewritten and all(each.line.monospaced for each in group)):
        paragraphs = list(run)
        listing = [each.line for group in paragraphs for each in group] if is_code else []
        yield from ((group, listing) for group in paragraphs)


def _code_lines(lines: list[Line], listing: list[Line]) -> list[str]:
    """Indents count from the listing's left edge, unless another page or column has shifted that."""
    pitch = max(1.0, min(line.width / len(line.text) for line in lines))
    left, edge = min(line.left for line in lines), min(line.left for line in listing)
    indent = (left - edge) / pitch
    left = edge if indent < _DEEPEST_SHIFT and abs(indent - round(indent)) < _OFF_THE_GRID else left
    return _ended([" " * min(_DEEPEST_INDENT, round((line.left - left) / pitch)) + line.text for line in lines])


def _table_lines(rows: list[Line], header: Line) -> list[str]:
    """Markdown, with the header again if something has come between it and these rows."""
    first = rows[0].text
    if header.is_header:
        head = f"{header.text}\n|{' --- |' * (header.text.count('|') - 1)}"
        first = head if rows[0] is header else f"{head}\n{first}"
    return _ended([first, *(row.text for row in rows[1:])])


def _ended(lines: list[str]) -> list[str]:
    return [*(f"{line}\n" for line in lines[:-1]), lines[-1]]
