"""The translators, editors and years that a book's own text gives: its header, title page, copyright and colophon."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import takewhile

import regex

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Credits
from alexandria_li.readers.gutenberg import gutenberg_fields, gutenberg_matter
from alexandria_li.readers.labels import label_of, role_of
from alexandria_li.readers.properties import storable
from alexandria_li.text.credits import FIRST_EBOOK_YEAR, author_among, is_a_new_translation, is_among
from alexandria_li.text.numerals import value_of
from alexandria_li.text.people import name_of, names_in
from alexandria_li.text.words import words

_PAGES = 5000  # Characters at either end of a book, among which such pages lie.
_LONGEST_LINE = 250  # Of a title page. A longer one is prose.
_MOST_PROSE = 1200  # A transcriber's note or a blurb may come first. After more, the book has begun.
_MOST_WORDS_IN_A_NAME = 6
_MOST_RENEWALS = 3  # Years in a copyright notice.
_UNDER_THE_TITLE = 4  # Lines.

_LANGUAGE = r"(?:\w+(?:ian|ish|ese)|german|french|greek|latin|dutch)"
_TRANSLATED = (
    "translated|translation|traduite?|traduction|übersetzt|übertragen|traducido|traducción|tradotto|traduzione"
    rf"|(?:rendered|done) into \w+|from the (?:original )?{_LANGUAGE}"
)
_EDITED = "edited|herausgegeben|édité|editado"
_CREDIT = re.compile(
    rf"^[^\w\n]{{0,9}}_?(?P<deed>(?:(?:\w+,? ){{0,3}}and |"
    r"(?:an? )?(?:(?:new(?:ly)?|authori[sz]ed|english) )?|re-|aus dem \w+ )?"
    rf"(?:{_TRANSLATED}|{_EDITED})\b(?:[^\n]{{0,90}}?\n){{0,3}}?[^\n]{{0,90}}?)"
    r"\b(?:by|(?<!edited )(?<!translated )(?:par|von|por))\b[:\s]+"
    r"(?P<names>[^\n]+(?:(?:\n(?:and|&)\s|(?<= and)\n)[^\n]+)*)"
    r"|^(?P<role>translator|editor)s?: *(?P<listed>[^\n]+)",
    re.IGNORECASE | re.MULTILINE,
)
# The name after "Translated from the Greek. Illustrated by" is somebody else's.
_ANOTHER_CREDIT = re.compile(
    r"\n(?:introd|prefa|forew|publish|print|written).*\s*\Z|(?<!and )(?:illustrat|decorat|pictur|drawing)\w*\s*\Z", re.I
)
# A PDF's lines that stand close together come as one.
_NEXT_CREDIT = re.compile(
    r"(?<!\b(?i:and))(?<!\b(?i:last)) (?=(?:Translated|TRANSLATED|Edited|EDITED|Illustrated|First published)\b)"
)
_AFTER_THE_NAMES = re.compile(r"[(\[;:]|,? (?:with|from|for|in|into|at|published)\b|(?<=\w{4})(?<!prof)\. ", re.I)
_NAME = regex.compile(r"\p{Lu}[\w.'’-]*(?: (?:\p{Lu}[\w.'’-]*|v[ao]n|de[lrn]?|d[aiu]|l[ae]|d['’]\w+))+(?<!\b\p{Ll}+)")
_YEAR = r"(?<![\d#/-])(?:1[4-9]|20)\d\d(?![\d/])"
_FIRST_PUBLISHED = re.compile(
    r"(?:^|(?<=\. ))[^\w\n]{0,9}_?(?:(?:this|the) (?:book|work|novel) was )?"
    r"(?:(?:first|originally) (?:published|printed|issued)|first edition|erst(?:ausgabe|druck)|première édition)\b"
    rf"(?P<how>[^\n]{{0,120}}?(?:\n[^\n]{{0,80}}?)??)(?P<year>{_YEAR})",
    re.IGNORECASE | re.MULTILINE,
)
_OF_AN_EDITION = re.compile(
    r"translat|edition|paperback|e-?book|electronic|digital|classics|this (?:form|series)", re.I
)
_OF_THE_ORIGINAL = re.compile(rf"originally|\bin (?!english){_LANGUAGE}\b", re.IGNORECASE)
_THIS_EDITION = re.compile(
    rf"^[^\w\n]{{0,9}}_?this (?:\w+ )?(?:edition|translation)\b[^\n]{{0,80}}?({_YEAR})", re.I | re.M
)
_COPYRIGHT = re.compile(
    rf"^[^\w\n]{{0,9}}?_?(?P<what>(?:\w+,? ){{0,5}}?)(?:copyright\b|©)"
    rf"(?P<rest>[^\n]{{0,50}}?{_YEAR}[^\n]*(?:\nby [^\n]*)?)",
    re.IGNORECASE | re.MULTILINE,
)
_IMPRINT_YEAR = re.compile(rf"(?:^|, |: )(?P<year>{_YEAR}|M\.?D[CLXVI.]{{2,14}})[.\])_]*$")
_IMPRINT = re.compile(
    r"\b(?:press|publish\w+|printed|company|co|sons?|brothers|ltd|inc|books|verlag|librairie|éditeurs?|editor\w+|street"
    r"|london|new york|boston|chicago|philadelphia|edinburgh|oxford|cambridge|paris|leipzig|berlin|madrid)\b",
    re.IGNORECASE,
)
_LATER_EDITION = re.compile(
    r"(?<!first )\b(?:[eé]dition|edición|edizione|auflage|ausgabe)\b|\b(?:reprint|illustrat(?:ed|ions|or)\b[^\n]*\sby"
    r"|(?:introduction|notes|memoir|preface|foreword)\sby|(?:complete|collected) works|works of|[oœ]e?uvres|classics"
    r"|series|translat)",
    re.IGNORECASE,
)
_COLOPHON = re.compile(rf"^was (?:first )?published (?:in|between) ({_YEAR})\b", re.MULTILINE)
_COLOPHON_TRANSLATION = re.compile(
    rf"^It was translated (?:from [^\n]{{1,40}} )?(?:in|between) ({_YEAR})", re.MULTILINE
)


def with_credits(book: Book) -> Book:
    """The book with what its text adds to the credits that its reader found, and no translator or editor as author."""
    matter = gutenberg_matter(book.text)
    start = next((span.end for span in matter if span.matter == "front"), 0)
    end = next((span.start for span in matter if span.matter == "back"), len(book.text))
    header, lines = gutenberg_fields(book.text), list(_opening(book.text[start : start + _PAGES]))
    credits = _with_people(book, header, lines)
    credits.is_transcript |= bool(matter)
    credits = _with_years(credits, header, lines, book.text[max(end - _PAGES, 0) : end], _last_pages(book, end))
    for names in (credits.authors, credits.translators, credits.editors, credits.sort_forms, credits.file_dates):
        names[:] = map(storable, names)
    return replace(book, author=author_among(book.author, credits, {}), credits=credits)


def _opening(text: str) -> Iterator[str]:
    """The lines up to where the book's own prose begins."""
    prose = 0
    for paragraph in text.split("\n\n"):
        lines = [" ".join(each.split()) for each in paragraph.splitlines() if each.strip()]
        for line in lines:
            yield from _NEXT_CREDIT.split(line) if len(line) <= _LONGEST_LINE else [line]
        is_legal = re.search(r"(?i)copyright|rights reserved|permission|fiction", paragraph)
        prose += 0 if is_legal else sum(len(each) for each in lines if len(each) > _LONGEST_LINE)
        if prose > _MOST_PROSE:
            return


