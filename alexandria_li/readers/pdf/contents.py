"""Finding the printed table of contents, which is neither prose nor a run of headings."""

import re
from itertools import groupby, pairwise

from alexandria_li.book import MatterSpan
from alexandria_li.readers.labels import role_of
from alexandria_li.readers.pdf.page import Paragraph

LEADER = re.compile(r"(?:[.·…_] ?){4}\s*(?:\d{1,4}|[ivxl]{1,7})$")
_ENTRY = re.compile(r"[\W\d]*[^\W\d].*[\s.·…_](\d{1,4})")
_MIN_ENTRIES = 3
_RISING = 0.75  # Of the steps between page numbers.
_NUMBERED = 0.4  # Of the lines.
_VERY_FRONT, _FRONT, _BACK = 0.1, 0.2, 0.8  # Places in the text, as shares of its length.


def contents_spans(paragraphs: list[Paragraph]) -> list[MatterSpan]:
    """A page qualifies by its rising page numbers, and by its title, its leaders or the page before it."""
    spans: list[MatterSpan] = []
    last_page = None
    for page, group in groupby(paragraphs, key=lambda paragraph: paragraph.page):
        on_page = list(group)
        place = on_page[0].offset / paragraphs[-1].end
        titles = [index for index, each in enumerate(on_page) if role_of(each.text) == "contents"]
        entries = [index for index, each in enumerate(on_page) if _page_numbers(each)]
        if not entries:
            continue
        listing = on_page[min(titles[:1] + entries[:1]) : entries[-1] + 1]
        lines = [line for paragraph in listing for line in paragraph.lines]
        numbers = [number for paragraph in listing for number in _page_numbers(paragraph)]
        rising = sum(one <= other for one, other in pairwise(numbers)) >= _RISING * (len(numbers) - 1)
        if len(numbers) < max(_MIN_ENTRIES, _NUMBERED * len(lines)) or not rising:
            continue
        has_leaders = sum(bool(LEADER.search(line.text)) for line in lines) >= _MIN_ENTRIES
        if last_page == page - 1:
            spans[-1] = spans[-1]._replace(end=listing[-1].end)
        elif (titles and not _FRONT < place < _BACK) or (
            has_leaders and place < _VERY_FRONT
        ):  # Not a chapter's own list.
            spans.append(MatterSpan(listing[0].offset, listing[-1].end, "back" if place > _BACK else "front"))
        else:
            continue
        last_page = page
    return spans


def _page_numbers(paragraph: Paragraph) -> list[int]:
    return [int(entry[1]) for line in paragraph.lines if (entry := _ENTRY.fullmatch(line.text))]
