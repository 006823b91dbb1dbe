"""A language model that is asked nothing twice."""

import json
import time
from collections.abc import Sequence
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import (
    LLM,
    ChatMessage,
    ChatResponse,
    CompletionResponse,
    CompletionResponseGen,
    CustomLLM,
    LLMMetadata,
)
from pydantic import Field

from alexandria_li.models.completion import MAX_ATTEMPTS, complete
from eval.harness.cache import Cache, digest


class CachedLLM(CustomLLM):
    """Keeps each whole reply on disk. A failure is not kept, so the next run asks again."""

    llm: LLM = Field(exclude=True)
    cache: Cache = Field(exclude=True)
    seconds_saved: float = Field(default=0, description="What the replies from the cache first took.")
    max_retries: int = Field(default=MAX_ATTEMPTS - 1, description="Tells callers not to retry as well.")
    callback_manager: CallbackManager = Field(default_factory=lambda: CallbackManager([]), exclude=True)

    @property
    def metadata(self) -> LLMMetadata:
        return self.llm.metadata

    def chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        model, temperature = self.metadata, getattr(self.llm, "temperature", None)
        key = digest(model.model_name, model.num_output, temperature, [(m.role, m.content) for m in messages])
        if stored := self.cache.get(key):
            text, seconds = json.loads(stored)
            self.seconds_saved += seconds
        else:
            started = time.perf_counter()
            text = complete(self.llm, messages).text
            self.cache.update({key: json.dumps([text, time.perf_counter() - started]).encode()})
        return ChatResponse(message=ChatMessage(role="assistant", content=text))

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return CompletionResponse(text=self.chat([ChatMessage(content=prompt)]).message.content or "")

    def stream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponseGen:
        text = self.complete(prompt).text
        yield CompletionResponse(text=text, delta=text)
