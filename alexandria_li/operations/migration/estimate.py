"""What a migration will take, worked out from a few chunks."""

import time
from collections.abc import Sequence
from itertools import islice
from statistics import mean

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.ranges import far_apart
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.legacy_books import LegacyBook
from alexandria_li.text.words import count_words

_BOOKS_SAMPLED, _CHUNKS_OF_EACH = 8, 4
_PASSAGE_WORDS = 130
_TREE_BYTES_PER_WORD = 60  # docs/performance.md has 7.7 kB for a passage, its share of the other levels included.
_REBUILD = 0.9  # To add indexes and fields, a server rewrote a collection, and at its peak took 1.9 times its size.


def estimate(store: PointStore, books: Sequence[LegacyBook], embed_model: BaseEmbedding) -> tuple[int, int]:
    """The seconds that embedding these books takes here, which is most of the work, and the bytes of free space."""
    sampled = (books[index].where for index in islice(far_apart(len(books)), _BOOKS_SAMPLED))
    found = (islice(store.scroll(where, ["text"], page_size=_CHUNKS_OF_EACH), _CHUNKS_OF_EACH) for where in sampled)
    if not (texts := [text for points in found for point in points if (text := point.node().text)]):
        return 0, 0
    # The encoder reads only the start of a long chunk, and all of a passage.
    pieces = [" ".join(text.split()[:_PASSAGE_WORDS]) for text in texts]
    embed_model.get_text_embedding(pieces[0])  # It loads the model.
    started = time.perf_counter()
    embed_model.get_text_embedding_batch(pieces)
    seconds_per_word = (time.perf_counter() - started) / max(sum(map(count_words, pieces)), 1)
    words = mean(map(count_words, texts)) * sum(book.chunk_count for book in books)
    chunk_bytes = mean(len(text.encode(errors="replace")) for text in texts) + 4 * (store.dimension or 0)
    return round(words * seconds_per_word), round(words * _TREE_BYTES_PER_WORD + _REBUILD * chunk_bytes * store.size())
