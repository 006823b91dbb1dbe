"""Undoing the nesting that a book never meant.

Depths often come from type sizes. So a line of the title page, which is set large, holds the whole book, and the
notes and the index hang from the last chapter.
"""

import re
from collections import Counter
from collections.abc import Iterator

from alexandria_li.book import UNKNOWN_AUTHOR, Book
from alexandria_li.parsers.chapters.numbering import WORDED
from alexandria_li.parsers.chapters.trees import Node
from alexandria_li.readers.labels import DIVISIONS, is_appended, is_cast, is_index, is_initials, letters
from alexandria_li.text.words import words

_CREDIT = re.compile(
    r"(?:translat|edit|publish|print|illustrat)(?:ed|ions?)\b.*\b(?:by|from|in|into|for|with)\b", re.IGNORECASE
)
_LINKING_WORDS = frozenset({"a", "an", "and", "by", "of", "or", "the", "c"})  # The last is from "&c."
_PIECE = 500  # Tokens: more than a title page or a dedication has.
_LONGEST_CAST = 10_000
_MOST_OF_A_BOOK = 0.6
_FEWEST_LETTERS = 5


def names_the_book(title: str, book: Book) -> bool:
    """Whether a heading has only words of the book's title or author."""
    own = set(words(title)) - _LINKING_WORDS
    return bool(own) and own <= set(words(f"{book.title} {book.author.replace(UNKNOWN_AUTHOR, '')}"))


def _is_the_books_title(node: Node, book: Book) -> bool:
    return node.is_plain and len(set(words(node.title)) - _LINKING_WORDS) > 1 and names_the_book(node.title, book)


def without_title_pages(book: Book, top: list[Node]) -> list[Node]:
    """The headings, with what stood under a line of a title page, a contents page or a cast now beside it."""
    nodes = [each for node in top for each in (node, *node.descendants())]
    read_from = next((each.offset for each in nodes if each.has_prose and each.role in (None, "prose")), 0)
    total, titles = sum(node.size for node in top), Counter(letters(each.title) for each in nodes)
    repeated = {title for title, count in titles.items() if count > 1}
    furniture: set[str] = set()  # It comes again at the head of each volume or chapter.

    def is_furniture(node: Node, siblings: list[Node]) -> bool:
        is_named, is_early = names_the_book(node.title, book), node.offset < read_from
        if node.role or (node.label and letters(node.title) != letters(book.title)):
            return False
        if is_early and (_CREDIT.match(node.title) or set(words(node.title)) <= set(words(f"by {book.author}"))):
            return True
        has_prefaces = _has_prefaces(node)
        # "Inferno" opens its book too, but has peers. So has the story that a collection is named after.
        pieces = (each for each in siblings if (each.size > _PIECE or _has_prefaces(each)) and each.is_plain)
        peers = (
            each
            for each in pieces
            if letters(each.title) != letters(node.title) and not names_the_book(each.title, book)
        )
        if is_named or letters(node.title) in furniture:
            return not any(peers) or (is_early and has_prefaces and not any(each.label for each in node.children))
        is_large = 2 * node.size > total or letters(node.title) in repeated
        return is_early and (is_large or has_prefaces) and not any(each.children for each in peers)

    def freed(siblings: list[Node]) -> Iterator[Node]:
        for node in siblings:
            children = node.children
            if children and is_furniture(node, siblings):
                furniture.add(letters(node.title))
                node.children, node.is_furniture = [], True
                yield node
                yield from freed(children)
                continue
            stop = _first_that_it_cannot_hold(book, node, total, repeated)
            node.children = list(freed(children[:stop]))
            yield node
            yield from freed(children[stop:])

    return list(freed(top))


def _has_prefaces(node: Node) -> bool:
    return any(each.role for each in node.children)


