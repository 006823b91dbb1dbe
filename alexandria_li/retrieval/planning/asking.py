"""From one `Ask` to its parts."""

from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, collecting, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.bounds import Span
from alexandria_li.retrieval.grammar.intent import Ask, Kind
from alexandria_li.retrieval.grammar.tokens import specific_words
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.planning.identifiers import identifiers_in, procedures_for
from alexandria_li.retrieval.planning.names import (
    FEW_BOOKS,
    Mention,
    books_called,
    books_in_scope,
    find_mentions,
    is_cited_as_an_author,
    one_of_each_work,
    without,
)
from alexandria_li.retrieval.planning.parts import books_of, lacks, narrowed, part_for, spans_of, within
from alexandria_li.retrieval.planning.sides import no_book_by, sides_of
from alexandria_li.text.names import main_title
from alexandria_li.text.words import spelled_out, words

_WORDS_BESIDE_AN_ALERT = 4  # With more, it is also a question.
_FEWEST_TURNS = 3  # An author who is only quoted also has a colon after the name now and then.
_SPEECH = ("said", "cried", "replied", "asked", "answered")


def parts_of(
    index: Index, options: SearchOptions, ask: Ask, near: Sequence[BookInfo] = (), since: Span | None = None
) -> list[Part]:
    """The searches for one question. The conversation is about the books `near`, and `since` is its last place."""
    procedures, has_more = _procedures(index, ask.text)
    parts = _searches(index, options, ask, near, since) if has_more else []
    return [replace(part, hints=ask.hints) for part in (*procedures, *parts)]


def _searches(
    index: Index, options: SearchOptions, ask: Ask, near: Sequence[BookInfo], since: Span | None = None
) -> list[Part]:
    if options.survey_books and ask.kind is not Kind.WHICH_BOOKS:
        return [_as_a_survey(index, ask)]
    everywhere = find_mentions(index, ask.text, is_of_authors=ask.compares or ask.kind in (Kind.BOOK, Kind.CATALOGUE))
    if ask.kind is Kind.CATALOGUE:
        return _catalogue(index, ask, everywhere)
    may_have_sides = ask.compares or not (ask.books or ask.places or ask.kind is Kind.WHICH_BOOKS)
    if may_have_sides and (sides := sides_of(index, options, ask, everywhere)):
        return sides
    is_plain = ask.compares and not ask.places  # It turned out to have one side.
    text = ask.text if is_plain else ask.topic or ask.text
    beside = [each for each in everywhere if each.is_catalogued and each.text not in text]
    given = narrowed(books_of(beside), [book for name in ask.books for book in books_called(index, name)])
    if ask.kind is Kind.WHICH_BOOKS:
        return [Part(ask.text, text, text, ask.kind, given)]
    mentions = everywhere if text == ask.text else find_mentions(index, text)
    if ask.places:
        return _at_places(index, options, ask, mentions, given, near, since)
    part = part_for(index, options, text, mentions, ask.kind, given, near)
    remark_on_names(index, text, mentions)
    return [replace(part, text=ask.text) if ask.kind in (Kind.AFTER, Kind.BEFORE) else part]


def _as_a_survey(index: Index, ask: Ask) -> Part:
    """Any question can be put to each book in turn: to those of the authors and titles that it names, or to all."""
    sources = [each for each in find_mentions(index, ask.text) if each.is_source]
    books = {book.id: book for each in sources for book in each.books}
    topic = bare if specific_words(bare := without(ask.text, sources)) else ask.text
    return Part(ask.text, topic, topic, Kind.WHICH_BOOKS, tuple(books.values()))


