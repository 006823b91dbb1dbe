"""Taking running headers, footers and page numbers off the pages."""

import re
from dataclasses import dataclass
from itertools import pairwise

from alexandria_li.readers.pdf.folios import ROMAN, series_in
from alexandria_li.readers.pdf.headings import is_label
from alexandria_li.readers.pdf.notes import opens_a_note
from alexandria_li.readers.pdf.page import Line, Page, body_style, by_baseline

_MARGIN = 0.2  # Of the page's height.
_NEARBY = 8  # Pages on either side that count as evidence.
_MAX_ROWS = 3
_MOST_PARTS = 5  # Of a running head. A diagram, or the header of a table, may have more.
_FEW_PAGES = 5  # Among more, two pages may begin or end alike by chance.
_LARGEST = 1.15  # Times the size of the text.
_SMALL_TEXT = 10.5  # Points. Smaller text may have a running head of the usual size.
_DRIFT = 0.5  # Ems by which the place of a running head varies.
_DRIFT_IN_A_SCAN = 2  # Ems.
_FEWEST_HEADS = 3  # On other pages, to prove that whatever stands in their place is one too.
_SHARE_OF_HEADS = 0.6  # Of the rows in that place, likewise.
_LONGEST_HEAD = 100  # Characters.
_FEW_LINES = 5  # Too few to show the page's own leading.
_TIGHT_SHARE = 0.25  # Of a page's lines, which stand no further apart than its leading.
_ASSUMED_LEADING = 1.3  # Ems.
_WIDEST_LEADING = 2.4  # Ems.
_GAP = 1.35  # Times the leading.
_RISE_IN_SIZE = 1.1  # Times the size of the row outside.
_NUMBER = re.compile(rf"\d+|\b{ROMAN}\b", re.IGNORECASE)
_ONLY_A_NUMBER = re.compile(rf"\W*(?:page )?(?:\d{{1,5}}|{ROMAN})(?: ?(?:of|/) ?\d+)?[^\w.]*", re.IGNORECASE)
_YEAR = re.compile(r"\W*(?:1[5-9]|20)\d\d\W*")


@dataclass
class _Row:
    """A line of print near the top or foot of a page."""

    parts: list[Line]
    page: Page
    at_top: bool
    set_apart: bool = False

    def __post_init__(self) -> None:
        self.text = " ".join(part.text for part in self.parts)
        self.size = max(part.size for part in self.parts)
        baseline = self.parts[0].baseline
        self.depth = baseline if self.at_top else self.page.height - baseline
        self.wording = re.sub(r"\W+", "", _NUMBER.sub("", self.text)).lower()
        self.is_a_number = bool(_ONLY_A_NUMBER.fullmatch(self.text))
        # A folio may also stand between two titles.
        self.texts = [" | ".join(part.text for part in self.parts), *(part.text for part in self.parts[1:-1])]
        self.series = {each for text in self.texts for each in series_in(text, self.page.number)}

    def in_place_of(self, other: "_Row") -> bool:
        slack = (_DRIFT_IN_A_SCAN if self.page.recognised else _DRIFT) * self.size
        return self.at_top == other.at_top and abs(self.depth - other.depth) <= slack

    def echoes(self, other: "_Row") -> bool:
        if is_label(self.text) and not self.is_a_number:  # Chapter 2 is not Chapter 1 again.
            return self.text == other.text
        return bool(self.series & other.series) or (bool(self.wording) and self.wording == other.wording)


def remove_running_text(pages: list[Page]) -> dict[int, list[str]]:
    """Returns what was taken off each page, by the page's number."""
    largest = _LARGEST * max(body_style(pages).size, _SMALL_TEXT)
    removed: dict[int, list[str]] = {page.number: [] for page in pages}
    for _ in range(2):  # A page number can stand apart from the footer above it.
        rows = [
            [
                row
                for at_top in (True, False)
                for row in _edge_rows(page, at_top)
                if (page.recognised or row.size <= largest or (row.is_a_number and not at_top)) and not _is_a_note(row)
            ]
            for page in pages
        ]
        peers = {
            id(row): [
                other
                for others in rows[max(0, index - _NEARBY) : index + _NEARBY + 1]
                for other in others
                if other.page is not row.page and row.in_place_of(other)
            ]
            for index, own in enumerate(rows)
            for row in own
        }
        recurring = {id(row) for own in rows for row in own if any(map(row.echoes, peers[id(row)]))}
        for page, own in zip(pages, rows, strict=True):
            found = [row for row in own if _is_running(row, peers[id(row)], recurring, len(pages))]
            running = {id(part) for row in found for part in row.parts}
            page.lines = [line for line in page.lines if id(line) not in running]
            removed[page.number] += [text for row in found for text in row.texts]
    return removed


def _is_a_note(row: _Row) -> bool:
    """One footnote to a page keeps step with the pages as a folio does."""
    return not (row.at_top or row.is_a_number) and opens_a_note(row.text, row.page.lines)


def _is_running(row: _Row, peers: list[_Row], recurring: set[int], page_count: int) -> bool:
    if row.is_a_number:
        is_at_foot = row.set_apart and not row.at_top and row.depth <= _MARGIN * row.page.height
        if id(row) in recurring or (is_at_foot and not _YEAR.fullmatch(row.text)):
            return True
    if not row.set_apart or len(row.parts) > _MOST_PARTS:
        return False
    # What counts is the place: a short chapter's header never recurs, and a footnote's "Ibid." does.
    in_use = sum(id(peer) in recurring for peer in peers if peer.page.recognised or peer.size == row.size)
    if id(row) in recurring:
        return in_use >= max(len(peers) / 2, 2 if page_count > _FEW_PAGES else 0)
    is_a_head = len(row.text) < _LONGEST_HEAD and not is_label(row.text)
    return is_a_head and in_use >= max(_FEWEST_HEADS, _SHARE_OF_HEADS * len(peers))


def _edge_rows(page: Page, at_top: bool) -> list[_Row]:
    """The rows outside the first gap or rise in size, from the edge in; failing that, the outermost."""
    groups = by_baseline(page.lines)[:: 1 if at_top else -1]
    pitches = sorted(abs(one[0].baseline - other[0].baseline) for one, other in pairwise(groups))
    pitch = pitches[int(_TIGHT_SHARE * len(pitches))] if len(pitches) > _FEW_LINES else None
    rows = [_Row(group, page, at_top) for group in groups[: _MAX_ROWS + 1]]
    for count, row in enumerate(rows[:_MAX_ROWS], 1):
        if row.depth > _MARGIN * page.height and not row.is_a_number:  # A small book may be printed on a large sheet.
            break
        usual = _ASSUMED_LEADING * row.size if pitch is None else min(pitch, _WIDEST_LEADING * row.size)
        inner = rows[count] if count < len(rows) else None
        if inner is None or inner.depth - row.depth > _GAP * usual or inner.size > _RISE_IN_SIZE * row.size:
            return [_Row(outer.parts, page, at_top, set_apart=True) for outer in rows[:count]]
    return [row for row in rows[:1] if row.depth <= _MARGIN * page.height]
