"""The searches for a question that leans on the one before. `followups` tells whether it does."""

from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.nodes import Chapter
from alexandria_li.notices import warn
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Kind, Part, Span
from alexandria_li.retrieval.planning import followups
from alexandria_li.retrieval.planning.books import (
    books_by_id,
    find_mentions,
    in_scope,
)
from alexandria_li.retrieval.planning.parts import (
    FEWEST_WORDS_OF_ITS_OWN,
    named_books,
)
from alexandria_li.retrieval.planning.question_type import specific_words
from alexandria_li.text.words import spelled_out
from alexandria_li.types import Citation

_COSINE_ALLOWANCE = 0.2  # How far an earlier book may fall short of the best, as a share of what lies above chance.


def continued(index: Index, earlier: Part, question: str) -> Part:
    """A follow-up in the earlier books. "He" needs only the earlier names, and "that" the whole question."""
    spans: tuple[Span, ...]
    if followups.needs_only_names(question):
        names = [each.text for each in find_mentions(index, earlier.query) if not each.is_source]
        text = f"{question} ({', '.join(names)})" if names else question
        query, topic, kind, spans = text, question, Kind.PASSAGES, ()
    else:
        text, query, topic = (f"{before} {question}" for before in (earlier.text, earlier.query, earlier.topic))
        kind, spans = earlier.kind, earlier.spans
    is_named = earlier.is_named or (bool(earlier.books) and followups.points_at_a_person(question, len(question)))
    return replace(earlier, text=text, query=query, topic=topic, kind=kind, spans=spans, is_named=is_named, hints=())


def with_another_subject(index: Index, earlier: Part, subject: str) -> Part:
    """The earlier topic, in another author's books or of another character."""
    mentions = find_mentions(index, f"What about {subject}?")
    books = named_books([replace(each, is_source=True) for each in mentions])
    if any(each.is_catalogued for each in mentions):
        query = earlier.topic
    else:
        query = (
            earlier.topic.replace("someone", subject, 1) if "someone" in earlier.topic else f"{subject} {earlier.topic}"
        )
    kind = earlier.kind if earlier.kind in (Kind.BOOK, Kind.ENDING) else Kind.PASSAGES
    return Part(query, query, earlier.topic, kind, books, is_named=True)


def fits_earlier_books(index: Index, question: str, earlier: Part, *, is_personal: bool) -> bool:
    """Whether the earlier books have nearly as much on the question as any."""
    if len(specific_words(spelled_out(question))) < FEWEST_WORDS_OF_ITS_OWN or not earlier.books:
        return True
    shortfall = index.cosine_lead(question, (), earlier.books)
    return shortfall <= _COSINE_ALLOWANCE * (1 - index.chance_cosine()) / (1 if is_personal else 2)


def from_a_source(
    index: Index, question: str, sources: Sequence[Citation], number: int, way: Kind | None
) -> list[Part]:
    """A part that reads around an earlier source, or on from it."""
    source = next((each for each in sources if each["number"] == number), None)
    if source is None:
        warn(f"The last answer has no source {number}.")
        return []
    chapter = next(iter(index.store.nodes([source["parent_id"] or ""]).values()), None)
    if not isinstance(chapter, Chapter) or not source["sequence_range"] or not in_scope(index, [chapter.book]):
        is_a_chunk = source["kind"] == "legacy"
        books = tuple(in_scope(index, books_by_id(index, [source["book_id"] or ""]))) if is_a_chunk else ()
        if is_a_chunk:
            warn(f"Source {number} is a legacy chunk, which has no known place in its book. These are most like it.")
        return [Part(source["label"], source["text"], source["text"], books=books, is_named=True)]
    first, last = ((chapter.chapter_index, each) for each in source["sequence_range"])
    anchor = Span(chapter.book, first, last, source["label"])
    return [Part(question, source["text"], source["text"], way or Kind.READ, (chapter.book,), {}, True, anchor=anchor)]
