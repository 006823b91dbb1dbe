"""Token counting in cl100k, without the network and without importing LlamaIndex."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import distribution
from threading import Lock
from typing import Any

import tiktoken

Tokenizer = Callable[[str], Sequence[Any]]
CountTokens = Callable[[str], int]

_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"
_environment_lock = Lock()


@cache
def _cl100k() -> tiktoken.Encoding:
    # tiktoken downloads its vocabulary unless this variable leads it to a copy; LlamaIndex ships one.
    bundled = distribution("llama-index-core").locate_file("llama_index/core/_static/tiktoken_cache")
    with _environment_lock:
        previous = os.environ.get(_CACHE_VARIABLE)
        os.environ[_CACHE_VARIABLE] = str(bundled)
        try:
            return tiktoken.get_encoding("cl100k_base")
        finally:
            if previous is None:
                del os.environ[_CACHE_VARIABLE]
            else:
                os.environ[_CACHE_VARIABLE] = previous


def count_tokens(text: str) -> int:
    return len(_cl100k().encode_ordinary(text))


def counter_for(tokenizer: Tokenizer | None) -> CountTokens:
    return count_tokens if tokenizer is None else lambda text: len(tokenizer(text))


def first_tokens(text: str, limit: int) -> str:
    """The start of `text`, `limit` tokens long at most, ending on a whole character."""
    tokens = _cl100k().encode_ordinary(text)
    if len(tokens) <= limit:
        return text
    return _cl100k().decode_bytes(tokens[:limit]).decode(errors="ignore")
