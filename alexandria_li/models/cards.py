"""What a server says of its models: their names, prices and windows."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import httpx

from alexandria_li.models.deadline import bound_body, start_clock
from alexandria_li.settings import OPENROUTER_HOST

_NO_ANSWER = (httpx.HTTPError, ValueError, KeyError, TypeError, AttributeError)
_SECONDS_REMEMBERED = 60  # What a server said of its models, or failed to.


@dataclass(frozen=True)
class ModelCard:
    """What a server says about a model. Prices are dollars for one token."""

    name: str
    context_window: int | None = None
    prompt_price: float | None = None
    completion_price: float | None = None
    calls_tools: bool = True
    owner: str | None = None  # A local server gives its own name.


def model_cards(url: str, key: str) -> tuple[ModelCard, ...]:
    return _fetch_model_cards(url, key, _now())


def loaded_window(url: str, key: str, model: str, seconds_to_load: float) -> int | None:
    """The window with which Ollama or LM Studio runs the model. Neither takes one with a request."""
    if urlsplit(url).hostname == OPENROUTER_HOST:
        return None
    return _fetch_loaded_window(url.removesuffix("/v1"), key, model, seconds_to_load, _now())


def _now() -> int:
    return int(time.monotonic() // _SECONDS_REMEMBERED)


@lru_cache(maxsize=16)
def _fetch_model_cards(url: str, key: str, _when: int) -> tuple[ModelCard, ...]:
    with suppress(*_NO_ANSWER):  # The call that follows reports a server that is down, with the remedy.
        return tuple(_read_card(entry) for entry in _ask(f"{url}/models", key, 5)["data"])
    return ()


@lru_cache(maxsize=16)
def _fetch_loaded_window(root: str, key: str, model: str, seconds_to_load: float, _when: int) -> int | None:
    with suppress(*_NO_ANSWER):
        if (window := _window_in_ollama(root, key, model)) is None:
            # It cuts a longer prompt in silence, and names the window only once loaded. With no prompt, this loads it.
            _ask(f"{root}/api/generate", key, seconds_to_load, {"model": model, "stream": False})
        return window or _window_in_ollama(root, key, model)
    with suppress(*_NO_ANSWER):
        return _window_in_lm_studio(root, key, model)
    return None


def _window_in_ollama(root: str, key: str, model: str) -> int | None:
    loaded = {each["name"].removesuffix(":latest"): each for each in _ask(f"{root}/api/ps", key, 2)["models"]}
    own = loaded.get(model.removesuffix(":latest"))
    return int(own["context_length"]) if own else None


def _window_in_lm_studio(root: str, key: str, model: str) -> int | None:
    windows = (
        int(instance["config"]["context_length"])
        for each in _ask(f"{root}/api/v1/models", key, 2)["models"]
        for instance in each["loaded_instances"]
        if model in (instance["id"], each["key"])
    )
    return min(windows, default=None)


def _ask(url: str, key: str, seconds: float, body: dict[str, Any] | None = None) -> Any:
    hooks: dict[str, list[Any]] = {"request": [start_clock], "response": [bound_body]}
    with httpx.Client(headers={"Authorization": f"Bearer {key}"}, timeout=seconds, event_hooks=hooks) as client:
        return client.request("POST" if body else "GET", url, json=body).raise_for_status().json()


def _read_card(entry: dict[str, Any]) -> ModelCard:
    llama_cpp, prices = entry.get("meta") or {}, entry.get("pricing") or {}
    window = entry.get("context_length") or entry.get("max_model_len") or llama_cpp.get("n_ctx")
    listed = (float(prices.get(side, -1)) for side in ("prompt", "completion"))
    prompt, completion = (price if price >= 0 else None for price in listed)  # A router lists -1: it depends.
    calls_tools = "tools" in entry.get("supported_parameters", ["tools"])
    return ModelCard(entry["id"], window, prompt, completion, calls_tools, entry.get("owned_by"))
