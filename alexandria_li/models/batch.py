"""Many calls that do not depend on each other: priced beforehand, made side by side, and failing one by one."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from llama_index.core.llms import LLM, ChatMessage

from alexandria_li.errors import LLMError
from alexandria_li.models.completion import acomplete
from alexandria_li.models.spending import capped, dollars
from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.usage import Usage, metering
from alexandria_li.types import UsageReport

# Is told what some calls will come to, before any is made. True agrees to that even above the cap.
OnEstimate = Callable[[UsageReport], bool | None]

_AT_ONCE = 6
_FRAME_TOKENS = 8  # Of each message.


@dataclass(frozen=True)
class Call:
    messages: Sequence[ChatMessage]
    reply_tokens: int  # As expected.
    take: Callable[[str], None]  # Is given the reply, and raises `LLMError` if that is of no use.


def as_data(instructions: str, data: Mapping[str, object]) -> list[ChatMessage]:
    """A prompt in which no text of a book or a reader can pass for a part of the instructions."""
    return [
        ChatMessage(role="system", content=instructions),
        ChatMessage(role="user", content=json.dumps(data, ensure_ascii=False, indent=1)),
    ]


def estimate(llm: LLM, calls: Sequence[Call]) -> Usage:
    usage = Usage()
    for call in calls:
        usage.add(
            llm, sum(count_tokens(each.content or "") + _FRAME_TOKENS for each in call.messages), call.reply_tokens
        )
    return usage


@dataclass(frozen=True)
class Batch:
    llm: LLM
    max_cost: float
    usage: Usage
    on_estimate: OnEstimate | None = None

    async def run(self, calls: Sequence[Call], later: Sequence[Call] = ()) -> list[LLMError]:
        """The failures. None is made if, with those that will come `later`, they are over the cap without consent."""
        expected, turns = estimate(self.llm, [*calls, *later]), asyncio.Semaphore(_AT_ONCE)
        cost = dollars(self.llm, expected.cost, expected.tokens)

        async def make(call: Call) -> LLMError | None:
            async with turns:
                try:
                    call.take((await acomplete(self.llm, call.messages)).text)
                except LLMError as error:
                    return error
            return None

        with capped(self.max_cost) as allowance, metering(self.usage):
            if calls and self.on_estimate and self.on_estimate(expected.report()) and not allowance.covers(cost):
                allowance.consent_to(cost)
            try:
                allowance.check_estimate(cost)
            except LLMError as error:
                return [error] * len(calls)
            return list(filter(None, await asyncio.gather(*map(make, calls))))
