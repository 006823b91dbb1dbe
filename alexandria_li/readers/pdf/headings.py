"""Headings, from type size, weight and numbering."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from alexandria_li.book import Heading, MatterSpan
from alexandria_li.readers.labels import DIVISIONS, is_caption, label_of, role_of
from alexandria_li.readers.line_headings import line_headings
from alexandria_li.readers.pdf.page import Paragraph, Style, commonest_style

TITLE_PAGES = 3  # At the start of a file.

_NUMBERING = re.compile(r"(\d{1,2}(?:\.\d{1,2})*|[A-Z](?:\.\d{1,2})+)\.? (?=\W*[^\W\d])")
_APPENDIX = re.compile(r"(?i:appendix|annex) [A-Z\d]\b(?!\.\d)")
_LARGER = 1.12  # Times the size of the text.
_SMALLEST_BOLD = 0.9  # Likewise.
_MAX_LENGTH = 160  # Characters.
_MAX_LINES = 4
_MAX_DEPTH = 6
_SHORTEST_PROSE = 60  # Characters.
_PROSE_WITHIN = 4  # Paragraphs below a heading.
_OPENING = 12  # Characters in capitals that make a title of a line under "Chapter 4".


class _Candidate(NamedTuple):
    position: int  # Among the paragraphs.
    title: str
    style: Style
    levels: int  # In its number: 2 for "3.1", 0 if it has none.


def is_label(text: str) -> bool:
    """A line such as "Chapter 4" or "IV", which a title may follow."""
    label = label_of(text)
    return label is not None and not label.name


def headings_by_wording(text: str, recognised: bool, matter: list[MatterSpan]) -> list[Heading]:
    """For scans and typescripts, where type says nothing. A stray "1" or "I" from OCR is not a heading."""

    def is_numbered(title: str) -> bool:
        label = label_of(title)
        if label is None or label.kind not in ("number", "decimal"):
            return label is not None
        return not recognised and label.name[:1].isupper()

    found = [each for each in line_headings(text) if not _is_inside(each.offset, matter)]
    if sum(is_numbered(each.title) for each in found) < 2:
        return []
    return [each for each in found if is_numbered(each.title) or role_of(each.title)]


def headings_by_type(paragraphs: list[Paragraph], contents: list[MatterSpan]) -> list[Heading]:
    """Give it typeset paragraphs only: the sizes that OCR reports would invent headings."""
    body = commonest_style(line for paragraph in paragraphs for line in paragraph.lines)
    listed = [_is_inside(each.offset, contents) for each in paragraphs]
    first_prose = next((each.page for each in paragraphs if _is_prose(each, body) and each.text.endswith(".")), 1)
    candidates = [  # Those before the first page of prose are on the title page.
        each
        for each in _candidates(paragraphs, body, listed)
        if paragraphs[each.position].page >= min(first_prose, TITLE_PAGES + 1) or label_of(each.title)
    ]
    candidates = _in_recurring_styles(candidates, paragraphs, body)
    ranks = _ranks(candidates)
    depths = {rank: depth for depth, rank in enumerate(sorted(set(ranks), reverse=True), 1)}
    return [
        Heading(paragraphs[candidate.position].offset, candidate.title, min(depths[rank], _MAX_DEPTH))
        for candidate, rank in zip(candidates, ranks, strict=True)
    ]


def _is_inside(offset: int, spans: list[MatterSpan]) -> bool:
    return any(span.start < offset < span.end for span in spans)


def _candidates(paragraphs: list[Paragraph], body: Style, listed: list[bool]) -> list[_Candidate]:
    found: list[_Candidate] = []
    taken = -1
    unlabelled = _unlabelled_styles(paragraphs, body)
    for index, paragraph in enumerate(paragraphs):
        if index == taken or listed[index] or not _stands_out(paragraph, body) or not _reads_as_title(paragraph):
            continue
        title, style = paragraph.one_line, paragraph.style
        following = paragraphs[index + 1 : index + 2]
        # Right under "Part One" may stand its name, or else the first of its chapters.
        is_over_chapter = _is_division(title) and any(each.style in unlabelled - {style} for each in following)
        if is_label(title) and following and not is_over_chapter and _names_label(following[0], paragraph, body):
            title = f"{title}{'' if title[-1] in '.:' or title.isdigit() else '.'} {following[0].one_line}"
            style, taken = max(style, following[0].style), index + 1
        if style.size >= _LARGER * body.size:  # Size alone ranks these: an italic word changes the font.
            style = style._replace(bold=True)
        number = _NUMBERING.match(title)
        if is_label(title) or re.search(r"[^\W\d_]{2}", title):
            found.append(_Candidate(index, title, style, number[1].count(".") + 1 if number else 0))
    return found


def _unlabelled_styles(paragraphs: list[Paragraph], body: Style) -> set[Style]:
    """The styles of titles that mostly stand with no label, such as "Part One", above them."""
    balance: Counter[Style] = Counter()
    for above, paragraph in pairwise(paragraphs):
        if _stands_out(paragraph, body) and _reads_as_title(paragraph):
            balance[paragraph.style] += -1 if is_label(above.text) else 1
    return set(+balance)


def _is_division(title: str) -> bool:
    label = label_of(title)
    return label is not None and label.kind in DIVISIONS


def _is_prose(paragraph: Paragraph, body: Style) -> bool:
    is_table = paragraph.lines[0].table is not None
    return len(paragraph.text) > _SHORTEST_PROSE and (is_table or not _stands_out(paragraph, body))


def _stands_out(paragraph: Paragraph, body: Style) -> bool:
    style = paragraph.style
    return style.size >= _LARGER * body.size or (
        style.bold and not body.bold and style.size >= _SMALLEST_BOLD * body.size
    )


def _reads_as_title(paragraph: Paragraph) -> bool:
    text = paragraph.text
    room = 2 if text.isupper() or ((label := label_of(text)) and label.kind == "chapter") else 1
    return (
        len(text) <= room * _MAX_LENGTH
        and len(paragraph.lines) <= room * _MAX_LINES
        and paragraph.lines[0].table is None
        and not (text.endswith((",", ";")) or text.startswith("•") or is_caption(text))
    )


def _names_label(paragraph: Paragraph, label: Paragraph, body: Style) -> bool:
    return (
        (paragraph.page == label.page or paragraph.style == label.style)
        and _reads_as_title(paragraph)
        and (_stands_out(paragraph, body) or paragraph.text[:_OPENING].isupper())
        and not (is_label(paragraph.text) or _NUMBERING.match(paragraph.text))
    )


def _in_recurring_styles(candidates: list[_Candidate], paragraphs: list[Paragraph], body: Style) -> list[_Candidate]:
    """A heading's style recurs, and prose follows it. Title pages and the labels in figures fail this."""

    def leads_prose(candidate: _Candidate) -> bool:
        following = paragraphs[candidate.position + 1 : candidate.position + 1 + _PROSE_WITHIN]
        return any(_is_prose(each, body) for each in following)

    by_style: defaultdict[Style, list[bool]] = defaultdict(list)
    for candidate in candidates:
        by_style[candidate.style].append(leads_prose(candidate))
    styles = {style for style, led in by_style.items() if sum(led) >= max(2, len(led) / 2)}
    return [
        each
        for each in candidates
        if each.style in styles
        and (each.style.size > body.size or each.levels > 1 or (_is_bold_heading(each, body) and leads_prose(each)))
    ]


