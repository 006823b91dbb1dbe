"""From the names that people type to the books, authors and tags that a library holds."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import Payload
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, equals, one_of
from alexandria_li.stores.piped import piped_books
from alexandria_li.stores.spelling import plain, words

_ID_PREFIX = re.compile(r"[0-9a-f][0-9a-f-]{7,}")
_MAX_LISTED = 5


def book_filter(store: PointStore, name: str) -> Filter:
    """The points of the books with this id, this title, or these words in their titles."""
    for key in ("book_id", "book_title"):
        if store.first(equals(key, name), ()):
            return equals(key, name)
    if _ID_PREFIX.fullmatch(name) and (ids := [each for each in store.distinct("book_id") if each.startswith(name)]):
        return one_of("book_id", ids)
    known = store.distinct("book_title")
    if titles := same_name(name, known) or with_words(name, known):
        return one_of("book_title", titles)
    by_plain_title = {plain(title): title for title in known}
    close = get_close_matches(plain(name), by_plain_title, n=1)
    hint = f"Did you mean {by_plain_title[close[0]]!r}? " if close else ""
    raise UnknownBookError(f"The library has no book called {name!r}. {hint}`alexandria books` lists them.")


def find_book(store: PointStore, name: str) -> Payload:
    """The manifest entry of the one book that answers to `name`."""
    where = book_filter(store, name)
    if found := manifest.entries(store, where):
        return only_book(found, name)
    if piped_books(store, (), where):
        raise UnknownBookError(f"{name!r} was stored by a pipeline, with no manifest entry. Ingest its file first.")
    raise UnknownBookError(f"{name!r} is stored as chunks with no manifest entry. Ingest its file first.")


def only_book(found: Sequence[Payload], name: str) -> Payload:
    if len(found) > 1:
        listed = "; ".join(f"{each['book_id'][:8]} {each['book_title']}" for each in found[:_MAX_LISTED])
        raise UnknownBookError(f"{len(found)} books answer to {name!r}. Give the id of one: {listed}.")
    return found[0]


def same_name(wanted: str, known: Iterable[str]) -> list[str]:
    """The names that differ from `wanted` in case, accents or spacing at most."""
    key = plain(wanted)
    return [name for name in known if plain(name) == key]


def with_words(wanted: str, known: Iterable[str]) -> list[str]:
    """The names that hold every word of `wanted`, in any order."""
    needed = words(wanted)
    return [name for name in known if needed and needed <= words(name)]
