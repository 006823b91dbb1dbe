"""One person's questions and answers."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from llama_index.core.llms import ChatMessage

from alexandria_li import AlexandriaQueryEngine, Library, RAGResult

from .failures import explain
from .preferences import Preferences


@dataclass
class Turn:
    question: str
    preferences: Preferences
    result: RAGResult | None = None
    answer: str = ""  # As far as it has come.
    error: str | None = None
    task: asyncio.Task[None] | None = field(default=None, repr=False)

    @property
    def is_running(self) -> bool:
        return self.task is not None and not self.task.done()

    @property
    def was_stopped(self) -> bool:
        return self.task is not None and self.task.cancelled()

    def stop(self) -> None:
        if self.task:
            self.task.cancel()

    async def take(self, library: Library, history: Sequence[ChatMessage]) -> None:
        def make_engine() -> AlexandriaQueryEngine:  # May load the embedder, so not on the event loop.
            llm = library.load_llm(self.preferences.model.strip() or None, self.preferences.temperature)
            return library.as_query_engine(llm, **self.preferences.search_options())

        try:
            engine = await asyncio.to_thread(make_engine)
            draft = await engine.adraft(self.question, history)
            self.result = draft.result
            async for piece in engine.astream(draft):
                self.answer += piece
            self.error = draft.result.error
        except Exception as error:
            self.error = explain(error)


@dataclass
class Conversation:
    turns: list[Turn] = field(default_factory=list)
    show_hierarchy: bool = True  # It can be switched while a search is under way.

    @property
    def is_running(self) -> bool:
        return bool(self.turns) and self.turns[-1].is_running

    def ask(self, library: Library, question: str, preferences: Preferences) -> Turn:
        """Begin a turn, which fills itself in as the answer arrives."""
        self.stop()
        self.show_hierarchy = preferences.show_hierarchy
        turn = Turn(question, preferences)
        turn.task = asyncio.create_task(turn.take(library, self._history()))
        self.turns.append(turn)
        return turn

    def stop(self) -> None:
        if self.turns:
            self.turns[-1].stop()

    def _history(self) -> list[ChatMessage]:
        return [
            ChatMessage(role=role, content=text)
            for turn in self.turns
            if turn.result is not None
            for role, text in (("user", turn.question), ("assistant", turn.answer or "(No answer.)"))
        ]
