"""Making a `Plan` with no language model: from what the library holds, and from a little English grammar."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from alexandria_li.errors import UsageError
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import collecting, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Kind, Part, Plan
from alexandria_li.retrieval.planning import followups, question_type
from alexandria_li.retrieval.planning.anticipation import likely_searches
from alexandria_li.retrieval.planning.books import (
    Mention,
    books_by_id,
    books_with_words,
    find_mentions,
    is_cited_as_an_author,
    without,
)
from alexandria_li.retrieval.planning.bounds import about_places, clipped, required_span, within
from alexandria_li.retrieval.planning.comparisons import sides_of
from alexandria_li.retrieval.planning.followups import Turn
from alexandria_li.retrieval.planning.identifiers import identifiers_in, procedures_for
from alexandria_li.retrieval.planning.parts import (
    FEWEST_WORDS_OF_ITS_OWN,
    named_books,
    part_for,
)
from alexandria_li.retrieval.planning.places import Reference, limit_in, reference_of, take_references
from alexandria_li.retrieval.planning.question_type import specific_words
from alexandria_li.retrieval.planning.sequels import continued, fits_earlier_books, from_a_source, with_another_subject
from alexandria_li.retrieval.planning.typos import corrected, corrections
from alexandria_li.text.words import WORD, spelled_out
from alexandria_li.types import Citation

MOST_PARTS = 4
_BETWEEN_QUESTIONS = re.compile(r"(?<=[?？])\s+(?:(?:also|and|then|plus|second(?:ly)?|finally)\b,? )?", re.IGNORECASE)
_LABELS = re.compile(r"\w*\{.*?\}")  # Of a pasted alert.
_QUESTIONS_RECALLED = 3


@dataclass(frozen=True)
class Planner:
    index: Index
    options: SearchOptions
    sources_of: Callable[[Plan], Sequence[Citation]]  # For an earlier question whose sources were not kept.

    def plan(self, question: str, history: Sequence[Turn] = ()) -> Plan:
        """The plan for a question, which may lean on those before it."""
        self.index.requests.expect(lambda: likely_searches(self.index, self.options, question))
        changes = corrections(self.index, question)
        question = corrected(question, changes)
        references, rest = take_references(question)
        limit = limit_in(question)
        places = [each for each in references if not each.is_limit]
        plan = self._follow_up(question, history[-_QUESTIONS_RECALLED:]) if history else None
        parts = plan.parts if plan else self._procedures(question) or self._asked_alone(question, rest, places, limit)
        return self.bounded(replace(plan or Plan(question), parts=tuple(parts), corrections=changes), limit)

    def bounded(self, plan: Plan, limit: Reference | None = None) -> Plan:
        """The plan within the options' `chapter`, `up_to` and `voice`, and with their `hints`."""
        options, parts = self.options, plan.parts[:MOST_PARTS]
        if len(plan.parts) > MOST_PARTS:
            warn(f"Only the first {MOST_PARTS} parts of the question were searched. Ask the others apart.")
        if options.chapter:
            names = [options.chapter] if isinstance(options.chapter, str) else options.chapter
            parts = tuple(
                within(self.index, part, [required_span(self.index, part, reference_of(each)) for each in names])
                for part in parts
            )
        read = plan.spoiler_limit
        if parts and (reference := reference_of(options.up_to) if options.up_to else limit):
            try:
                end = required_span(self.index, parts[0], reference)
            except UsageError as error:
                if options.up_to:
                    raise
                warn(f"Nothing is shown, so as to spoil nothing. {error}")
                return replace(plan, parts=())
            read = replace(end, first=(0, 0), label=f"up to {end.label}")
        parts = tuple(clipped(part, read) for part in parts) if read else parts
        parts = tuple(
            replace(part, hints=tuple(dict.fromkeys([*options.hints, *part.hints])), voice=options.voice or part.voice)
            for part in parts
        )
        return replace(plan, parts=parts, spoiler_limit=read)

    def _asked_alone(
        self, question: str, rest: str, places: Sequence[Reference], limit: Reference | None
    ) -> list[Part]:
        if limit and not places:
            question = rest
        if places and (parts := about_places(self.index, self.options, question, rest, places)):
            return parts
        parts = []
        for clause in _clauses(question):
            own = self.parts_of(clause)
            if parts and not own[0].is_named and _points_back(clause, len(clause)):
                own = [continued(self.index, parts[-1], clause)]
            parts += own
        return parts

    def parts_of(self, question: str, books: Sequence[BookInfo] = ()) -> list[Part]:
        """The searches for one question. With `books`, it is known where to look."""
        mentions = find_mentions(self.index, question)
        spelled = spelled_out(question)
        if question_type.asks_for_the_catalogue(spelled):
            return [self._catalogue(question, mentions)]
        if topic := question_type.which_books_topic(spelled):
            return [Part(question, topic, topic, Kind.WHICH_BOOKS if self.options.summaries else Kind.PASSAGES)]
        if not books and (sides := sides_of(self.index, self.options, question, mentions)):
            return sides
        for mention in mentions:
            if mention.role == "name" and is_cited_as_an_author(question, mention) and self._is_absent(mention):
                # Legacy chunks cannot all be searched for a word.
                nor_mentions = "" if self.index.has_chunks() else ", or mentions that name"
                warn(f"No book in the library is by {mention.text}{nor_mentions}.")
        if (event := question_type.event_asked_about(question)) and event[1]:
            part = part_for(self.index, self.options, event[1], find_mentions(self.index, event[1]), books)
            return [replace(part, text=question, kind=event[0])]
        return [part_for(self.index, self.options, question, mentions, books)]

    def _catalogue(self, question: str, mentions: Sequence[Mention]) -> Part:
        """An author who is named and not found has no books, which is also an answer."""
        asked_for = re.search(r"\b(?:by|from) (.+?)(?: (?:do|are|in)\b.*)?\W*$", question, re.IGNORECASE)
        books = named_books(mentions) or (books_with_words(self.index, "author", asked_for[1]) if asked_for else ())
        if not asked_for:
            books = tuple(self.index.books.values())
        return Part(question, question, question, Kind.CATALOGUE, books, side=asked_for[1] if asked_for else "")

    def _is_absent(self, mention: Mention) -> bool:
        """Whether no passage has the name's last word."""
        word = WORD.findall(mention.text)[-1]
        has_keywords = self.index.analysers and self.index.keywords(word).indices
        return bool(has_keywords or self.index.has_chunks()) and not self.index.books_with(word)

    def _procedures(self, question: str) -> list[Part]:
        """The procedures that the question names by an identifier, and a search for whatever else it asks."""
        parts, rest = [], question
        for identifier in identifiers_in(question):
            if spans := procedures_for(self.index, identifier):
                books = tuple({span.book.id: span.book for span in spans}.values())
                parts.append(
                    Part(identifier, identifier, identifier, Kind.READ, books, is_named=True, spans=tuple(spans))
                )
                rest = rest.replace(identifier, "")
        has_more = len(specific_words(spelled_out(_LABELS.sub("", rest)))) > 2 * FEWEST_WORDS_OF_ITS_OWN
        return parts + self.parts_of(question) if parts and has_more else parts

    def _follow_up(self, question: str, history: Sequence[Turn]) -> Plan | None:
        """The plan for a follow-up, or None if the question stands alone."""
        mentions = find_mentions(self.index, question)
        first_name_at = min((each.start for each in mentions), default=len(question))
        number, event = followups.source_referred_to(question), question_type.event_asked_about(question)
        reads_on = event[0] if event and not event[1] else None
        subject = followups.changed_subject(question)
        places, rest = take_references(question)
        is_bare = followups.says_nothing_new(rest) and not mentions
        if not (number or reads_on or subject or is_bare or _points_back(question, first_name_at)):
            return None
        if question_type.asks_for_the_catalogue(spelled_out(question)) or self._procedures(question):
            return None
        with collecting():  # What there was to say of the earlier question has been said.
            earlier = self.plan(history[-1].question, history[:-1])
            sources = history[-1].citations if history[-1].citations is not None else self.sources_of(earlier)
        if not earlier.parts:
            if not (self.index.has_chunks() and limit_in(earlier.question)):
                return None
            warn("Nothing is shown, so as to spoil nothing: the place that you have read up to was not found.")
            return Plan(f"{earlier.question} {question}")
        asked, last = f"{earlier.question} {question}", earlier.parts[-1]
        if not last.books and sources:
            last = replace(last, books=books_by_id(self.index, [sources[0]["book_id"] or ""]))
        if number or reads_on:
            parts = from_a_source(self.index, question, sources, number or next(iter(history[-1].cited), 1), reads_on)
        elif places and len(last.books) == 1 and not named_books(mentions):
            in_that_book = self.index.narrowed(last.books)
            parts = about_places(in_that_book, self.options, question, "" if subject else rest, places)
        elif (
            subject and any(each.books for each in mentions) and followups.says_nothing_new(without(question, mentions))
        ):
            parts = [with_another_subject(self.index, last, subject)]
        elif any(each.is_source for each in mentions):  # "Does Nietzsche agree with that?"
            own = part_for(self.index, self.options, question, mentions)
            parts = [continued(self.index, replace(last, books=own.books), own.query)]
        elif is_bare:
            parts = [continued(self.index, part, question) for part in (*earlier.parts[:-1], last)]
        elif fits_earlier_books(
            self.index, subject or question, last, is_personal=followups.points_at_a_person(question, first_name_at)
        ):
            parts = [continued(self.index, last, question)]
        else:
            return None
        return Plan(asked, tuple(parts), spoiler_limit=earlier.spoiler_limit) if parts else None


def _clauses(question: str) -> list[str]:
    """The questions that a message holds. What is no question, or says nothing by itself, stays with one that is."""
    clauses: list[str] = []
    for clause in filter(None, _BETWEEN_QUESTIONS.split(question)):
        is_own = len(specific_words(spelled_out(clause))) >= FEWEST_WORDS_OF_ITS_OWN and clause.endswith(("?", "？"))
        if is_own and clauses and specific_words(spelled_out(clauses[-1])):
            clauses.append(clause)
        else:
            clauses[-1:] = [" ".join([*clauses[-1:], clause])]
    return clauses or [question]


def _points_back(question: str, first_name_at: int) -> bool:
    return followups.points_at_a_person(question, first_name_at) or followups.points_at_a_thing(question, first_name_at)
