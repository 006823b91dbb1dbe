import asyncio

import pytest

from alexandria_li.retrieval.planning.followups import standalone_question
from tests.texts import OYSTERS

FIRST = "Who was Captain Ahab?"


@pytest.mark.parametrize(
    "question",
    ["Why?", "Why did he do that?", "And then?", "Tell me more", "What about the crew?", "How did it end?"],
)
def test_a_follow_up_is_searched_with_what_it_leans_on(question):
    assert standalone_question(question, ["Who wrote Hamlet?", FIRST]) == f"{FIRST} {question}"


@pytest.mark.parametrize(
    "question", ["Why does Darcy hide his feelings?", "How are certificates rotated?", "Who is Ishmael?"]
)
def test_a_new_question_stands_alone(question):
    assert standalone_question(question, [FIRST]) == question


def test_a_chain_of_follow_ups_keeps_its_subject():
    assert standalone_question("And then?", [FIRST, "Why did he sail?"]).startswith(FIRST)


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
