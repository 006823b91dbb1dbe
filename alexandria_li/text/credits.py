"""A book's translator, editor and years, from its file and from Calibre or a Document. Pure functions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from datetime import date
from typing import Any, TypedDict

from alexandria_li.book import UNKNOWN_AUTHOR, Credits
from alexandria_li.nodes import ManifestEntry
from alexandria_li.text.people import names_in, same_person

FIRST_EBOOK_YEAR = 1971  # No earlier date is that of a file.


class Described(TypedDict):
    translator: str | None
    editor: str | None
    year: int | None


def stated_in(entry: ManifestEntry) -> Credits:
    """What a stored book's file said."""
    known = (each.name for each in fields(Credits))
    return Credits(**{name: entry.stated_credits[name] for name in known if name in entry.stated_credits})


def credits_of(entry: ManifestEntry) -> Credits:
    """A stored book's credits, as `combined` gives them."""
    return combined(stated_in(entry), entry.book.metadata)


def combined(stated: Credits, metadata: Mapping[str, Any]) -> Credits:
    """A file's credits, overruled by the metadata. `first_year` is then the best that is known, however it is."""
    published = str(metadata.get("published") or "")
    dated = year_in(published)
    is_recent = dated is not None and dated >= FIRST_EBOOK_YEAR
    is_of_the_file = is_recent and (stated.is_transcript or any(_same_day(published, at) for at in stated.file_dates))
    own = None if is_of_the_file else dated
    # A publisher's e-book is an edition, which a reference dates. Its day still says nothing of the work's age.
    is_an_edition = not stated.is_transcript and (metadata.get("isbn") or metadata.get("publisher"))
    translators = names_in(metadata.get("translator")) or stated.translators
    may_be_first = own if own and not is_a_new_translation(own, translators) else None
    first = year_in(metadata.get("year")) or _earliest([stated.first_year or stated.likely_year, may_be_first])
    later = (each for each in (own, stated.edition_year, dated if is_an_edition else None) if each)
    return replace(
        stated,
        translators=translators,
        editors=names_in(metadata.get("editor")) or stated.editors,
        sort_forms=[*filter(None, str(metadata.get("author_sort") or "").split(" & ")), *stated.sort_forms],
        first_year=first,
        edition_year=next((each for each in later if not first or each > first), own if own == first else None),
    )


def described(credits: Credits) -> Described:
    """The `translator`, `editor` and `year` that the public API gives."""
    translator, editor = (" & ".join(each) or None for each in (credits.translators, credits.editors))
    return {"translator": translator, "editor": editor, "year": credits.first_year}


def author_among(listed: str, stated: Credits, metadata: Mapping[str, Any]) -> str:
    """A list of authors without those who only translated or edited the book. Catalogues often lump them together."""
    credits = combined(stated, metadata)
    helpers = [*credits.translators, *credits.editors]
    # A column in Calibre is the user's own word, so it overrules a file that calls the same person its author.
    given = [*names_in(metadata.get("translator")), *names_in(metadata.get("editor"))]
    names = names_in(listed) if helpers else []
    kept = [each for each in names if not is_among(each, helpers) or is_among(each, stated.authors)]
    kept = [each for each in kept if each == kept[0] or not is_among(each, given)]
    return listed if kept == names else " & ".join(kept or stated.authors) or UNKNOWN_AUTHOR


def is_a_new_translation(year: int, translators: Sequence[str]) -> bool:
    """Whether a catalogue's date is plainly the translation's. An old one may have been entered for the work."""
    return bool(translators) and year >= FIRST_EBOOK_YEAR


def is_among(name: str, others: Iterable[str]) -> bool:
    return any(same_person(name, each) for each in others)


def year_in(stated: object) -> int | None:
    """The year at the start of a date. Calibre writes 0101 for one that it does not know."""
    found = re.match(r"-?\d{1,4}(?!\d)|\d{4}(?=\d{4}$)", str(stated or "").strip())
    return int(found[0]) or None if found and found[0] not in ("0100", "0101") else None


def _earliest(years: Iterable[int | None]) -> int | None:
    return min(filter(None, years), default=None)


def _same_day(one: str, other: str) -> bool:
    """Whether one date may be a copy of the other. Calibre shifts it by the time zone, and fills in a missing day."""
    with suppress(ValueError):
        return abs(date.fromisoformat(one[:10]) - date.fromisoformat(other[:10])).days <= 1
    return one.startswith(other)
