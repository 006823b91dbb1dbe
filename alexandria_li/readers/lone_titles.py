"""Titles that only their place marks: short lines, far apart, each over prose. It is the weakest evidence."""

import re
from itertools import pairwise
from statistics import median

from alexandria_li.book import Heading
from alexandria_li.readers.labels import is_caption, role_of, without_ornaments

_LONGEST_TITLE = 70
_SHORTEST_BOOK = 12_000  # Characters, as are the next two.
_SHORTEST_CHAPTER = 1500
_SHORTEST_PROSE = 100
_FEWEST_TITLES = 3

_LONE_LINE = re.compile(rf"(?:\A|(?<=\n\n))[^\S\n]*(\S.{{0,{2 * _LONGEST_TITLE}}})(?=\n\n)")
_NEXT_PARAGRAPHS = re.compile(r"(?:\s*.+){1,3}")
_UNLIKE_A_TITLE = re.compile(
    r"^\W|^\D.*\?$|[.,;:!…—–\-\"”»«」，：！？]\)?$|[.!?] .*[.!?] |。| \| "
)  # "3. Why?" is a title.


def lone_titles(text: str) -> list[Heading]:
    """Where some of the lines stand after a wide gap, those alone are the titles."""
    lines = [Heading(found.start(), without_ornaments(found[1]), 1) for found in _LONE_LINE.finditer(text)]
    titles = [each for each in lines if _is_title(each.title) and _leads_prose(text, each)]
    set_off = [each for each in titles if text.endswith("\n\n\n", 0, each.offset) or not each.offset]
    series = next((each for each in (set_off, titles) if _are_chapters(each, len(text))), [])
    return sorted({*series, *(each for each in lines if role_of(each.title))}) if series else []


def _is_title(line: str) -> bool:
    """In a script with capitals, most long words have one. That tells a title from a scrap of prose."""
    words = [word for word in line.split() if len(word) > 3 and word[0].isalpha()]
    is_capitalised = not line[:1].islower() and (len(words) < 3 or 2 * sum(w[0].islower() for w in words) < len(words))
    is_worded = 0 < len(line) <= _LONGEST_TITLE and any(map(str.isalpha, line))
    return is_worded and is_capitalised and not _UNLIKE_A_TITLE.search(line) and not is_caption(line)


def _leads_prose(text: str, title: Heading) -> bool:
    """What follows starts afresh, and comes to prose after a short line or two at most."""
    following = _NEXT_PARAGRAPHS.match(text, text.index("\n\n", title.offset))
    lines = [line.strip() for line in following[0].split("\n") if line.strip()] if following else [""]
    is_fresh = not lines[0][:1].islower() and not _is_title(without_ornaments(lines[0]))
    return is_fresh and max(map(len, lines)) >= _SHORTEST_PROSE


def _are_chapters(titles: list[Heading], length: int) -> bool:
    """Speakers and running heads repeat, and stray lines leave most of a book untitled."""
    if len(titles) < _FEWEST_TITLES or length < _SHORTEST_BOOK:
        return False
    sizes = [end - start for start, end in pairwise([0, *(each.offset for each in titles), length])]
    are_distinct = len({each.title for each in titles}) >= 0.9 * len(titles)
    are_even = max(sizes) < 6 * median(sizes[1:]) and sizes[0] < length / 4
    return are_distinct and are_even and median(sizes[1:]) >= _SHORTEST_CHAPTER
