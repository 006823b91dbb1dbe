"""Making a `Plan` with no language model: from what the library holds, and from a little English grammar."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from alexandria_li.errors import UsageError
from alexandria_li.nodes import BookInfo, Chapter
from alexandria_li.notices import collecting, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Kind, Part, Plan, Span
from alexandria_li.retrieval.planning import followups, question_type
from alexandria_li.retrieval.planning.books import (
    Mention,
    books_by_id,
    books_in_scope,
    books_with_words,
    find_mentions,
    in_scope,
    is_a_description,
    is_character,
    is_cited_as_an_author,
    is_possessive,
    likely_books,
    without,
)
from alexandria_li.retrieval.planning.followups import Turn
from alexandria_li.retrieval.planning.identifiers import identifiers_in, procedures_for
from alexandria_li.retrieval.planning.places import Reference, locate, reference_of, take_references
from alexandria_li.retrieval.planning.question_type import AUTHOR, TITLE, kind_of, specific_words
from alexandria_li.retrieval.planning.typos import corrected, corrections
from alexandria_li.stores import manifest
from alexandria_li.stores.filters import APEXES, all_of
from alexandria_li.text.words import WORD, spelled_out
from alexandria_li.types import Citation

NAME_THE_BOOK = "The question seems to be about one whole book. Name its title, or choose it as a filter."
MOST_PARTS = 4

_BETWEEN_QUESTIONS = re.compile(r"(?<=[?？])\s+(?:(?:also|and|then|plus|second(?:ly)?|finally)\b,? )?", re.IGNORECASE)
_ASKS_THE_EDITOR = re.compile(r"\b(?:editor|translator|(?:end|foot)notes?)\b", re.IGNORECASE)
_LABELS = re.compile(r"\w*\{.*?\}")  # Of a pasted alert.
_ON = re.compile(r"\b(?:on|about|regarding) \w+\W*$")  # After these, even "character" is a thing that is sought.
_AND = re.compile(r",? (?:and|or|&|vs\.?) |, ")
_FEW_BOOKS = 3
_QUESTIONS_RECALLED = 3
_FEWEST_WORDS_OF_ITS_OWN = 2
_COSINE_ALLOWANCE = 0.2  # How far an earlier book may fall short of the best, as a share of what lies above chance.


@dataclass(frozen=True)
class Planner:
    index: Index
    options: SearchOptions
    sources_of: Callable[[Plan], Sequence[Citation]]  # For an earlier question whose sources were not kept.

    def plan(self, question: str, history: Sequence[Turn] = ()) -> Plan:
        """The plan for a question, which may lean on those before it."""
        changes = corrections(self.index, question)
        question = corrected(question, changes)
        references, rest = take_references(question)
        limit = next((each for each in references if each.is_limit), None)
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
                self.within(part, [self._required(part, reference_of(each)) for each in names]) for part in parts
            )
        read = plan.spoiler_limit
        if parts and (reference := reference_of(options.up_to) if options.up_to else limit):
            try:
                end = self._required(parts[0], reference)
            except UsageError as error:
                if options.up_to:
                    raise
                warn(f"Nothing is shown, so as to spoil nothing. {error}")
                return replace(plan, parts=())
            read = replace(end, first=(0, 0), label=f"up to {end.label}")
        parts = tuple(_clipped(part, read) for part in parts) if read else parts
        parts = tuple(
            replace(part, hints=tuple(dict.fromkeys([*options.hints, *part.hints])), voice=options.voice or part.voice)
            for part in parts
        )
        return replace(plan, parts=parts, spoiler_limit=read)

    # A question that stands alone

    def _asked_alone(
        self, question: str, rest: str, places: Sequence[Reference], limit: Reference | None
    ) -> list[Part]:
        if limit and not places:
            question = rest
        if places and (parts := self._about_places(question, rest, places)):
            return parts
        parts = []
        for clause in _clauses(question):
            own = self.parts_of(clause)
            if parts and not own[0].is_named and _points_back(clause, len(clause)):
                own = [self._continued(parts[-1], clause)]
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
        if not books and (sides := self._sides(question, mentions)):
            return sides
        for mention in mentions:
            if mention.role == "name" and is_cited_as_an_author(question, mention) and self._is_absent(mention):
                warn(f"No book in the library is by {mention.text}, or mentions that name.")
        if (event := question_type.event_asked_about(question)) and event[1]:
            part = self._part(event[1], find_mentions(self.index, event[1]), books)
            return [replace(part, text=question, kind=event[0])]
        return [self._part(question, mentions, books)]

    def _part(self, question: str, mentions: Sequence[Mention], given: Sequence[BookInfo] = ()) -> Part:
        """One search, in the books that the question names or that stand out."""
        named = _named_books(sorted(mentions, key=lambda each: not is_cited_as_an_author(question, each)))
        pointers = [
            each for each in mentions if each.is_source and each.book_ids & {book.id for book in named or given}
        ]
        query = without(question, pointers)
        if not specific_words(spelled_out(query)):
            query = question
        kind, titled = self._kind(question, mentions)
        books, weights = tuple(given) or named or titled, dict[str, float]()
        names = [each for each in mentions if each not in pointers]
        if kind in (Kind.BOOK, Kind.ENDING):
            books = self._whole_books(books)
        elif len(books) != 1 and self.options.keyword_search:
            likely, weights = likely_books(self.index, query, names, books)
            # With no name to go by, a likely book only leads. Many books have a Princess.
            if kind is not Kind.PASSAGES or not all(is_a_description(question, each) for each in names):
                books = likely or books
        if not 0 < len(books) <= _FEW_BOOKS:
            kind = Kind.PASSAGES
        ids = {book.id for book in books}
        is_named = bool(given or named or titled) or any(each.book_ids & ids for each in mentions)
        voice = "editor" if _ASKS_THE_EDITOR.search(question) and named else None
        topic = self._topic(query, names, books)
        return Part(question, query, topic, kind, books, weights, is_named, voice=voice)

    def _topic(self, query: str, names: Sequence[Mention], books: Sequence[BookInfo]) -> str:
        for name in sorted({each.text for each in names}, key=len, reverse=True):
            if is_character(self.index, name, books):
                # "The Princess" is a description, and means something to the embedder.
                query = re.sub(rf"(?<!\w)(?<![Tt]he ){re.escape(name)}(?!\w)", "someone", query)
        return query

    def _kind(self, question: str, mentions: Sequence[Mention]) -> tuple[Kind, tuple[BookInfo, ...]]:
        """Its kind, and if it is about whole books that it names by title, those."""
        if not self.options.summaries or self.options.context_mode == "precise":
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
            books = books_with_words(self.index, "book_title", sought)
            return (kind, books) if books else (Kind.PASSAGES, ())
        return Kind.PASSAGES, ()

    def _whole_books(self, named: Sequence[BookInfo]) -> tuple[BookInfo, ...]:
        """The books for a question about a book as a whole. Of a book's editions one is enough."""
        summarised = sorted(self.index.store.distinct("book_id", all_of(self.index.within(named), APEXES)))
        books = named or books_in_scope(self.index, _FEW_BOOKS)
        editions = {(book.title, book.author): book for book in sorted(books, key=lambda book: book.id in summarised)}
        if 0 < len(editions) <= (_FEW_BOOKS if named else 1):
            return tuple(editions.values())
        if named or len(summarised) != 1:
            warn(NAME_THE_BOOK)
        return books_by_id(self.index, summarised) if len(summarised) <= _FEW_BOOKS else ()

    def _catalogue(self, question: str, mentions: Sequence[Mention]) -> Part:
        """An author who is named and not found has no books, which is also an answer."""
        asked_for = re.search(r"\b(?:by|from) (.+?)(?: (?:do|are|in)\b.*)?\W*$", question, re.IGNORECASE)
        books = _named_books(mentions) or (books_with_words(self.index, "author", asked_for[1]) if asked_for else ())
        if not asked_for:
            books = tuple(entry.book for entry in manifest.entries(self.index.store, self.index.where))
        return Part(question, question, question, Kind.CATALOGUE, books, side=asked_for[1] if asked_for else "")

    def _is_absent(self, mention: Mention) -> bool:
        """Whether no passage has the name's last word."""
        word = WORD.findall(mention.text)[-1]
        return bool(self.index.analysers and self.index.keywords(word).indices) and not self.index.books_with(word)

    # Comparisons

    def _sides(self, question: str, mentions: Sequence[Mention]) -> list[Part]:
        """A part for each side, if the question sets different books beside each other."""
        is_comparison = question_type.is_comparison(spelled_out(question)) or _are_listed(question, mentions)
        groups = self._groups(question, mentions, is_comparison)
        if len(groups) < 2 or not any(group[0].books for group in groups):
            return []
        everyone = [mention for group in groups for mention in group]
        shared = question_type.without_comparing(without(question, everyone))
        owned = _possessions(question, groups)
        parts = []
        for group in groups:
            name, books = group[0].text, _named_books([replace(each, is_source=True) for each in group])
            if not books:
                warn(f"No book in the library is by {name}, or has much on that name, so that side has no sources.")
                continue
            characters = " ".join(each.text for each in group if each.role == "character")
            topic = owned.get(name, shared)
            if specific_words(spelled_out(topic)) or _ON.search(question):
                text = f"{characters} {topic}".strip()
                part = self._part(text, find_mentions(self.index, text) if characters else (), books)
                parts.append(replace(part, kind=Kind.PASSAGES, side=name))
            elif self.options.summaries and self.options.context_mode != "precise" and not characters:
                parts.append(
                    Part(name, question, question, Kind.BOOK, self._whole_books(books), is_named=True, side=name)
                )
            else:
                parts.append(Part(name, question, question, books=books, is_named=True, side=name))
        return parts

    def _groups(self, question: str, mentions: Sequence[Mention], is_comparison: bool) -> list[list[Mention]]:
        """The mentions by side. A name that an earlier side's books speak of is that side's topic, unless compared."""
        groups: list[list[Mention]] = []
        for mention in sorted(mentions, key=lambda m: (not m.is_catalogued, not is_cited_as_an_author(question, m))):
            books = [book for group in groups for each in group for book in each.books]
            together = (group for group in groups if any(each.book_ids & mention.book_ids for each in group))
            if group := next(together, None):
                is_another_title = mention.role == "title" and any(each.role == "title" for each in group)
                group.append(mention)
                if not (is_another_title and is_comparison):
                    continue
                group.pop()
            elif books and self._is_topic_of(books, mention, is_comparison):
                continue
            is_listed = _are_listed(question, [each for each in mentions if each.books or each is mention])
            is_an_absent_side = is_listed and any(each.role == "author" for group in groups for each in group)
            if mention.is_catalogued or (is_comparison and (mention.books or is_an_absent_side)):
                groups.append([mention])
        return sorted(groups, key=lambda group: group[0].start)

    def _is_topic_of(self, books: Sequence[BookInfo], mention: Mention, is_comparison: bool) -> bool:
        if is_comparison:
            return not mention.is_catalogued and is_character(self.index, mention.text, books)
        return not mention.is_catalogued or bool(self.index.books_with(mention.text, books))

    # Places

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
        has_more = len(specific_words(spelled_out(_LABELS.sub("", rest)))) > 2 * _FEWEST_WORDS_OF_ITS_OWN
        return parts + self.parts_of(question) if parts and has_more else parts

    def _about_places(self, question: str, rest: str, places: Sequence[Reference]) -> list[Part]:
        """The parts for a question that names places, if its book has them."""
        mentions = find_mentions(self.index, rest)
        with collecting():  # Without its place, it may look like a question about a whole book.
            part = self._part(
                rest or question, mentions, _named_books([replace(each, is_source=True) for each in mentions])
            )
        books = part.books if part.is_named else books_in_scope(self.index, 1) or part.books
        if not (book := _one_book(books)):
            if any(step.unit == "chapter" for place in places for step in place.steps):
                warn(
                    f"It is not clear which book's {places[0].text} is meant. Name the book, or choose it as a filter."
                )
            return []
        spans = list(self._first_of_each(book, places))
        if not spans and part.is_named and places[0].steps[0].unit in ("chapter", "aphorism", "§"):
            warn(f"{book.title} has no {places[0].text}, so all of it was searched.")
        return [replace(self.within(part, [span]), text=question, side=span.label) for span in spans]

    def _first_of_each(self, book: BookInfo, references: Sequence[Reference]) -> Iterator[Span]:
        for reference in references:
            spans = locate(self.index, book, reference)
            if len(spans) > 1:
                warn(
                    f"{len(spans)} places in {book.title} answer to “{reference.text}”. The first is {spans[0].label}."
                )
            yield from spans[:1]

    def within(self, part: Part, spans: Sequence[Span]) -> Part:
        """The part, kept to these stretches. If it seeks nothing in particular, they are read."""
        sought = without(part.query, [each for each in find_mentions(self.index, part.query) if each.is_catalogued])
        is_plain = not specific_words(spelled_out(take_references(sought)[1]))
        kind = part.kind if part.kind in (Kind.AFTER, Kind.BEFORE) else Kind.READ if is_plain else Kind.PASSAGES
        return replace(part, books=(spans[0].book,), spans=tuple(spans), kind=kind, is_named=True, voice="any")

    def _required(self, part: Part, reference: Reference) -> Span:
        book = _one_book(part.books if part.is_named else books_in_scope(self.index, _FEW_BOOKS))
        if book is None:
            raise UsageError(f"“{reference.text}” needs one book. Name it in the question, or choose it as a filter.")
        if span := next(self._first_of_each(book, [reference]), None):
            return span
        raise UsageError(f"{book.title} has no “{reference.text}”. Give a number or a title from its outline.")

    # A question that leans on the one before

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
            return None
        asked, last = f"{earlier.question} {question}", earlier.parts[-1]
        if not last.books and sources:
            last = replace(last, books=books_by_id(self.index, [sources[0]["book_id"] or ""]))
        if number or reads_on:
            parts = self._from_a_source(question, sources, number or next(iter(history[-1].cited), 1), reads_on)
        elif places and len(last.books) == 1 and not _named_books(mentions):
            within = replace(self, index=replace(self.index, where=self.index.within(last.books)))
            parts = within._about_places(question, "" if subject else rest, places)
        elif (
            subject and any(each.books for each in mentions) and followups.says_nothing_new(without(question, mentions))
        ):
            parts = [self._with_another_subject(last, subject)]
        elif any(each.is_source for each in mentions):  # "Does Nietzsche agree with that?"
            own = self._part(question, mentions)
            parts = [self._continued(replace(last, books=own.books), own.query)]
        elif is_bare:
            parts = [self._continued(part, question) for part in (*earlier.parts[:-1], last)]
        elif self._fits(subject or question, last, is_personal=followups.points_at_a_person(question, first_name_at)):
            parts = [self._continued(last, question)]
        else:
            return None
        return Plan(asked, tuple(parts), spoiler_limit=earlier.spoiler_limit) if parts else None

    def _continued(self, earlier: Part, question: str) -> Part:
        """A follow-up in the earlier books. "He" needs only the earlier names, and "that" the whole question."""
        spans: tuple[Span, ...]
        if followups.needs_only_names(question):
            names = [each.text for each in find_mentions(self.index, earlier.query) if not each.is_source]
            text = f"{question} ({', '.join(names)})" if names else question
            query, topic, kind, spans = text, question, Kind.PASSAGES, ()
        else:
            text, query, topic = (f"{before} {question}" for before in (earlier.text, earlier.query, earlier.topic))
            kind, spans = earlier.kind, earlier.spans
        is_named = earlier.is_named or (bool(earlier.books) and followups.points_at_a_person(question, len(question)))
        return replace(
            earlier, text=text, query=query, topic=topic, kind=kind, spans=spans, is_named=is_named, hints=()
        )

    def _with_another_subject(self, earlier: Part, subject: str) -> Part:
        """The earlier topic, in another author's books or of another character."""
        mentions = find_mentions(self.index, f"What about {subject}?")
        books = _named_books([replace(each, is_source=True) for each in mentions])
        if any(each.is_catalogued for each in mentions):
            query = earlier.topic
        else:
            query = (
                earlier.topic.replace("someone", subject, 1)
                if "someone" in earlier.topic
                else f"{subject} {earlier.topic}"
            )
        kind = earlier.kind if earlier.kind in (Kind.BOOK, Kind.ENDING) else Kind.PASSAGES
        return Part(query, query, earlier.topic, kind, books, is_named=True)

    def _fits(self, question: str, earlier: Part, *, is_personal: bool) -> bool:
        """Whether the earlier books have nearly as much on the question as any."""
        if len(specific_words(spelled_out(question))) < _FEWEST_WORDS_OF_ITS_OWN or not earlier.books:
            return True
        shortfall = self.index.best_cosine(question) - self.index.best_cosine(question, earlier.books)
        return shortfall <= _COSINE_ALLOWANCE * (1 - self.index.chance_cosine()) / (1 if is_personal else 2)

    def _from_a_source(self, question: str, sources: Sequence[Citation], number: int, way: Kind | None) -> list[Part]:
        """A part that reads around an earlier source, or on from it."""
        source = next((each for each in sources if each["number"] == number), None)
        if source is None:
            warn(f"The last answer has no source {number}.")
            return []
        chapter = next(iter(self.index.store.nodes([source["parent_id"] or ""]).values()), None)
        if not isinstance(chapter, Chapter) or not source["sequence_range"] or not in_scope(self.index, [chapter.book]):
            return [Part(source["label"], source["text"], source["text"], is_named=True)]
        first, last = ((chapter.chapter_index, each) for each in source["sequence_range"])
        anchor = Span(chapter.book, first, last, source["label"])
        return [
            Part(question, source["text"], source["text"], way or Kind.READ, (chapter.book,), {}, True, anchor=anchor)
        ]


