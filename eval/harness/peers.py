"""The flat systems that Alexandria is measured against.

They get the same text and the same embedder, and every doubt is settled in their favour: search is
exact, they never refuse a question, they pay nothing for citation headers, the last chunk is cut so as
to fill the budget, and chunks are joined in reading order so that evidence may run from one to the next.
BM25's stop words and k1, and the overlap of its large chunks, are the best of those tried on FairytaleQA's
train split. Its stemmer and stop words are English.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from math import ceil
from typing import NamedTuple

import bm25s
import numpy as np
import Stemmer
from llama_index.core import StorageContext
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.node_parser import HierarchicalNodeParser, SentenceSplitter, get_leaf_nodes
from llama_index.core.retrievers import AutoMergingRetriever
from llama_index.core.schema import BaseNode, Document, NodeWithScore, QueryBundle
from numpy.typing import NDArray

from alexandria_li.models.tokens import count_tokens, first_tokens

Scores = NDArray[np.float32]

VERSION = 2  # Part of the key of every cached result: raise it when a peer or the metric changes.

_FUSED_CANDIDATES = 100
_RRF_K = 60
_LEAF_TOKENS = 128  # HierarchicalNodeParser's smallest default size.


class Chunk(NamedTuple):
    place: int  # Chunks are shown in this order.
    text: str


class _Index:
    """Nodes, with a dense and a keyword index that are each built when first used."""

    def __init__(self, nodes: Sequence[BaseNode], embedder: BaseEmbedding) -> None:
        self.nodes = nodes
        self._texts = [node.get_content() for node in nodes]
        self._embedder = embedder
        self._embed_question = cache(embedder.get_query_embedding)
        self._stemmer = Stemmer.Stemmer("english")

    def dense(self, question: str) -> Scores:
        return self._vectors @ np.array(self._embed_question(question), dtype=np.float32)

    def bm25(self, question: str) -> Scores:
        terms = self._keywords.get_tokens_ids(self._terms([question])[0])
        return np.asarray(self._keywords.get_scores_from_ids(terms))

    def ranked(self, scores: Scores) -> Iterator[Chunk]:
        return (Chunk(int(place), self._texts[place]) for place in _best_first(scores))

    @cached_property
    def _vectors(self) -> Scores:
        return np.array(self._embedder.get_text_embedding_batch(self._texts), dtype=np.float32)

    @cached_property
    def _keywords(self) -> bm25s.BM25:
        index = bm25s.BM25(k1=1.2)
        index.index(self._terms(self._texts), show_progress=False)
        return index

    def _terms(self, texts: list[str]) -> list[list[str]]:
        options = {"stopwords": "en_plus", "stemmer": self._stemmer}
        return list(bm25s.tokenize(texts, **options, return_ids=False, show_progress=False))


class _LeafRetriever(BaseRetriever):
    """What the stock vector retriever returns, without its loop in Python over every vector."""

    def __init__(self, nodes: Sequence[BaseNode], scores: Scores, top_k: int) -> None:
        super().__init__(callback_manager=CallbackManager([]))
        self._best = [NodeWithScore(node=nodes[i], score=float(scores[i])) for i in _best_first(scores)[:top_k]]

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self._best


class Corpus:
    """The texts that a question is put to, chunked in each of the ways that the peers need."""

    def __init__(self, texts: Iterable[str], embedder: BaseEmbedding) -> None:
        self._documents = [Document(text=text) for text in texts]
        self._embedder = embedder

    @cached_property
    def stock(self) -> _Index:
        return self._index(SentenceSplitter())  # 1,024 tokens, of which 200 overlap.

    @cached_property
    def small(self) -> _Index:
        return self._index(SentenceSplitter(chunk_size=256, chunk_overlap=0))

    def auto_merge(self, question: str, budget: int) -> list[Chunk]:
        """The stock AutoMergingRetriever, given as many leaves as it needs to fill the budget."""
        leaves, storage = self._tree
        scores, top_k = leaves.dense(question), ceil(budget / _LEAF_TOKENS)
        while True:
            base = _LeafRetriever(leaves.nodes, scores, top_k)
            merger = AutoMergingRetriever(base, storage, callback_manager=CallbackManager([]))  # type: ignore[arg-type]
            texts = dict.fromkeys(found.get_content() for found in merger.retrieve(question))
            if top_k >= len(scores) or sum(map(_count_chunk, texts)) >= budget:
                return [Chunk(place, text) for place, text in enumerate(texts)]  # They overlap: no order helps.
            top_k = ceil(1.25 * top_k)

    @cached_property
    def _tree(self) -> tuple[_Index, StorageContext]:
        nodes = HierarchicalNodeParser.from_defaults().get_nodes_from_documents(self._documents)
        storage = StorageContext.from_defaults()
        storage.docstore.add_documents(nodes)
        return _Index(get_leaf_nodes(nodes), self._embedder), storage

    def _index(self, splitter: SentenceSplitter) -> _Index:
        return _Index(splitter.get_nodes_from_documents(self._documents), self._embedder)


def fill(ranked: Iterable[Chunk], budget: int) -> str:
    """The best chunks, the last of them cut to use up the budget, joined in reading order."""
    chosen, left = [], budget
    for chunk in ranked:
        size = _count_chunk(chunk.text)
        chosen.append(chunk if size <= left else Chunk(chunk.place, first_tokens(chunk.text, left)))
        left -= size
        if left <= 0:
            break
    return first_tokens("\n\n".join(chunk.text for chunk in sorted(chosen)), budget)


def fuse_by_rank(*rankings: Scores) -> Scores:
    """Reciprocal rank fusion."""
    fused = np.zeros_like(rankings[0])
    for scores in rankings:
        best = _candidates(scores)
        fused[best] += 1 / (_RRF_K + 1 + np.arange(len(best)))
    return fused


def fuse_by_score(*rankings: Scores) -> Scores:
    """Relative score fusion: each list of candidates is scaled from its last score to its first."""
    fused = np.zeros_like(rankings[0])
    for scores in rankings:
        if len(best := _candidates(scores)):
            fused[best] += (scores[best] - scores[best[-1]]) / (np.ptp(scores[best]) or 1)
    return fused


def _hybrid(index: _Index, question: str, fuse: Callable[[Scores, Scores], Scores]) -> Iterator[Chunk]:
    return index.ranked(fuse(index.dense(question), index.bm25(question)))


def _best_first(scores: Scores) -> NDArray[np.intp]:
    return np.argsort(-scores, kind="stable")


def _candidates(scores: Scores) -> NDArray[np.intp]:
    best = _best_first(scores)[:_FUSED_CANDIDATES]
    return best[scores[best] > 0]


@cache
def _count_chunk(text: str) -> int:
    return count_tokens(text + "\n\n")


# Each ranks a corpus's chunks for a question and a budget.
PEERS: dict[str, Callable[[Corpus, str, int], Iterable[Chunk]]] = {
    "llamaindex-default": lambda corpus, question, _: corpus.stock.ranked(corpus.stock.dense(question)),
    "llamaindex-automerge": Corpus.auto_merge,
    "dense-256": lambda corpus, question, _: corpus.small.ranked(corpus.small.dense(question)),
    "bm25-256": lambda corpus, question, _: corpus.small.ranked(corpus.small.bm25(question)),
    "bm25-1024": lambda corpus, question, _: corpus.stock.ranked(corpus.stock.bm25(question)),
    "hybrid-rank": lambda corpus, question, _: _hybrid(corpus.small, question, fuse_by_rank),
    "hybrid-score": lambda corpus, question, _: _hybrid(corpus.small, question, fuse_by_score),
}
