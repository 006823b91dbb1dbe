import asyncio

import pytest

from tests.texts import OYSTERS


async def _streamed_async(chat, message):
    return "".join([piece async for piece in (await chat.astream_chat(message)).async_response_gen()])


@pytest.mark.parametrize(
    "say",
    [
        lambda chat, message: chat.chat(message).response,
        lambda chat, message: asyncio.run(chat.achat(message)).response,
        lambda chat, message: "".join(chat.stream_chat(message).response_gen),
        lambda chat, message: asyncio.run(_streamed_async(chat, message)),
    ],
    ids=["sync", "async", "stream", "async stream"],
)
def test_a_conversation_costs_one_call_a_turn(sample_library, llm_server, say):
    chat = sample_library.as_chat_engine(llm_server.llm(), max_context_tokens=1000)
    assert [say(chat, OYSTERS), say(chat, "Did they come back?")] == ["Because of the silt [1]."] * 2
    assert "oyster" in chat.last_result.results[0]["text"]
    assert [message["role"] for message in llm_server.requests[-1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert (len(llm_server.requests), len(chat.chat_history)) == (2, 4)
    chat.reset()
    assert chat.chat_history == []