def _clauses(question: str) -> list[str]:
    """The questions that a message holds. What is no question, or says nothing by itself, stays with one that is."""
    clauses: list[str] = []
    for clause in filter(None, _BETWEEN_QUESTIONS.split(question)):
        is_own = len(specific_words(spelled_out(clause))) >= _FEWEST_WORDS_OF_ITS_OWN and clause.endswith(("?", "？"))
        if is_own and clauses and specific_words(spelled_out(clauses[-1])):
            clauses.append(clause)
        else:
            clauses[-1:] = [" ".join([*clauses[-1:], clause])]
    return clauses or [question]


def _points_back(question: str, first_name_at: int) -> bool:
    return followups.points_at_a_person(question, first_name_at) or followups.points_at_a_thing(question, first_name_at)


def _named_books(mentions: Sequence[Mention]) -> tuple[BookInfo, ...]:
    """The books that the first source names, less those that a later one rules out: "Smith" in "Wealth of Nations"."""
    books: tuple[BookInfo, ...] = ()
    sources = sorted((each for each in mentions if each.is_source and each.books), key=lambda m: not m.is_catalogued)
    for mention in [*sources, *(each for each in mentions if sources and each.role == "title")]:
        books = tuple(book for book in books if book.id in mention.book_ids) or books or mention.books
    return books


