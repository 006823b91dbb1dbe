"""An exact identifier, such as an alert's name or an error code, and the procedure that is headed by it."""

import re

from alexandria_li.nodes import Passage
from alexandria_li.retrieval.bounds import Span
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.outline import headings_of, span_under
from alexandria_li.stores.points import Search
from alexandria_li.text.words import words

_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[_.:-][A-Za-z0-9]+)*")
_IS_IDENTIFIER = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{3}|_|^[A-Z]+[-.:]?\d{2}")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_SHORTEST = 4
_MOST_IDENTIFIERS = 5
_PASSAGES_READ = 12
_MOST_PROCEDURES = 2


def identifiers_in(question: str) -> list[str]:
    tokens = (each for each in _TOKEN.findall(question) if len(each) >= _SHORTEST and _IS_IDENTIFIER.search(each))
    return list(dict.fromkeys(tokens))[:_MOST_IDENTIFIERS]


def procedures_for(index: Index, identifier: str) -> list[Span]:
    """The stretches whose heading or whose book's title is the identifier, the fullest first."""
    searches = searches_for_identifier(index, identifier)
    passages = {node.id: node for hits in index.search(searches) for hit in hits if (node := hit.node())}
    sizes: dict[tuple[str, str], tuple[int, Span]] = {}
    for passage in passages.values():
        if isinstance(passage, Passage) and (span := _headed_by(index, passage, identifier)):
            size, _ = sizes.get(key := (span.book.id, span.label), (0, span))
            sizes[key] = (size + passage.token_count, span)
    return [span for _, span in sorted(sizes.values(), key=lambda each: -each[0])[:_MOST_PROCEDURES]]


def searches_for_identifier(index: Index, identifier: str) -> list[Search]:
    if not (keywords := index.keywords(identifier)):
        return []
    apart = index.keywords(f"{identifier} {_HUMP.sub(' ', identifier)}")  # A title may space its words.
    return [index.by_keywords(each, _PASSAGES_READ, fields=None) for each in (keywords, apart)]


def _headed_by(index: Index, passage: Passage, identifier: str) -> Span | None:
    def names_it(title: str) -> bool:
        return "".join(words(title)) == "".join(words(identifier)) or identifier in _TOKEN.findall(title)

    book, trail = passage.book, tuple(passage.breadcrumbs)
    depth = next((at for at, title in enumerate(trail, 1) if names_it(title)), 0)
    if not (depth or names_it(book.title)) or not (headings := headings_of(index, book)):
        return None
    if depth and any(each.breadcrumbs[:depth] == trail[:depth] for each in headings):
        return span_under(book, headings, trail[:depth])
    return span_under(book, headings, ())
