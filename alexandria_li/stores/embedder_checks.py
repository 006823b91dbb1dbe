"""Whether an embedder is the one that made a library's vectors, found by embedding some of its text again."""

from itertools import islice
from pathlib import Path

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.errors import ModelError
from alexandria_li.models.embedders import load_embedder
from alexandria_li.models.vectors import unit
from alexandria_li.nodes import Chunk, Level, Passage
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, catalogue_of
from alexandria_li.stores.filters import LEGACY, of_book
from alexandria_li.stores.header import check_model
from alexandria_li.stores.points import Point

_SAME_MODEL_COSINE = 0.9  # Another runtime or precision stays above 0.98.
_SAME_MODEL_FOR_CHUNKS = 0.8  # An old program may have embedded a title with the text, or cut it elsewhere.
_SAME_SETTINGS_COSINE = 0.9999
_CHUNKS_TRIED = 4


def embedder_for(store: PointStore, name: str) -> BaseEmbedding:
    """The embedder with this name, set up as it was for the store's vectors.

    A library from the first release was embedded without the model's own prompts and pooling, and is searched that way.
    """
    check_model(store, name)  # Before a download that would be in vain.
    embedder = load_embedder(name)
    if Path(embedder.model_name).is_dir() or getattr(embedder, "text_instruction", None):
        sample = _stored_passage(catalogue_of(store))
        if sample and (agreement := _agreement(embedder, sample)) < _SAME_SETTINGS_COSINE:
            unread = load_embedder(name, reads_settings=False)
            return unread if _agreement(unread, sample) > agreement else embedder
    return embedder


def check_embedder(catalogue: Catalogue, embed_model: BaseEmbedding) -> None:
    """As `check_model`. If no model was recorded, or just a folder's name, the vectors themselves have to tell."""
    store, name = catalogue.store, embed_model.model_name
    header = check_model(store, name, header=catalogue.header)
    if header.embedding_model is None or Path(name).is_absolute():
        catalogue.remembered(f"suits {name}", lambda: _probe(catalogue, embed_model))


def _probe(catalogue: Catalogue, embed_model: BaseEmbedding) -> None:
    passage = _stored_passage(catalogue)
    samples, bar = ([passage], _SAME_MODEL_COSINE) if passage else (_stored_chunks(catalogue), _SAME_MODEL_FOR_CHUNKS)
    if samples and all(_agreement(embed_model, each) < bar for each in samples):
        raise ModelError(
            f"The library at {catalogue.store.location} was embedded with "
            f"{samples[0].node().book.embedding_model or 'another model'}, not {embed_model.model_name}. "
            "Set ALEXANDRIA_EMBEDDING_MODEL to the model that built it, or use another library for the new one."
        )


def _stored_passage(catalogue: Catalogue) -> Point | None:
    if not (book := next((each.book for each in catalogue.entries.values() if not each.awaits_vectors), None)):
        return None
    point = next(catalogue.store.scroll(of_book(book, Level.PASSAGE), vectors=True, page_size=1), None)
    return point if point and point.dense is not None and isinstance(point.node(), Passage) else None


def _stored_chunks(catalogue: Catalogue) -> list[Point]:
    found = catalogue.store.scroll(None if catalogue.is_flat else LEGACY, vectors=True, page_size=_CHUNKS_TRIED)
    points = (each for each in islice(found, _CHUNKS_TRIED) if each.dense is not None)
    return [each for each in points if isinstance(node := each.node(), Chunk) and node.text]


def _agreement(embed_model: BaseEmbedding, point: Point) -> float:
    vector, stored = embed_model.get_text_embedding(point.node().text), point.dense
    return float(unit(vector) @ unit(stored)) if stored is not None and len(vector) == len(stored) else 0.0
