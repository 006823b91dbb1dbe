"""Summaries without a language model."""

from collections.abc import Collection, Sequence
from itertools import chain

from alexandria_li.models.tokens import first_tokens
from alexandria_li.nodes import EXTRACTIVE
from alexandria_li.pyramid.shape import Block, block_over, grouped, target_words
from alexandria_li.text.extracts import central_sentences, read_sentences, topicality_of


class Extractor:
    """Writes one sentence to a line. Every level draws on the whole text beneath it.

    The `editorial` sections speak only in summaries that cover nothing else.
    """

    model = EXTRACTIVE

    def __init__(self, sections: Sequence[str], language: str, editorial: Collection[int] = ()) -> None:
        self._sections, self._editorial = [list(read_sentences(text, language)) for text in sections], editorial
        self._topicality = topicality_of(list(chain.from_iterable(self._sections)))

    def write_level(self, below: Sequence[Block]) -> list[Block]:
        return [block_over(below, group, self.summary(below, group)) for group in grouped(len(below))]

    def summary(self, below: Sequence[Block], group: range) -> str:
        sections = block_over(below, group).sections
        own = [index for index in sections if index not in self._editorial] or sections
        sentences = [sentence for index in own for sentence in self._sections[index]]
        words = target_words(below, group)
        chosen = central_sentences(sentences, self._topicality, words, lambda sentence: sentence.words)
        return "\n".join(chosen) or first_tokens(" ".join(each.text for each in sentences), words)
