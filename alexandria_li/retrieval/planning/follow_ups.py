"""The searches for a question that leans on the one before."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from alexandria_li.nodes import Chapter
from alexandria_li.notices import Notice, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.bounds import Span
from alexandria_li.retrieval.grammar.intent import Ask, Kind
from alexandria_li.retrieval.grammar.parsing import FEWEST_WORDS_OF_ITS_OWN
from alexandria_li.retrieval.grammar.tokens import specific_words
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.planning.asking import parts_of
from alexandria_li.retrieval.planning.names import Mention, books_by_id, find_mentions, in_scope, is_character, without
from alexandria_li.retrieval.planning.parts import OF_A_WHOLE_BOOK, books_of, part_for
from alexandria_li.text.words import words
from alexandria_li.types import Citation

_COSINE_ALLOWANCE = 0.2  # How far an earlier book may fall short of the best, as a share of what lies above chance.
_ONE_PERSON = frozenset({"he", "him", "his", "she", "her", "hers"})
_ANYTHING = frozenset({"they", "them", "their", "it", "its", "that", "this", "these", "those", "there"})


def follow_up(
    index: Index,
    options: SearchOptions,
    ask: Ask,
    earlier: Sequence[Part],
    source: Callable[[int | None], Citation | None],
) -> list[Part] | None:
    """Its parts, or None if it stands alone after all. `source` gives an earlier source by number, or the main one."""
    last, text = earlier[-1], ask.topic
    mentions = find_mentions(index, ask.text)
    is_bare = not specific_words(text)
    if ask.source or (ask.kind in (Kind.AFTER, Kind.BEFORE) and is_bare and not ask.places):
        return _from_a_source(index, ask, source(ask.source))
    if not last.books and (main := source(None)):
        last = replace(last, books=tuple(in_scope(index, books_by_id(index, [main["book_id"] or ""]))))
    if ask.places or ask.kind in (*OF_A_WHOLE_BOOK, Kind.CATALOGUE):
        return parts_of(index, options, ask, last.books, next(iter(last.spans), None))
    if ask.kind is Kind.WHICH_BOOKS and is_bare:
        return parts_of(index, options, replace(ask, topic=last.query))
    if any(each.books for each in mentions) and not specific_words(without(ask.text, mentions)):
        return [_of_another_subject(index, last, mentions)]
    if any(each.is_source for each in mentions):  # "Does Nietzsche agree with that?"
        own = part_for(index, options, ask.text, mentions)
        return [_continued(index, replace(last, books=own.books, is_named=True, spans=()), own.query)]
    if is_bare:
        return [_continued(index, part, text) for part in (*earlier[:-1], last)]
    return [_continued(index, last, text)] if _fits(index, text, last) else None


def _continued(index: Index, earlier: Part, question: str) -> Part:
    """A follow-up in the earlier books. "He" needs only the earlier names, and "that" the whole question."""
    said = set(words(question))
    is_named = earlier.is_named or bool(earlier.books and said & {*_ONE_PERSON, "they", "them", "their"})
    if said & _ONE_PERSON and not said & _ANYTHING and specific_words(question):
        names = [each.text for each in find_mentions(index, earlier.query) if not each.is_source]
        text = f"{question} ({', '.join(names)})" if names else question
        return Part(text, text, question, books=earlier.books, is_named=is_named)
    text, query, topic = (f"{before} {question}".strip() for before in (earlier.text, earlier.query, earlier.topic))
    return replace(earlier, text=text, query=query, topic=topic, is_named=is_named, hints=())


def _of_another_subject(index: Index, earlier: Part, mentions: Sequence[Mention]) -> Part:
    """The earlier topic, in another author's books or of another character."""
    books, query = books_of(mentions), earlier.topic
    if not any(each.is_catalogued for each in mentions):
        subject = " and ".join(each.text for each in mentions)
        query = query.replace("someone", subject, 1) if "someone" in query else f"{subject} {query}"
        if earlier.books and all(is_character(index, each.text, earlier.books) for each in mentions):
            books = earlier.books
    kind = earlier.kind if earlier.kind in (Kind.BOOK, Kind.ENDING) and len(books) == 1 else Kind.PASSAGES
    return Part(query, query, earlier.topic, kind, books, is_named=True)


def _fits(index: Index, question: str, earlier: Part) -> bool:
    """Whether the earlier books have nearly as much on the question as any."""
    if len(specific_words(question)) < FEWEST_WORDS_OF_ITS_OWN or not earlier.books:
        return True
    allowance = _COSINE_ALLOWANCE if _ONE_PERSON & {*words(question)} else _COSINE_ALLOWANCE / 2
    return index.cosine_lead(question, (), earlier.books) <= allowance * (1 - index.chance_cosine())


def _from_a_source(index: Index, ask: Ask, source: Citation | None) -> list[Part]:
    """A part that reads around an earlier source, or on from it."""
    if source is None:
        warn(Notice("place_unclear", f"The last answer has no source {ask.source or 'to read on from'}."))
        return []
    books = tuple(in_scope(index, books_by_id(index, [source["book_id"] or ""])))
    part = Part(ask.text, source["text"], source["text"], books=books, is_named=True, quotes_a_source=True)
    chapter = next(iter(index.store.nodes([source["parent_id"] or ""]).values()), None)
    if not isinstance(chapter, Chapter) or not source["sequence_range"] or not books:
        if source["kind"] == "legacy":
            cause = f"Source {source['number']} is a legacy chunk, which has no known place in its book."
            warn(Notice("legacy_book", f"{cause} These are most like it."))
        return [replace(part, text=source["label"])]
    first, last = ((chapter.chapter_index, each) for each in source["sequence_range"])
    kind = ask.kind if ask.kind in (Kind.AFTER, Kind.BEFORE) else Kind.READ
    return [replace(part, kind=kind, anchor=Span(chapter.book, first, last, source["label"]))]
