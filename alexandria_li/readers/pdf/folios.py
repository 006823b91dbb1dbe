"""The number that each page has in print: from the file's page labels, or from its folios, the printed numbers."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium

from alexandria_li.book import PageLabel
from alexandria_li.readers.pdf.page import Page
from alexandria_li.readers.pdf.spelling import plain_characters
from alexandria_li.text.numerals import value_of

ROMAN = r"(?=[ivxl])(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})(?<=[ivxl])"

_PAGE = r"(?i:page|seite|p[aá]gina|p\.)"
_FOLIO = rf"(?:(?P<prefix>(?:[A-Z]{{1,3}}|\d{{1,2}})[-–]|[A-Z](?=\d))?(?P<arabic>\d{{1,5}})|(?P<roman>(?ai:{ROMAN})))"
_PLACES = [
    re.compile(rf"^\W*{_FOLIO}(?!\w|[.,:/-]\d)"),
    re.compile(rf"(?:^|\s)\W*{_FOLIO}(?: ?(?:of|/) ?\d+)?\W*$"),
    re.compile(rf"\b{_PAGE} {_FOLIO}\b"),
]
_NUMBERS_SOMETHING_ELSE = re.compile(
    r"(?:\b(?:chapter|part|book|section|volume|vol|no|lesson|act|scene|canto|table|figure|fig|of)|§)\.? ?$",
    re.IGNORECASE,
)
_ROMAN_DIGITS = {100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_NEARBY = 8  # Pages within which another folio must keep step.
_LEAST_NUMBERED = 0.25  # Of the pages with text. Fewer folios than that agree by chance.
_LEAST_AGREEMENT = 0.5  # Of the folios, with the file's labels.
_LONGEST_LABEL = 20  # Characters.


class Series(NamedTuple):
    """One way of counting pages, such as "iv" on the file's sixth, "v" on its seventh."""

    lag: int  # The page's number in the file, less its number in print.
    numerals: str  # "1", "i" or "I".
    prefix: str = ""  # "A-" in "A-3".

    def label(self, page: int) -> PageLabel:
        value = page - self.lag
        if self.numerals == "1":
            return f"{self.prefix}{value}" if self.prefix else value
        letters = ""
        for worth, digits in _ROMAN_DIGITS.items():
            count, value = divmod(value, worth)
            letters += digits * count
        return letters.upper() if self.numerals == "I" else letters


def series_in(text: str, page: int) -> set[Series]:
    """The series that this text, from a page's head or foot, could be counting in."""
    found = (place.search(text) for place in _PLACES)
    return {
        Series(page - int(each["arabic"]), "1", each["prefix"] or "")
        if each["arabic"]
        else Series(page - int(value_of(each["roman"])), "I" if each["roman"].isupper() else "i")
        for each in found
        if each and not _NUMBERS_SOMETHING_ELSE.search(text[: each.start("arabic" if each["arabic"] else "roman")])
    }


def stated_labels(document: pdfium.PdfDocument) -> dict[int, PageLabel]:
    """The labels that a viewer shows, by the page's number in the file."""
    labels: dict[int, PageLabel] = {}
    for index in range(len(document)):
        try:
            label = plain_characters(document.get_page_label(index))
        except UnicodeDecodeError:
            continue
        if 0 < len(label) <= _LONGEST_LABEL:
            labels[index + 1] = int(label) if label.isdecimal() else label
    return labels


def page_labels(pages: list[Page], margins: dict[int, list[str]], stated: dict[int, PageLabel]) -> dict[int, PageLabel]:
    """What a citation calls each page, by its number in the file. A page that has no number in print is left out.

    `margins` has each page's running head and foot. Where they contradict the file's labels they are believed,
    since many programs label the pages 1, 2, 3 whatever is printed on them.
    """
    written = [page.number for page in pages if page.lines]
    folios = _folios(margins)
    if len(folios) < _LEAST_NUMBERED * len(written):
        folios = {}
    agreed = sum(str(stated.get(page)).endswith(str(series.label(page))) for page, series in folios.items())
    says_something = any(label != page for page, label in stated.items())
    if says_something and agreed >= _LEAST_AGREEMENT * len(folios):
        return stated
    if not folios:
        return {page.number: page.number for page in pages}
    return {page: series.label(page) for page, series in _with_unprinted(folios, written).items()}


def _folios(margins: dict[int, list[str]]) -> dict[int, Series]:
    """The series of each page that prints its number. A number counts if it keeps step with another page's."""
    possible = {page: {each for text in texts for each in series_in(text, page)} for page, texts in margins.items()}
    uses = defaultdict(list)
    for page in sorted(possible):
        for series in possible[page]:
            uses[series].append(page)
    folios: dict[int, Series] = {}
    covered: set[int] = set()
    for series, pages in sorted(uses.items(), key=lambda use: (-len(use[1]), use[0])):
        if all(_is_part_of_a_title(series.label(page), margins[page]) for page in pages):
            continue
        for one, other in pairwise(pages):
            if other - one <= _NEARBY and all(folios.get(page, series) == series for page in range(one, other + 1)):
                folios[one] = folios[other] = series
                covered.update(range(one, other))
    # A preface or a last chapter may have one folio only. It counts if nothing else is printed with it.
    for page in sorted(set(possible) - set(folios) - covered):
        alone = [each for each in possible[page] if _stands_alone(each.label(page), margins[page])]
        if len(alone) == 1 and (folios or alone[0].numerals == "i" or len(margins) <= 2):
            folios[page] = alone[0]
    return dict(sorted(folios.items()))


def _is_part_of_a_title(label: PageLabel, texts: list[str]) -> bool:
    """As in "Sonnet 18" or "3 March 1871", which may also rise page by page."""
    number = re.escape(str(label))
    return any(
        re.search(rf"^(?!{_PAGE} )\w+ {number}$|^{number} \w+(?: \d{{4}})?$|\b[A-Z]\w+ {number}, \d{{4}}$", text)
        for text in texts
    )


def _stands_alone(label: PageLabel, texts: list[str]) -> bool:
    return any(re.fullmatch(rf"\W*(?:page )?{re.escape(str(label))}\W*", text, re.IGNORECASE) for text in texts)


def _with_unprinted(folios: dict[int, Series], written: list[int]) -> dict[int, Series]:
    """The folios, and the series of the pages that print none, such as a chapter's first. No label is given twice."""
    found = dict(folios)
    taken = {series.label(page) for page, series in folios.items()}

    def count_on(series: Series, pages: range) -> None:
        for page in pages:
            if page in found or page <= series.lag or series.label(page) in taken:
                break
            found[page] = series
            taken.add(series.label(page))

    first, last = min(folios), max(folios)
    for one, other in pairwise(folios):
        count_on(folios[other], range(other - 1, one, -1))
        count_on(folios[one], range(one + 1, other))
    # An offprint opens one page before its first folio, and what comes before that is a cover.
    count_on(folios[first], range(first - 1, 0 if folios[first].lag >= 0 else first - 2, -1))
    count_on(folios[last], range(last + 1, next((page for page in written if page > last), last) + 1))
    return found
