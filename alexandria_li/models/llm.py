"""The configured language model: OpenRouter, or any server that speaks OpenAI's protocol."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx
import openai
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM, LLMMetadata
from llama_index.llms.openrouter import OpenRouter
from pydantic import Field

from alexandria_li.settings import OPENROUTER_HOST, AlexandriaSettings

OPENROUTER_URL = f"https://{OPENROUTER_HOST}/api/v1"
DEFAULT_LLM_MODEL = "google/gemini-3.1-flash-lite"

_DEFAULT_TEMPERATURE = 0.3
_ASSUMED_WINDOW = {"openrouter": 32_768, "other": 4096}  # When a server does not say; Ollama's default.
_HOSTS_FOR_OPENROUTER_KEY = (OPENROUTER_HOST, "localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class ModelCard:
    """What a server says about a model. Prices are dollars for one token."""

    name: str
    context_window: int | None = None
    prompt_price: float | None = None
    completion_price: float | None = None


class GuardedOpenRouter(OpenRouter):
    """OpenRouter that hides its key and asks the server for the model's real context window."""

    api_key: str | None = Field(default=None, repr=False, exclude=True)
    window_is_known: bool = False

    @property
    def card(self) -> ModelCard:
        cards = _model_cards(self.api_base or OPENROUTER_URL, self.api_key or "")
        only = cards[0] if len(cards) == 1 else ModelCard(self.model)  # llama.cpp answers to any name.
        return next((card for card in cards if card.name == self.model), only)

    @property
    def metadata(self) -> LLMMetadata:
        window = self.context_window if self.window_is_known else self.card.context_window
        return LLMMetadata(
            context_window=window or self.context_window,
            num_output=self.max_tokens or -1,
            is_chat_model=True,
            model_name=self.model,
        )


def load_llm(
    settings: AlexandriaSettings | None = None, *, model: str | None = None, temperature: float | None = None
) -> LLM | None:
    """The language model that the settings describe, or None if they describe none."""
    settings = settings or AlexandriaSettings()
    if not settings.has_llm:
        return None
    url = (settings.alexandria_llm_base_url or OPENROUTER_URL).rstrip("/")
    host = urlsplit(url).hostname
    is_openrouter = host == OPENROUTER_HOST
    secret = settings.alexandria_llm_api_key
    if secret is None and host in _HOSTS_FOR_OPENROUTER_KEY:
        secret = settings.openrouter_api_key
    # Never empty, or the client would send OPENAI_API_KEY in its place.
    key = secret.get_secret_value() if secret else "none"

    model = model or settings.alexandria_llm_model
    if model is None and not is_openrouter and len(cards := _model_cards(url, key)) == 1:
        model = cards[0].name
    window = settings.alexandria_llm_context_window
    # OpenRouter would otherwise cut the middle out of a prompt that is too long for a small model.
    no_compression = {"extra_body": {"plugins": [{"id": "context-compression", "enabled": False}]}}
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
        additional_kwargs=no_compression if is_openrouter else {},
        callback_manager=CallbackManager([]),
        http_client=openai.DefaultHttpxClient(event_hooks={"response": [_surface_error]}),
        async_http_client=openai.DefaultAsyncHttpxClient(
            event_hooks={"response": [_asurface_error]},
            headers={"Connection": "close"},  # A kept connection would outlive its event loop.
        ),
    )


def _surface_error(response: Any) -> None:
    if _is_json_success(response):
        _adopt_error_status(response, response.read())


async def _asurface_error(response: Any) -> None:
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


def _model_cards(url: str, key: str) -> tuple[ModelCard, ...]:
    try:
        return _fetch_model_cards(url, key)
    except (httpx.HTTPError, ValueError, KeyError, TypeError, AttributeError):
        return ()  # The call that follows reports a server that is down, with the remedy.


@cache
def _fetch_model_cards(url: str, key: str) -> tuple[ModelCard, ...]:
    response = httpx.get(f"{url}/models", headers={"Authorization": f"Bearer {key}"}, timeout=5)
    if response.is_client_error:
        return ()
    return tuple(_read_card(entry) for entry in response.raise_for_status().json()["data"])


def _read_card(entry: dict[str, Any]) -> ModelCard:
    llama_cpp, prices = entry.get("meta") or {}, entry.get("pricing") or {}
    window = entry.get("context_length") or entry.get("max_model_len") or llama_cpp.get("n_ctx")
    prompt, completion = (float(prices[side]) if side in prices else None for side in ("prompt", "completion"))
    return ModelCard(entry["id"], window, prompt, completion)
