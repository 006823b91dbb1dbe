"""Hints that a language model writes: rewordings of the question, and answers that it imagines."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.schema import NodeWithScore, QueryBundle

from alexandria_li.errors import LLMError, UsageError
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.models import completion
from alexandria_li.notices import skip
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.stages.scores import fuse

# The language model for a stage: the named one, or for None the one that answers. None if there is none.
LLMFor = Callable[[str | None], LLM | None]

NO_LLM = "It needs a language model: set OPENROUTER_API_KEY, or ALEXANDRIA_LLM_BASE_URL for a local one."

_DECORATION = re.compile(
    r"^\W*(?:(?:line|passage|question|query) ?\d*\W*:|\d+[.)]\s)?[\s*\"“]*|[\s*\"”]+$", re.IGNORECASE
)


def listed_items(reply: str) -> list[str]:
    """The reply's distinct lines, without their numbers, bullets and quotation marks, or a lead-in."""
    lines = (_DECORATION.sub("", line) for line in reply.splitlines())
    return list(dict.fromkeys(line for line in lines if line and not line.endswith((":", "："))))


class VariantRetriever(BaseRetriever):
    """Also searches for `count` variants of the question, which one call to the model writes.

    A `HierarchicalRetriever` takes them as hints. Any other retriever is asked for each, and the matches are fused.

    Args:
        retriever: The retriever to search with.
        llm: The model that writes the variants.
        count: How many it writes.
        callback_manager: Gets LlamaIndex's events.
    """

    title: ClassVar[str]
    prompt: ClassVar[str]
    takes_hints = True  # As a query's `custom_embedding_strs`.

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

    @classmethod
    def variants(cls, llm: LLM, question: str, count: int = 3) -> list[str]:
        """What the model writes. If it fails, there is a warning and no variants."""
        try:
            reply = completion.complete(llm, [ChatMessage(content=cls.prompt.format(count=count, question=question))])
        except LLMError as error:
            skip(cls.title, error)
            return []
        variants = [each for each in listed_items(reply.text) if each.casefold() != question.casefold()]
        if not variants:
            skip(cls.title, "The model wrote nothing new to search for. If that happens often, choose another.")
        return [each[:MAX_QUESTION_CHARACTERS] for each in variants[:count]]

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        if not (own := self.retriever.retrieve(query_bundle)):
            return []
        question = query_bundle.query_str
        hints = [*(query_bundle.custom_embedding_strs or ()), *self.variants(self.llm, question, self.count)]
        if getattr(self.retriever, "takes_hints", False):
            return self.retriever.retrieve(replace(query_bundle, custom_embedding_strs=hints or None))
        queries = (QueryBundle(hint, custom_embedding_strs=[hint, question]) for hint in hints)
        return fuse(own, [self.retriever.retrieve(each) for each in queries])

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


class MultiQueryRetriever(VariantRetriever):
    """Also searches for rewordings of the question."""

    title = "Multi-query search"
    prompt = """\
Reword this question in {count} different ways, for a search through books. Keep its names and its language, \
and use other words that a book might use for the rest. Write one on each line, and nothing else.

Question: {question}"""


class MultiHyDERetriever(VariantRetriever):
    """Also searches near passages that the model imagines. They never reach the context."""

    title = "HyDE search"
    prompt = """\
Write {count} different short passages from a book that answer this question, in the question's language. \
Each is two sentences long. If you do not know the answer, guess. Write one on each line, and nothing else.

Question: {question}"""


def imagined_hints(question: str, options: SearchOptions, llm_for: LLMFor) -> list[str]:
    """The hints that the options `multi_query` and `hyde` ask for."""
    hints = []
    for is_on, stage in ((options.multi_query, MultiQueryRetriever), (options.hyde, MultiHyDERetriever)):
        if is_on and (llm := llm_for(None)):
            hints += stage.variants(llm, question)
        elif is_on:
            skip(stage.title, NO_LLM)
    return hints
