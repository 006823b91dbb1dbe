"""From rendered pages to one text and its `Layout`."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from alexandria_li.book import Heading, Layout, MatterSpan, NoteCall, PageStart, Span
from alexandria_li.nodes import in_force
from alexandria_li.readers.gutenberg import gutenberg_matter
from alexandria_li.readers.markup.flow import PARAGRAPH
from alexandria_li.readers.markup.rendering import Renderer, Target
from alexandria_li.readers.markup.semantics import starts_with_marker
from alexandria_li.readers.notes import note_calls, paragraph_end, where_notes_stand
from alexandria_li.readers.pages import known_pages

_GAP = re.compile(r"(?:\s*\n| )?")  # Indentation belongs to the line that follows.
_ENTRY_END = re.compile(r"(?:\s\||\.{3}|\s{2})[\s.]{0,200}(?:\d+|[ivxlc]+)$")  # A page number, set apart.
_LONGEST_MARK, _LONGEST_ENTRY = 20, 1500  # Characters. An entry may list its chapter's topics.
_FEWEST_ENTRIES = 3
_Move = Callable[[int], int]  # From an offset in one flow to that in the whole text.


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
        layout.blocks += [Span(at(start), at(end - 1) + 1) for start, end in flow.blocks if start < end]
    layout.matter.sort()
    layout.headings.sort(key=lambda heading: heading.offset)
    layout.blocks = _outermost(layout.blocks)
    anchors = {target: in_body(offset) for target, offset in body.anchors.items()}
    targets = anchors | {target: in_notes(offset) for target, offset in notes.anchors.items()}
    marks = [(in_body(offset - 1) + 1, target) for offset, target in body.calls]
    edges = [*map(in_body, body.note_edges), *map(in_notes, notes.note_edges)]
    tops = {in_body(offset) for offset, _ in body.pages}
    layout.calls = _calls(text, layout, [(at, targets[key]) for at, key in marks if key in targets], edges, tops)
    links = [(in_body(offset), anchors[target]) for offset, target in body.links if target in anchors]
    layout.listed = _contents_page(text, links)
    layout.pages = _pages(renderer, text, layout, Span(notes_start, notes_start + len(notes_text)), in_body, in_notes)
    return Assembled(text, layout, anchors)


def _pages(
    renderer: Renderer, text: str, layout: Layout, aside: Span, in_body: _Move, in_notes: _Move
) -> list[PageStart]:
    """The book's pages. A note that was set `aside` keeps the page on which it was printed."""
    # No page ends with a heading, so a mark that directly follows one belongs before it.
    headed = {_at_word(text, each.offset + len(each.title)): each.offset for each in layout.headings}
    marks = [PageStart(headed.get(at := in_body(offset), at), label) for offset, label in renderer.body.pages]
    pages = known_pages(marks, len(text), [each.offset for each in layout.headings if each.offset not in headed])
    if not pages or aside.start == aside.end:
        return pages
    among_notes = [PageStart(in_notes(offset), label) for offset, label in renderer.notes.pages]
    # Footnotes that an e-book has gathered were printed under their marks. Endnotes have pages of their own.
    called_at = {} if among_notes else {call.start: call.offset for call in reversed(layout.calls)}
    origins = {in_notes(offset): in_body(origin - 1) + 1 for offset, origin in renderer.note_origins}
    of_notes = [PageStart(at, in_force(pages, called_at.get(at, origin) - 1)) for at, origin in origins.items()]
    others = [page for page in pages if not aside.start <= page.offset < aside.end]
    merged = {page.offset: page for page in (PageStart(aside.end, None), *others, *of_notes, *among_notes)}
    return [merged[offset] for offset in sorted(merged) if offset < len(text)]


def _contents_page(text: str, links: list[tuple[int, int]]) -> list[Heading]:
    """The entries of the first list of links that lead on through the book, each with the words of its line."""
    entries: dict[int, Heading] = {}  # By the start of their lines.
    for offset, target in links:
        start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
        last = next(reversed(entries), None)
        if last is not None and start != last and (start - last > _LONGEST_ENTRY or target < entries[last].offset):
            if len(entries) >= _FEWEST_ENTRIES:
                break
            entries = {}
        if target > end and end - start < _LONGEST_ENTRY:
            entries.setdefault(
                start, Heading(target, _ENTRY_END.sub("", text[start:end]).replace(" | ", " ").strip(), 1)
            )
    return list(entries.values()) if len(entries) >= _FEWEST_ENTRIES else []


def _calls(text: str, layout: Layout, links: list[tuple[int, int]], edges: list[int], tops: set[int]) -> list[NoteCall]:
    """The calls for the links that lead to a note. Others lead to a chapter, a figure or one of the pages' `tops`."""
    among_notes = where_notes_stand(layout, len(text))
    strays = {at for _, at in links if not in_force(among_notes, at)}
    numbered = {at for at in strays - tops if starts_with_marker(_first_word(text, at))}
    bounds = [*edges, *(each.offset for each in layout.headings), *(at for span in layout.matter for at in span[:2])]
    bounds += [at for at, _ in among_notes]
    bounds += [paragraph_end(text, at) for at in numbered]  # The prose goes on after such a note.
    return note_calls(text, [link for link in links if link[1] in numbered or link[1] not in strays], bounds)


def _first_word(text: str, offset: int) -> str:
    """Of the line that an offset is in."""
    start = text.rfind("\n", 0, offset) + 1
    return "".join(text[start : start + _LONGEST_MARK].split()[:1])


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
