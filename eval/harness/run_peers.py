"""Running the peers over a data set, and remembering what they scored."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.models.tokens import count_tokens
from alexandria_li.readers import read_book
from eval.harness.cache import Cache, digest
from eval.harness.metrics import evidence_recall
from eval.harness.outcomes import Outcome
from eval.harness.peers import PEERS, VERSION, Corpus, fill
from eval.harness.questions import Question


def searchable_text(path: Path) -> str:
    """A file's text as Alexandria reads it, less the front and back matter that it does not search."""
    book = read_book(path)
    text = book.text
    for span in reversed(book.layout.matter):
        if span.matter in ("front", "back"):
            text = text[: span.start] + text[span.end :]
    return text


class PeerRunner:
    """Chunks and embeds the files only if some result is missing from the cache."""

    def __init__(self, files: Sequence[Path], embedder: BaseEmbedding, cache: Cache) -> None:
        self._files, self._embedder, self._cache = files, embedder, cache
        self._corpora: dict[Path | None, Corpus] = {}

    @cached_property
    def texts(self) -> dict[Path, str]:
        return {path: searchable_text(path) for path in self._files}

    def run(self, peer: str, question: Question, budget: int) -> Outcome:
        key = digest(self._fingerprints[question.document], peer, budget, question.text, question.evidence)
        if stored := self._cache.get(key):
            return Outcome(*json.loads(stored))
        context = fill(PEERS[peer](self._corpus(question.document), question.text, budget), budget)
        outcome = Outcome(evidence_recall(question.evidence, context), count_tokens(context))
        self._cache.update({key: json.dumps([outcome.recall, outcome.tokens]).encode()})
        return outcome

    @cached_property
    def _fingerprints(self) -> dict[Path | None, str]:
        model = self._embedder.model_name
        each: dict[Path | None, str] = {
            path: digest(VERSION, model, text) for path, text in self.texts.items()
        }
        return each | {None: digest(*each.values())}

    def _corpus(self, document: Path | None) -> Corpus:
        if document not in self._corpora:
            texts = [self.texts[document]] if document else self.texts.values()
            self._corpora[document] = Corpus(texts, self._embedder)
        return self._corpora[document]
