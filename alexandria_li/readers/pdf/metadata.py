"""A PDF's title and author, as it states them or as it prints them."""

import re
from dataclasses import replace
from itertools import takewhile

import pypdfium2 as pdfium

from alexandria_li.readers.labels import letters, role_of
from alexandria_li.readers.pdf.byline import printed_author
from alexandria_li.readers.pdf.flow import Flow
from alexandria_li.readers.pdf.headings import TITLE_PAGES, is_label
from alexandria_li.readers.pdf.page import Line, Paragraph, commonest_style
from alexandria_li.readers.pdf.scripts import SCRIPT
from alexandria_li.readers.pdf.spelling import plain_characters
from alexandria_li.readers.properties import real_author, real_title

_LARGER = 1.25  # Times the size of the text.
_LAST_TITLE_PAGE = 5  # In the file, after a cover and a half-title.
_LONGEST_TITLE = 200  # Characters.


def stated_title_and_author(document: pdfium.PdfDocument) -> tuple[str | None, str | None]:
    return real_title(_field(document, "Title")), real_author(_field(document, "Author"))


def printed_title(paragraphs: list[Paragraph], heading_offsets: set[int]) -> Paragraph | None:
    """The largest type on the first pages, unless that is the first chapter's heading."""
    body = commonest_style(line for paragraph in paragraphs for line in paragraph.lines)
    opening = (each for each in paragraphs if each.page <= TITLE_PAGES and re.search(r"[^\W\d]{2}", each.text))
    largest = max(
        (each for each in opening if not role_of(each.text)), key=lambda paragraph: paragraph.style.size, default=None
    )
    if largest is None or largest.style.size < _LARGER * body.size or len(largest.text) > _LONGEST_TITLE:
        return None
    return None if largest.offset in heading_offsets or is_label(largest.text) else largest


def title_page_author(flow: Flow, parts: list[Line], titles: list[str], language: str) -> str | None:
    """The author on a page that prints one of these titles, or if none does, on the first page.

    `parts` are the book's lines before they were joined across wide gaps, which is all that may part two names.
    """
    opening = list(takewhile(lambda each: each.page <= _LAST_TITLE_PAGE, flow.paragraphs))
    printed = [each for each in opening if letters(each.text) in map(letters, titles)]
    for page, title in [(each.page, each.lines) for each in printed] or [(each.page, []) for each in opening[:1]]:
        own = ([line for line in each.lines if line.page == page] for each in opening)
        above_prose = takewhile(lambda lines: sum(len(line.text) for line in lines) <= _LONGEST_TITLE, own)
        lines = [line if line in title else _parted(line, parts) for each in above_prose for line in each]
        if set(title) <= set(lines) and (author := printed_author(lines, title, flow.text, language)):
            return author
    return None


def _parted(line: Line, parts: list[Line]) -> Line:
    own = (part for part in parts if part.page == line.page and part.level_with(line) and part.distance_to(line) < 0)
    return replace(line, text="; ".join(SCRIPT.sub("", part.text) for part in own) or line.text)


def _field(document: pdfium.PdfDocument, key: str) -> str:
    try:
        return plain_characters(" ".join(document.get_metadata_value(key).split()))
    except UnicodeDecodeError:
        return ""
