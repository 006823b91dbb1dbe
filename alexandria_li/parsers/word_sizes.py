"""Measuring a book word by word. Tokenising is half the cost of parsing, and most words recur."""

from collections.abc import Sequence
from itertools import chain

from alexandria_li.models.embedders import Window

# A tokenizer that counts white space, or joins a word to its punctuation, counts these differently in parts.
_PROBES = (
    " of the  unaccountably long-winded, “quoted” 1,812 words. \n\n Then! Who?; ",
    "    $ ls -la \t /tmp \n\n\n naïve 山道 шум \u0301e ’s . . . ",
    "word" + " " * 40,
)


def with_word_memory(window: Window) -> Window:
    """The same window, tokenising each distinct word once if its sizes add up over words (WordPiece does)."""
    sizes: dict[str, int] = {"": 0}

    def measure(texts: Sequence[str]) -> list[int]:
        words = [_words(text) for text in texts]
        if new := list(set(chain.from_iterable(words)).difference(sizes)):
            sizes.update(zip(new, window.measure(new), strict=True))
        return [sum(map(sizes.__getitem__, each)) for each in words]

    return Window(window.size, measure) if measure(_PROBES) == window.measure(_PROBES) else window


def _words(text: str) -> list[str]:
    for mark in ",.“”!?;\n":  # Set apart, they no longer make a new word of an old one.
        text = text.replace(mark, f" {mark} ")
    return text.split(" ")
