"""The books that a question names. An author's name is seldom in their own text, so keywords miss it."""

import re

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, any_of, one_of
from alexandria_li.stores.manifest import COMMITTED

_WORD = re.compile(r"\w+")


def named_books(store: PointStore, question: str) -> Filter | None:
    """Those whose author's surname or whole title is in the question, with a capital that is not its first."""
    words = _WORD.findall(question)
    if not (capitalised := {word for word in words[1:] if word[0].isupper() and len(word) > 2}):
        return None
    spaced = f" {' '.join(words).casefold()} "

    def candidates(key: str) -> list[str]:
        return [name for name in store.distinct(key, COMMITTED) if any(word in name for word in capitalised)]

    authors = [name for name in candidates("author") if name != UNKNOWN_AUTHOR and _surnames(name) & capitalised]
    titles = [title for title in candidates("book_title") if f" {' '.join(_WORD.findall(title)).casefold()} " in spaced]
    return any_of(one_of("author", authors), one_of("book_title", titles)) if authors or titles else None


def _surnames(authors: str) -> set[str]:
    """Of "John Stuart Mill & Taylor, Harriet": Mill and Taylor."""
    return {word for name in authors.split("&") for word in _WORD.findall(name.partition(",")[0])[-1:]}
