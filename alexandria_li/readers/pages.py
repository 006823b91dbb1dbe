"""The printed pages of a text that flows: where each begins, and where none is known. Pure functions."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median

from alexandria_li.book import PageLabel, PageStart
from alexandria_li.text.numerals import NUMERAL, value_of

_NUMBER = r"\d{1,5}|(?<![a-z])[ivxlc]{1,8}\b"
_LABEL = re.compile(_NUMBER, re.IGNORECASE)
_WRITTEN_MARK = re.compile(rf"[\[{{](?:page|pg|p|s|seite)\.? ?({_NUMBER})[\]}}]", re.IGNORECASE)
_FEWEST_WRITTEN_MARKS = 4
_FULL_PAGE = 2500  # Characters, for a book whose own pages cannot be measured.
_MOST_PAGES_IN_ONE = 2.5  # Small print makes a page longer than most, but not by more.


def page_label(text: str) -> PageLabel | None:
    """12 for "[Pg 12]", and "xiv" for "Page xiv"."""
    found = _LABEL.search(text)
    return None if found is None else int(found[0]) if found[0].isdigit() else found[0]


def written_pages(text: str) -> list[PageStart]:
    """The pages that marks such as "[Pg 12]" begin. They count on, where references to pages would jump about."""
    pages = [PageStart(found.start(), page_label(found[1])) for found in _WRITTEN_MARK.finditer(text)]
    count_on = 2 * sum(_follows(*pair) for pair in pairwise(pages)) > len(pages) >= _FEWEST_WRITTEN_MARKS
    return known_pages(pages, len(text)) if count_on else []


def known_pages(marks: Iterable[PageStart], length: int, headings: Sequence[int] = ()) -> list[PageStart]:
    """The pages in reading order, in a text of this length.

    Where marks stop or skip, a page ends at its usual size, or at the next of the `headings` if that is sooner.
    """
    pages = sorted({mark.offset: mark for mark in marks}.values(), key=lambda page: page.offset)  # Or it is blank.
    sizes = [after.offset - page.offset for page, after in pairwise(pages) if _follows(page, after)]
    usual = round(median(sizes)) if sizes else _FULL_PAGE
    return list(_with_ends([*pages, PageStart(length, None)], usual, headings))


def _with_ends(pages: list[PageStart], usual: int, headings: Sequence[int]) -> Iterator[PageStart]:
    for page, after in pairwise(pages):
        yield page
        is_overlong = after.offset - page.offset > max(_MOST_PAGES_IN_ONE * usual, _FULL_PAGE)
        index = bisect_right(headings, page.offset)
        end = min([page.offset + usual if is_overlong else after.offset, *headings[index : index + 1]])
        if end < after.offset and page.label is not None and not _follows(page, after):
            yield PageStart(end, None)


def _follows(page: PageStart, after: PageStart) -> bool:
    labels = [str(each.label) for each in (page, after)]
    if not all(re.fullmatch(NUMERAL, label, re.IGNORECASE) for label in labels):
        return False
    return int(value_of(labels[0])) + 1 == int(value_of(labels[1]))
