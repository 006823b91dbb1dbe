"""The second pass: vectors for the books that were stored without them.

A book's entry says that it awaits them until all are on the disk, so a run that is killed loses one book's work.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.codec import book_entry
from alexandria_li.errors import UsageError
from alexandria_li.models.muvera import encode_passage, encoding_size
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.vectors import Vectors
from alexandria_li.nodes import Level, ManifestEntry
from alexandria_li.operations.ingest.trees import OnStep, with_vectors
from alexandria_li.operations.legacy.replacing import Replacer
from alexandria_li.operations.pace import Pace
from alexandria_li.parsers.pooling import vector_key
from alexandria_li.stores import manifest
from alexandria_li.stores.asked import asked_about, forget_asked
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.changes import changing, recover
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.filters import of_book
from alexandria_li.stores.points import MUVERA, Point
from alexandria_li.stores.refusals import OvertakenError
from alexandria_li.types import BookEntry

_LEVELS = (Level.CHAPTER, Level.SECTION, Level.ABSTRACT, Level.PASSAGE)
_PASSAGES_PER_STEP = 128


@dataclass
class EmbedReport:
    """What one run of `embed` did."""

    embedded: list[BookEntry] = field(default_factory=list)  # In the order in which they were done.
    remaining: int = 0  # Books that still await their vectors.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return f"EmbedReport({len(self.embedded)} embedded, {self.remaining} remaining)"


@dataclass(frozen=True)
class EmbedProgress:
    title: str  # Of the book in hand.
    books_done: int
    books_total: int
    passages_done: int
    passages_total: int
    outlook: str = ""  # The pace and the time left, in words, once they can be told.


OnEmbedding = Callable[[EmbedProgress], None]  # It may raise to stop the work.


def embed(
    replacer: Replacer,
    embed_model: BaseEmbedding,
    books: Sequence[ManifestEntry] | None = None,
    on_progress: OnEmbedding | None = None,
    *,
    muvera: bool = False,
) -> EmbedReport:
    """Embed these books, or else all: those that have been asked about first, and then the shortest."""
    store, report = replacer.store, EmbedReport()
    if store.dimension is None:
        return report
    check_embedder(catalogue_of(store), embed_model)
    encoder = _ready_for_muvera(store, embed_model) if muvera else None
    recover(store)
    catalogue = catalogue_of(store)
    for entry in catalogue.entries.values():
        if entry.stand_ins and not entry.awaits_vectors:  # A run was cut off between the two steps.
            replacer.apply_to_stored(entry)
    due = catalogue.awaiting_vectors.union(store.books_lacking(MUVERA) if muvera else ())
    books = list(catalogue.entries.values()) if books is None else books
    waiting = {each.book.id: each for each in sorted(books, key=_by_size) if each.book.id in due}
    book_count, total, done = len(waiting), sum(each.passage_count for each in waiting.values()), 0
    pace = Pace("passage")

    def show(share: float) -> None:
        if on_progress:
            passages = done + int(share * entry.passage_count)
            counts = book_count - len(waiting) - 1, book_count, passages, total
            on_progress(EmbedProgress(entry.book.title, *counts, pace.outlook(passages, passages, total)))

    while waiting:
        entry = waiting.pop(next(each for each in (*asked_about(store), *waiting) if each in waiting))
        if embedded := embed_stored_book(store, entry.book.id, embed_model, encoder, show):
            replacer.apply_to_stored(embedded)
            report.embedded.append(book_entry(replace(embedded, stand_ins=None)))
        done += entry.passage_count
    if report.embedded:
        store.optimize()
        store.flush()
    report.remaining = len(catalogue_of(store).awaiting_vectors)
    if not report.remaining:
        forget_asked(store)
    return report


def embed_stored_book(
    store: PointStore, book_id: str, embed_model: BaseEmbedding, encoder: OnnxEmbedding | None, on_step: OnStep
) -> ManifestEntry | None:
    """Its new entry. None if another process has embedded, replaced or removed it."""
    with store.session():
        if not (entry := manifest.entry_of(store, book_id)) or not (entry.awaits_vectors or encoder):
            return None
        points = [point for level in _LEVELS for point in store.scroll(of_book(entry.book, level))]
    points.sort(key=lambda point: (point.payload["section_index"], point.payload.get("sequence_index", 0)))
    known = _encode_tokens(points, encoder, on_step) if encoder else {}
    if entry.awaits_vectors:
        points = with_vectors(points, embed_model, (lambda _: None) if known else on_step, known)
    with suppress(OvertakenError), changing(store, book_id) as change:
        if change.entry and change.entry.book.revision == entry.book.revision:
            change.set_vectors([point for point in points if point.vectors()])
            return change.update(awaits_vectors=False)
    return None


def _ready_for_muvera(store: PointStore, embed_model: BaseEmbedding) -> OnnxEmbedding:
    if not isinstance(embed_model, OnnxEmbedding):
        raise UsageError(
            f"MUVERA needs token vectors, which only an ONNX embedder gives, and {embed_model.model_name} is another "
            "kind. Embed without it, and rerank with the cross-encoder."
        )
    if not store.has_muvera:
        store.add_muvera_field(encoding_size(store.dimension or 0))
    return embed_model


def _encode_tokens(points: Sequence[Point], encoder: OnnxEmbedding, on_step: OnStep) -> dict[str, Vectors]:
    """Give each passage its MUVERA encoding. Returns the dense vectors that came of it, by `vector_key`."""
    passages, pooled = [point for point in points if point.payload["chunk_level"] == Level.PASSAGE], {}
    for start in range(0, len(passages), _PASSAGES_PER_STEP):
        on_step(start / len(passages))
        batch = passages[start : start + _PASSAGES_PER_STEP]
        texts = [point.payload["text"] for point in batch]
        tokens = encoder.token_vectors([encoder.text_instruction + text for text in texts])
        for point, text, own in zip(batch, texts, tokens, strict=True):
            point.muvera, pooled[vector_key(text)] = encode_passage(own), encoder.pooled(own)
    return pooled


def _by_size(entry: ManifestEntry) -> tuple[int, str]:
    return entry.passage_count, entry.book.id
