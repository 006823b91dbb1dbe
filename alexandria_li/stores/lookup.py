"""From the names and filters that people give to the books that a library holds."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import ManifestEntry
from alexandria_li.notices import Notice
from alexandria_li.options import Scope
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, equals, none_of, one_of
from alexandria_li.stores.metadata_filters import translate
from alexandria_li.text.names import ID_PREFIX, editions_among, matching_titles, same_name, short_id, with_words
from alexandria_li.text.words import fold

FILTER_KEYS = {
    "book": "book_title",
    "exclude_book": "book_title",
    "tag": "tags",
}  # Where a filter's stored key is not its own name.

_MAX_LISTED = 5


def scope_filter(store: PointStore, scope: Scope) -> Filter:
    """The points in scope. An unknown book is an error, as it is most likely mistyped. Other names match nothing."""
    named = (named_filter(store, name, wanted) for name, wanted in scope.named_filters().items())
    return all_of(*named, translate(scope.filters))


def named_filter(store: PointStore, name: str, wanted: Sequence[str]) -> Filter:
    """The points that have any of the `wanted` values for one filter."""
    if name == "book":
        return any_of(*(book_filter(store, each) for each in wanted))
    if name == "exclude_book":
        return none_of(*(book_filter(store, each) for each in wanted))
    if name == "language":  # A book records "en", whichever region it is from.
        wanted = [*wanted, *(each.replace("_", "-").partition("-")[0] for each in wanted)]
    known = filter_values(store, name)
    matching = {"author": with_words, "series": matching_titles, "tag": _with_subtags}.get(name, same_name)
    values = {*wanted, *(value for each in wanted for value in matching(each, known))}
    if name == "series":
        return one_of("book_id", [book_id for book_id, series in _series(store).items() if series in values])
    return one_of(FILTER_KEYS.get(name, name), values)


def filter_values(store: PointStore, name: str) -> Collection[str]:
    """The values that a filter can take."""
    return set(_series(store).values()) if name == "series" else store.distinct(FILTER_KEYS.get(name, name))


def _series(store: PointStore) -> dict[str, str]:
    """Each book's series, by its id. The field has no index, so only manifest entries are read for it."""
    found = (point.node().book for point in store.scroll(manifest.COMMITTED, ("book_id", "series")))
    return {book.id: str(series) for book in found if (series := book.metadata.get("series"))}


def _with_subtags(wanted: str, known: Iterable[str]) -> list[str]:
    """Calibre files "Philosophy.Political" under "Philosophy"."""
    return [tag for tag in known if f"{fold(tag)}.".startswith(f"{fold(wanted)}.")]


def book_filter(store: PointStore, name: str) -> Filter:
    """The points of the books with this id, this title, or these words in their titles."""
    for key in ("book_id", "book_title"):
        if store.first(equals(key, name), ()):
            return equals(key, name)
    if ID_PREFIX.fullmatch(name) and (ids := [each for each in store.distinct("book_id") if each.startswith(name)]):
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


def legacy_titles(store: PointStore) -> dict[str, int]:
    """The number of legacy chunks under each title, which an index can give without reading millions of them."""
    return store.distinct("book_title", all_of(LEGACY, manifest.visible(store)))


def only_book(found: Sequence[ManifestEntry], name: str) -> ManifestEntry:
    if len(found) > 1:
        books = [each.book for each in found[:_MAX_LISTED]]
        remarks = {book_id: f" ({edition})" for book_id, edition in editions_among(books).items()}
        listed = "; ".join(f"{short_id(book.id)} {book.title}{remarks.get(book.id, '')}" for book in books)
        raise UnknownBookError(f"{len(found)} books answer to {name!r}. Give the id of one: {listed}.")
    return found[0]
