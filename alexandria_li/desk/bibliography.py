"""`Bibliography`: the works of one document, and citations in its text that each lead to one of them."""

import re
from collections.abc import Callable, Iterable
from itertools import count, product
from string import ascii_lowercase

from alexandria_li.desk.locators import listed
from alexandria_li.operations.references import ITALIC, Work, bibtex_key, checked_style, lettered, marked_up, reference
from alexandria_li.text.controls import without_controls
from alexandria_li.text.markdown import line
from alexandria_li.text.people import Name
from alexandria_li.text.words import fold
from alexandria_li.text.works import without_kind

_ARTICLE = re.compile(r"^\W*(?:(?:the|an?) )?", re.IGNORECASE)
_SUBTITLE = re.compile(r"[:;(—]|,? [Oo]r,? | [/–-] ")
_LONGEST_TITLE = 5  # Words. A longer one is cut before a preposition or a conjunction.
_JOINT = re.compile(r"(?:of|in|on|to|by|from|with|and|for|being|into),?", re.IGNORECASE)


class Bibliography:
    """All that it gives is Markdown. For BibTeX, a citation is Pandoc's."""

    def __init__(self, works: Iterable[Work], style: str) -> None:
        self._style = checked_style(style)
        self._works = sorted(set(works), key=lambda work: (_filing_key(work.title), repr(work)))
        self._names = {work: _names(work, self._style) for work in self._works}
        self._names |= {work: _names(work, self._style, initials=True) for work in self._namesakes()}
        self._letters: dict[Work, str] = {}
        if self._style == "apa":
            for group in self._alike(lambda work: (self._names[work] or _short_title(work), _years(work, "apa"))):
                letters = ("".join(each) for size in count(1) for each in product(ascii_lowercase, repeat=size))
                self._letters.update(zip(group, letters, strict=False))
        self._titled = {work for group in self._alike(self._shown_without_title) for work in group}
        self._twins = {work for group in self._alike(self._shown_with_title) for work in group}

    def cite(self, places: Iterable[tuple[Work, str]]) -> str:
        """The citation that goes in a sentence, for works and a place in each."""
        joined = "; ".join(dict.fromkeys(marked_up(self._cited(*each), "*", line) for each in places))
        return f"[{joined}]" if self._style == "bibtex" else f"({joined})"

    def blocks(self) -> list[str]:
        """Its heading and its entries, in alphabetical order."""
        entries = [
            reference(work, self._style, letter=self._letters.get(work, ""), italic="*", escape=line)
            for work in self._works
        ]
        entries = sorted(dict.fromkeys(entries), key=_filing_key)
        if self._style == "bibtex":  # An indented block has no closing mark that a title could supply.
            entries = [re.sub(r"(?m)^", "    ", without_controls(each)) for each in entries]
        return ["## Bibliography", *entries] if entries else []

    def _cited(self, work: Work, place: str) -> str:
        names, years, page = self._names[work], _years(work, self._style), place.removeprefix("p. ")
        if self._style == "bibtex":  # Pandoc takes a place that begins with a digit for a page.
            parts = [f"@{bibtex_key(work)}", f"{{{place}}}" if place[:1].isdigit() else place]
        elif self._style == "apa":
            parts = [names or _short_title(work), lettered(years, self._letters.get(work, "")), place]
        elif self._style == "chicago" and years and work not in self._titled:
            parts = [f"{names or _short_title(work)} {years}", page]
        else:
            has_title = not names or work.volume or work in self._titled or self._style == "chicago"
            parts = [names, self._title(work) if has_title else ""]
            if self._style == "mla" and (page[:1].isdigit() or page != place):
                return f"{listed(parts)} {page}"
            parts.append(page)
        return listed(parts)

    def _title(self, work: Work) -> str:
        """Its short title, with what tells it from another edition or volume that has the same."""
        if work not in self._twins:
            return _short_title(work)
        twins = [each for each in self._twins if self._shown_with_title(each) == self._shown_with_title(work)]
        marks: list[Callable[[Work], object]] = [
            lambda each: each.translators and f"trans. {Name.from_filed(each.translators[0]).family}",
            lambda each: each.year,
            lambda each: each.volume and each.volume.join(ITALIC),
            lambda each: each.publisher,
        ]
        mark = next((mark for mark in marks if len(set(map(mark, twins))) == len(twins)), None)
        if mark is None:
            return _set_as_title(work, work.title)
        return f"{_short_title(work)} ({mark(work)})" if mark(work) else _short_title(work)

    def _shown_without_title(self, work: Work) -> object:
        return self._names[work] or _short_title(work), self._style == "chicago" and _years(work, "chicago")

    def _shown_with_title(self, work: Work) -> object:
        return self._names[work], _short_title(work)

    def _namesakes(self) -> list[Work]:
        """The works of different people who would be cited by one name."""
        groups = self._alike(self._names.__getitem__)
        return [work for group in groups if len({each.filed_under[:1] for each in group}) > 1 for work in group]

    def _alike(self, shown: Callable[[Work], object]) -> list[list[Work]]:
        groups: dict[object, list[Work]] = {}
        for work in self._works:
            groups.setdefault(shown(work), []).append(work)
        return [group for group in groups.values() if len(group) > 1]


def _names(work: Work, style: str, *, initials: bool = False) -> str:
    names = list(map(Name.from_filed, work.filed_under))
    families = [each.family for each in names]
    if initials and names and names[0].given:
        families[0] = f"{names[0].given[0]}. {families[0]}"
    return f"{families[0]} et al." if len(families) > 2 else (" & " if style == "apa" else " and ").join(families)


def _years(work: Work, style: str) -> str:
    known = [str(each) if each > 0 else f"{-each} B.C.E." for each in (work.first_year, work.year) if each]
    if style == "apa":
        return "/".join(known) or "n.d."
    return f"[{known[0]}] {known[1]}" if len(known) > 1 else "".join(known)


def _short_title(work: Work) -> str:
    title = without_kind(work.title) if work.volume else work.title
    said = (_ARTICLE.sub("", _SUBTITLE.split(title)[0]) or title).split()
    if len(said) > _LONGEST_TITLE:
        said = said[: next((at for at in range(2, len(said)) if _JOINT.fullmatch(said[at])), _LONGEST_TITLE)]
    return _set_as_title(work, " ".join(said).rstrip(","))


def _set_as_title(work: Work, title: str) -> str:
    return f"“{title}”" if work.volume else title.join(ITALIC)


def _filing_key(entry: str) -> str:
    """An entry that begins with its title is filed without its article."""
    return fold(_ARTICLE.sub("", entry))
