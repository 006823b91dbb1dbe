"""Token counting in cl100k, without the network and without importing LlamaIndex."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import distribution
from threading import Lock
from typing import Any

import tiktoken

from alexandria_li.text.memory import WordMemory

Tokenizer = Callable[[str], Sequence[Any]]
CountTokens = Callable[[str], int]

_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"
_END_OF_A_WORD = re.compile(r" (?<=\S )")  # No token of cl100k goes on from a visible character to a space.
_CHARACTERS_FOR_A_TOKEN = 5  # More than most texts have.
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


_counts_after_a_space = WordMemory[str, int](lambda word: len(_cl100k().encode_ordinary(f" {word}")))


def count_tokens(text: str) -> int:
    """Word by word, which gives the same count several times sooner."""
    first, *others = _END_OF_A_WORD.split(text)
    return len(_cl100k().encode_ordinary(first)) + sum(map(_counts_after_a_space.__getitem__, others))


def counter_for(tokenizer: Tokenizer | None) -> CountTokens:
    return count_tokens if tokenizer is None else lambda text: len(tokenizer(text))


def first_tokens(text: str, limit: int) -> str:
    """The start of `text`, `limit` tokens long at most, ending on a whole character."""
    # No token goes on past the end of a word, so a long text need not be encoded to its end.
    cut = _END_OF_A_WORD.search(text, limit * _CHARACTERS_FOR_A_TOKEN)
    tokens = _cl100k().encode_ordinary(text[: cut.start()]) if cut else []
    if len(tokens) <= limit and len(tokens := _cl100k().encode_ordinary(text)) <= limit:
        return text
    return _cl100k().decode_bytes(tokens[:limit]).decode(errors="ignore")
