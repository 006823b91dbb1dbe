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
    body_text, notes_text = "".join(body.pieces), "".join(notes.pieces)
    matter = _matter(body_text, [*body.matter, *(MatterSpan(*span, "front") for span in apparatus)])
    cut = len(body_text)
    for span in reversed(matter):
        cut = span.start if span.matter == "back" and span.end == cut else cut

    before, after = body_text[:cut], body_text[cut:]
    if notes_text:
        before += PARAGRAPH if before and not after else ""
        notes_text += PARAGRAPH if after else ""
    text, notes_start = before + notes_text + after, len(before)

    def in_body(offset: int) -> int:
        offset = _at_word(body_text, offset)
        return offset if offset < cut else offset + len(text) - len(body_text)

    def in_notes(offset: int) -> int:
        return notes_start + _at_word(notes_text, offset)

    layout = Layout(calibre_breaks=sorted({in_body(offset) for offset in body.breaks}))
    for start, end, kind in matter:
        layout.matter.append(MatterSpan(in_body(start), notes_start if end == cut else in_body(end), kind))
    if notes_text:
        layout.matter.append(MatterSpan(notes_start, notes_start + len(notes_text), "notes"))
        layout.headings.append(Heading(notes_start, "Notes", 1))
    for flow, at in ((body, in_body), (notes, in_notes)):
        layout.headings += [each._replace(offset=at(each.offset)) for each in flow.headings]
        layout.pages += [each._replace(offset=at(each.offset)) for each in flow.pages]
        layout.blocks += [Span(at(start), at(end - 1) + 1) for start, end in flow.blocks if start < end]
    layout.matter.sort()
    layout.headings.sort(key=lambda heading: heading.offset)
    layout.blocks, layout.pages = _outermost(layout.blocks), tidy_pages(layout.pages)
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


def _at_word(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap and offset else offset


def _matter(text: str, marked: list[MatterSpan]) -> list[MatterSpan]:
    """Spans that do not overlap. Markup seldom says which matter is at the back; its place does."""
    kept: list[MatterSpan] = []
    for span in sorted([*marked, *gutenberg_matter(text)], key=lambda span: (span.start, -span.end)):
        start, end = max(_at_word(text, span.start), kept[-1].end if kept else 0), _at_word(text, span.end)
        if start < end:
            is_back = span.matter == "front" and start > len(text) - end
            kept.append(MatterSpan(start, end, "back" if is_back else span.matter))
    return kept
