"""Answers, and each way in which OpenRouter fails, against a server on loopback."""

import asyncio
import socket

import pytest
from llama_index.core.llms import MockLLM

from alexandria_li import AlexandriaSettings
from alexandria_li.models import completion
from alexandria_li.models.llm import _fetch_model_cards, load_llm
from alexandria_li.models.tokens import count_tokens
from tests.mock_llm import Scripted
from tests.texts import OYSTERS

ANSWER = "Because of the silt [1]."
KEY = "sk-or-very-secret"


async def _streamed_async(engine):
    draft = await engine.adraft(OYSTERS)
    _ = [piece async for piece in engine.astream(draft)]
    return draft.result


def _streamed(engine):
    draft = engine.draft(OYSTERS)
    list(engine.stream(draft))
    return draft.result


WAYS = {
    "sync": lambda engine: engine.ask(OYSTERS),
    "async": lambda engine: asyncio.run(engine.aask(OYSTERS)),
    "stream": _streamed,
    "async stream": lambda engine: asyncio.run(_streamed_async(engine)),
}


@pytest.fixture(params=WAYS)
def ask(request, sample_library, llm_server, monkeypatch):
    monkeypatch.setattr(completion, "_FIRST_WAIT_SECONDS", 0.0)
    engine = sample_library.as_query_engine(llm_server.llm(alexandria_llm_api_key=KEY), max_context_tokens=1000)
    return lambda: WAYS[request.param](engine)


def failure(code, status=None, **options):
    return Scripted(status=status or code, error={"code": code, "message": f"Trouble with {KEY}"}, **options)


def test_an_answer_is_one_call_with_the_whole_context(ask, llm_server):
    result = ask()
    (prompt,) = llm_server.prompts
    assert (result.answer, result.error) == (ANSWER, None)
    assert result.context in prompt
    assert OYSTERS in prompt


@pytest.mark.parametrize(
    ("reply", "calls", "remedy"),
    [
        (failure(401), 1, "OPENROUTER_API_KEY"),
        (failure(402), 1, "Add credit"),
        (failure(429), 3, "Wait a little"),
        (failure(429, headers={"Retry-After": "3600"}), 1, "Wait a little"),
        (failure(502, status=200), 3, "Trouble with [key]"),
        (Scripted(None), 3, "empty"),
    ],
    ids=["key", "credit", "rate", "long wait", "error in a 200", "empty"],
)
def test_a_failure_keeps_the_sources_and_names_its_remedy(ask, llm_server, reply, calls, remedy):
    llm_server.reply = lambda _: reply
    result = ask()
    assert (result.answer, len(llm_server.requests)) == (None, calls)
    assert remedy in result.error
    assert KEY not in result.error
    assert result.results


def test_a_passing_failure_is_retried(ask, llm_server):
    llm_server.script.extend([failure(503), failure(402, headers={"Retry-After": "0"})])
    assert ask().answer == ANSWER


def test_an_answer_that_hits_its_length_limit_says_so(ask, llm_server):
    llm_server.script.append(Scripted("Because of", finish_reason="length"))
    result = ask()
    assert result.answer == "Because of"
    assert "ALEXANDRIA_LLM_MAX_TOKENS" in result.warnings[-1]


@pytest.mark.parametrize("cut", [Scripted("Because of", finish_reason=None), failure(502, text="Because of")])
def test_a_cut_stream_is_no_answer_and_is_not_repeated(sample_library, llm_server, cut):
    llm_server.script.append(cut)
    response = sample_library.as_query_engine(llm_server.llm(), streaming=True).query(OYSTERS)
    text, result = "".join(response.response_gen), response.metadata["result"]
    assert (result.answer, len(llm_server.requests)) == (None, 1)
    assert text == f"Because of\n\n{result.error}"


def test_an_earlier_attempts_ending_does_not_vouch_for_a_cut_stream(sample_library, llm_server, monkeypatch):
    monkeypatch.setattr(completion, "_FIRST_WAIT_SECONDS", 0.0)
    for way in ("stream", "async stream"):
        llm_server.script.extend([Scripted(""), Scripted("Because of", finish_reason=None)])
        assert "broke off" in WAYS[way](sample_library.as_query_engine(llm_server.llm(), limit=1)).error


def test_a_failure_with_no_message_is_named_by_its_kind(sample_library):
    class Mute(MockLLM):
        def chat(self, *_):
            raise TimeoutError

    assert sample_library.ask(OYSTERS, llm=Mute(), limit=1).error.startswith("The model failed: TimeoutError.")


def test_a_server_that_is_down_is_named(sample_library, monkeypatch):
    monkeypatch.setattr(completion, "_FIRST_WAIT_SECONDS", 0.0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        llm = load_llm(AlexandriaSettings(alexandria_llm_base_url=f"http://{address}/v1"))
        assert f"{address} cannot be reached" in sample_library.ask(OYSTERS, llm=llm).error


def test_the_context_shrinks_to_the_models_true_window(sample_library, llm_server, request):
    # What a server said is kept by its address, and another test's server may get this one's port.
    _fetch_model_cards.cache_clear()
    request.addfinalizer(_fetch_model_cards.cache_clear)
    llm_server.context_length = 2048
    result = sample_library.ask(OYSTERS, llm=llm_server.llm())
    assert 800 < count_tokens(llm_server.prompts[0]) < 2048 * 2 / 3
    assert "window of 2,048 tokens" in result.warnings[-1]


def test_an_openai_key_never_brings_in_a_model(sample_library, llm_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-other")
    response = sample_library.as_query_engine().query(OYSTERS)
    assert response.response == response.metadata["result"].context
    assert load_llm() is None
    sample_library.ask(OYSTERS, llm=llm_server.llm())
    assert "sk-other" not in llm_server.requests[0]["authorization"]


def test_the_key_is_in_no_repr(llm_server):
    llm, settings = llm_server.llm(alexandria_llm_api_key=KEY), AlexandriaSettings(openrouter_api_key=KEY)
    assert KEY not in f"{llm!r} {llm} {llm.to_json()} {settings!r} {settings.model_dump_json()}"


def test_any_llama_index_llm_will_do(sample_library):
    assert sample_library.ask(OYSTERS, llm=MockLLM(max_tokens=3)).answer == "text text text"


def test_a_models_thinking_is_neither_shown_nor_checked(ask, llm_server):
    llm_server.script.extend(
        ["<think> Nothing comes of this. </think>", f'<think> Is it "cheese" [99]? </think>\n\n{ANSWER}']
    )
    result = ask()
    assert (result.answer, result.quotations, result.invalid_citations) == (ANSWER, [], [])


def test_a_model_that_thinks_until_its_limit_is_given_more_room(ask, llm_server):
    llm_server.script.append(Scripted("<think> Let me see", finish_reason="length"))
    assert "ALEXANDRIA_LLM_MAX_TOKENS" in ask().error
