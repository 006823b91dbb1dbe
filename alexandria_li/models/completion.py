"""One call to any LlamaIndex LLM, which ends in a whole reply or in an `LLMError` with a remedy."""

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event
from typing import Any

from llama_index.core.llms import LLM, ChatMessage, ChatResponse
from tenacity import AsyncRetrying, RetryCallState, Retrying, stop_after_attempt

from alexandria_li.errors import LLMError
from alexandria_li.models.spending import NO_KEY, current_allowance, dollars
from alexandria_li.models.thinking import ThinkingFilter, without_unopened_thinking
from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.usage import current_usage, listed_cost
from alexandria_li.notices import Notice, warn
from alexandria_li.text.words import counted

MAX_ATTEMPTS = 3
_FIRST_WAIT_SECONDS = 0.5
_MAX_WAIT_SECONDS = 30.0
_SMALLEST_WINDOW = 256  # A smaller count of tokens is a cache's remainder, and no window.
_CHARACTERS_PER_TOKEN = 4
_LEAST_SHARE_READ = 0.8  # In English, no tokenizer needs so many fewer tokens than ours.
_REMEDIES = {
    400: "Check the model's name, and that ALEXANDRIA_LLM_CONTEXT_WINDOW is not above its real window.",
    401: "Check OPENROUTER_API_KEY, or ALEXANDRIA_LLM_API_KEY for another server.",
    402: "Add credit to the account, or choose a cheaper model with ALEXANDRIA_LLM_MODEL.",
    403: "The provider refused this request. Reword it, or choose another model with ALEXANDRIA_LLM_MODEL.",
    404: "Check ALEXANDRIA_LLM_MODEL and ALEXANDRIA_LLM_BASE_URL.",
    429: "Wait a little, then ask again.",
}
_NO_PROVIDER = (
    "Each provider of this model may keep or train on what it is sent, or is barred by your OpenRouter account's "
    "privacy settings, so none was asked. Choose another model with ALEXANDRIA_LLM_MODEL, "
    "or allow that with ALEXANDRIA_LLM_DATA_COLLECTION=allow and in the account."
)
_DEFAULT_REMEDY = "Ask again, or choose another model with ALEXANDRIA_LLM_MODEL."

_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)


@dataclass
class Reply:
    text: str = ""
    finish_reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None  # Dollars, where the server reports it.
    warning: Notice | None = None  # That the server did not read all of the prompt.

    @property
    def hit_length_limit(self) -> bool:
        return self.finish_reason == "length"


@contextmanager
def cancellable() -> Iterator[None]:
    """If the task is cancelled inside it, the threads that it leaves running begin no further call."""
    token = _cancelled.set(event := Event())
    try:
        yield
    except asyncio.CancelledError:
        event.set()
        raise
    finally:
        _cancelled.reset(token)


def complete(llm: LLM, messages: Sequence[ChatMessage], into: Reply | None = None) -> Reply:
    """The whole reply. A caller who has it gathered `into` its own also sees to its usage and its warning."""

    def call() -> Reply:
        with _explained(llm):
            return _whole_reply(llm, messages, llm.chat(messages), into)

    return Retrying(**_retry_policy(llm))(call)


async def acomplete(llm: LLM, messages: Sequence[ChatMessage], into: Reply | None = None) -> Reply:
    async def call() -> Reply:
        with _explained(llm):
            return _whole_reply(llm, messages, await llm.achat(messages), into)

    return await AsyncRetrying(**_retry_policy(llm))(call)


def stream(llm: LLM, messages: Sequence[ChatMessage], reply: Reply) -> Iterator[str]:
    """Yield the reply's pieces while gathering them in `reply`."""
    for attempt in Retrying(**_retry_policy(llm, reply)):
        with attempt, _explained(llm):
            must_finish, reply.finish_reason, thinking = False, None, ThinkingFilter(_model_of(llm))
            for chunk in llm.stream_chat(messages):
                must_finish |= _absorb(reply, chunk, piece := thinking.feed(chunk.delta or ""))
                if piece:
                    yield piece
            if rest := thinking.rest():
                reply.text += rest
                yield rest
            _finish(llm, messages, reply)
            _check(reply, must_finish)


