"""A walk over pages that writes their text, and sets footnotes aside."""

import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import islice
from urllib.parse import unquote

from lxml import etree

from alexandria_li.book import Heading, Matter, MatterSpan, PageStart, Span
from alexandria_li.readers.formulas import formula_text, superscript
from alexandria_li.readers.labels import role_of
from alexandria_li.readers.markup.flow import LINE, PARAGRAPH, SPACE, Flow
from alexandria_li.readers.markup.parsing import Element, local_name, text_of
from alexandria_li.readers.markup.semantics import (
    HEADING_DEPTHS,
    Purpose,
    description_of,
    id_of,
    is_calibre_mark,
    is_simple_row,
    item_numbers,
    note_link,
    purpose_of,
    starts_with_marker,
)
from alexandria_li.readers.markup.styles import Look, Styles
from alexandria_li.readers.markup.tables import cells_of, unmerge_cells
from alexandria_li.readers.pages import page_label

Target = tuple[str, str]  # A file, and an id in it or "" for its start.

_UNREAD = frozenset(
    {"title", "script", "style", "template", "audio", "video", "iframe", "select", "textarea", "button"}
    | {"rt", "rp", "rtc"}  # Ruby readings.
    | {"annotation", "annotation-xml", "case", "metadata", "defs"}  # Of MathML, epub:switch and SVG.
)
_BLOCKS = frozenset(
    {"body", "main", "article", "section", "nav", "aside", "header", "footer", "hgroup", *HEADING_DEPTHS}
    | {"p", "div", "pre", "blockquote", "center", "address", "figure", "figcaption", "details", "summary"}
    | {"table", "caption", "tr", "th", "td", "ol", "ul", "dl", "dt", "form", "fieldset", "hr", "pagebreak"}
)
_LINES = frozenset({"li", "dd", "text"})
_STRUCK = "~~"
# Where an element ends between these, a style sets them apart: <span>1</span><span>Wheels</span>.
_NUMBER_THEN_WORD = re.compile(r"\s\d+\.?\0[^\W\d_a-zà-ÿ]")
_LABEL_THEN_NAME = re.compile(r"[\w.:]\0[A-ZÀ-Þ](?:[a-zà-ÿ]| \w\w)|[.:]\0[A-ZÀ-Þ]")
_PAGE_WORD = re.compile("^(?:page|pg|seite)", re.IGNORECASE)
_WAY_BACK = re.compile(r"\W*(?:toc|top|(?:back to |table of )?contents)\W*", re.IGNORECASE)  # A link in a heading.
_CONTENTS_REACH = 60_000  # Characters from the start, within which a contents page is looked for.
_LONGEST_HEADING = 300
_LONGEST_PAGE_NUMBER = 20
_NOTE_GROUP_DEPTH = 7


def resolve(base: str, href: str) -> Target:
    """What a link in the file `base` points at."""
    name, _, fragment = href.strip().partition("#")
    joined = posixpath.join(posixpath.dirname(base), unquote(name).replace("\\", "/"))
    return posixpath.normpath(joined).lstrip("/") if name else base, unquote(fragment)


