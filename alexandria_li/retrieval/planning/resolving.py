"""`resolve`: from an `Intent` and the `Conversation` so far to a `Plan`, by what the library holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from alexandria_li.arguments import listed
from alexandria_li.errors import UsageError
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, collecting, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.bounds import Bound, Bounds, Span
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.outline import Place, Step
from alexandria_li.retrieval.plan import Kind, Part, Plan
from alexandria_li.retrieval.planning import bookmarks
from alexandria_li.retrieval.planning.anticipation import likely_searches
from alexandria_li.retrieval.planning.asking import parts_of, seeks_something
from alexandria_li.retrieval.planning.conversation import Bookmark, Conversation, Topic, Turn
from alexandria_li.retrieval.planning.follow_ups import follow_up
from alexandria_li.retrieval.planning.intent import Ask, Intent, Limit
from alexandria_li.retrieval.planning.names import (
    FEW_BOOKS,
    books_by_id,
    books_called,
    books_in_scope,
    find_mentions,
    in_scope,
    lexicon_of,
    one_of_each_work,
    without,
)
from alexandria_li.retrieval.planning.parsing import parse
from alexandria_li.retrieval.planning.parts import books_of, lacks, part_for, spans_of, within
from alexandria_li.retrieval.planning.places import find_places, place_of
from alexandria_li.retrieval.planning.sides import no_book_by
from alexandria_li.retrieval.planning.typos import corrected, corrections
from alexandria_li.text.words import words
from alexandria_li.types import Citation

_CHARACTERS_KEPT = 2000  # Of a question that follow-ups have made longer and longer.
_WORDS_IN_A_REPLY = 5
_IN_A_REPLY = frozenset(
    words("I I'm I've it's that's the end of in at on up to through read finished oh ok sorry please")
)
_IN_A_CORRECTION = _IN_A_REPLY | {"make", "no", "oops", "actually", "now", "meant"}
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
        self.index.requests.expect(lambda: likely_searches(self.index, self.options, message))
        if limit := self._bare_number(message):
            return Intent(message, limits=(limit,))
        changes = corrections(self.index, message)
        return replace(parse(corrected(message, changes), lexicon_of(self.index)), corrections=changes)

    def resolve(self, intent: Intent) -> Plan:
        before, is_a_reply = self.conversation, self.is_a_reply(intent)
        if is_a_reply:  # A bare place is the one that was asked for.
            places = (Limit(place) for ask in intent.asks for place in ask.places)
            intent = replace(intent, asks=(), limits=intent.limits or tuple(places), follows=before.is_unanswered)
        elif (intent.again or intent.opposed == "") and not self._earlier:  # It has nothing to point back to.
            intent = replace(intent, asks=(Ask(intent.message, intent.message),), again=False, opposed=None)
        excluded = self._excluded(intent)
        parts = [] if excluded is None else self._in_chapters(self._parts(intent, excluded))
        marks = self._bookmarks(intent, parts, is_a_reply=is_a_reply)
        if marks and (marks != before.bookmarks or self.options.up_to):  # It is about the book just spoken of.
            parts = [self._in_the_marked_book(part, marks[-1]) for part in parts]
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
            excluded=tuple(book.id for book in plan.excluded),
            seen=tuple(sorted(plan.seen)),
            is_waiting=is_waiting,
            is_unanswered=is_waiting and not plan.parts and (bool(parts) or before.is_unanswered),
            limit=plan.limit,
            turns_in_bounds=plan.turns_in_bounds + 1,
        )
        return replace(plan, conversation=after.to_dict())

    def is_a_reply(self, intent: Intent) -> bool:
        """Whether the message only tells the place, or the book, that a bookmark lacks."""
        if not self.conversation.is_waiting or intent.again or intent.is_reworded:
            return False
        mentions, places = find_mentions(self.index, intent.message), find_places(intent.message)
        rest = without(intent.message, mentions)
        for found in places:
            rest = rest.replace(intent.message[found.start : found.end], "")
        return not intent.asks or (bool(mentions or places) and _IN_A_REPLY.issuperset(words(rest)))

    def with_limits_of(self, plan: Plan) -> "Planner":
        """The planner for another reading of the same message, which must leave this plan's bookmarks as they are."""
        after = Conversation.from_dict(plan.conversation) or self.conversation
        return replace(self, conversation=replace(self.conversation, bookmarks=after.bookmarks))

    @property
    def bounds(self) -> Bounds:
        """What the conversation's spoiler limits hide."""
        return tuple(bookmarks.bounds_of(self.index, self.conversation.bookmarks).values())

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

    def _bare_number(self, message: str) -> Limit | None:
        """The limit in "5" or "sorry, make that 6", straight after a limit was set or asked for."""
        before, said = self.conversation, words(message)
        numbers = [each for each in said if each.isdecimal()]
        is_due = before.bookmarks and (before.is_waiting or before.turns_in_bounds == 1)
        if not is_due or len(numbers) != 1 or len(said) > _WORDS_IN_A_REPLY or "?" in message or find_places(message):
            return None
        if not _IN_A_CORRECTION.issuperset({*said} - {*numbers}):  # "Give me 5 examples" is none.
            return None
        *outer, last = place.steps if (place := before.bookmarks[-1].place) else (Step("chapter"),)
        return Limit(Place((*outer, Step(last.unit, numbers[0])), f"{last.unit} {numbers[0]}".strip()))

    # What is asked

    def _excluded(self, intent: Intent) -> tuple[BookInfo, ...] | None:
        """None if something is to be left out and it is not clear what."""
        names = list(intent.excluded)
        if intent.opposed == "" or (intent.opposed and books_called(self.index.unscoped, intent.opposed)):
            names.append(intent.opposed)
        books = bookmarks.left_out(self.index, names, self._in_hand() if "" in names else ())
        still = books_by_id(self.index, self.conversation.excluded) if intent.follows else ()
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
        if intent.opposed is not None and parts:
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

    def _in_chapters(self, parts: list[Part]) -> list[Part]:
        """The parts within the option `chapter`."""
        return [
            within(part, spans, seeks=seeks_something(part.query, find_mentions(self.index, part.query)))
            if (spans := [self._required(part, name) for name in listed(self.options.chapter)])
            else part
            for part in parts
        ]

    # What may not be shown

    def _bookmarks(self, intent: Intent, parts: Sequence[Part], *, is_a_reply: bool) -> tuple[Bookmark, ...]:
        index, marks, limits = self.index, self.conversation.bookmarks, intent.limits
        if self.options.up_to and parts:
            book, limit = self._required(parts[0], self.options.up_to).book, Limit(place_of(self.options.up_to))
            marks = bookmarks.moved(index, marks, [limit], [book], is_a_reply=False)
        if any(part.kind is Kind.CATCH_UP for part in parts):
            limits = limits or (Limit(),)
        if not (limits or intent.lifted is not None or any(not each.title for each in marks)):
            return marks
        named = [book for part in parts if part.is_named and part.kind is not Kind.CLAIM for book in part.books]
        said = books_of(find_mentions(index, intent.message))
        latest = bookmarks.editions(index, marks[-1]) if marks and marks[-1].title else ()
        is_about_the_latest = is_a_reply or self.conversation.turns_in_bounds == 1
        in_hand = (not intent.asks and said) or named or (is_about_the_latest and latest) or self._near or latest
        if intent.lifted is not None:
            return bookmarks.lifted(index, marks, books_called(index.unscoped, intent.lifted) or in_hand)
        likeliest = in_hand or books_by_id(index, [key for part in parts for key in part.book_weights][:1])
        entries = [index.catalogue.entries.get(book.id) for book in likeliest]
        is_vague = intent.limits and not any(each.place for each in limits) and "spoil" not in intent.message.lower()
        if is_vague and entries and all(each and each.is_runbook for each in entries):
            return marks  # Being halfway through a failover spoils nothing.
        return bookmarks.moved(index, marks, limits, in_hand or books_in_scope(index, 1), is_a_reply=is_a_reply)

    def _in_the_marked_book(self, part: Part, mark: Bookmark) -> Part:
        if part.is_named or not mark.title or part.kind in (Kind.CATALOGUE, Kind.WHICH_BOOKS):
            return part
        books = tuple(in_scope(self.index, bookmarks.editions(self.index, mark)))
        return replace(part, books=books, is_named=True) if books else part

    def _bounded(
        self, parts: Sequence[Part], marks: Sequence[Bookmark], excluded: Sequence[BookInfo], *, is_news: bool
    ) -> Plan:
        """The parts within the bookmarks and the exclusions, with a notice of what is hidden for want of a place."""
        options, limits = self.options, bookmarks.bounds_of(self.index, marks)
        label = bookmarks.label_of(limits)
        for mark, bound in limits.items():
            concerns = (not part.books or any(bound.covers(book.id) for book in part.books) for part in parts)
            if not bound.read and (any(concerns) or (is_news and not parts)):
                warn(bookmarks.why_hidden(self.index, mark, bound))
        if is_news and not parts and all(bound.read for bound in limits.values()):
            warn(Notice("limit_changed", f"The spoiler limit is {f'now: {label}' if label else 'lifted'}."))
        bounds = (*limits.values(), *([Bound(tuple(excluded))] if excluded else ()))
        kept = (
            replace(each, hints=tuple(dict.fromkeys([*options.hints, *each.hints])), voice=options.voice or each.voice)
            for part in parts
            if part.books or all(mark.title for mark in marks)
            for each in bookmarks.kept_within(part, tuple(limits.values()) if part.kind is Kind.CLAIM else bounds)
        )
        return Plan("", tuple(kept), bounds=bounds, limit=label, excluded=tuple(excluded))

    def _required(self, part: Part, given: str) -> Span:
        """The place that an option names."""
        place, books = place_of(given), part.books if part.is_named else books_in_scope(self.index, FEW_BOOKS)
        if len(one_of_each_work(books)) != 1:
            raise UsageError(f"“{place.text}” needs one book. Name it in the question, or choose it as a filter.")
        if span := next(spans_of(self.index, books, place), None):
            return span
        remedy = "Migrate it first." if self.index.is_legacy(books[0]) else "Give a number or a title from its outline."
        raise UsageError(f"{lacks(self.index, books[0], place)}. {remedy}")