def _title_page(lines: Sequence[str]) -> list[str]:
    """The lines before the contents, a preface or a chapter, where a credit or a year may be that of one piece."""

    def is_a_heading(line: str) -> bool:
        label = label_of(line)
        return role_of(line) in ("contents", "prose") or bool(label and label.kind in ("chapter", "act", "scene"))

    return list(takewhile(lambda line: " by " in line.lower() or not is_a_heading(line), lines))


def _last_pages(book: Book, end: int) -> str:
    """The back matter at the very end, to which publishers of e-books move the copyright page."""
    spans = (span for span in book.layout.matter if span.matter == "back" and end - _PAGES <= span.start < end)
    return "\n".join(book.text[span.start : min(span.end, end)] for span in spans)


def _with_people(book: Book, header: dict[str, str], lines: Sequence[str]) -> Credits:
    stated, page = book.credits, "\n".join(each for each in _title_page(lines) if len(each) <= _LONGEST_LINE)
    shown: dict[str, list[str]] = {_TRANSLATED: [], _EDITED: []}
    for found in _CREDIT.finditer(page):
        deed = found["deed"] or found["role"].lower().replace("or", "ed")
        for verbs, names in shown.items():
            if not names and re.search(rf"\b(?:{verbs})\b", deed, re.IGNORECASE) and not _ANOTHER_CREDIT.search(deed):
                names += _people(found["names"] or found["listed"])
    translators = stated.translators or names_in(header.get("Translator")) or shown[_TRANSLATED]
    editors = stated.editors or names_in(header.get("Editor")) or shown[_EDITED]

    # One who is credited with more is an author too only if a byline, a catalogue or a second role says so.
    bylines = re.findall(r"(?im)^(?:written )?by\s([^\n]+)", _CREDIT.sub("", page))
    sure = [*names_in(header.get("Author")), *(name for line in bylines for name in _people(line))]
    sure += [each for each in stated.authors if each in (*stated.translators, *stated.editors)]
    listed = stated.authors or (names_in(book.author) if book.author != UNKNOWN_AUTHOR else [])
    authors = [each for each in listed if not is_among(each, [*translators, *editors]) or is_among(each, sure)]
    return replace(stated, authors=authors, translators=translators, editors=editors)


