"""Answers, and each way in which OpenRouter fails, against a server on loopback."""

import asyncio
import socket
import time
from functools import partial

import pytest
from llama_index.core.llms import ChatMessage, MockLLM
from tenacity import Retrying

from alexandria_li import AlexandriaSettings, LLMError
from alexandria_li.models import completion
from alexandria_li.models.llm import load_llm
from alexandria_li.models.tokens import count_tokens
from tests.mock_llm import MODEL, Scripted
from tests.texts import OYSTERS

ANSWER = "Because of the silt [1]."
KEY = "sk-or-very-secret"
NO_ENDPOINTS = "No endpoints found matching your data policy (Free model training)."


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
        (failure(429, headers={"Retry-After": "3600"}), 1, "Ask again in 60 minutes"),
        (Scripted(status=404, error={"code": 404, "message": NO_ENDPOINTS}), 1, "ALEXANDRIA_LLM_DATA_COLLECTION=allow"),
        (failure(502, status=200), 3, "Trouble with [key]"),
        (Scripted(None), 3, "empty"),
    ],
    ids=["key", "credit", "rate", "long wait", "data policy", "error in a 200", "empty"],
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


def test_the_context_shrinks_to_the_models_true_window(sample_library, llm_server):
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


def test_usage_is_the_servers_own_and_shows_a_cut_prompt(ask, llm_server):
    llm_server.prompt_tokens = 300
    result = ask()
    assert result.usage == {"calls": 1, "tokens": 310, "cost": 0.001}
    assert "read only 300" in result.warnings[0]


@pytest.mark.parametrize("way", WAYS)
def test_a_reply_that_never_ends_meets_the_time_out(sample_library, llm_server, way):
    llm_server.reply = lambda _: Scripted(never_ends=True)
    result = WAYS[way](sample_library.as_query_engine(llm_server.llm(alexandria_llm_timeout=0.5), limit=1))
    assert "ALEXANDRIA_LLM_TIMEOUT" in result.error and result.results


@pytest.mark.parametrize("is_in_a_200", [False, True])
def test_a_rate_limit_is_waited_out_until_its_reset_or_that_is_named(llm_server, monkeypatch, is_in_a_200):
    def limited(seconds):
        headers = {"X-RateLimit-Reset": str(int((time.time() + seconds) * 1000))}
        error = {"code": 429, "message": "Rate limit exceeded"}
        if is_in_a_200:
            return Scripted(error=error | {"metadata": {"headers": headers}})
        return Scripted(error=error, status=429, headers=headers)

    waits, llm = [], llm_server.llm()
    monkeypatch.setattr(completion, "Retrying", partial(Retrying, sleep=waits.append))
    llm_server.reply = lambda _: limited(4.5 * 3600 if waits else 29)
    with pytest.raises(LLMError, match="Ask again in 5 hours"):
        completion.complete(llm, [ChatMessage(content="Why?")])
    assert len(waits) == 1 and 1 < waits[0] <= 29


def test_openrouter_is_told_to_use_no_provider_that_trains_unless_that_is_allowed(ask, llm_server):
    ask()
    llm_server.llm(alexandria_llm_api_key=KEY, alexandria_llm_data_collection="Allow").complete("Why?")
    llm_server.llm().complete("Why?")
    policies = [request.get("provider") for request in llm_server.requests]
    assert policies == [{"data_collection": "deny"}, {"data_collection": "allow"}, None]
    direct = load_llm(AlexandriaSettings(openrouter_api_key="any"))  # It is not called.
    assert direct.additional_kwargs["extra_body"]["provider"] == {"data_collection": "deny"}


def test_the_reasoning_effort_is_sent_only_if_set_and_in_the_servers_form(llm_server):
    llm_server.llm().complete("Why?")
    llm_server.llm(alexandria_llm_reasoning_effort="None").complete("Why?")
    llm_server.llm(alexandria_llm_reasoning_effort="low", alexandria_llm_api_key=KEY).complete("Why?")
    sent = [(request.get("reasoning_effort"), request.get("reasoning")) for request in llm_server.requests]
    assert sent == [(None, None), ("none", None), (None, {"effort": "low"})]


def test_llama_cpp_gets_the_reasoning_effort_as_its_templates_variables(llm_server):
    llm_server.routes["/v1/models"] = lambda _: {
        "data": [{"id": MODEL, "owned_by": "llamacpp", "meta": {"n_ctx": 2048}}]
    }
    llm = llm_server.llm(alexandria_llm_reasoning_effort="none")
    llm.complete("Why?")
    assert llm_server.requests[0]["chat_template_kwargs"]["enable_thinking"] is False
    assert llm.metadata.context_window == 2048


def test_a_model_that_cannot_think_names_the_setting(llm_server):
    llm_server.script.append(Scripted(status=400, error={"message": '"smol:latest" does not support thinking'}))
    with pytest.raises(LLMError, match="ALEXANDRIA_LLM_REASONING_EFFORT"):
        completion.complete(llm_server.llm(alexandria_llm_reasoning_effort="high"), [ChatMessage(content="Why?")])


def test_lm_studios_loaded_window_holds(llm_server):
    def listed(key, *windows):
        instances = [{"id": key, "config": {"context_length": each}} for each in windows]
        return {"key": key, "max_context_length": 131_072, "loaded_instances": instances}

    llm_server.context_length = None
    llm_server.routes["/api/ps"] = lambda _: {"error": "Unexpected endpoint or method."}
    llm_server.routes["/api/v1/models"] = lambda _: {"models": [listed("a"), listed("b", 512), listed(MODEL, 16_384)]}
    assert llm_server.llm().metadata.context_window == 16_384
    assert llm_server.llm(alexandria_llm_context_window=100_000).metadata.context_window == 16_384


def test_ollama_loads_the_model_so_that_the_first_prompt_fits_its_window(sample_library, llm_server):
    loaded = []

    def load(request):
        loaded.append({"name": f"{request['model']}:latest", "context_length": 2048})
        return {"response": "", "done": True, "done_reason": "load"}

    llm_server.context_length = None
    llm_server.routes |= {"/api/ps": lambda _: {"models": loaded}, "/api/generate": load}
    assert "window of 2,048 tokens" in sample_library.ask(OYSTERS, llm=llm_server.llm()).warnings[-1]
    assert len(loaded) == 1