def _first_that_it_cannot_hold(book: Book, node: Node, total: int, repeated: set[str]) -> int:
    """The index of a child with which the book itself begins, under a heading that is no part of it."""
    size = node.size
    for index, child in enumerate(node.children):
        is_chapter = child.kind in WORDED
        is_entry = letters(child.title) in repeated and child.size < 2 * _PIECE  # With a summary of its chapter.
        if child.holds_prose and (
            not is_entry if node.role == "contents" else is_cast(node.title) and child.size > _PIECE
        ):
            before = node.children[index - 1] if index else None  # The first part's heading has no text of its own.
            return index - bool(before and before.kind in DIVISIONS and before.label and before.label.is_first)
        is_the_work = is_appended(node.title) and _is_the_books_title(child, book)
        if (is_chapter or is_the_work) and node.role and size > _MOST_OF_A_BOOK * total:
            return index
    return len(node.children)


def name_unheaded_texts(book: Book, siblings: list[Node]) -> None:
    """Give a text its own title where it runs on from another heading: a credit, a cast, a title page's last line."""
    in_all = sum(node.size for node in siblings if not node.role)
    for before, node in zip([None, *siblings], siblings, strict=False):
        is_brief = is_cast(node.title) or letters(node.title) in ("argument", "theargument")
        is_credit = node.is_plain and node.has_prose and _CREDIT.match(node.title.lstrip("(["))
        is_all = node.is_plain and before and not before.has_prose and node.own_size > max(0.9 * in_all, _PIECE)
        if is_all and any(
            each.offset < node.offset and names_the_book(each.title, book) for each in book.layout.headings
        ):
            node.title = book.title
        elif before and ((is_brief and node.own_size > _LONGEST_CAST) or (is_credit and not before.has_prose)):
            node.title = before.title if before.is_plain and not before.has_prose else book.title


def with_letters_in_their_index(siblings: list[Node]) -> list[Node]:
    """The headings, with "A" to "Z" under the index or list of contents that they divide."""
    if sum(is_initials(node.title) for node in siblings) < _FEWEST_LETTERS:
        return siblings
    kept: list[Node] = []
    for node in siblings:
        last = kept[-1] if kept else None
        if last and is_initials(node.title) and (is_index(last.title) or _goes_on_a_list(node, last)):
            last.children.append(node)
        else:
            kept.append(node)
    return kept


def _goes_on_a_list(letter: Node, owner: Node) -> bool:
    is_in_turn = letters(letter.title).startswith("a") or any(is_initials(each.title) for each in owner.children[-1:])
    return is_in_turn and not (letter.has_prose or owner.label)


def with_the_end_set_free(book: Book, siblings: list[Node]) -> list[Node]:
    """The headings, after the last chapter has given up what follows it: the book's notes, appendices and index."""
    bodies = [node for node in siblings if node.role in (None, "prose") and not is_appended(node.title)]
    if not bodies or not (last := bodies[-1]).children:
        return siblings
    recurring = {_kind_of_ending(each) for node in bodies[:-1] for each in node.descendants()}
    children = (
        with_the_end_set_free(book, last.children) if len(bodies) == 1 or not recurring - {None} else last.children
    )
    # Nothing leaves that comes before a numbered heading, or that is the first text under the chapter's own.
    numbered = max((at for at, each in enumerate(children) if each.label), default=0 if last.has_prose else 1)

    def is_beyond(node: Node) -> bool:
        is_epilogue = node.role == "prose" and last.kind in DIVISIONS and bool(node.children)
        ending = _kind_of_ending(node)
        return is_epilogue or _is_the_books_title(node, book) or (ending is not None and ending not in recurring)

    stop = next((at for at, each in enumerate(children) if at >= numbered and is_beyond(each)), len(children))
    last.children, after = children[:stop], siblings.index(last) + 1
    return [*siblings[:after], *children[stop:], *siblings[after:]]


def _kind_of_ending(node: Node) -> str | None:
    """What the heading is, if it is one that may end a book or each of its chapters."""
    if node.role == "notes":
        return node.role
    return letters(node.title.partition(" ")[0]) if node.role == "apparatus" or is_appended(node.title) else None
