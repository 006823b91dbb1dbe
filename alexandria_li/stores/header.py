"""The one point that describes a library as a whole: its format, its model and its languages."""

from collections.abc import Iterable

from alexandria_li.errors import ModelError, StoreError
from alexandria_li.models.embedders import model_key
from alexandria_li.nodes import Level, Payload, stable_id
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.keywords import analyser_name
from alexandria_li.stores.points import Point

FORMAT_VERSION = 1
HEADER_ID = stable_id(Level.LIBRARY.value)


def read_header(store: PointStore) -> Payload:
    """The header, which is empty until Alexandria first writes to the collection."""
    header = store.payloads([HEADER_ID]).get(HEADER_ID, {})
    check_format(header.get("format", FORMAT_VERSION), store.location)
    return header


def check_format(version: int, location: str) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{location} is in format version {version}, and this Alexandria reads up to version "
            f"{FORMAT_VERSION}. It was left untouched. Upgrade Alexandria to open it."
        )


def check_model(store: PointStore, header: Payload, model: str | None, dimension: int | None = None) -> None:
    """Vectors of two models cannot be compared, and mixing them would fail without a sign."""
    recorded = header.get("embedding_model")
    if model and recorded and model_key(recorded) != model_key(model):
        raise ModelError(
            f"The library at {store.location} was embedded with {recorded}, not {model}. "
            f"Set ALEXANDRIA_EMBEDDING_MODEL={recorded}, or use another library for the new model."
        )
    if dimension and store.dimension not in (None, dimension):
        raise ModelError(
            f"The library at {store.location} holds vectors of {store.dimension} dimensions, and these have "
            f"{dimension}. Use the embedding model that built it, or use another library."
        )


def prepare(store: PointStore, dimension: int, model: str | None, languages: Iterable[str | None]) -> None:
    """Make the store ready for vectors of this model and text in these languages."""
    with store.writing():
        header = read_header(store)
        check_model(store, header, model, dimension)
        store.create(dimension)
        updated = {
            "chunk_level": Level.LIBRARY.value,
            "format": FORMAT_VERSION,
            "embedding_model": header.get("embedding_model") or model,
            "analysers": sorted({*header.get("analysers", ()), *map(analyser_name, languages)}),
            "id": HEADER_ID,
        }
        if updated != header:
            store.upsert([Point(HEADER_ID, updated)])
