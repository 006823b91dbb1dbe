"""The configured language model: OpenRouter, or any server that speaks OpenAI's protocol."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

import openai
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM, LLMMetadata
from llama_index.llms.openrouter import OpenRouter
from pydantic import Field

from alexandria_li.addresses import prefer_ipv4
from alexandria_li.models.cards import ModelCard, loaded_window, model_cards
from alexandria_li.models.deadline import bound_body, start_clock
from alexandria_li.models.spending import NO_KEY
from alexandria_li.notices import upkeep, warn
from alexandria_li.settings import OPENROUTER_HOST, OPENROUTER_URL, AlexandriaSettings

DEFAULT_LLM_MODEL = "google/gemini-3.1-flash-lite"

_DEFAULT_TEMPERATURE = 0.3
_ASSUMED_WINDOW = {"openrouter": 32_768, "other": 4096}  # When a server does not say; Ollama's default.
_EMBEDDER = re.compile(r"embed|minilm|\bbge\b|\be5\b|rerank", re.IGNORECASE)
_OPENROUTER_KEY_PREFIX = "sk-or-"


class GuardedOpenRouter(OpenRouter):
    """OpenRouter that hides its key and asks the server for the model's real context window."""

    api_key: str | None = Field(default=None, repr=False, exclude=True)
    window_is_known: bool = False

    @property
    def card(self) -> ModelCard:
        cards = model_cards(self.api_base or OPENROUTER_URL, self.api_key or "")
        only = cards[0] if len(cards) == 1 else ModelCard(self.model)  # llama.cpp answers to any name.
        by_name = {card.name: card for card in cards}
        return by_name.get(self.model) or by_name.get(self.model.rpartition(":")[0], only)  # As in "model:nitro".

    @property
    def metadata(self) -> LLMMetadata:
        window = self.context_window if self.window_is_known else self.card.context_window
        # The window that a server has loaded holds, whatever we were told.
        if loaded := loaded_window(self.api_base or OPENROUTER_URL, self.api_key or "", self.model, self.timeout):
            window = min(window or loaded, loaded)
        return LLMMetadata(
            context_window=window or self.context_window,
            is_function_calling_model=self.card.calls_tools,
            num_output=self.max_tokens or -1,
            is_chat_model=True,
            model_name=self.model,
        )

    def _get_credential_kwargs(self, is_async: bool = False) -> dict[str, Any]:
        """The client would add the headers that the environment holds for OpenAI, which may be a key."""
        custom = (line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
        omitted = dict.fromkeys(filter(None, ["OpenAI-Organization", "OpenAI-Project", *custom]), openai.Omit())
        own = {name: f"Bearer {self.api_key}" for name in omitted if name.lower() == "authorization"}
        headers = omitted | own | (self.default_headers or {})
        return super()._get_credential_kwargs(is_async) | {"default_headers": headers}


def load_llm(
    settings: AlexandriaSettings | None = None, *, model: str | None = None, temperature: float | None = None
) -> LLM | None:
    """The language model that the settings describe, or None if they describe none."""
    settings = settings or AlexandriaSettings()
    if not settings.has_llm:
        return None
    url, secret = prefer_ipv4(settings.llm_url), settings.llm_key
    is_openrouter = urlsplit(url).hostname == OPENROUTER_HOST
    # Never empty, or the client would send OPENAI_API_KEY in its place.
    key = secret.get_secret_value() if secret else NO_KEY

    model = model or settings.alexandria_llm_model
    if model is None and not is_openrouter:
        model = _served_model(url, key)
    window = settings.alexandria_llm_context_window
    return GuardedOpenRouter(  # type: ignore[call-arg]  # Its base class takes the HTTP clients.
        model=model or DEFAULT_LLM_MODEL,
        api_base=url,
        api_key=key,
        temperature=_DEFAULT_TEMPERATURE if temperature is None else temperature,
        max_tokens=settings.alexandria_llm_max_tokens,
        context_window=window or _ASSUMED_WINDOW["openrouter" if is_openrouter else "other"],
        window_is_known=window is not None,
        timeout=settings.alexandria_llm_timeout,
        max_retries=0,  # The stock retries multiply to 30 requests; `completion` owns the policy.
        reuse_client=True,
        additional_kwargs=_request_options(settings, url, key),
        callback_manager=CallbackManager([]),
        http_client=openai.DefaultHttpxClient(event_hooks={"request": [start_clock], "response": [_on_response]}),
        async_http_client=openai.DefaultAsyncHttpxClient(
            event_hooks={"request": [_astart_clock], "response": [_aon_response]},
            headers={"Connection": "close"},  # A kept connection would outlive its event loop.
        ),
    )


def _request_options(settings: AlexandriaSettings, url: str, key: str) -> dict[str, Any]:
    """What each request says besides its messages. OpenRouter may be reached through a proxy."""
    effort = settings.alexandria_llm_reasoning_effort
    reaches_openrouter = urlsplit(url).hostname == OPENROUTER_HOST or key.startswith(_OPENROUTER_KEY_PREFIX)
    body: dict[str, Any] = {}
    if reaches_openrouter:
        body["provider"] = {"data_collection": settings.alexandria_llm_data_collection}
        # It would otherwise cut the middle out of a prompt that is too long for a small model.
        body["plugins"] = [{"id": "context-compression", "enabled": False}]
    if effort and reaches_openrouter:
        body["reasoning"] = {"effort": effort}
    elif effort:
        body["reasoning_effort"] = effort
        if any(card.owner == "llamacpp" for card in model_cards(url, key)):  # It heeds only its template's variables.
            body["chat_template_kwargs"] = {"enable_thinking": effort != "none", "reasoning_effort": effort}
    return {"stream_options": {"include_usage": True}, "extra_body": body}  # The first is sent only with a stream.


async def _astart_clock(request: Any) -> None:
    start_clock(request)


def _on_response(response: Any) -> None:
    bound_body(response)
    if _is_json_success(response):
        _adopt_error_status(response, response.read())


async def _aon_response(response: Any) -> None:
    bound_body(response)
    if _is_json_success(response):
        _adopt_error_status(response, await response.aread())


def _is_json_success(response: Any) -> bool:
    return response.status_code == 200 and "json" in response.headers.get("content-type", "")


def _adopt_error_status(response: Any, body: bytes) -> None:
    """Give an error that came inside a 200 its true status, so that the client raises it intact."""
    try:
        error = json.loads(body)["error"]
    except (ValueError, KeyError, TypeError):
        return
    if error:
        code = error.get("code") if isinstance(error, dict) else None
        response.status_code = code if isinstance(code, int) and 400 <= code < 600 else 502


def _served_model(url: str, key: str) -> str | None:
    """A local server's model for chat, when none was named."""
    names = [card.name for card in model_cards(url, key) if not _EMBEDDER.search(card.name)]
    if len(names) > 1:
        warn(upkeep(f"The server has several models, and {names[0]} is used. Choose one with ALEXANDRIA_LLM_MODEL."))
    return next(iter(names), None)
