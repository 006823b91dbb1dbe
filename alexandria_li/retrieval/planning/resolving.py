"""`resolve`: from an `Intent` and the `Conversation` so far to a `Plan`, by what the library holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from alexandria_li.arguments import listed
from alexandria_li.errors import UsageError
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, collecting, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.bounds import Bound, Bounds, Span
from alexandria_li.retrieval.grammar.intent import Ask, Intent, Kind, Limit
from alexandria_li.retrieval.grammar.parsing import parse
from alexandria_li.retrieval.grammar.places import place_of
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part, Plan
from alexandria_li.retrieval.planning import bookmarks, hiding
from alexandria_li.retrieval.planning.anticipation import likely_searches
from alexandria_li.retrieval.planning.asking import parts_of, seeks_something
from alexandria_li.retrieval.planning.conversation import Bookmark, Conversation, Topic, Turn
from alexandria_li.retrieval.planning.follow_ups import follow_up
from alexandria_li.retrieval.planning.names import (
    FEW_BOOKS,
    books_by_id,
    books_called,
    books_in_scope,
    find_mentions,
    lexicon_of,
    one_of_each_work,
)
from alexandria_li.retrieval.planning.parts import lacks, part_for, spans_of, within
from alexandria_li.retrieval.planning.sides import no_book_by
from alexandria_li.retrieval.planning.typos import corrected, corrections
from alexandria_li.stores.in_calibre import last_read
from alexandria_li.types import Citation

READING = "reading"  # For `up_to`: the place that Calibre's viewer last showed.

_CHARACTERS_KEPT = 2000  # Of a question that follow-ups have made longer and longer.
_TOKENS_FOR_A_PART = 200  # A passage and its header.
_FEWEST_PARTS, _MOST_PARTS = 4, 24


@dataclass(frozen=True)
class Planner:
    """For the next message of a conversation."""

    index: Index
    options: SearchOptions
    sources_of: Callable[[Plan], Sequence[Citation]]  # For an earlier question whose sources were not kept.
    conversation: Conversation = field(default_factory=Conversation)
    last_turn: Turn = field(default_factory=lambda: Turn("", citations=()))

    def after(self, turns: Sequence[Turn]) -> "Planner":
        """The planner after these turns. Those whose results were not kept are read again."""
        planner = self
        for turn in turns:
            planner = replace(planner, conversation=planner._after(turn), last_turn=turn)
        return planner

    def read(self, message: str) -> Intent:
        if limit := bookmarks.bare_number(self.conversation, message):
            return Intent(message, limits=(limit,))
        intent = parse(message, lexicon := lexicon_of(self.index))
        self.index.requests.expect(lambda: likely_searches(self.index, self.options, intent))
        changes = corrections(self.index, message)
        return replace(parse(corrected(message, changes), lexicon), corrections=changes) if changes else intent

    def resolve(self, intent: Intent) -> Plan:
        before, is_a_reply = self.conversation, self.is_a_reply(intent)
        if is_a_reply:  # A bare place is the one that was asked for.
            places = (Limit(place) for ask in intent.asks for place in ask.places)
            intent = replace(intent, asks=(), limits=intent.limits or tuple(places), follows=before.is_unanswered)
        elif (intent.again or intent.opposed == "") and not self._earlier:  # It has nothing to point back to.
            intent = replace(intent, asks=(Ask(intent.message, intent.message),), again=False, opposed=None)
        if self.options.survey_books and len(intent.asks) > 1:  # A survey is one table.
            intent = replace(
                intent, asks=(Ask(intent.message, " ".join(each.topic for each in intent.asks), Kind.WHICH_BOOKS),)
            )
        excluded = self._excluded(intent)
        parts = [] if excluded is None else self._in_chapters(self._parts(intent, excluded))
        marks = bookmarks.after(self.index, self._with_up_to(parts), intent, parts, self._near, is_a_reply=is_a_reply)
        if marks and (marks != before.bookmarks or self.options.up_to):
            parts = [bookmarks.in_the_marked_book(self.index, part, marks[-1]) for part in parts]
        plan = self._bounded(parts, marks, excluded or (), is_news=marks != before.bookmarks)

        leans = intent.follows and not intent.is_reworded
        tried = (each for source in self._sources for each in source["match_ids"]) if intent.again else None
        plan = replace(
            plan,
            question=f"{before.question} {intent.message}".strip() if leans else intent.message,
            corrections=intent.corrections,
            seen=frozenset([*before.seen, *tried] if tried else ()),
            turns_in_bounds=before.turns_in_bounds if plan.limit in (None, before.limit) else 0,
        )
        is_waiting = not all(bound.read for bound in plan.bounds[: len(marks)])
        after = Conversation(
            question=plan.question[-_CHARACTERS_KEPT:] if parts else before.question,
            topics=tuple(Topic.of(part) for part in parts if not part.quotes_a_source) or before.topics,
            bookmarks=marks,
            excluded=tuple(book.id for book in plan.excluded if not book.stretch),
            excluded_works=tuple((book.id, book.title) for book in plan.excluded if book.stretch),
            seen=tuple(sorted(plan.seen)),
            is_waiting=is_waiting,
            is_unanswered=is_waiting and not plan.parts and (bool(parts) or before.is_unanswered),
            limit=plan.limit,
            turns_in_bounds=plan.turns_in_bounds + 1,
        )
        return replace(plan, conversation=after.to_dict())

    def is_a_reply(self, intent: Intent) -> bool:
        return bookmarks.is_a_reply(self.index, self.conversation, intent)

    def with_limits_of(self, plan: Plan) -> "Planner":
        """The planner for another reading of the same message, which must leave this plan's bookmarks as they are."""
        after = Conversation.from_dict(plan.conversation) or self.conversation
        return replace(self, conversation=replace(self.conversation, bookmarks=after.bookmarks))

    @property
    def bounds(self) -> Bounds:
        """What the conversation's spoiler limits hide."""
        return tuple(hiding.bounds_of(self.index, self.conversation.bookmarks).values())

    # The conversation so far

    def _after(self, turn: Turn) -> Conversation:
        def read_again() -> Conversation:
            with collecting():  # What there was to say of it has been said.
                planner = replace(self, options=self.options.model_copy(update={"chapter": None, "up_to": None}))
                return (
                    Conversation.from_dict(planner.resolve(planner.read(turn.question)).conversation) or Conversation()
                )

        key = ("conversation", self.conversation, turn.question, self.options.context_mode)
        return Conversation.from_dict(turn.conversation) or self.index.remembered(key, read_again)

    @cached_property
    def _earlier(self) -> list[Part]:
        return [each.part(self.index) for each in self.conversation.topics]

    @cached_property
    def _sources(self) -> Sequence[Citation]:
        if self.last_turn.citations is not None:
            return self.last_turn.citations
        with collecting():
            return self.sources_of(self._bounded(self._earlier, self.conversation.bookmarks, (), is_news=False))

    def _source(self, number: int | None) -> Citation | None:
        wanted = number or next(iter(self.last_turn.cited), 1)
        return next((each for each in self._sources if each["number"] == wanted), None)

    @property
    def _near(self) -> tuple[BookInfo, ...]:
        """The books that the last question named."""
        return tuple(
            book for part in self._earlier if part.is_named and part.kind is not Kind.CATALOGUE for book in part.books
        )

    def _in_hand(self) -> tuple[BookInfo, ...]:
        """The books that the last question named, or else that of its main source."""
        source = None if self._near or not self._earlier else self._source(None)
        return books_by_id(self.index, [source["book_id"] or ""]) if source else self._near

    # What is asked

    def _excluded(self, intent: Intent) -> tuple[BookInfo, ...] | None:
        """None if something is to be left out and it is not clear what."""
        names = list(intent.excluded)
        if intent.opposed == "" or (intent.opposed and books_called(self.index.unscoped, intent.opposed)):
            names.append(intent.opposed)
        books = hiding.left_out(self.index, names, self._in_hand() if "" in names else ())
        still = self.conversation.left_out(self.index) if intent.follows else ()
        return books and (*books, *still) if names else still

    def _parts(self, intent: Intent, excluded: Sequence[BookInfo]) -> list[Part]:
        index, ids = self.index.bounded((Bound(tuple(excluded)),) if excluded else ()), {book.id for book in excluded}
        earlier = [each.part(index) for each in self.conversation.topics]
        parts = earlier if intent.follows and not intent.asks else []
        near = [book for book in self._near if book.id not in ids] if len(one_of_each_work(self._near)) == 1 else []
        for ask in intent.asks:
            for name in filter(None, (*intent.excluded, intent.opposed)):
                ask = replace(
                    ask, text=" ".join(ask.text.replace(name, "").split()), topic=ask.topic.replace(name, "").strip()
                )
            leans = (parts or earlier) if ask.follows or (excluded and not ask.topic) else ()
            followed = follow_up(index, self.options, ask, leans, self._source) if leans else None
            parts += parts_of(index, self.options, ask, near) if followed is None else followed
        if intent.opposed is not None and parts and not self.options.survey_books:
            parts = [*self._claim(intent.opposed, parts[0], excluded), *parts]
        most = min(max(self.options.max_context_tokens // _TOKENS_FOR_A_PART, _FEWEST_PARTS), _MOST_PARTS)
        if len(parts) > most:
            cause = f"Only the first {most} parts of the question were searched."
            warn(Notice("budget_small", cause, "Ask the others apart, or raise the budget."))
        return parts[:most]

    def _claim(self, name: str, others: Part, excluded: Sequence[BookInfo]) -> list[Part]:
        """The one passage in which the opposed author or character has a say."""
        books = books_called(self.index, name) if name else tuple(excluded)
        text = others.query if books else f"What does {name} say of {others.query}"
        part = part_for(self.index, self.options, text, () if books else find_mentions(self.index, text), given=books)
        if not part.is_named:
            warn(no_book_by(self.index, name))
        return [replace(part, kind=Kind.CLAIM, side=name)] if part.is_named else []

    # What the options add

    def _in_chapters(self, parts: list[Part]) -> list[Part]:
        """The parts within the option `chapter`."""
        return [
            within(part, spans, seeks=seeks_something(part.query, find_mentions(self.index, part.query)))
            if (spans := [self._required(part, name) for name in listed(self.options.chapter)])
            else part
            for part in parts
        ]

    def _with_up_to(self, parts: Sequence[Part]) -> Conversation:
        if not ((up_to := self.options.up_to) and parts):
            return self.conversation
        if isinstance(up_to, str) and up_to.strip().lower() != READING:
            book, limit = self._required(parts[0], up_to).book, Limit(place_of(up_to))
            marks = bookmarks.moved(self.index, self.conversation.bookmarks, [limit], [book], is_a_reply=False)
        else:
            spot = _spot_of(up_to) if isinstance(up_to, dict) else self._reading(parts[0])
            marks = bookmarks.placed(self.index, self.conversation.bookmarks, spot)
        return replace(self.conversation, bookmarks=marks)

    def _reading(self, part: Part) -> tuple[str, int, int]:
        books, entries = self._one_work(part, READING), self.index.catalogue.entries
        for chapter, span in filter(
            None, (last_read(self.index.store, entries[each.id]) for each in books if each.id in entries)
        ):
            return chapter.book.id, chapter.chapter_index, span.end
        raise UsageError(f"Calibre's viewer has kept no place in an EPUB of {books[0].title}. Give a chapter.")

    def _one_work(self, part: Part, needed_by: str) -> tuple[BookInfo, ...]:
        books = part.books if part.is_named else books_in_scope(self.index, FEW_BOOKS)
        if len(one_of_each_work(books)) != 1:
            raise UsageError(f"“{needed_by}” needs one book. Name it in the question, or choose it as a filter.")
        return books

    def _bounded(
        self, parts: Sequence[Part], marks: Sequence[Bookmark], excluded: Sequence[BookInfo], *, is_news: bool
    ) -> Plan:
        hints, voice = self.options.hints, self.options.voice
        parts = [
            replace(each, hints=tuple(dict.fromkeys([*hints, *each.hints])), voice=voice or each.voice)
            for each in parts
        ]
        return hiding.bounded(self.index, parts, marks, excluded, is_news=is_news)

    def _required(self, part: Part, given: str) -> Span:
        """The place that an option names."""
        books = self._one_work(part, (place := place_of(given)).text)
        if span := next(spans_of(self.index, books, place), None):
            return span
        remedy = "Migrate it first." if self.index.is_legacy(books[0]) else "Give a number or a title from its outline."
        raise UsageError(f"{lacks(self.index, books[0], place)}. {remedy}")


def _spot_of(place: Mapping[str, Any]) -> tuple[str, int, int]:
    if any(place.get(key) is None for key in ("book_id", "section_index", "end")):
        raise UsageError("up_to needs a place in a chapter. Give one that `quote` or `concordance` found in a tree.")
    return str(place["book_id"]), int(place["section_index"]), int(place["end"])
