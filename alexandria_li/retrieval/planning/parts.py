"""One search of a plan: its books, its kind and its topic."""

import re
from collections.abc import Sequence

from alexandria_li.nodes import BookInfo
from alexandria_li.notices import warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Kind, Part
from alexandria_li.retrieval.planning.books import (
    Mention,
    books_by_id,
    books_in_scope,
    books_with_words,
    is_a_description,
    is_character,
    is_cited_as_an_author,
    without,
)
from alexandria_li.retrieval.planning.question_type import AUTHOR, TITLE, kind_of, specific_words
from alexandria_li.retrieval.planning.survey import likely_books
from alexandria_li.text.words import spelled_out

NAME_THE_BOOK = "The question seems to be about one whole book. Name its title, or choose it as a filter."
FEW_BOOKS = 3
FEWEST_WORDS_OF_ITS_OWN = 2
_ASKS_THE_EDITOR = re.compile(r"\b(?:editor|translator|(?:end|foot)notes?)\b", re.IGNORECASE)


def part_for(
    index: Index, options: SearchOptions, question: str, mentions: Sequence[Mention], given: Sequence[BookInfo] = ()
) -> Part:
    """One search, in the books that the question names or that stand out."""
    named, pointers, query = where_and_what(question, mentions, given)
    kind, titled = _kind(index, options, question, mentions)
    books, weights = tuple(given) or named or titled, dict[str, float]()
    names = [each for each in mentions if each not in pointers]
    if kind in (Kind.BOOK, Kind.ENDING):
        books = whole_books(index, books)
    elif len(books) != 1 and options.keyword_search:
        likely, weights = likely_books(index, query, names, books)
        # With no name to go by, a likely book only leads. Many books have a Princess.
        if kind is not Kind.PASSAGES or not all(is_a_description(question, each) for each in names):
            books = likely or books
    if not 0 < len(books) <= FEW_BOOKS:
        kind = Kind.PASSAGES
    # A name is looked for in legacy chunks by its meaning, which is too little to rule out a refusal.
    ids, trees = {book.id for book in books}, {book.id for book in books if not index.is_legacy(book)}
    is_placed = any(each.book_ids & (ids if each.is_catalogued else trees) for each in mentions)
    is_named = bool(given or named or titled) or is_placed
    voice = "editor" if _ASKS_THE_EDITOR.search(question) and named else None
    topic = _topic(index, query, names, books)
    return Part(question, query, topic, kind, books, weights, is_named, voice=voice)


def where_and_what(
    question: str, mentions: Sequence[Mention], given: Sequence[BookInfo] = ()
) -> tuple[tuple[BookInfo, ...], list[Mention], str]:
    """The books that a question names, the mentions that only point to them, and the question without those."""
    named = named_books(sorted(mentions, key=lambda each: not is_cited_as_an_author(question, each)))
    pointers = [each for each in mentions if each.is_source and each.book_ids & {book.id for book in named or given}]
    query = without(question, pointers)
    return named, pointers, query if specific_words(spelled_out(query)) else question


def whole_books(index: Index, named: Sequence[BookInfo]) -> tuple[BookInfo, ...]:
    """The books for a question about a book as a whole. Of a book's editions one is enough."""
    entries, books = index.catalogue.entries, named or books_in_scope(index, FEW_BOOKS)
    trees = (entries[key] for key in [book.id for book in named] or index.books if key in entries)
    summarised = sorted(entry.book.id for entry in trees if entry.summary_model)
    fullest_last = sorted(books, key=lambda book: (book.id in summarised, book.id in entries))
    editions = {(book.title, book.author): book for book in fullest_last}
    if 0 < len(editions) <= (FEW_BOOKS if named else 1):
        return tuple(editions.values())
    if named or len(summarised) != 1:
        warn(NAME_THE_BOOK)
    return books_by_id(index, summarised) if len(summarised) <= FEW_BOOKS else ()


def named_books(mentions: Sequence[Mention]) -> tuple[BookInfo, ...]:
    """The books that the first source names, less those that a later one rules out: "Smith" in "Wealth of Nations"."""
    books: tuple[BookInfo, ...] = ()
    sources = sorted((each for each in mentions if each.is_source and each.books), key=lambda m: not m.is_catalogued)
    for mention in [*sources, *(each for each in mentions if sources and each.role == "title")]:
        books = tuple(book for book in books if book.id in mention.book_ids) or books or mention.books
    return books


def _topic(index: Index, query: str, names: Sequence[Mention], books: Sequence[BookInfo]) -> str:
    for name in sorted({each.text for each in names}, key=len, reverse=True):
        if is_character(index, name, books):
            # "The Princess" is a description, and means something to the embedder.
            query = re.sub(rf"(?<!\w)(?<![Tt]he ){re.escape(name)}(?!\w)", "someone", query)
    return query


def _kind(
    index: Index, options: SearchOptions, question: str, mentions: Sequence[Mention]
) -> tuple[Kind, tuple[BookInfo, ...]]:
    """Its kind, and if it is about whole books that it names by title, those."""
    if not options.summaries or options.context_mode == "precise":
        return Kind.PASSAGES, ()
    titles = [each for each in mentions if each.role == "title"]
    shape = question
    for each in sorted((each for each in mentions if each.is_catalogued), key=lambda each: -each.start):
        shape = f"{shape[: each.start]} {TITLE if each.role == 'title' else AUTHOR} {shape[each.end :]}"
    shape = spelled_out(shape)
    if (kind := kind_of(shape)) is not Kind.PASSAGES:
        return kind, titles[0].books if titles else ()
    # All that it seeks may be some words of a title.
    sought = " ".join(specific_words(shape))
    could_be_a_title = " " in sought or any(spelled_out(each.text) == sought for each in mentions)
    if could_be_a_title and (kind := kind_of(shape.replace(sought, TITLE))) in (Kind.BOOK, Kind.ENDING):
        books = books_with_words(index, "title", sought)
        return (kind, books) if books else (Kind.PASSAGES, ())
    return Kind.PASSAGES, ()
