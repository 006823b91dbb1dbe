"""Remembering what was worked out for a word. A search meets ten thousand, and nearly all have come before."""

from collections.abc import Callable
from typing import AnyStr, TypeVar

_T = TypeVar("_T")

_MOST_WORDS, _LONGEST_WORD = 200_000, 40


class WordMemory(dict[AnyStr, _T]):
    """`memory[word]` is `compute(word)`. Unlike `lru_cache`, it keeps no long text, such as a line of Chinese."""

    def __init__(self, compute: Callable[[AnyStr], _T]) -> None:
        self._compute: Callable[[AnyStr], _T] = compute

    def __missing__(self, word: AnyStr) -> _T:
        value = self._compute(word)
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = value
        return value
