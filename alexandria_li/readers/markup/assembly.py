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
    """The body, then the notes that were set aside. `apparatus` adds front and back matter of the body."""
    body, notes = renderer.body, renderer.notes
    body_text = "".join(body.pieces)
    text = PARAGRAPH.join(filter(None, (body_text, "".join(notes.pieces))))
    notes_start = len(text) - notes.length

    def at(offset: int) -> int:
        gap = _GAP.match(text, offset)
        return gap.end() if gap and offset else offset

    layout = Layout(calibre_breaks=sorted({at(offset) for offset in body.breaks}))
    for flow, origin in ((body, 0), (notes, notes_start)):
        layout.headings += [Heading(at(origin + each.offset), *each[1:]) for each in flow.headings]
        layout.pages += [PageStart(at(origin + each.offset), each.label) for each in flow.pages]
        layout.blocks += [Span(at(origin + start), origin + end) for start, end in flow.blocks if start < end]
    layout.blocks = _outermost(layout.blocks)
    layout.pages = tidy_pages(layout.pages)

    marked = [*body.matter, *gutenberg_matter(body_text), *(MatterSpan(*span, "front") for span in apparatus)]
    layout.matter = _disjoint([MatterSpan(at(start), at(end), kind) for start, end, kind in marked], body.length)
    if notes.length:
        layout.matter.append(MatterSpan(notes_start, len(text), "notes"))
    return Assembled(text, layout, {target: at(offset) for target, offset in body.anchors.items()})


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
