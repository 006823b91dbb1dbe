"""From the names and filters that people give to the books that a library holds."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from alexandria_li.arguments import listed
from alexandria_li.codec import encode_book, entry_id
from alexandria_li.errors import UnknownBookError
from alexandria_li.nodes import BookInfo, ManifestEntry
from alexandria_li.notices import Notice
from alexandria_li.options import Scope
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, catalogue_of
from alexandria_li.stores.filters import Filter, all_of, any_of, equals, has_id, none_of, one_of
from alexandria_li.stores.in_calibre import (
    books_in_virtual_library,
    highlighted_passages,
    list_highlights,
    own_folders,
    virtual_libraries,
)
from alexandria_li.stores.metadata_filters import translate
from alexandria_li.text.names import (
    ID_PREFIX,
    editions_among,
    matching_titles,
    same_name,
    short_id,
    title_forms,
    with_words,
)
from alexandria_li.text.words import fold

FILTER_KEYS = {
    "book": "book_title",
    "exclude_book": "book_title",
    "exclude_author": "author",
    "tag": "tags",
}  # Where a filter's stored key is not its own name.

_MAX_LISTED = 5


def scope_filter(catalogue: Catalogue, scope: Scope) -> Filter:
    """The points in scope. An unknown book or excluded author is an error. Other unknown names match nothing."""
    named = (named_filter(catalogue, name, wanted) for name, wanted in scope.named_filters().items())
    return all_of(*named, translate(scope.filters), _highlighted(catalogue) if scope.highlighted else None)


def _highlighted(catalogue: Catalogue) -> Filter:
    """The passages that hold a highlight, and their books' entries, by which a book is in scope."""
    highlights = list_highlights(own_folders(catalogue))
    passages = {each for ids in highlighted_passages(catalogue, highlights) for each in ids}
    return has_id(sorted(passages | {entry_id(each["book_id"]) for each in highlights}))


def named_filter(catalogue: Catalogue, name: str, wanted: Sequence[str]) -> Filter:
    """The points that have any of the `wanted` values for one filter."""
    if name == "book":
        volumes = [entry_id(work.id) for each in wanted for work in works_named(catalogue, each)]  # To be in scope.
        return any_of(*(_book_or_work(catalogue, each) for each in wanted), *([has_id(volumes)] if volumes else []))
    if name == "virtual_library":
        return catalogue.points_of(book for each in wanted for book in books_in_virtual_library(catalogue, each))
    if name == "exclude_book":
        copies = [catalogue.points_of([work]) for work in _also_in_volumes(catalogue, wanted)]
        return none_of(*(_book_or_work(catalogue, each) for each in wanted), *copies)
    if name == "exclude_author":
        if unknown := [each for each in wanted if not with_words(each, filter_values(catalogue, name))]:
            cause = f"No book in the library is by {unknown[0]!r}, so nothing would be left out."
            raise UnknownBookError(Notice("exclusion_unclear", cause, "Check the name.", "alexandria books"))
        return none_of(named_filter(catalogue, "author", wanted))
    if name == "language":  # A book records "en", whichever region it is from.
        wanted = [*wanted, *(each.replace("_", "-").partition("-")[0] for each in wanted)]
    known = filter_values(catalogue, name)
    matching = {"author": with_words, "series": matching_titles, "tag": _with_subtags}.get(name, same_name)
    values = {*wanted, *(value for each in wanted for value in matching(each, known))}
    if name == "series":  # The field has no index.
        return catalogue.points_of(book for book in catalogue.books.values() if values & _values_of(book, name))
    key = FILTER_KEYS.get(name, name)
    if catalogue.is_flat and key == "author":  # Nor has this one yet, and titles do.
        return catalogue.points_of(book for book in catalogue.books.values() if book.author in values)
    return one_of(key, sorted(values))


def filter_values(catalogue: Catalogue, name: str) -> Collection[str]:
    """The values that a filter can take."""
    if name == "virtual_library":
        return virtual_libraries(catalogue)
    key = FILTER_KEYS.get(name, name)
    if key == "book_title" or (key != "series" and catalogue.store.can_filter_by(key)):
        return catalogue.values(key)
    return {value for book in catalogue.books.values() for value in _values_of(book, key)}


def _values_of(book: BookInfo, key: str) -> set[str]:
    return {str(each) for each in listed(encode_book(book).get(key)) if each}


def _with_subtags(wanted: str, known: Iterable[str]) -> list[str]:
    """Calibre files "Philosophy.Political" under "Philosophy"."""
    return [tag for tag in known if f"{fold(tag)}.".startswith(f"{fold(wanted)}.")]


def works_named(catalogue: Catalogue, name: str) -> list[BookInfo]:
    """The works of volumes that a name stands for, unless it is a book's own id or title, or words from one."""
    if not catalogue.works or name in catalogue.books or catalogue.called(title_forms(name)[:1]):
        return []
    exact = catalogue.works_called(title_forms(name)[:1])
    if exact or ID_PREFIX.fullmatch(name) or with_words(name, catalogue.values("book_title")):
        return exact
    return catalogue.works_called(with_words(name, catalogue.works))


