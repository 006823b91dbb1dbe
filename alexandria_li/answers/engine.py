"""`AlexandriaQueryEngine`: a search, then exactly one call to the language model."""

import asyncio
from collections.abc import AsyncGenerator, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.base.response.schema import (
    RESPONSE_TYPE,
    AsyncStreamingResponse,
    Response,
    StreamingResponse,
)
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from alexandria_li.answers.checks import check_answer
from alexandria_li.answers.prompts import History, as_messages, build_messages, recent_history, room_for_context
from alexandria_li.answers.result import RAGResult, result_of
from alexandria_li.errors import LLMError, UsageError
from alexandria_li.models import completion
from alexandria_li.models.completion import Reply
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.tokens import Tokenizer
from alexandria_li.options import SearchOptions, check_question
from alexandria_li.retrieval.expander import citation_nodes
from alexandria_li.retrieval.search import Searcher
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.opening import as_library_store

CUT_ANSWER = "The answer stopped at its length limit. Raise ALEXANDRIA_LLM_MAX_TOKENS for longer answers."
_LEAST_USEFUL_CONTEXT = 100


@dataclass
class Draft:
    """A finished search, and the prompt that would turn it into an answer, if one is due."""

    result: RAGResult
    nodes: list[NodeWithScore]
    messages: list[ChatMessage] | None = None

    @property
    def text(self) -> str:
        """What to say: the answer, the failure, the cited passages if there is no model, or why there are none."""
        result = self.result
        return result.answer or result.error or result.context or " ".join(result.warnings)


