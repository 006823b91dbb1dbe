"""Books as an older program stored them: flat chunks that overlap, with a title, an author and a domain."""

import re
from collections.abc import Iterator

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li import Library
from alexandria_li.nodes import stable_id
from alexandria_li.stores.points import Point
from alexandria_li.types import BookEntry

CHUNK_WORDS, OVERLAP_WORDS = 300, 50


def text_of(library: Library, book: BookEntry) -> str:
    return "\n\n".join(library.node(each["id"])["full_text"] for each in library.chapters(book["book_id"]))


def flat_chunks(text: str) -> Iterator[str]:
    words = list(re.finditer(r"\S+", text))
    for start in range(0, max(len(words) - OVERLAP_WORDS, 1), CHUNK_WORDS - OVERLAP_WORDS):
        chunk = words[start : start + CHUNK_WORDS]
        yield text[chunk[0].start() : chunk[-1].end()]


def legacy_points(book: BookEntry, text: str, embedder: BaseEmbedding) -> list[Point]:
    chunks = list(flat_chunks(text))
    described = {"book_title": book["book_title"], "author": book["author"], "domain": book["domain"]}
    return [
        Point(stable_id("chunk", book["book_title"], number), {"text": chunk, **described}, vector)
        for number, (chunk, vector) in enumerate(zip(chunks, embedder.get_text_embedding_batch(chunks), strict=True))
    ]