def _people(text: str) -> list[str]:
    """The names at the start of a credit, without titles and degrees, and in small letters if they were capitals."""
    names = []
    for part in re.split(r"(?i),?\s(?:and|&|und|et)\s", text):
        for index, each in enumerate(_AFTER_THE_NAMES.split(part)[0].strip(" _*").split(", ")):
            name = name_of(re.sub(r"(?<=\w\w)\.$", "", each.strip(" ,")))
            whole = regex.sub(r"\p{Lu}{2,}", lambda word: word[0].capitalize(), f"{name.given} {name.family}")
            is_a_name = name.given and _NAME.fullmatch(whole) and len(whole.split()) <= _MOST_WORDS_IN_A_NAME
            if not is_a_name or (index and part == text) or len(name.family.strip(".")) < 2:
                break  # What follows a single name and a comma is a degree or a post.
            names.append(f"{whole} {name.suffix}".strip())
    return names


def _with_years(credits: Credits, header: dict[str, str], lines: Sequence[str], ending: str, back: str) -> Credits:
    notices = (each for each in lines if len(each) <= _LONGEST_LINE or "©" in each or _FIRST_PUBLISHED.match(each))
    page, legal = _title_page(lines), "\n".join([*notices, back])
    latest = FIRST_EBOOK_YEAR if credits.is_transcript else date.today().year + 1

    def years(found: Sequence[str]) -> list[int]:
        return [year for each in found if (year := int(value_of(each.replace(".", "")))) <= latest]

    statements = list(_FIRST_PUBLISHED.finditer(legal))
    under_title = years([line[1:-1] for line in page[:_UNDER_THE_TITLE] if re.fullmatch(rf"\({_YEAR}\)", line)])
    catalogued = years(re.findall(_YEAR, header.get("Original publication", ""))[-1:])
    printed = [*years(list(_imprint_years(page))), *catalogued]
    rights = [(each, years(re.findall(_YEAR, each["rest"]))) for each in _COPYRIGHT.finditer(legal)]
    # The many years of a collection are those of its pieces.
    of_the_text = [
        (each["rest"], own if len(own) <= _MOST_RENEWALS else own[-1:])
        for each, own in rights
        if words(each["what"]) in ([], ["text"])
    ]
    of_an_author = [year for rest, own in of_the_text if _names_an_author(rest, credits) for year in own]
    of_a_part = [year for each, own in rights if words(each["what"]) not in ([], ["text"], ["cover"]) for year in own]
    # "First published 2005" beside "Translation copyright 2005" is said of the translation.
    of_the_work = [each for each in statements if not _OF_AN_EDITION.search(each["how"])]
    if credits.is_transcript and credits.translators:  # An old translation speaks of its own printings.
        of_the_work = [each for each in of_the_work if _OF_THE_ORIGINAL.search(each[0])]
    first = years([each["year"] for each in of_the_work])
    first = years(_COLOPHON.findall(ending)) or [year for year in first if year < min(of_a_part, default=latest + 1)]

    # A title page dates its own printing. That is the first only as far as nothing shows a later hand.
    is_later = credits.translators or credits.editors or _LATER_EDITION.search("\n".join(page))
    likely = [*under_title, *of_an_author, *filter(None, [credits.likely_year])]
    likely = [year for year in likely if year in of_an_author or not is_a_new_translation(year, credits.translators)]
    if not (is_later or of_a_part):
        # Volunteers type whichever printing they have, and that is often a late one which does not say so.
        likely += [
            *(catalogued if credits.is_transcript else printed),
            *(year for _, own in of_the_text for year in own),
        ]
    edition = years([*_THIS_EDITION.findall(legal), *_COLOPHON_TRANSLATION.findall(ending)]) or printed
    edition = edition or [*years([each["year"] for each in statements]), *(year for _, own in rights for year in own)]
    return replace(
        credits,
        first_year=credits.first_year or min([*first, *of_an_author] if first else [], default=None),
        likely_year=min(likely, default=None),
        edition_year=max(edition, default=credits.edition_year),
    )


def _imprint_years(page: Sequence[str]) -> Iterator[str]:
    """The first year that ends a line of a publisher's name and town, or that stands alone right after it."""
    for index, line in enumerate(page):
        found = len(line) <= _LONGEST_LINE and _IMPRINT_YEAR.search(line)
        is_a_day = re.search(r"(?i)\b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)\w*\.?(?: \d+\w*)?, \d{4}", line)
        if found and not is_a_day and _IMPRINT.search(" ".join(page[max(index - 3, 0) : index + 1])):
            yield found["year"]
            return


def _names_an_author(notice: str, credits: Credits) -> bool:
    return any(set(words(name_of(each).family)) <= set(words(notice)) for each in credits.authors)