class AlexandriaQueryEngine(BaseQueryEngine):
    """With `llm=None` it responds with the cited passages. `options` are those of `Library.search`.

    `similarity_top_k` is LlamaIndex's name for `limit`. A response's `metadata["result"]` is the `RAGResult`.
    """

    def __init__(
        self,
        vector_store: BasePydanticVectorStore,
        embed_model: BaseEmbedding | None = None,
        llm: LLM | None = None,
        *,
        streaming: bool = False,
        similarity_top_k: int | None = None,
        node_postprocessors: Sequence[BaseNodePostprocessor] = (),
        tokenizer: Tokenizer | None = None,
        settings: AlexandriaSettings | None = None,
        callback_manager: CallbackManager | None = None,
        **options: Any,
    ) -> None:
        super().__init__(callback_manager or CallbackManager([]))
        if isinstance(llm, str):
            raise UsageError(f"llm cannot be a name. Pass a LlamaIndex LLM, such as library.load_llm({llm!r}).")
        self.llm, self.streaming = llm, streaming
        self._settings = settings or AlexandriaSettings()
        self.options = SearchOptions.resolve(self._settings, **{"limit": similarity_top_k, **options})
        self._searcher = Searcher(
            as_library_store(vector_store),
            embed_model or OnnxEmbedding(),
            self._llm_for,
            self._settings.hierarchy_parent_max_tokens,
            node_postprocessors,
            tokenizer,
        )

    def search(self, question: str) -> RAGResult:
        return self._search(check_question(question), self.options).result

    async def asearch(self, question: str) -> RAGResult:
        return await asyncio.to_thread(self.search, question)

    def ask(self, question: str, history: History = ()) -> RAGResult:
        return self.answer(self.draft(question, history)).result

    async def aask(self, question: str, history: History = ()) -> RAGResult:
        return (await self.aanswer(await self.adraft(question, history))).result

    def draft(self, question: str, history: History = ()) -> Draft:
        """Search, within what the model's window can take. Pass the draft to `answer` or `stream`."""
        question, earlier = check_question(question), as_messages(history)
        wanted = question
        if self.llm is None:
            return self._search(wanted, self.options)

        earlier = recent_history(earlier, self.llm)
        room, budget = room_for_context(self.llm, question, earlier), self.options.max_context_tokens
        fits = room >= min(budget, _LEAST_USEFUL_CONTEXT)
        options = self.options.model_copy(update={"max_context_tokens": min(room, budget) if fits else budget})
        draft = self._search(wanted, options)
        if not draft.result.context:
            return draft
        window = f"The model's window of {self.llm.metadata.context_window:,} tokens"
        if not fits:
            draft.result.error = f"{window} leaves no room for sources. Shorten the question, or use another model."
            return draft
        if room < budget:
            draft.result.warnings.append(f"{window} leaves room for {room:,} tokens of context, not {budget:,}.")
        draft.messages = build_messages(question, draft.result.context, earlier)
        return draft

    async def adraft(self, question: str, history: History = ()) -> Draft:
        return await asyncio.to_thread(self.draft, question, history)

    def answer(self, draft: Draft) -> Draft:
        if self.llm and draft.messages:
            try:
                self._accept(draft.result, completion.complete(self.llm, draft.messages))
            except LLMError as error:
                draft.result.error = str(error)
        return draft

    async def aanswer(self, draft: Draft) -> Draft:
        if self.llm and draft.messages:
            try:
                reply = await completion.acomplete(self.llm, draft.messages)
                await asyncio.to_thread(self._accept, draft.result, reply)
            except LLMError as error:
                draft.result.error = str(error)
        return draft

    def stream(self, draft: Draft) -> Generator[str, None, None]:
        """The answer in pieces. When they end, the draft's result has its `answer` or its `error`."""
        if self.llm and draft.messages:
            reply = Reply()
            try:
                yield from completion.stream(self.llm, draft.messages, reply)
                self._accept(draft.result, reply)
            except LLMError as error:
                draft.result.error = str(error)

    async def astream(self, draft: Draft) -> AsyncGenerator[str, None]:
        if self.llm and draft.messages:
            reply = Reply()
            try:
                async for piece in completion.astream(self.llm, draft.messages, reply):
                    yield piece
                await asyncio.to_thread(self._accept, draft.result, reply)
            except LLMError as error:
                draft.result.error = str(error)

    def stream_text(self, draft: Draft) -> Generator[str, None, None]:
        """As `stream`, for callers that see only text: it also says what went wrong, or what was found."""
        lead = ""
        for piece in self.stream(draft):
            lead = "\n\n"
            yield piece
        if draft.result.answer is None:
            yield lead + draft.text

    async def astream_text(self, draft: Draft) -> AsyncGenerator[str, None]:
        lead = ""
        async for piece in self.astream(draft):
            lead = "\n\n"
            yield piece
        if draft.result.answer is None:
            yield lead + draft.text

    def _search(self, question: str, options: SearchOptions) -> Draft:
        outcome = self._searcher.search(QueryBundle(question), options)
        return Draft(result_of(outcome, options), citation_nodes(outcome.expansion))

    def _accept(self, result: RAGResult, reply: Reply) -> None:
        result.answer = reply.text.strip()
        if reply.hit_length_limit:
            result.warnings.append(CUT_ANSWER)
        check_answer(result, self._searcher.store)

    def _llm_for(self, model: str | None) -> LLM | None:
        if model is None:
            return self.llm
        from alexandria_li.models.llm import load_llm

        return load_llm(self._settings, model=model, temperature=0)

    def _query(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        draft = self.draft(query_bundle.query_str)
        if self.streaming:
            return StreamingResponse(self.stream_text(draft), draft.nodes, {"result": draft.result})
        return Response(self.answer(draft).text, draft.nodes, {"result": draft.result})

    async def _aquery(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        draft = await self.adraft(query_bundle.query_str)
        if self.streaming:
            return AsyncStreamingResponse(self.astream_text(draft), draft.nodes, {"result": draft.result})
        return Response((await self.aanswer(draft)).text, draft.nodes, {"result": draft.result})

    def retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self._search(check_question(query_bundle.query_str), self.options).nodes

    def _get_prompt_modules(self) -> dict[str, Any]:
        return {}