async def astream(llm: LLM, messages: Sequence[ChatMessage], reply: Reply) -> AsyncIterator[str]:
    async for attempt in AsyncRetrying(**_retry_policy(llm, reply)):
        with attempt, _explained(llm):
            must_finish, reply.finish_reason, thinking = False, None, ThinkingFilter(_model_of(llm))
            async for chunk in await llm.astream_chat(messages):
                must_finish |= _absorb(reply, chunk, piece := thinking.feed(chunk.delta or ""))
                if piece:
                    yield piece
            if rest := thinking.rest():
                reply.text += rest
                yield rest
            _finish(llm, messages, reply)
            _check(reply, must_finish)


def _whole_reply(llm: LLM, messages: Sequence[ChatMessage], response: ChatResponse, into: Reply | None) -> Reply:
    reply = into or Reply()
    reply.text, reply.finish_reason = "", None
    _absorb(reply, response, ThinkingFilter().feed(response.message.content or ""))
    _finish(llm, messages, reply)
    if into is None and (usage := current_usage()):
        usage.add(llm, reply.prompt_tokens, reply.completion_tokens, reply.cost)
    _check(reply, must_finish=False)
    if into is None and reply.warning:
        warn(reply.warning)
    return reply


def _finish(llm: LLM, messages: Sequence[ChatMessage], reply: Reply) -> None:
    """Drop leaked reasoning, notice a cut prompt, count the tokens that the server did not, and charge the run."""
    reply.text = without_unopened_thinking(reply.text, _model_of(llm))
    sent = sum(count_tokens(message.content or "") for message in messages)
    # Other scripts may take a third of our tokens in a model's own tokenizer, so text is also weighed by its length.
    least = min(sent, sum(len(message.content or "") for message in messages) / _CHARACTERS_PER_TOKEN)
    if _SMALLEST_WINDOW <= reply.prompt_tokens < _LEAST_SHARE_READ * least:
        reply.warning = Notice(
            "model_limit",
            f"The model's server read only {reply.prompt_tokens:,} of the prompt's {sent:,} tokens, so the model "
            "missed its instructions or some sources.",
            "Raise the server's window (for Ollama, OLLAMA_CONTEXT_LENGTH), "
            f"or set ALEXANDRIA_LLM_CONTEXT_WINDOW={reply.prompt_tokens}.",
        )
    reply.prompt_tokens = reply.prompt_tokens or sent
    reply.completion_tokens = reply.completion_tokens or count_tokens(reply.text)
    if allowance := current_allowance():
        cost = listed_cost(llm, reply.prompt_tokens, reply.completion_tokens) if reply.cost is None else reply.cost
        allowance.charge(dollars(llm, cost, reply.prompt_tokens + reply.completion_tokens))


def _model_of(llm: LLM) -> str:
    return str(getattr(llm, "model", ""))


def _absorb(reply: Reply, response: ChatResponse, text: str) -> bool:
    """Add a response to `reply`, and say whether it is in OpenAI's form, which promises a finish reason."""
    reply.text += text
    if usage := getattr(response.raw, "usage", None):
        reply.prompt_tokens = getattr(usage, "prompt_tokens", 0) or 0
        reply.completion_tokens = getattr(usage, "completion_tokens", 0) or 0
        reply.cost = getattr(usage, "cost", None)
    choices = getattr(response.raw, "choices", None)
    if choices:
        reply.finish_reason = choices[0].finish_reason or reply.finish_reason
    return choices is not None


def _check(reply: Reply, must_finish: bool) -> None:
    if reply.finish_reason == "content_filter":
        raise LLMError(f"The provider's content filter stopped the reply. {_REMEDIES[403]}")
    if reply.finish_reason == "error" or (must_finish and reply.finish_reason is None):
        raise LLMError(f"The model's reply broke off before its end. {_DEFAULT_REMEDY}", retryable=True)
    if not reply.text.strip() and reply.hit_length_limit:
        raise LLMError(
            "The model used all its tokens before it replied. "
            "Raise ALEXANDRIA_LLM_MAX_TOKENS, or lower ALEXANDRIA_LLM_REASONING_EFFORT."
        )
    if not reply.text.strip():
        raise LLMError(f"The model's reply was empty. {_DEFAULT_REMEDY}", retryable=True)


