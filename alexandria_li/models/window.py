"""How much text an embedder reads, and measuring texts against that. A `Window` can go to another process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from alexandria_li.models.tokens import count_tokens
from alexandria_li.text.memory import WordMemory

# A tokenizer that counts white space, or joins a word to its punctuation, counts these differently in parts.
_PROBES = (
    " of the  unaccountably long-winded, “quoted” 1,812 words. \n\n Then! Who?; ",
    "    $ ls -la \t /tmp \n\n\n naïve 山道 шум \u0301e ’s . . . ",
    "word" + " " * 40,
)


@dataclass(frozen=True)
class Window:
    """How much an embedder reads, and the measure that it goes by."""

    size: int
    measure: Callable[[Sequence[str]], list[int]]


@cache
def load_tokenizer(file: Path, max_length: int | None = None) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(file))
    # The published file pads and truncates to 128, which is half of what the model reads.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if max_length:
        tokenizer.enable_truncation(max_length)
    return tokenizer


def in_word_pieces(tokenizer_file: Path, texts: Sequence[str]) -> list[int]:
    encodings = load_tokenizer(tokenizer_file).encode_batch_fast(list(texts), add_special_tokens=False)
    return [len(encoding) for encoding in encodings]


def in_transformers_pieces(tokenizer: Any, texts: Sequence[str]) -> list[int]:
    encoded = tokenizer(list(texts), add_special_tokens=False, truncation=False, verbose=False)
    return [len(ids) for ids in encoded["input_ids"]]


def in_cl100k(texts: Sequence[str]) -> list[int]:
    return [count_tokens(text) for text in texts]


@lru_cache(maxsize=1)  # The next book has mostly the same words.
def with_word_memory(window: Window) -> Window:
    """The same window, tokenising each distinct word once if its sizes add up over words (WordPiece does).

    Tokenising is half the cost of parsing, and most words recur.
    """
    size_of = WordMemory[str, int](lambda word: window.measure([word])[0] if word else 0).__getitem__

    def measure(texts: Sequence[str]) -> list[int]:
        return [sum(map(size_of, _words(text))) for text in texts]

    return Window(window.size, measure) if measure(_PROBES) == window.measure(_PROBES) else window


def _words(text: str) -> list[str]:
    for mark in ",.“”!?;\n":  # Set apart, they no longer make a new word of an old one.
        text = text.replace(mark, f" {mark} ")
    return text.split(" ")
