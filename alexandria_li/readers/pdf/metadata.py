"""A PDF's title and author, as it states them or as it prints them."""

import re

import pypdfium2 as pdfium

from alexandria_li.readers.labels import role_of
from alexandria_li.readers.pdf.headings import is_label
from alexandria_li.readers.pdf.page import Paragraph, commonest_style
from alexandria_li.readers.pdf.spelling import plain_characters
from alexandria_li.readers.properties import real_author, real_title

_TITLE_PAGES = 3


def stated_title_and_author(document: pdfium.PdfDocument) -> tuple[str | None, str | None]:
    return real_title(_field(document, "Title")), real_author(_field(document, "Author"))


def printed_title(paragraphs: list[Paragraph], heading_offsets: set[int]) -> str | None:
    """The largest type on the first pages, unless that is the first chapter's heading."""
    body = commonest_style(line for paragraph in paragraphs for line in paragraph.lines)
    opening = (each for each in paragraphs if each.page <= _TITLE_PAGES and re.search(r"[^\W\d]{2}", each.text))
    largest = max(
        (each for each in opening if not role_of(each.text)), key=lambda paragraph: paragraph.style.size, default=None
    )
    if largest is None or largest.style.size < 1.25 * body.size or len(largest.text) > 200:
        return None
    return None if largest.offset in heading_offsets or is_label(largest.text) else largest.one_line


def _field(document: pdfium.PdfDocument, key: str) -> str:
    try:
        return plain_characters(" ".join(document.get_metadata_value(key).split()))
    except UnicodeDecodeError:
        return ""