class Renderer:
    """Writes pages into `body`. A note that interrupts the prose goes to `notes` instead."""

    def __init__(self) -> None:
        self.body, self.notes = Flow(), Flow()
        self.pictures = 0
        self.note_origins: list[tuple[int, int]] = []  # Where each note is in `notes`, and where it was in `body`.
        self._flow = self.body
        self._file, self._styles, self._page_size = "", Styles(), 0
        self._note_targets: set[Target] = set()
        self._item_numbers: dict[Element, str] = {}
        self._on_exit = ExitStack()
        self._heading_start: int | None = None
        self._under_notes_heading: int | None = None  # That heading's depth.
        self._in_notes = self._in_pre = self._in_simple_row = self._has_columns = False

    def add_page(self, root: Element, file: str = "", stylesheets: Iterable[str] = ()) -> None:
        self._styles = Styles(
            [*stylesheets, *(each.text or "" for each in root.iter("style") if not each.get("media"))]
        )
        self._page_size = len(root.xpath("normalize-space()"))
        for table in list(root.iter("table")):
            if table.xpath("(tr | */tr)/*[@rowspan or @colspan]"):
                unmerge_cells(table)
        self._file, self._under_notes_heading = file, None
        self.body.end_line(PARAGRAPH)
        self.body.anchors[file, ""] = self.body.length
        exits: list[ExitStack] = []
        walk = etree.iterwalk(root, events=("start", "end"))  # Not recursion: pages can nest deeply.
        for event, element in walk:
            if event == "start":
                self._on_exit = ExitStack()
                exits.append(self._on_exit)
                if self._enter(element, local_name(element.tag)):
                    self._write(element.text)
                else:
                    walk.skip_subtree()
            else:
                exits.pop().close()
                self._write(element.tail)

    def _write(self, text: str | None) -> None:
        if text and self._in_pre:
            self._flow.write_verbatim(text)
        elif text:
            if self._flow.follows_word and text[0].isupper():
                seam = f"{self._flow.ending}\0{text[:4]}"
                if _NUMBER_THEN_WORD.search(seam) or (
                    self._heading_start is not None and _LABEL_THEN_NAME.search(seam)
                ):
                    self._flow.separate(SPACE)
            self._flow.write(text)

    def _later(self, action: Callable[[], object]) -> None:
        self._on_exit.callback(action)

    def _set_within(self, name: str, value: object) -> None:
        self._on_exit.callback(setattr, self, name, getattr(self, name))
        setattr(self, name, value)

    def _enter(self, element: Element, tag: str) -> bool:
        """Note what starts here, and say whether its content is still to be written."""
        if tag in _UNREAD:
            return False
        purpose = purpose_of(element) if element.attrib or tag == "nav" else None
        look, is_block = self._styles.look_of(element), tag in _BLOCKS or tag in _LINES
        flow = self._flow
        if self._is_stray_note(element, purpose, is_block):
            self._set_note_aside()
        elif (look is Look.HIDDEN or purpose is Purpose.NAVIGATION) and self._is_left_out(element, purpose):
            for each in element.iter():
                self._mark(each)
            return False
        if purpose in (Purpose.NOTE, Purpose.NOTES) or self._flow is not flow:
            self._mark_note_edges()
        if element.attrib or tag == "pagebreak":
            self._mark(element)
        if purpose is Purpose.PAGE_NUMBER and self._page_number(element):
            return False
        if is_block:
            self._block(element, tag, purpose)
        elif not self._inline(element, tag, purpose):
            return False
        if look is Look.STRUCK and text_of(element) and not element.xpath("ancestor::del | ancestor::s"):
            self._strike()
        elif look is Look.OWN_LINE and not self._in_pre:
            gap, flow = SPACE if self._in_simple_row else LINE, self._flow
            flow.separate(gap)
            self._later(lambda: flow.separate(gap))
        return True

    def _is_left_out(self, element: Element, purpose: Purpose | None) -> bool:
        """Hidden text is, but for what a reader is shown some other way: notes, page numbers, titles, formulae."""
        if purpose is Purpose.APPARATUS:
            return True
        size = len(text_of(element))
        if purpose is Purpose.NAVIGATION:
            if size - sum(len(text_of(link)) for link in element.iter("a")) > max(size / 2, _LONGEST_HEADING):
                return False  # A passage on seafaring may have that class too.
        else:
            is_target = any((self._file, each) in self._note_targets for each in element.xpath(".//@id"))
            if purpose or is_target or self._in_notes or element.tag in HEADING_DEPTHS or element.xpath(".//math"):
                return False
        return 2 * size < self._page_size  # A script would show the page itself.

    def _mark_note_edges(self) -> None:
        flow = self._flow
        flow.note_edges.append(flow.length)
        self._later(lambda: flow.note_edges.append(flow.length))

    def _strike(self) -> None:
        flow, start = self._flow, self._flow.length
        flow.separate(SPACE)
        flow.lead_with(_STRUCK)
        self._later(lambda: flow.close_with(_STRUCK) if flow.length > start else flow.lead_with(""))

    def _mark(self, element: Element) -> None:
        offset = self._flow.length if self._heading_start is None else self._heading_start
        for name in filter(None, (element.get("id"), element.get("name"), element.get("xml:id"))):
            self._flow.anchors.setdefault((self._file, name), offset)
        if is_calibre_mark(element):
            is_after = "page-break-after" in element.get("style", "")
            self._later(lambda: self.body.breaks.append(self.body.length if is_after else offset))

    def _page_number(self, element: Element) -> bool:
        text = text_of(element)
        named = (element.get("title"), element.get("aria-label"), text, _PAGE_WORD.sub("", id_of(element)))
        label = page_label(next(filter(None, named), ""))
        if label is not None:
            offset = self._flow.length if self._heading_start is None else self._heading_start
            self._flow.pages.append(PageStart(offset, label))
        if len(text) > _LONGEST_PAGE_NUMBER or (text and page_label(text) is None):
            return False
        for inner in element.iterdescendants():
            self._mark(inner)
        return True

    def _is_stray_note(self, element: Element, purpose: Purpose | None, is_block: bool) -> bool:
        if self._in_notes or self._under_notes_heading or self._heading_start is not None:
            return False
        if purpose is Purpose.NOTE:
            return is_block or (element.tag == "span" and " " in text_of(element))
        if not self._note_targets or element.tag not in ("p", "li", "aside"):
            return False
        opening = (each for each in islice(element.iter(), 3) if purpose_of(each) is not Purpose.PAGE_NUMBER)
        is_target = any((self._file, name) in self._note_targets for name in map(id_of, opening) if name)
        return is_target and (element.tag == "aside" or starts_with_marker(text_of(element)))

    def _set_note_aside(self) -> None:
        """The note keeps the heading of the place that it came from."""
        body, notes = self.body, self.notes
        if body.headings and not (notes.headings and notes.headings[-1].title == body.headings[-1].title):
            notes.headings.append(Heading(notes.length, body.headings[-1].title, _NOTE_GROUP_DEPTH))
        self.note_origins.append((notes.length, body.length))
        notes.end_line(PARAGRAPH)
        self._set_within("_flow", notes)
        self._set_within("_in_notes", True)
        self._set_within("_in_simple_row", False)
        self._set_within("_has_columns", False)

    def _block(self, element: Element, tag: str, purpose: Purpose | None) -> None:
        flow, start = self._flow, self._flow.length
        if self._has_columns and tag in ("td", "th") and element.getprevious() is not None:
            flow.separate(SPACE)
            flow.write("|")
            flow.separate(SPACE)
        if tag == "tr":
            self._row(element)
        elif tag == "td" and purpose is Purpose.SPEAKER:
            self._later(lambda: flow.join_with(": ") if flow.length > start else None)
        else:
            gap = self._gap_around(element, tag)
            flow.separate(gap)
            self._later(lambda: flow.separate(gap))
        if tag in ("pre", "table") and not element.xpath("(.//tr)[position()<4]/td[@*='z3998:persona']"):
            self._later(lambda: flow.blocks.append(Span(start, flow.length)))
        # Notes that no link leads to are known by their numbers alone.
        is_apparatus = self._in_notes or purpose or self._under_notes_heading
        if tag == "ol" and not (is_apparatus and (self._flow is self.notes or element.xpath("li//@id | li//@name"))):
            self._item_numbers |= item_numbers(element)
        if number := self._item_numbers.pop(element, None):
            flow.lead_with(number)
            self._later(lambda: flow.lead_with(""))
        if tag == "pre":
            self._set_within("_in_pre", True)
        if (tag in HEADING_DEPTHS or tag == "hgroup") and self._heading_start is None and flow is self.body:
            self._heading(element, tag)
        if purpose is Purpose.NOTES:
            self._set_within("_in_notes", True)
        if purpose in (Purpose.APPARATUS, Purpose.NOTES) or tag == "nav":
            matter: Matter = "notes" if purpose is Purpose.NOTES else "front"
            self._later(lambda: flow.matter.append(MatterSpan(start, flow.length, matter)))

    def _gap_around(self, element: Element, tag: str) -> str:
        if self._in_simple_row:
            return SPACE
        parent = element.getparent()
        is_verse_line = tag in ("div", "p") and parent is not None and purpose_of(parent) is Purpose.STANZA
        return LINE if tag in _LINES or is_verse_line else PARAGRAPH

    def _row(self, row: Element) -> None:
        flow = self._flow
        is_speech = len(row) > 0 and purpose_of(row[0]) is Purpose.SPEAKER
        is_simple = not is_speech and is_simple_row(row)
        # A row with one value, in a table that has no header, only lays out the page.
        values = sum(bool(text_of(cell)) for cell in cells_of(row)) if is_simple else 0
        self._set_within("_in_simple_row", is_simple)
        self._set_within("_has_columns", values > 1 or bool(values and row.xpath("ancestor::table[1]//th")))
        flow.separate(LINE if is_simple else PARAGRAPH)
        self._later(lambda: flow.end_line(LINE if is_simple else PARAGRAPH))

    def _heading(self, element: Element, tag: str) -> None:
        body, start, first_piece = self.body, self.body.length, len(self.body.pieces)
        depth = min((HEADING_DEPTHS[each.tag] for each in element.iter(*HEADING_DEPTHS)), default=None)
        depth = HEADING_DEPTHS.get(tag, depth)
        if depth is None:
            return

        def record() -> None:
            lines = "".join(body.pieces[first_piece:]).strip().split(PARAGRAPH)[:2]
            title = " ".join((" " if lines[0].endswith((".", ":")) else ": ").join(lines).split())
            title = title or " ".join(" ".join(element.xpath("@title | .//img/@alt")).split())
            if 0 < len(title) <= _LONGEST_HEADING:
                body.headings.append(Heading(start, title, depth))
                if depth <= (self._under_notes_heading or depth):
                    self._under_notes_heading = depth if role_of(title) == "notes" else None

        self._later(record)
        self._set_within("_heading_start", start)

    def _inline(self, element: Element, tag: str, purpose: Purpose | None) -> bool:
        flow = self._flow
        if (tag in ("a", "sup") or purpose is Purpose.NOTE_MARKER) and not flow.starts_line:
            href = note_link(element, purpose if purpose is Purpose.NOTE_MARKER else None, flow.follows_word)
            if href is not None:
                self._note_targets.add(target := resolve(self._file, href))
                flow.calls.append((flow.length, target))
                return False
        if tag == "a" and (link := element.get("href")) and ":" not in link:
            if self._heading_start is not None and _WAY_BACK.fullmatch(text_of(element)):
                return False
            if flow.length < _CONTENTS_REACH:
                flow.links.append((flow.length, resolve(self._file, link)))
        replacement = self._replacement(element, tag, purpose)
        if replacement is not None:
            flow.write(replacement)
        elif tag == "br" and self._in_simple_row:
            flow.separate(SPACE)
        elif tag == "br":
            flow.break_line()
        return replacement is None

    def _replacement(self, element: Element, tag: str, purpose: Purpose | None) -> str | None:
        """Text that stands for the element better than its own."""
        if tag in ("img", "image", "desc"):
            self.pictures += tag != "desc"
            alt: str = element.get("alt", "")
            if len(alt) == 1 and alt.isupper():  # An ornate initial is part of a word.
                return alt
            description = description_of(element) if self._heading_start is None else None
            return f" [Picture: {description}] " if description else ""
        if tag == "math":
            return formula_text(element) or element.get("alttext")  # Which is often only a placeholder.
        if tag == "sup":
            return superscript("".join(element.itertext()))  # Or 10² would read as 102.
        if purpose is Purpose.LINE_NUMBER and (number := text_of(element)):
            return f" [{number}] "
        return "" if purpose is Purpose.BACKLINK and not any(map(str.isalnum, text_of(element))) else None
