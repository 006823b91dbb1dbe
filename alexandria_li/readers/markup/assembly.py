"""From rendered pages to one text and its `Layout`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from alexandria_li.book import Heading, Layout, MatterSpan, PageStart, Span
from alexandria_li.readers.gutenberg import gutenberg_matter
from alexandria_li.readers.markup.flow import PARAGRAPH
from alexandria_li.readers.markup.rendering import Renderer, Target

_GAP = re.compile(r"(?:\s*\n| )?")  # Indentation belongs to the line that follows.


class Assembled(NamedTuple):
    text: str
    layout: Layout
    anchors: dict[Target, int]


def assemble(renderer: Renderer, apparatus: Iterable[Span] = ()) -> Assembled:
    """The notes that were set aside go before the back matter. `apparatus` is more front or back matter."""
    body, notes = renderer.body, renderer.notes
    body_text = "".join(body.pieces)

    def at_word(text: str, offset: int) -> int:
        gap = _GAP.match(text, offset)
        return gap.end() if gap and offset else offset

    marked = [*body.matter, *gutenberg_matter(body_text), *(MatterSpan(*span, "front") for span in apparatus)]
    marked = [
        MatterSpan(at_word(body_text, start), at_word(body_text, end), kind) for start, end, kind in marked
    ]
    matter = _disjoint(marked, body.length)
    cut = body.length
    for span in reversed(matter):
        cut = span.start if span.matter == "back" and span.end == cut else cut

    inserted = "".join(notes.pieces)
    lead = PARAGRAPH if inserted and 0 < cut == body.length else ""
    inserted = lead + inserted + (PARAGRAPH if inserted and cut < body.length else "")
    text = body_text[:cut] + inserted + body_text[cut:]

    def in_body(offset: int) -> int:
        offset = at_word(body_text, offset)
        return offset + len(inserted) * (offset >= cut)

    def in_notes(offset: int) -> int:
        return at_word(text, cut + len(lead) + offset)

    layout = Layout(calibre_breaks=sorted({in_body(offset) for offset in body.breaks}))
    for flow, at in ((body, in_body), (notes, in_notes)):
        layout.headings += [each._replace(offset=at(each.offset)) for each in flow.headings]
        layout.pages += [each._replace(offset=at(each.offset)) for each in flow.pages]
        layout.blocks += [Span(at(start), at(end - 1) + 1) for start, end in flow.blocks if start < end]
    if inserted:
        layout.headings.insert(len(body.headings), Heading(cut + len(lead), "Notes", 1))
    layout.headings.sort(key=lambda heading: heading.offset)
    layout.blocks, layout.pages = _outermost(layout.blocks), tidy_pages(layout.pages)
    for start, end, kind in matter:
        layout.matter.append(
            MatterSpan(in_body(start), end + (len(inserted) if end > cut else len(lead) * (end == cut)), kind)
        )
    if inserted:
        layout.matter = sorted([*layout.matter, MatterSpan(cut + len(lead), cut + len(inserted), "notes")])
    return Assembled(text, layout, {target: in_body(offset) for target, offset in body.anchors.items()})


def tidy_pages(pages: Iterable[PageStart]) -> list[PageStart]:
    """In reading order. Of pages that start together, all but the last are blank."""
    return sorted({page.offset: page for page in pages}.values(), key=lambda page: page.offset)


def _outermost(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def _disjoint(spans: list[MatterSpan], length: int) -> list[MatterSpan]:
    """Markup seldom says at which end of the book a title page or licence stands; its place does."""
    kept: list[MatterSpan] = []
    for start, end, matter in sorted(spans, key=lambda span: (span.start, -span.end)):
        start = max(start, kept[-1].end) if kept else start
        if start < end:
            is_back = matter == "front" and start > max(length - end, 0)
            kept.append(MatterSpan(start, end, "back" if is_back else matter))
    return kept