def _also_in_volumes(catalogue: Catalogue, names: Sequence[str]) -> list[BookInfo]:
    """The works with these titles. Whoever leaves out a book means its copy in a collection too."""
    return catalogue.works_called(form for name in names for form in title_forms(name)[:1])


def volumes_in_part(catalogue: Catalogue, scope: Scope) -> set[str]:
    """The ids of the volumes of which a scope chooses or leaves out single works."""
    chosen, left_out = listed(scope.book), listed(scope.exclude_book)
    works = [work for name in (*chosen, *left_out) for work in works_named(catalogue, name)]
    return {work.id for work in (*works, *_also_in_volumes(catalogue, left_out))}


def _book_or_work(catalogue: Catalogue, name: str) -> Filter:
    works = works_named(catalogue, name)
    return catalogue.points_of(works) if works else book_filter(catalogue, name)


def book_filter(catalogue: Catalogue, name: str) -> Filter:
    """The points of the books with this id, this title, or these words in their titles."""
    ids, titles = _named(catalogue, name)
    if ids:
        return catalogue.points_of(BookInfo(id=each) for each in ids)
    by_title = equals("book_title", titles[0]) if len(titles) == 1 else one_of("book_title", titles)
    twins = [book for pair in catalogue.stand_ins.items() for book in map(catalogue.books.__getitem__, pair)]
    twins = [book for book in twins if book.title in titles]  # A tree and its stand-in may differ in their titles.
    return any_of(by_title, catalogue.points_of(twins)) if twins else by_title


def books_named(catalogue: Catalogue, name: str) -> list[BookInfo]:
    """The same books. Chunks that stand in for a tree count as that tree."""
    ids, titles = _named(catalogue, name)
    found = (key for key, book in catalogue.books.items() if key in ids or book.title in titles)
    return [catalogue.books[key] for key in dict.fromkeys(catalogue.stand_ins.get(key, key) for key in found)]


def find_book(store: PointStore, name: str) -> ManifestEntry:
    """The manifest entry of the one book that answers to `name`."""
    catalogue = catalogue_of(store)
    if trees := [book for book in books_named(catalogue, name) if book.id in catalogue.entries]:
        return catalogue.entries[only_book(trees, name).id]
    raise UnknownBookError(f"{name!r} is stored as chunks with no manifest entry. Ingest its file first.")


def only_book(found: Sequence[BookInfo], name: str) -> BookInfo:
    if len(found) > 1:
        books = found[:_MAX_LISTED]
        remarks = {book_id: f" ({edition})" for book_id, edition in editions_among(books).items()}
        choices = "; ".join(f"{short_id(book.id)} {book.title}{remarks.get(book.id, '')}" for book in books)
        raise UnknownBookError(f"{len(found)} books answer to {name!r}. Give the id of one: {choices}.")
    return found[0]


def _named(catalogue: Catalogue, name: str) -> tuple[list[str], list[str]]:
    """The ids that a name stands for, or else the titles. Another program's nodes have them too."""
    removed = {key for key, listing in catalogue.listings.items() if not listing.entry}
    known_ids = catalogue.books.keys() | (catalogue.points.get("book_id", {}).keys() - removed)
    if name in known_ids:
        return [name], []
    if name in (known := catalogue.values("book_title")):
        return [], [name]
    if ID_PREFIX.fullmatch(name) and (ids := [each for each in known_ids if each.startswith(name)]):
        return ids, []
    if titles := matching_titles(name, known):
        return [], titles
    by_folded_title = {fold(title): title for title in known}
    close = get_close_matches(fold(name), by_folded_title, n=1)
    hint = f"Did you mean {by_folded_title[close[0]]!r}?" if close else "Check the list of books."
    raise UnknownBookError(
        Notice("book_unknown", f"The library has no book called {name!r}.", hint, "alexandria books")
    )


def empty_filters(catalogue: Catalogue, scope: Scope) -> Iterator[Notice]:
    """Why no book is in scope. A mistyped filter would otherwise pass for a gap in the library."""
    store, filters = catalogue.store, scope.named_filters()
    empty = [name for name in filters if not store.first(named_filter(catalogue, name, filters[name]), ())]
    for name in empty:
        cause = f"No book has the {name} {' or '.join(map(repr, filters[name]))}."
        yield Notice("filter_empty", cause, "Check that filter, or leave it out.")
    if scope.highlighted and not list_highlights(own_folders(catalogue)):
        yield Notice("filter_empty", "Calibre has no highlights in these books.", "Leave that filter out.")
    if not empty and len(filters) > 1 and not store.first(scope_filter(catalogue, scope), ()):
        yield Notice("filter_empty", f"No book passes all of the filters {' and '.join(filters)}.", "Leave one out.")
