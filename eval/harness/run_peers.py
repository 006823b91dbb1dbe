"""Running the peers over a data set, and remembering what they scored."""

import json
from collections.abc import Mapping
from pathlib import Path

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.models.tokens import count_tokens
from alexandria_li.readers import read_book
from eval.harness.cache import Cache, digest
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
    """Chunks and embeds the texts only if some result is missing from the cache."""

    def __init__(self, texts: Mapping[Path, str], embedder: BaseEmbedding, cache: Cache) -> None:
        self._cache = cache
        # A question is put to one file or, under the key None, to all of them.
        self._corpora: dict[Path | None, Corpus] = {None: Corpus(texts.values(), embedder)}
        self._fingerprints: dict[Path | None, str] = {}
        for path, text in texts.items():
            self._corpora[path] = Corpus([text], embedder)
            self._fingerprints[path] = digest(VERSION, embedder.model_name, text)
        self._fingerprints[None] = digest(*self._fingerprints.values())

    def run(self, peer: str, question: Question, budget: int) -> Outcome:
        key = digest(self._fingerprints[question.document], peer, budget, question.text, question.evidence)
        if stored := self._cache.get(key):
            return Outcome(*json.loads(stored))
        context = fill(PEERS[peer](self._corpora[question.document], question.text, budget), budget)
        outcome = Outcome(question.recall(context), count_tokens(context))
        self._cache.update({key: json.dumps([outcome.recall, outcome.tokens]).encode()})
        return outcome
