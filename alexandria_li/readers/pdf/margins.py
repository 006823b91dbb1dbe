"""Taking running headers, footers and page numbers off the pages."""

import re
from dataclasses import dataclass
from itertools import pairwise

from alexandria_li.readers.pdf.headings import is_label
from alexandria_li.readers.pdf.page import Line, Page, commonest_style

_MARGIN = 0.2  # Of the page's height.
_NEARBY = 8  # Pages on either side that count as evidence.
_MAX_ROWS = 3
_FEW_PAGES = 5  # Among more, two pages may begin or end alike by chance.
_ROMAN = r"(?=[ivxl])l?x{0,3}(?:ix|iv|v?i{0,3})"
_NUMBER = re.compile(rf"\d+|\b{_ROMAN}\b", re.IGNORECASE)
_ONLY_A_NUMBER = re.compile(rf"\W*(?:page )?(?:\d{{1,4}}|{_ROMAN})(?: ?(?:of|/) ?\d+)?[^\w.]*", re.IGNORECASE)
_OUTER_NUMBER = re.compile(r"^\W*(\d{1,4})\b|\b(\d{1,4})\W*$")


@dataclass
class _Row:
    """A line of print near the top or foot of a page."""

    parts: list[Line]
    page: Page
    at_top: bool
    set_apart: bool = False

    def __post_init__(self) -> None:
        self.text = " ".join(part.text for part in sorted(self.parts, key=lambda part: part.left))
        self.size = max(part.size for part in self.parts)
        baseline = self.parts[0].baseline
        self.depth = baseline if self.at_top else self.page.height - baseline
        self.wording = re.sub(r"\W+", "", _NUMBER.sub("", self.text)).lower()
        # Page numbers keep step with the pages, so this difference recurs.
        self.lags = {self.page.number - int(a or b) for a, b in _OUTER_NUMBER.findall(self.text)}

    def in_place_of(self, other: "_Row") -> bool:
        slack = (2 if self.page.recognised else 0.5) * self.size
        return self.at_top == other.at_top and abs(self.depth - other.depth) <= slack

    def echoes(self, other: "_Row") -> bool:
        if is_label(self.text) and not _ONLY_A_NUMBER.fullmatch(self.text):  # Chapter 2 is not Chapter 1 again.
            return self.text == other.text
        return bool(self.lags & other.lags) or (bool(self.wording) and self.wording == other.wording)


def remove_running_text(pages: list[Page]) -> None:
    body_size = commonest_style(line for page in pages for line in page.lines).size
    for _ in range(2):  # A page number can stand apart from the footer above it.
        rows = [
            [
                row
                for at_top in (True, False)
                for row in _edge_rows(page, at_top)
                if page.recognised or row.size <= 1.15 * max(body_size, 10.5)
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
            found = (row for row in own if _is_running(row, peers[id(row)], recurring, len(pages)))
            running = {id(part) for row in found for part in row.parts}
            page.lines = [line for line in page.lines if id(line) not in running]


def _is_running(row: _Row, peers: list[_Row], recurring: set[int], page_count: int) -> bool:
    if _ONLY_A_NUMBER.fullmatch(row.text) and (id(row) in recurring or (row.set_apart and not row.at_top)):
        return True
    if not row.set_apart:
        return False
    # What counts is the place: a short chapter's header never recurs, and a footnote's "Ibid." does.
    in_use = sum(id(peer) in recurring for peer in peers if peer.page.recognised or peer.size == row.size)
    if id(row) in recurring:
        return in_use >= max(len(peers) / 2, 2 if page_count > _FEW_PAGES else 0)
    return in_use >= max(3, 0.6 * len(peers)) and not is_label(row.text) and len(row.text) < 100


def _edge_rows(page: Page, at_top: bool) -> list[_Row]:
    """The rows outside the first gap or rise in size, from the edge in; failing that, the outermost."""
    groups: list[list[Line]] = []
    for line in sorted(page.lines, key=lambda line: line.baseline, reverse=not at_top):
        if groups and line.level_with(groups[-1][0]):
            groups[-1].append(line)
        else:
            groups.append([line])
    pitches = sorted(abs(one[0].baseline - other[0].baseline) for one, other in pairwise(groups))
    rows = [_Row(group, page, at_top) for group in groups[: _MAX_ROWS + 1]]
    for count, row in enumerate(rows[:_MAX_ROWS], 1):
        if row.depth > _MARGIN * page.height:
            break
        usual = min(pitches[len(pitches) // 4], 2.4 * row.size) if len(pitches) > 5 else 1.3 * row.size
        inner = rows[count] if count < len(rows) else None
        if inner is None or inner.depth - row.depth > 1.35 * usual or inner.size > 1.1 * row.size:
            return [_Row(outer.parts, page, at_top, set_apart=True) for outer in rows[:count]]
    return [row for row in rows[:1] if row.depth <= _MARGIN * page.height]
