"""The works in a volume of several: the novels of an omnibus, collected plays, the tales of a collection."""

import re
from collections.abc import Iterator

from alexandria_li.book import Book
from alexandria_li.parsers.chapters.numbering import NUMERALS, WORDED
from alexandria_li.parsers.chapters.trees import Node
from alexandria_li.readers.labels import DIVISIONS
from alexandria_li.text.numerals import ORDINAL

_KINDS = "stories|tales|plays|novels|novellas|essays|poems|dialogues|tragedies|comedies|writings"
_COLLECTION = re.compile(
    rf"\b(?:(?:and|&|with) other\b|(?:complete|collected|selected|the|\w+['’]s) works\b|omnibus|trilogy|anthology"
    rf"|(?<!\bof )(?<!\bon )(?<!\bfor )(?<!\babout )(?:{_KINDS})(?=\W*$|[,:;.(]| (?:of|by|from|in|and|[—/])\s))",
    re.IGNORECASE,
)
_SERIES_NOTE = re.compile(r" / (?!and |with ).*| \(.*\)", re.IGNORECASE)  # "Ecce Homo / Complete Works, Volume 17"
_ORDINAL = re.compile(rf"(?:the )?{ORDINAL}\b", re.IGNORECASE)
_SHORTEST_WORK = 300  # Tokens.


def mark_works(book: Book, top: list[Node]) -> None:
    """Mark the works, if the title speaks of several, or if several headings each have a first chapter or act."""
    is_collection = bool(_COLLECTION.search(_SERIES_NOTE.sub("", book.title)))
    # "Book Two: Michaelmas" is a novel in a trilogy, and a part in a novel.
    numbered = [node for node in top if is_collection and _is_a_numbered_work(node)]
    candidates = numbered if len(numbered) > 1 else _pieces(top)
    pieces = [node for node in candidates if node.size >= _SHORTEST_WORK and node.holds_prose]
    # "Second Narrative" is a part of one work.
    whole = [node for node in pieces if any(map(_starts_a_series, node.children)) and not _ORDINAL.match(node.title)]
    if len(whole) > 1 or (len(pieces) > 1 and is_collection and not any(map(_starts_a_series, top))):
        for node in pieces:
            node.is_work = True


def _pieces(siblings: list[Node]) -> Iterator[Node]:
    for node in siblings:
        holds_pieces = node.kind == "volume" or (node.is_plain and _COLLECTION.search(node.title))
        if holds_pieces and sum(each.is_plain for each in node.children) > 1:
            yield from _pieces(node.children)
        elif node.is_plain:
            yield node


def _is_a_numbered_work(node: Node) -> bool:
    is_named = node.kind in (*DIVISIONS, *NUMERALS) and bool(node.label and node.label.name)
    return is_named and any(map(_starts_a_series, node.children))


def _starts_a_series(node: Node) -> bool:
    return node.kind in WORDED and node.kind != "volume" and bool(node.label and node.label.is_first)
