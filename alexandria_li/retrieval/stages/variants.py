"""Retrievers that wrap another, and also search for what a language model makes of the question."""

import asyncio
from abc import abstractmethod
from typing import ClassVar

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.schema import NodeWithScore, QueryBundle

from alexandria_li.errors import LLMError, UsageError
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.models import completion
from alexandria_li.notices import skip
from alexandria_li.retrieval.stages.replies import listed_items
from alexandria_li.retrieval.stages.scores import fuse


class VariantRetriever(BaseRetriever):
    """Fuses the question's matches with those of `count` variants, which one call to the model writes.

    A question that finds nothing by itself gets no variants: they could only lead away from it.
    """

    title: ClassVar[str]
    prompt: ClassVar[str]

    def __init__(
        self,
        retriever: BaseRetriever,
        llm: LLM,
        *,
        count: int = 3,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        if count < 1:
            raise UsageError(f"count cannot be {count!r}: it should be at least 1.")
        super().__init__(callback_manager=callback_manager or CallbackManager([]))
        self.retriever, self.llm, self.count = retriever, llm, count
        # When one of these wraps another, a variant must not get variants of its own.
        self._innermost: BaseRetriever = retriever._innermost if isinstance(retriever, VariantRetriever) else retriever

    @abstractmethod
    def _query_for(self, question: str, variant: str) -> QueryBundle: ...

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        if not (own := self.retriever.retrieve(query_bundle)):
            return []
        question = query_bundle.query_str
        try:
            reply = completion.complete(self.llm, self._messages(question))
            return fuse(own, [self._innermost.retrieve(each) for each in self._queries(question, reply.text)])
        except Exception as error:
            skip(self.title, error)
            return own

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        if not (own := await self.retriever.aretrieve(query_bundle)):
            return []
        question = query_bundle.query_str
        try:
            reply = await completion.acomplete(self.llm, self._messages(question))
            searches = map(self._innermost.aretrieve, self._queries(question, reply.text))
            return fuse(own, await asyncio.gather(*searches))
        except Exception as error:
            skip(self.title, error)
            return own

    def _messages(self, question: str) -> list[ChatMessage]:
        return [ChatMessage(content=self.prompt.format(count=self.count, question=question))]

    def _queries(self, question: str, reply: str) -> list[QueryBundle]:
        variants = [each for each in listed_items(reply) if each.casefold() != question.casefold()]
        if not variants:
            raise LLMError("The model wrote nothing new to search for. If that happens often, choose another.")
        return [self._query_for(question, each[:MAX_QUESTION_CHARACTERS]) for each in variants[: self.count]]


class MultiQueryRetriever(VariantRetriever):
    """Also searches for rewordings of the question."""

    title = "Multi-query search"
    prompt = """\
Reword this question in {count} different ways, for a search through books. Keep its names and its language, \
and use other words that a book might use for the rest. Write one on each line, and nothing else.

Question: {question}"""

    def _query_for(self, question: str, variant: str) -> QueryBundle:
        return QueryBundle(variant)


class MultiHyDERetriever(VariantRetriever):
    """Also searches near passages that the model imagines. They never reach the context."""

    title = "HyDE search"
    prompt = """\
Write {count} different short passages from a book that answer this question, in the question's language. \
Each is two sentences long. If you do not know the answer, guess. Write one on each line, and nothing else.

Question: {question}"""

    def _query_for(self, question: str, variant: str) -> QueryBundle:
        # Only the meaning is searched for. The keywords stay the question's, since the model's may be invented.
        return QueryBundle(question, custom_embedding_strs=[variant, question])
