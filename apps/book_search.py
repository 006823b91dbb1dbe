"""The list of books that the apps show, and finding some in it by a few words."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from alexandria_li.text.words import fold, words

if TYPE_CHECKING:
    from alexandria_li import Library


def with_legacy_books(entries: Iterable[Mapping[str, Any]], library: "Library") -> list[Mapping[str, Any]]:
    """Manifest entries and the books that are only legacy chunks, by title. The latter have no `book_id`."""
    return sorted([*entries, *library.legacy_books()], key=lambda book: book["book_title"].casefold())


def matching_books(entries: Iterable[Mapping[str, Any]], typed: str) -> list[Mapping[str, Any]]:
    """The books whose title, author, series, domain and tags together hold every typed word."""
    wanted = words(typed)

    def matches(entry: Mapping[str, Any]) -> bool:
        names = [entry.get(key) for key in ("book_title", "author", "series", "domain")]
        text = fold(" ".join(map(str, filter(None, [*names, *entry.get("tags", ())]))))
        return all(word in text for word in wanted)

    return [entry for entry in entries if not wanted or matches(entry)]
