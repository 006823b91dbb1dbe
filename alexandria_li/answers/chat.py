"""`AlexandriaChatEngine`: the query engine with a memory."""

from collections.abc import AsyncGenerator, Generator

from llama_index.core.chat_engine.types import AgentChatResponse, BaseChatEngine, StreamingAgentChatResponse
from llama_index.core.llms import ChatMessage, ChatResponse, MessageRole
from llama_index.core.tools import ToolOutput

from alexandria_li.answers.engine import AlexandriaQueryEngine, Draft
from alexandria_li.answers.prompts import History, as_messages
from alexandria_li.answers.result import RAGResult


class AlexandriaChatEngine(BaseChatEngine):
    """A conversation in which a follow-up keeps its book and its sources. `last_result` is the latest turn's.

    Args:
        query_engine: The engine that takes each turn.
        chat_history: The conversation so far: `ChatMessage`s, or dicts of `role` and `content`.
    """

    def __init__(self, query_engine: AlexandriaQueryEngine, chat_history: History = ()) -> None:
        self._engine = query_engine
        self._history = as_messages(chat_history)
        self._results: dict[int, RAGResult] = {}  # By the place of their answer in the history.
        self.last_result: RAGResult | None = None

    @property
    def chat_history(self) -> list[ChatMessage]:
        return list(self._history)

    def reset(self) -> None:
        self._history, self._results, self.last_result = [], {}, None

    def chat(self, message: str, chat_history: History = None) -> AgentChatResponse:
        draft = self._engine.draft(message, self._adopt(chat_history))
        return self._respond(message, self._engine.answer(draft))

    async def achat(self, message: str, chat_history: History = None) -> AgentChatResponse:
        draft = await self._engine.adraft(message, self._adopt(chat_history))
        return self._respond(message, await self._engine.aanswer(draft))

    def stream_chat(self, message: str, chat_history: History = None) -> StreamingAgentChatResponse:
        draft = self._engine.draft(message, self._adopt(chat_history))
        self.last_result = draft.result

        def pieces() -> Generator[ChatResponse, None, None]:
            text = ""
            try:
                for piece in self._engine.stream_text(draft):
                    yield _so_far(text := text + piece, piece)
            finally:  # A message whose answer is abandoned may still have set a spoiler limit.
                self._remember(message, draft)

        return StreamingAgentChatResponse(
            chat_stream=pieces(),
            sources=_sources(draft),
            source_nodes=draft.nodes,
            is_writing_to_memory=False,
        )

    async def astream_chat(self, message: str, chat_history: History = None) -> StreamingAgentChatResponse:
        draft = await self._engine.adraft(message, self._adopt(chat_history))
        self.last_result = draft.result

        async def pieces() -> AsyncGenerator[ChatResponse, None]:
            text = ""
            try:
                async for piece in self._engine.astream_text(draft):
                    yield _so_far(text := text + piece, piece)
            finally:
                self._remember(message, draft)

        return StreamingAgentChatResponse(
            achat_stream=pieces(),
            sources=_sources(draft),
            source_nodes=draft.nodes,
            is_writing_to_memory=False,
        )

    def _adopt(self, chat_history: History) -> list[ChatMessage]:
        """The history, in which each of our own answers carries its result, for follow-ups to read on from."""
        if chat_history is not None and (given := as_messages(chat_history)) != self._history:
            self._history, self._results = given, {}
        return [
            message.model_copy(update={"additional_kwargs": {"result": self._results[at]}})
            if at in self._results
            else message
            for at, message in enumerate(self._history)
        ]

    def _respond(self, message: str, draft: Draft) -> AgentChatResponse:
        self._remember(message, draft)
        return AgentChatResponse(draft.text, _sources(draft), draft.nodes, metadata={"result": draft.result})

    def _remember(self, message: str, draft: Draft) -> None:
        self.last_result = draft.result
        self._results[len(self._history) + 1] = draft.result
        self._history += [
            ChatMessage(role=MessageRole.USER, content=message),
            ChatMessage(role=MessageRole.ASSISTANT, content=draft.text),
        ]


def _so_far(text: str, piece: str) -> ChatResponse:
    return ChatResponse(message=ChatMessage(role=MessageRole.ASSISTANT, content=text), delta=piece)


def _sources(draft: Draft) -> list[ToolOutput]:
    result = draft.result
    return [
        ToolOutput(
            tool_name="alexandria",
            content=result.context,
            raw_input={"query": result.query},
            raw_output=result,
            is_error=result.error is not None,
        )
    ]
