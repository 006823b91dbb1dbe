"""Summaries by a language model: asked for once, a few at a time, and never kept unless whole."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from threading import Event, Lock

from llama_index.core.llms import LLM

from alexandria_li.errors import LLMError, UsageError
from alexandria_li.models.completion import MAX_ATTEMPTS, complete
from alexandria_li.models.spending import dollars
from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.usage import Usage
from alexandria_li.pyramid.reply_cache import Replies
from alexandria_li.pyramid.requests import Request, Task
from alexandria_li.pyramid.shape import (
    Block,
    block_over,
    grouped,
    is_under_apex,
    possible_groups,
    target_words,
)
from alexandria_li.text.extracts import condense
from alexandria_li.text.words import count_words

DEFAULT_CONCURRENCY = 4

_SECONDS_BETWEEN_REPORTS = 0.5
_ABSTRACT_WORDS = 110
_TOKENS_PER_WORD = 1.4
_OVERRUN = 1.3  # Models write more than they are asked for.
_TOKENIZER_MARGIN = 0.85  # The model's own tokenizer may need more tokens for a text than ours does.
_FEWEST_TOKENS_TO_READ = 100
_SHORTER_ON_RETRY = 0.6


@dataclass
class SummaryUsage(Usage):
    reused: int = 0
    condensed: int = 0  # Requests whose text was too long for the model's window.


@dataclass
class LLMWriter:
    llm: LLM
    replies: Replies
    title: str
    language: str
    concurrency: int = DEFAULT_CONCURRENCY
    on_replies: Callable[[int], None] = lambda count: None  # Also with 0, now and then.
    usage: SummaryUsage = field(default_factory=SummaryUsage)

    def __post_init__(self) -> None:
        if self.concurrency < 1:
            raise UsageError(f"concurrency cannot be {self.concurrency}: it should be 1 or more.")
        metadata = self.llm.metadata
        self.model, self._window = metadata.model_name, metadata.context_window
        self._reply_room = min(self._window // 3, metadata.num_output if metadata.num_output > 0 else 2000)
        self._lock = Lock()

    def write_level(self, below: Sequence[Block]) -> list[Block]:
        task: Task = "apex" if is_under_apex(below) else "part"
        requests = {
            group: self._request(task, target_words(below, group), [below[index].text for index in group])
            for group in possible_groups(len(below))
        }
        keys = {group: request.key(self.model) for group, request in requests.items()}
        known = self.replies.get(list(keys.values()))
        groups = grouped(len(below), {group for group, key in keys.items() if key in known})
        texts = self._answer([requests[group] for group in groups])
        return [block_over(below, group, text) for group, text in zip(groups, texts, strict=True)]

    def write_abstracts(self, sections: Sequence[str]) -> list[str]:
        return self._answer(
            [self._request("abstract", min(_ABSTRACT_WORDS, count_words(text)), [text]) for text in sections]
        )

    def _request(self, task: Task, words: int, texts: Sequence[str]) -> Request:
        return Request(task, self.title, self.language, words, tuple(texts))

    def _answer(self, requests: Sequence[Request]) -> list[str]:
        keys = [request.key(self.model) for request in requests]
        texts = self.replies.get(keys)
        self.usage.reused += len(texts)
        missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in texts}
        texts |= self._ask_all(missing)
        return [texts[key] for key in keys]

    def _ask_all(self, requests: dict[str, Request]) -> dict[str, str]:
        """After a failure or Ctrl-C no call starts, and those under way are still kept."""
        texts: dict[str, str] = {}
        stopped = Event()

        def ask(key: str) -> None:
            if stopped.is_set():
                return
            try:
                texts[key] = self._whole_reply(self._fitted(requests[key]))
                self.replies.put(key, texts[key])
            except BaseException:
                stopped.set()
                raise

        pool, waits = ThreadPoolExecutor(self.concurrency, "alexandria-summary"), True
        try:
            due = {pool.submit(copy_context().run, ask, key) for key in requests}
            while due:
                done, due = wait(due, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED)
                for future in done:
                    future.result()
                waits = False  # Whoever stops the work from its report does not want to wait for a silent model.
                self.on_replies(0 if stopped.is_set() else len(done))
                waits = True
        finally:
            stopped.set()
            pool.shutdown(wait=waits)
        return texts

    def _whole_reply(self, request: Request) -> str:
        for _ in range(MAX_ATTEMPTS):
            reply = complete(self.llm, request.messages())
            self._charge(reply.prompt_tokens, reply.completion_tokens, reply.cost)
            if not reply.hit_length_limit:
                return reply.text.strip()
            request = replace(request, words=round(request.words * _SHORTER_ON_RETRY))
        raise LLMError(
            f"The model's summary was cut off {MAX_ATTEMPTS} times in a row. Raise ALEXANDRIA_LLM_MAX_TOKENS "
            "or choose another model, and run this again to resume."
        )

    def _fitted(self, request: Request) -> Request:
        """The request within the model's window. Texts that are too long lose their least central sentences."""
        words, room, sizes = self._measure(request)
        texts = request.texts
        if sum(sizes) > room:
            shares = (room * size // sum(sizes) for size in sizes)
            texts = tuple(condense(text, self.language, next(shares)) for text in texts)
        return replace(request, words=words, texts=texts)

    def _measure(self, request: Request) -> tuple[int, int, list[int]]:
        """The words that the reply has room for, the tokens that the texts have room for, and their sizes."""
        room = int((self._window - self._reply_room) * _TOKENIZER_MARGIN) - _frame_tokens(request)
        if room < _FEWEST_TOKENS_TO_READ:
            raise UsageError(
                f"A context window of {self._window} tokens is too small for a summary. "
                "Raise ALEXANDRIA_LLM_CONTEXT_WINDOW, or choose another model."
            )
        sizes = [count_tokens(text) for text in request.texts]
        with self._lock:
            self.usage.condensed += sum(sizes) > room
        return min(request.words, int(self._reply_room / _TOKENS_PER_WORD / _OVERRUN)), room, sizes

    def _charge(self, prompt_tokens: int, completion_tokens: int, cost: float | None = None) -> None:
        with self._lock:
            self.usage.add(self.llm, prompt_tokens, completion_tokens, cost)


class Estimator(LLMWriter):
    """Goes through the same steps, with a stand-in of the expected length for each call."""

    @property
    def dollars(self) -> float:
        return dollars(self.llm, self.usage.cost, self.usage.tokens)

    def _ask_all(self, requests: dict[str, Request]) -> dict[str, str]:
        stand_ins = {}
        for key, request in requests.items():
            words, room, sizes = self._measure(request)
            length = round(words * _TOKENS_PER_WORD)
            self._charge(_frame_tokens(request) + min(sum(sizes), room), length)
            stand_ins[key] = key + " word" * (length - count_tokens(key))
        return stand_ins


def _frame_tokens(request: Request) -> int:
    return sum(count_tokens(message.content or "") + 8 for message in replace(request, texts=()).messages())
