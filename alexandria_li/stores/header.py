"""The one point that describes a library as a whole: its format, its model and its languages."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.errors import ModelError, StoreError
from alexandria_li.models.embedders import load_embedder, model_key
from alexandria_li.models.vectors import DenseVector, unit
from alexandria_li.nodes import Level, Passage, stable_id
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import all_of, at_level, equals, is_empty
from alexandria_li.stores.points import Point

FORMAT_VERSION = 1
HEADER_ID = stable_id(Level.LIBRARY.value)

_SAME_MODEL_COSINE = 0.9  # Another runtime or precision stays above 0.98.
_SAME_SETTINGS_COSINE = 0.9999


@dataclass(frozen=True)
class Header:
    embedding_model: str | None = None
    analysers: tuple[str, ...] = ()  # Those that made its keyword vectors.


def read_header(store: PointStore) -> Header:
    """The header, which is empty until Alexandria first writes to the collection."""
    stored = store.payloads([HEADER_ID]).get(HEADER_ID, {})
    check_format(stored.get("format", FORMAT_VERSION), store.location)
    return Header(stored.get("embedding_model"), tuple(stored.get("analysers", ())))


def check_format(version: int, location: str) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{location} is in format version {version}, and this Alexandria reads up to version "
            f"{FORMAT_VERSION}. It was left untouched. Upgrade Alexandria to open it."
        )


def check_model(store: PointStore, model: str | None, dimension: int | None = None) -> Header:
    """The header, if this model suits the library. Mixing the vectors of two would fail without a sign."""
    header = read_header(store)
    if model and (recorded := header.embedding_model) and model_key(recorded) != model_key(model):
        raise ModelError(
            f"The library at {store.location} was embedded with {recorded}, not {model}. "
            f"Set ALEXANDRIA_EMBEDDING_MODEL={recorded}, or use another library for the new model."
        )
    if dimension and store.dimension not in (None, dimension):
        raise ModelError(
            f"The library at {store.location} holds vectors of {store.dimension} dimensions, and these have "
            f"{dimension}. Use the embedding model that built it, or use another library."
        )
    return header


def embedder_for(store: PointStore, name: str) -> BaseEmbedding:
    """The embedder with this name, set up as it was for the store's vectors.

    A library from the first release was embedded without the model's own prompts and pooling, and is searched that way.
    """
    check_model(store, name)  # Before a download that would be in vain.
    embedder = load_embedder(name)
    if Path(embedder.model_name).is_dir() or getattr(embedder, "text_instruction", None):
        sample = _stored_passage(store)
        if sample and (agreement := _agreement(embedder, *sample)) < _SAME_SETTINGS_COSINE:
            unread = load_embedder(name, reads_settings=False)
            return unread if _agreement(unread, *sample) > agreement else embedder
    return embedder


def check_embedder(store: PointStore, embed_model: BaseEmbedding) -> Header:
    """As `check_model`. If no model was recorded, or just a folder's name, a passage is embedded again to find out."""
    header = check_model(store, name := embed_model.model_name)
    if header.embedding_model is None or Path(name).is_absolute():
        store.remembered(f"suits {name}", lambda: _probe(store, embed_model))
    return header


def _probe(store: PointStore, embed_model: BaseEmbedding) -> None:
    if (sample := _stored_passage(store)) and _agreement(embed_model, *sample) < _SAME_MODEL_COSINE:
        raise ModelError(
            f"The library at {store.location} was embedded with {sample[0].book.embedding_model or 'another model'}, "
            f"not {embed_model.model_name}. Use the model that built it, or use another library for the new one."
        )


def _stored_passage(store: PointStore) -> tuple[Passage, DenseVector] | None:
    embedded = store.first(all_of(at_level(Level.BOOK), is_empty("state")), ["book_id"])  # Others may await vectors.
    where = all_of(at_level(Level.PASSAGE), equals("book_id", embedded.payload["book_id"]) if embedded else None)
    point = next(store.scroll(where, vectors=True, page_size=1), None)
    if point is None or point.dense is None or not isinstance(passage := point.node(), Passage):
        return None
    return passage, point.dense


def _agreement(embed_model: BaseEmbedding, passage: Passage, stored: DenseVector) -> float:
    vector = embed_model.get_text_embedding(passage.text)
    return float(unit(vector) @ unit(stored)) if len(vector) == len(stored) else 0.0


def prepare(store: PointStore, dimension: int, model: str | None, analysers: Iterable[str]) -> None:
    """Make the store ready for vectors of this model, and for keywords from these analysers."""
    with store.writing():
        header = check_model(store, model, dimension)
        store.create(dimension)
        updated = Header(header.embedding_model or model, tuple(sorted({*header.analysers, *analysers})))
        if updated != header or not store.payloads([HEADER_ID], ()):
            payload = {
                "chunk_level": Level.LIBRARY.value,
                "format": FORMAT_VERSION,
                "embedding_model": updated.embedding_model,
                "analysers": list(updated.analysers),
                "id": HEADER_ID,
            }
            store.upsert([Point(HEADER_ID, payload)])
