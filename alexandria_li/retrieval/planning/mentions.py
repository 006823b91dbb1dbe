"""The books that a question names. An author's name is seldom in their own text, so searching for it misleads."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import regex

from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Level
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level, one_of
from alexandria_li.stores.points import Search
from alexandria_li.text.keywords import query_terms
from alexandria_li.text.names import author_forms, title_forms
from alexandria_li.text.words import WORD, spelled_out

_MOST_WORDS_IN_A_NAME = 10
_MOST_NAMES = 500  # Tried against the manifest. Only a pasted page has more.
_PASSAGES_COMPARED = 3
_COSINE_ALLOWANCE = 0.1  # How far a named book's best passages may fall short of the library's best.
_LEAST_TERMS_LEFT = 2
_WORD_OR_AND = regex.compile(rf"&|{WORD.pattern}")
_IN = re.compile(r"\bin (the )?[\"“‘'*_]?$", re.IGNORECASE)
_ENDING = re.compile(r"['’]s\b|[\"”’'*_]")  # A possessive, or the close of a quoted title.


class Span(NamedTuple):
    start: int
    end: int


class Mention(NamedTuple):
    span: Span
    book_ids: frozenset[str]
    is_source: bool  # It says where to look ("Mill", "in Emma"), and is not what to look for ("Emma's father").


class Focus(NamedTuple):
    """The books to favour, if any, and what to search for."""

    book_ids: frozenset[str]
    question: str


def focus_of(store: PointStore, question: str, vector: DenseVector, where: Filter) -> Focus:
    mentions = _borne_out(store, _mentions(store, question), vector, where)
    if not mentions:
        return Focus(frozenset(), question)
    books = [mention.book_ids for mention in mentions]
    if not (shared := frozenset.intersection(*books)):  # One author may be writing about the other.
        return Focus(frozenset.union(*books), question)
    rest = _without(question, [mention.span for mention in mentions if mention.is_source])
    return Focus(shared, rest if len(query_terms(rest, ())) >= _LEAST_TERMS_LEFT else question)


def _mentions(store: PointStore, question: str) -> list[Mention]:
    """Of names that overlap, the longest: "Adam Smith" is not every Smith."""
    spans = dict(list(_possible_names(question))[:_MOST_NAMES])
    by_author: dict[str, set[str]] = {}
    by_title: dict[str, set[str]] = {}
    for book in manifest.entries_called(store, spans) if spans else ():
        for found, forms in ((by_author, author_forms(book.book.author)), (by_title, title_forms(book.book.title))):
            for name in spans.keys() & forms:
                found.setdefault(name, set()).add(book.book.id)

    mentions: list[Mention] = []
    for name in sorted(by_author | by_title, key=lambda name: (-len(name), name)):
        span = spans[name]
        if all(span.end <= other.span.start or other.span.end <= span.start for other in mentions):
            is_source = name in by_author or bool(_IN.search(question, 0, span.start))
            mentions.append(Mention(span, frozenset({*by_author.get(name, ()), *by_title.get(name, ())}), is_source))
    return mentions


def _possible_names(question: str) -> Iterator[tuple[str, Span]]:
    """Runs of words that end in a capitalised one, or any runs if the writer uses no capitals.

    Stop words alone ("It") and single characters are too common to be taken for names.
    """
    words = list(_WORD_OR_AND.finditer(question))
    spelled = [spelled_out(word[0]) for word in words]
    is_telling = [bool(query_terms(word, ())) for word in spelled]
    for end, last in enumerate(words, 1):
        if question.islower() or not last[0][0].islower():
            for start in range(max(end - _MOST_WORDS_IN_A_NAME, 0), end):
                name = " ".join(filter(None, spelled[start:end]))
                if len(name) > 1 and any(is_telling[start:end]):
                    yield name, Span(words[start].start(), last.end())


def _borne_out(store: PointStore, mentions: list[Mention], vector: DenseVector, where: Filter) -> list[Mention]:
    """Those whose books have something near the question. Among thousands of authors, one is called Mr Collins."""
    if not mentions:
        return []
    scopes = [None, *(one_of("book_id", sorted(mention.book_ids)) for mention in mentions)]
    searches = [Search(vector, all_of(where, at_level(Level.PASSAGE), each), _PASSAGES_COMPARED) for each in scopes]
    anywhere, *within = (fmean(hit.score for hit in hits) if hits else -1.0 for hits in store.search(searches))
    return [each for each, cosine in zip(mentions, within, strict=True) if cosine > anywhere - _COSINE_ALLOWANCE]


def _without(question: str, spans: Sequence[Span]) -> str:
    for start, end in sorted(spans, reverse=True):
        after = ending.end() if (ending := _ENDING.match(question, end)) else end
        question = _IN.sub("", question[:start]) + question[after:]
    return " ".join(question.split()).lstrip(",: ")
