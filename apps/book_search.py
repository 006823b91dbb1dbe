"""The list of books that the apps show, and finding some in it by a few words."""

import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alexandria_li import Library


def with_legacy_books(entries: Iterable[dict[str, Any]], library: "Library") -> list[dict[str, Any]]:
    """Manifest entries and the books that are only legacy chunks, by title. The latter have no `book_id`."""
    return sorted([*entries, *library.legacy_books()], key=lambda book: book["book_title"].casefold())


def matching_books(entries: Iterable[dict[str, Any]], words: str) -> list[dict[str, Any]]:
    """The books whose title, author, series, domain and tags together hold every one of the words."""
    wanted = _folded(words).split()

    def matches(entry: dict[str, Any]) -> bool:
        names = [entry.get(key) for key in ("book_title", "author", "series", "domain")]
        text = _folded(" ".join(map(str, filter(None, [*names, *entry.get("tags", ())]))))
        return all(word in text for word in wanted)

    return [entry for entry in entries if not wanted or matches(entry)]


def _folded(text: str) -> str:
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("’", "'"))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return text.casefold()
