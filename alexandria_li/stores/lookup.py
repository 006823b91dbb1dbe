"""From the names and filters that people give to the books that a library holds."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import ManifestEntry
from alexandria_li.notices import Notice
from alexandria_li.options import Scope
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, any_of, equals, one_of
from alexandria_li.stores.metadata_filters import translate
from alexandria_li.text.names import SHORTEST_ID, matching_titles, same_name, with_words
from alexandria_li.text.words import fold

FILTER_KEYS = {"book": "book_title", "tag": "tags"}  # Where a filter's stored key is not its own name.

_ID_PREFIX = re.compile(r"[0-9a-f][0-9a-f-]{7,}")
_MAX_LISTED = 5


def scope_filter(store: PointStore, scope: Scope) -> Filter:
    """The points in scope. An unknown book is an error, as it is most likely mistyped. Other names match nothing."""
    named = (named_filter(store, name, wanted) for name, wanted in scope.named_filters().items())
    return all_of(*named, translate(scope.filters))


def named_filter(store: PointStore, name: str, wanted: Sequence[str]) -> Filter:
    """The points that have any of the `wanted` values for one filter."""
    if name == "book":
        return any_of(*(book_filter(store, each) for each in wanted))
    if name == "language":  # A book records "en", whichever region it is from.
        wanted = [*wanted, *(each.replace("_", "-").partition("-")[0] for each in wanted)]
    key = FILTER_KEYS.get(name, name)
    known = store.distinct(key)
    matching = with_words if name == "author" else same_name
    return one_of(key, {*wanted, *(value for each in wanted for value in matching(each, known))})


def book_filter(store: PointStore, name: str) -> Filter:
    """The points of the books with this id, this title, or these words in their titles."""
    for key in ("book_id", "book_title"):
        if store.first(equals(key, name), ()):
            return equals(key, name)
    if _ID_PREFIX.fullmatch(name) and (ids := [each for each in store.distinct("book_id") if each.startswith(name)]):
        return one_of("book_id", ids)
    known = store.distinct("book_title")
    if titles := matching_titles(name, known):
        return one_of("book_title", titles)
    by_folded_title = {fold(title): title for title in known}
    close = get_close_matches(fold(name), by_folded_title, n=1)
    hint = f"Did you mean {by_folded_title[close[0]]!r}?" if close else "Check the list of books."
    raise UnknownBookError(Notice(f"The library has no book called {name!r}. {hint}", "alexandria books"))


def find_book(store: PointStore, name: str) -> ManifestEntry:
    """The manifest entry of the one book that answers to `name`."""
    if found := manifest.entries(store, book_filter(store, name)):
        return only_book(found, name)
    raise UnknownBookError(f"{name!r} is stored as chunks with no manifest entry. Ingest its file first.")


def only_book(found: Sequence[ManifestEntry], name: str) -> ManifestEntry:
    if len(found) > 1:
        listed = "; ".join(f"{each.book.id[:SHORTEST_ID]} {each.book.title}" for each in found[:_MAX_LISTED])
        raise UnknownBookError(f"{len(found)} books answer to {name!r}. Give the id of one: {listed}.")
    return found[0]
