"""The names that the filters offer, and what a name that was typed or saved stands for. Pure functions."""

import re
from collections.abc import Sequence

from alexandria_li.display import holds_words, same_name

from ..listing import ListedBook

LISTED = ("book", "author", "domain", "tag", "series")  # The filters whose values are chosen from a list.


def book_names(books: Sequence[ListedBook]) -> dict[str, str]:
    """Each book's name by its id: its title, and if another has the same, what tells the two apart."""

    def name(book: ListedBook) -> str:
        return f"{book['book_title']} ({mark})" if (mark := book.get("told_apart_by")) else book["book_title"]

    return {str(book.get("book_id") or book["book_title"]): name(book) for book in books}


def tag_names(tags: Sequence[str]) -> list[str]:
    """The tags, and those above them in Calibre's hierarchy: "Philosophy" for "Philosophy.Political"."""
    above = {tag[: dot.start()] for tag in tags for dot in re.finditer(r"(?<=\w)\.(?=\w)", tag)}
    return sorted({*tags, *above}, key=str.casefold)


def chosen(name: str, typed: Sequence[str], known: Sequence[str]) -> tuple[list[str], list[str]]:
    """The known values that the typed ones stand for, and a complaint for each that stands for none or several."""
    values, complaints = [], []
    for each in typed:
        found = [each] if each in known else same_name(each, known) or [v for v in known if holds_words(each, v)]
        if len(found) == 1:
            values += found
        elif found:
            complaints.append(f"“{each}” could be any of {len(found):,}. Choose the {name} from the list.")
        else:
            complaints.append(f"The library has no {name} “{each}”, so it cannot be a filter.")
    return list(dict.fromkeys(values)), complaints