def _is_bold_heading(candidate: _Candidate, body: Style) -> bool:
    """At the size of the text, bold is also used for emphasis and in tables."""
    return candidate.style.size == body.size and not candidate.title.endswith((".", ":"))


def _ranks(candidates: list[_Candidate]) -> list[tuple[int, Style]]:
    """Higher is further out. Numbering decides where there is any, and type ranks the rest around it."""
    uses = Counter((each.levels, each.style) for each in candidates if each.levels)
    style_of: dict[int, Style] = {}  # Each level of numbering belongs to the most prominent style that has it.
    for (levels, style), count in sorted(uses.items()):
        if count > 1:
            style_of[levels] = style

    def rank(candidate: _Candidate) -> tuple[int, Style]:
        if candidate.levels > 1 or style_of.get(candidate.levels) == candidate.style:
            return -2 * candidate.levels, style_of.get(candidate.levels, Style(0))
        if (
            1 in style_of
            and not candidate.levels
            and (candidate.style == style_of[1] or _APPENDIX.match(candidate.title))
        ):  # A preface or an appendix, beside "1 Introduction".
            return -2, style_of[1]
        above = [levels for levels, style in style_of.items() if style >= candidate.style]
        return -2 * max(above, default=0) - 1, candidate.style

    return [rank(candidate) for candidate in candidates]