def _one_book(books: Sequence[BookInfo]) -> BookInfo | None:
    """The book, if these are all editions of one."""
    return books[0] if len({book.title for book in books}) == 1 else None


def _are_listed(question: str, mentions: Sequence[Mention]) -> bool:
    """Whether the first two names stand as "Mill and Plato"."""
    if len(mentions) < 2:
        return False
    between = re.sub(r"^['’]s", "", question[mentions[0].end : mentions[1].start])
    is_compared = re.fullmatch(r" (?:\w+ )?(?:compares?|differs?|(?:dis)?agrees?)? ?(?:with|to|from) ", between)
    return bool(_AND.fullmatch(between) or is_compared)


def _possessions(question: str, groups: Sequence[Sequence[Mention]]) -> dict[str, str]:
    """For "Victor's ambition" and "Nietzsche's will to power", each side's own topic, if every side has one."""
    firsts = [group[0] for group in groups]
    if not all(is_possessive(question, each) for each in firsts):
        return {}
    ends = [*(each.start for each in firsts[1:]), len(question)]
    topics = {
        each.text: question_type.without_comparing(question[each.end + 2 : end])
        for each, end in zip(firsts, ends, strict=True)
    }
    return topics if all(specific_words(spelled_out(topic)) for topic in topics.values()) else {}


def _clipped(part: Part, read: Span) -> Part:
    """The part within what the reader has read. The book as a whole is then just that much of it."""
    if part.books and read.book.id not in {book.id for book in part.books} and part.is_named:
        return part
    spans = tuple(replace(each, last=min(each.last, read.last)) for each in part.spans) or (read,)
    if any(each.first > each.last for each in spans):
        warn(f"That lies beyond what you have read ({read.label}).")
    kind = (
        Kind.READ
        if part.kind in (Kind.BOOK, Kind.ENDING)
        else Kind.PASSAGES
        if part.kind in (Kind.THREAD, Kind.WHICH_BOOKS)
        else part.kind
    )
    return replace(part, books=(read.book,), spans=spans, kind=kind)