def _retry_policy(llm: LLM, shown: Reply | None = None) -> dict[str, Any]:
    def should_retry(state: RetryCallState) -> bool:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, LLMError) or (shown and shown.text):
            return False  # Text that the reader has seen cannot be taken back.
        return error.retryable and (error.retry_after or 0) <= _MAX_WAIT_SECONDS

    def wait(state: RetryCallState) -> float:
        asked: float | None = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
        return _FIRST_WAIT_SECONDS * 2.0 ** (state.attempt_number - 1) if asked is None else asked

    retries_by_itself = bool(getattr(llm, "max_retries", 0))
    attempts = 1 if retries_by_itself else MAX_ATTEMPTS
    return {"retry": should_retry, "wait": wait, "stop": stop_after_attempt(attempts), "reraise": True}


@contextmanager
def _explained(llm: LLM) -> Iterator[None]:
    """Around one attempt, which does not begin if the run has been cancelled or has spent its allowance."""
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise LLMError("The question was cancelled.")
    if allowance := current_allowance():
        allowance.check()
    try:
        yield
    except LLMError:
        raise
    except Exception as error:
        # The cause is dropped because some servers repeat the key in their message.
        raise _explain(error, llm) from None


def _explain(error: Exception, llm: LLM) -> LLMError:
    import httpx
    import openai

    if isinstance(error, openai.APITimeoutError | httpx.TimeoutException):  # A stream raises the second.
        return LLMError("The model did not finish its reply in time. Ask again, or raise ALEXANDRIA_LLM_TIMEOUT.")
    if isinstance(error, openai.APIConnectionError):
        url = error.request.url
        return LLMError(
            f"The model's server at {url.netloc.decode()} cannot be reached. "
            "Check your connection and ALEXANDRIA_LLM_BASE_URL.",
            retryable=True,
        )
    body = getattr(error, "body", None)
    details = body if isinstance(body, dict) else {}
    metadata = given if isinstance(given := details.get("metadata"), dict) else {}
    raw = metadata.get("raw")  # The provider's own message.
    message = " ".join(f"{details.get('message') or error}{f' ({raw})' if raw else ''}".split()) or type(error).__name__
    if len(key := str(getattr(llm, "api_key", None) or "")) > len(NO_KEY):
        message = message.replace(key, "[key]")
    message = message[:300].rstrip(".")
    status = getattr(error, "status_code", None) or details.get("code")
    if not isinstance(status, int):
        return LLMError(f"The model failed: {message}. {_DEFAULT_REMEDY}")
    if status in (404, 503) and "data policy" in message:
        return LLMError(_NO_PROVIDER)
    headers = getattr(getattr(error, "response", None), "headers", {})
    retry_after, remedy = _retry_after(headers), _REMEDIES.get(status, _DEFAULT_REMEDY)
    if status == 400 and re.search("thinking|reasoning", message, re.IGNORECASE):
        remedy = "Change ALEXANDRIA_LLM_REASONING_EFFORT, or leave it unset."
    if status == 429 and retry_after is None:  # An error that comes in a 200 has its headers in its body.
        retry_after = _seconds_until_reset(headers) or _seconds_until_reset(metadata.get("headers"))
    if status == 429 and retry_after and retry_after > _MAX_WAIT_SECONDS:
        remedy = f"Ask again in {_in_words(retry_after)}, when the limit ends."
    return LLMError(
        f"The model failed with status {status}: {message}. {remedy}",
        retryable=status in (408, 429) or status >= 500 or (status == 402 and retry_after is not None),
        retry_after=retry_after,
    )


def _retry_after(headers: object) -> float | None:
    seconds = _number_in(headers, "retry-after")
    return None if seconds is None else max(0.0, seconds)


def _seconds_until_reset(headers: object) -> float | None:
    """OpenRouter gives the moment in milliseconds since 1970. One that is past says nothing."""
    seconds = (_number_in(headers, "x-ratelimit-reset") or 0) / 1000 - time.time()
    return seconds if seconds > 0 else None


def _number_in(headers: object, name: str) -> float | None:
    for key, value in headers.items() if isinstance(headers, Mapping) else ():
        with suppress(TypeError, ValueError):
            if key.lower() == name and math.isfinite(number := float(value)):
                return number
    return None


def _in_words(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return counted(minutes, "minute") if minutes < 120 else counted(math.ceil(minutes / 60), "hour")
