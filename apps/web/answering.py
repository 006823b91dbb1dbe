"""The answers that are under way. They belong to the server, so each goes on when its page is reloaded or closed."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from alexandria_li import AlexandriaQueryEngine, Desk, Draft, Turn, UsageError

from ..failures import explain
from .librarian import Librarian
from .preferences import Preferences

EXCLUSIVE_FILTERS = "No book matches all of these filters together. Take one of them out."


class Answering:
    """Its methods are for the server's event loop alone."""

    def __init__(self, librarian: Librarian) -> None:
        self._librarian = librarian
        self._turns: dict[str, Turn] = {}  # By conversation, from when they are added until they are saved.
        self._work: dict[str, asyncio.Task[None]] = {}  # By turn.
        self._drafts: dict[str, Draft] = {}
        self._saving: set[asyncio.Task[None]] = set()
        self.unkept: dict[str, Turn] = {}  # By id. A full disk must not cost the reader an answer.
        self._beginning = asyncio.Lock()

    def under_way(self, conversation: str) -> Turn | None:
        return self._turns.get(conversation)

    async def begin(
        self, desk: Desk, question: str, conversation: str | None, preferences: Preferences, *, is_owner: bool
    ) -> Turn:
        """Add a turn, which fills itself in as its answer arrives."""
        preferences = await asyncio.to_thread(self._checked, preferences)
        async with self._beginning:
            if conversation in self._turns:
                raise UsageError("The last question is still being answered. Wait for that, or stop it.")
            history = await asyncio.to_thread(desk.history, conversation, question.strip())
            turn = Turn(question, filters=[meaning for *_, meaning in preferences.filters])
            await asyncio.to_thread(desk.add, turn, conversation)
            self._turns[turn.conversation_id] = turn
        self._work[turn.id] = asyncio.create_task(self._answer(turn, history, preferences, is_owner))
        self._saving.add(saving := asyncio.create_task(self._save_when_ended(desk, turn)))
        saving.add_done_callback(self._saving.discard)
        return turn

    def stop(self, conversation: str) -> None:
        if turn := self._turns.get(conversation):
            self._work[turn.id].cancel()

    async def stop_all(self) -> None:
        """Return once every answer is kept as far as it came."""
        for conversation in self._turns:
            self.stop(conversation)
        await asyncio.gather(*self._saving)

    def _checked(self, preferences: Preferences) -> Preferences:
        preferences, complaints = self._librarian.checked_filters(preferences)
        if complaints or self._librarian.excludes_every_book(preferences):
            raise UsageError(" ".join(complaints) or EXCLUSIVE_FILTERS)
        return preferences

    async def _answer(
        self, turn: Turn, history: Sequence[dict[str, Any]], preferences: Preferences, is_owner: bool
    ) -> None:
        library = self._librarian.library

        def make_engine() -> AlexandriaQueryEngine:  # May load the embedder, so not on the event loop.
            llm = library.load_llm(preferences.model.strip() or None, preferences.temperature)
            scope = self._librarian.scope(preferences)
            return library.as_query_engine(llm, highlights=is_owner, **scope, **preferences.search_options())

        try:
            engine = await asyncio.to_thread(make_engine)
            draft = await engine.adraft(turn.question, history, on_step=turn.steps.append)
            turn.result, self._drafts[turn.id] = draft.result, draft
            async for piece in engine.astream(draft):
                turn.answer += piece
            turn.error = draft.result.error
        except Exception as error:
            turn.error = explain(error)

    async def _save_when_ended(self, desk: Desk, turn: Turn) -> None:
        """A task apart from the answer's, so that no Stop can cut the saving short."""
        work = self._work[turn.id]
        await asyncio.wait([work])
        turn.state = "stopped" if work.cancelled() else "finished"
        if work.cancelled() and turn.result:  # The engine's thread may be halfway through checking the original.
            turn.result = replace(turn.result, answer=None)
        draft = self._drafts.pop(turn.id, None)
        try:
            await asyncio.to_thread(desk.save, turn, draft.bounds if draft else ())
        except Exception as error:
            turn.error = f"This answer could not be kept. {explain(error)}"
            self.unkept[turn.id] = turn
        finally:
            del self._turns[turn.conversation_id], self._work[turn.id]
