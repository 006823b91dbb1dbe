"""A PDF's title and author, as it states them or as it prints them."""

import re
from itertools import takewhile

import pypdfium2 as pdfium

from alexandria_li.readers.labels import letters, role_of
from alexandria_li.readers.pdf.byline import printed_author
from alexandria_li.readers.pdf.headings import TITLE_PAGES, is_label
from alexandria_li.readers.pdf.page import Paragraph, commonest_style
from alexandria_li.readers.pdf.spelling import plain_characters
from alexandria_li.readers.properties import real_author, real_title

_LARGER = 1.25  # Times the size of the text.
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


def title_page_author(paragraphs: list[Paragraph], titles: list[str], text: str, language: str) -> str | None:
    """The author on a page that prints one of these titles, or failing that on the first. A half-title comes with none."""
    opening = list(takewhile(lambda each: each.page <= TITLE_PAGES + 2, paragraphs))
    printed = [each for each in opening if letters(each.text) in map(letters, titles)]
    for page, lines in [(each.page, each.lines) for each in printed] or [(each.page, []) for each in opening[:1]]:
        display = takewhile(
            lambda each: len(each.text) <= _LONGEST_TITLE, (each for each in opening if each.page == page)
        )
        above_prose = [line for each in display for line in each.lines]
        if set(lines) <= set(above_prose) and (author := printed_author(above_prose, lines, text, language)):
            return author
    return None


def _field(document: pdfium.PdfDocument, key: str) -> str:
    try:
        return plain_characters(" ".join(document.get_metadata_value(key).split()))
    except UnicodeDecodeError:
        return ""