def _at_places(
    index: Index,
    options: SearchOptions,
    ask: Ask,
    mentions: Sequence[Mention],
    given: Sequence[BookInfo],
    near: Sequence[BookInfo],
    since: Span | None,
) -> list[Part]:
    """A part for each place. If the book is not clear or lacks them, the question is searched as it stands."""
    named = given or books_of(each for each in mentions if each.is_catalogued)
    kind = ask.kind if ask.kind in (Kind.AFTER, Kind.BEFORE) else Kind.PASSAGES
    named = narrowed(named, _abbreviated(index, ask.text.partition(ask.places[0].text)[0]))
    part = part_for(index, options, ask.topic or ask.text, mentions, kind, named, near)
    books = named or (part.books if part.is_named else near or books_in_scope(index, 1) or part.books)
    books = books if named or not ask.places[0].text.isdecimal() else ()  # "HTTP 503" is no place.
    is_clear = len(one_of_each_work(books)) <= (FEW_BOOKS if named else 1)
    seeks = bool(ask.topic) and seeks_something(ask.topic, mentions)
    if spans := [span for place in ask.places for span in spans_of(index, books if is_clear else (), place, since)]:
        return [replace(within(part, [span], seeks=seeks), text=ask.text, side=span.label) for span in spans]
    if (place := ask.places[0]).steps[0].unit and not (books and is_clear):
        advice = "Name the book, or choose it as a filter."
        warn(Notice("book_unclear", f"It is not clear which book's {place.text} is meant.", advice))
    elif place.steps[0].unit and part.is_named:
        warn(Notice("place_unclear", f"{lacks(index, books[0], place)}, so all of it was searched."))
    with collecting():
        return _searches(index, options, Ask(ask.text, ask.text), near)


def seeks_something(text: str, mentions: Sequence[Mention]) -> bool:
    """Whether it has more to it than titles, authors and words that fit any book."""
    return bool(specific_words(without(text, [each for each in mentions if each.is_catalogued])))


def _abbreviated(index: Index, before: str) -> list[BookInfo]:
    """The books that the last word before a place may stand for, as "BGE" or "Ham." do."""
    short = before.rstrip(" ,").rpartition(" ")[2]
    is_initials, letters = len(short) > 1 and short.isupper(), "".join(words(short))
    if not (is_initials or (short.istitle() and short.endswith(".") and len(letters) > 2)):
        return []

    def fits(title: str) -> bool:
        main = [word for word in words(main_title(title)) if word not in ("the", "a", "an", "of", "and")]
        return "".join(word[0] for word in main) == letters if is_initials else "".join(main).startswith(letters)

    return [book for book in index.books.values() if fits(book.title)]


def _catalogue(index: Index, ask: Ask, mentions: Sequence[Mention]) -> list[Part]:
    """An author who is named and not found has no books, which is also an answer."""
    name = next((each.text for each in mentions), ask.topic if specific_words(ask.topic) else "")
    books = next((each.books for each in mentions if each.is_catalogued), ()) or books_called(index, name)
    if name and not books:
        warn(no_book_by(index, name))
        return []
    return [
        Part(ask.text, ask.text, ask.text, Kind.CATALOGUE, books if name else tuple(index.books.values()), side=name)
    ]


def remark_on_names(index: Index, question: str, mentions: Sequence[Mention]) -> None:
    """Say if an author who is asked about has no book, or if the people who are asked about never meet."""
    names = [each for each in mentions if not each.is_catalogued]
    if len(names) < len(mentions):
        return
    for name in (each for each in names if is_cited_as_an_author(question, each) and not _speaks(index, each.text)):
        warn(no_book_by(index, name.text))
    is_sure = len(names) == 2 and index.store.has_keywords and not index.has_chunks()
    if is_sure and any(each.books for each in names) and not index.books_with_names([each.text for each in names]):
        cause = f"No passage in the books searched names both {names[0].text} and {names[1].text}."
        warn(Notice("names_apart", f"{cause} The sources may be about other people."))


def _speaks(index: Index, name: str) -> bool:
    """Whether the name is a speaker's, in a story's dialogue or in a transcript."""
    text = " ".join(hit.node().text for hits in index.search(index.searches_for_names([name])) for hit in hits)
    spoken, forms = spelled_out(text), (spelled_out(name), words(name)[-1])
    turns = text.casefold().count(f"{name}:".casefold()) + sum(
        spoken.count(f"{verb} {each}") for verb in _SPEECH for each in {*forms}
    )
    return turns >= min(_FEWEST_TURNS, spoken.count(forms[1]) // 2 + 1)


def _procedures(index: Index, question: str) -> tuple[list[Part], bool]:
    """The procedures that the question names by an identifier, and whether it asks for more than them."""
    before, _, labels = question.partition("{")  # Those of a pasted alert ask for nothing.
    parts, rest = [], before + labels.rpartition("}")[2]
    for identifier in identifiers_in(question):
        if spans := procedures_for(index, identifier):
            books = tuple({span.book.id: span.book for span in spans}.values())
            parts.append(Part(identifier, identifier, identifier, Kind.READ, books, is_named=True, spans=tuple(spans)))
            rest = rest.replace(identifier, "")
    return parts, not parts or len(specific_words(rest)) > _WORDS_BESIDE_AN_ALERT
