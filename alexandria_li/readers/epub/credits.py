"""The people and dates in a package document, of EPUB 2 or 3."""

import re

from alexandria_li.book import Credits
from alexandria_li.readers.markup.parsing import Element, text_of
from alexandria_li.text.credits import FIRST_EBOOK_YEAR, year_in

NO_NAMES = frozenset({"", "unknown", "untitled", "[title here]", "[no data]"})

_MOST_PEOPLE = 200
_ROLES = {"author": "aut", "translator": "trl", "editor": "edt", "edc": "edt"}  # Other words for MARC's codes.
_PRODUCERS = frozenset({"bkp", "mrk"})
_TRANSCRIBERS = re.compile(r"gutenberg|standard ?ebooks|wikisource|fadedpage", re.IGNORECASE)
_FIRST_PUBLICATION = re.compile(r"(?:original|first)[-_ ]?publi\w+")


def package_credits(document: Element) -> Credits:
    people = [each for each in document.iter("creator", "contributor") if text_of(each).lower() not in NO_NAMES]
    roles = {each: _roles(each, document) for each in people[:_MOST_PEOPLE]}

    def having(role: str) -> list[Element]:
        return [each for each, own in roles.items() if role in own]

    translators, editors = having("trl"), having("edt")
    creators = [each for each in roles if each.tag == "creator"]
    authors = [each for each in creators if "aut" in roles[each] or not roles[each]]
    authors = authors or [each for each in creators if each not in (*translators, *editors)]
    forms = (form for each in (*authors, *translators, *editors) for form in properties_of(each, "file-as", document))
    credits = Credits(_names(authors), _names(translators), _names(editors), list(dict.fromkeys(forms)))
    credits.is_transcript = any(
        _TRANSCRIBERS.search(text_of(each)) for each in document.iter("identifier", "publisher")
    )
    _add_dates(credits, document)
    return credits


def properties_of(field: Element, name: str, document: Element) -> list[str]:
    """The values of a field's property, which EPUB 2 gives as an attribute and EPUB 3 as refinements."""
    values = [value.strip() for key, value in field.items() if key.endswith(name)]
    refinements = (meta for meta in document.iter("meta") if meta.get("refines") == f"#{field.get('id')}")
    return list(filter(None, values or [text_of(meta) for meta in refinements if meta.get("property") == name]))


def _roles(person: Element, document: Element) -> set[str]:
    """Those who only lent a hand, or who made the e-book, have no place in a reference."""
    roles = {_ROLES.get(role, role) for role in map(str.lower, properties_of(person, "role", document))}
    is_minor = properties_of(person, "display-seq", document) == ["0"] or roles & _PRODUCERS
    return {"oth"} if is_minor and person.tag == "contributor" else roles


def _names(people: list[Element]) -> list[str]:
    return list(dict.fromkeys(map(text_of, people)))


def _add_dates(credits: Credits, document: Element) -> None:
    """By the standard, a date is the e-book's. Only its event, its age or the lack of a day says otherwise."""
    for field in document.iter("date"):
        stated, event = text_of(field), "".join(properties_of(field, "event", document)).lower()
        if not (year := year_in(stated)):
            continue
        is_of_print = year < FIRST_EBOOK_YEAR or (stated == str(year) and not credits.is_transcript)
        if _FIRST_PUBLICATION.fullmatch(event) or (event == "creation" and is_of_print):
            credits.first_year = min(year, credits.first_year or year)
        elif is_of_print and event in ("", "publication"):
            credits.likely_year = credits.edition_year = year
        else:
            credits.file_dates.append(stated[:10])
