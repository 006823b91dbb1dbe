"""The ways in which people write a title or an author's name, and matching what they type. Pure functions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PureWindowsPath

import regex

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import command_line
from alexandria_li.text.words import fold, local_time, spelled_out, words

SHORTEST_ID = 8  # Characters of a book's id that may stand for all of it.
ID_PREFIX = re.compile(r"[0-9a-f][0-9a-f-]{7,}")

_SUBTITLE = re.compile(r"[:;(\[—–]|,? or,? | - |, ")
_ARTICLE = re.compile(r"^(the|an?) ")
_BETWEEN_AUTHORS = re.compile(r"[&;]| and ")
_BESIDE_A_NAME = re.compile(r"\(.*?\)|\[.*?\]|\d{3,4}[-–]\d*| (jr|sr|ii|iii|phd|md)\.?$")
_PART_OF_A_NAME = regex.compile(r"\w+")
_NOBODY = (UNKNOWN_AUTHOR.lower(), "anonymous", "various")


def main_title(title: str) -> str:
    """The title without its subtitle."""
    return _SUBTITLE.split(title)[0]


@lru_cache(maxsize=2**15)
def title_forms(title: str) -> tuple[str, ...]:
    """A title spelled out with and without its subtitle and article. The whole title comes first."""
    forms = [spelled_out(title), spelled_out(main_title(title))]
    return tuple(dict.fromkeys([*forms, *(_ARTICLE.sub("", form) for form in forms)]))


@lru_cache(maxsize=2**15)
def author_forms(authors: str) -> tuple[str, ...]:
    """Of "John Stuart Mill & Taylor, Harriet": "john stuart mill", "john mill", "mill", "harriet taylor", "taylor"."""
    forms: list[str] = []
    for author in map(fold, _BETWEEN_AUTHORS.split(authors)):
        family, _, given = _BESIDE_A_NAME.sub("", author).partition(",")
        # Split before spelling out, or the last character of a Chinese name would pass for a surname.
        name = list(filter(None, map(spelled_out, _PART_OF_A_NAME.findall(f"{given} {family}"))))
        if name and author not in _NOBODY:
            forms += [" ".join(name), " ".join([*name[:-1][:1], name[-1]]), name[-1]]
    return tuple(dict.fromkeys(forms))


def work_key(title: str, author: str) -> tuple[str, str]:
    """What the editions and volumes of a work share: its short title and its first author's surname."""
    return title_forms(title)[-1], "".join(author_forms(author)[:1]).rpartition(" ")[2]


def same_name(wanted: str, known: Iterable[str]) -> list[str]:
    """The known names that differ from `wanted` in case, accents or spacing at most."""
    key = fold(wanted)
    return [name for name in known if fold(name) == key]


def with_words(wanted: str, known: Iterable[str]) -> list[str]:
    """The known names that hold every word of `wanted`, in any order."""
    needed = set(words(wanted))
    return [name for name in known if needed and needed.issubset(words(name))]


def matching_titles(wanted: str, known: Iterable[str]) -> list[str]:
    """The titles that a person means by `wanted`: those that equal it, or else those that hold its words."""
    known = list(known)
    return same_name(wanted, known) or with_words(wanted, known)


def names_exactly(name: str, book_id: str, *titles: str) -> bool:
    """Whether `name` is a whole title or starts the id. Only that is warrant enough to delete a book."""
    return bool(same_name(name, titles)) or (len(name) >= SHORTEST_ID and book_id.startswith(name))


def holds_words(typed: str, *names: str) -> bool:
    """Whether each typed word, or the start of one, stands somewhere in the names."""
    text = fold(" ".join(names))
    return all(word in text for word in words(typed))


def short_id(book_id: str) -> str:
    """As little of an id as finds its book. A Document's own id, which may be any text, has to be whole."""
    return book_id[:SHORTEST_ID] if ID_PREFIX.fullmatch(book_id) else book_id


def command_for(action: str, book_id: str) -> str:
    """The command that does something to one book, as it can be pasted."""
    return command_line("alexandria", action, short_id(book_id))


def editions_among(books: Iterable[BookInfo]) -> dict[str, str]:
    """By id, what tells a book from the others of its title: its author, what differs in their paths, or its date."""
    by_title = defaultdict(list)
    for book in books:
        by_title[book.title].append(book)
    namesakes = (each for each in by_title.values() if len(each) > 1)
    return {book.id: name for each in namesakes for book, name in zip(each, _telling_names(each), strict=True)}


def _telling_names(books: Sequence[BookInfo]) -> Sequence[str]:
    paths = [PureWindowsPath(book.source or "").parts[::-1] for book in books]  # It reads either kind of slash.
    # An upload lies in a folder that is named for its content, which tells a reader nothing.
    parts = (names for names in zip(*paths, strict=False) if not all(map(ID_PREFIX.fullmatch, names)))
    dates = ([f"added {local_time(book.ingested_at)[:length]}" for book in books] for length in (10, 16))
    choices = ([book.author for book in books], *parts, *dates)
    telling = (names for names in choices if len(set(names)) == len(books))
    order = sorted((book.ingested_at, book.id) for book in books)
    return next(
        telling,
        [f"added {local_time(each.ingested_at)}, no. {order.index((each.ingested_at, each.id)) + 1}" for each in books],
    )
