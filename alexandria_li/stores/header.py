"""The one point that describes a library as a whole: its format, its id, its model, and its latest change."""

import random
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from alexandria_li.codec import GENERATION
from alexandria_li.errors import ModelError, StoreError
from alexandria_li.models.embedders import model_key
from alexandria_li.nodes import Level, Payload, stable_id
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import equals, is_empty
from alexandria_li.stores.points import Point

FORMAT_VERSION = 2
HEADER_ID = stable_id(Level.LIBRARY.value)

_MOST_ATTEMPTS, _LONGEST_PAUSE_SECONDS = 200, 0.2


@dataclass(frozen=True)
class Header:
    embedding_model: str | None = None
    analysers: tuple[str, ...] = ()  # Those that made its keyword vectors.
    identity: str | None = None  # By which its files on any machine are named.
    addresses: tuple[str, ...] = ()  # At which it has been written to.
    generation: int = 0  # It grows with every change. Format version 1 has none.
    last_listing: Payload | None = None  # The manifest's latest change, which is committed by being here.


def read_header(store: PointStore) -> Header:
    """The header, which is empty until Alexandria first writes to the collection."""
    stored = store.payloads([HEADER_ID]).get(HEADER_ID, {})
    check_format(stored.get("format", FORMAT_VERSION), FORMAT_VERSION, store.location)
    return Header(
        stored.get("embedding_model"),
        tuple(stored.get("analysers", ())),
        stored.get("identity"),
        tuple(stored.get("addresses", ())),
        stored.get(GENERATION, 0),
        stored.get("last_listing"),
    )


def check_format(version: int, newest: int, location: str) -> None:
    if version > newest:
        raise StoreError(
            f"{location} is in format version {version}, and this Alexandria reads up to version "
            f"{newest}. It was left untouched. Upgrade Alexandria to open it."
        )


def check_model(
    store: PointStore, model: str | None, dimension: int | None = None, header: Header | None = None
) -> Header:
    """The header, if this model suits the library. Mixing the vectors of two would fail without a sign."""
    header = header or read_header(store)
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


def prepare(store: PointStore, dimension: int, model: str | None, analysers: Iterable[str]) -> None:
    """Make the store ready for vectors of this model, and for keywords from these analysers."""
    analysers = set(analysers)
    with store.writing():
        header = check_model(store, model, dimension)
        store.create(dimension)
        for _ in attempts(store):
            wanted = replace(
                _identified(store, header),
                embedding_model=header.embedding_model or model,
                analysers=tuple(sorted(analysers.union(header.analysers))),
            )
            if wanted == header:
                return
            propose(store, header, replace(wanted, generation=next_generation(header.generation)))
            header = check_model(store, model, dimension)


def propose(store: PointStore, before: Header, after: Header) -> Header:
    """Compare-and-set. Returns the header as it is then, since a server does not say whether the write took."""
    after = _identified(store, after)
    payload = {
        "id": HEADER_ID,
        "chunk_level": Level.LIBRARY.value,
        "format": FORMAT_VERSION,
        "embedding_model": after.embedding_model,
        "analysers": list(after.analysers),
        "identity": after.identity,
        "addresses": list(after.addresses),
        GENERATION: after.generation,
        "last_listing": after.last_listing,
    }
    unchanged = equals(GENERATION, before.generation) if before.generation else is_empty(GENERATION)
    store.upsert([Point(HEADER_ID, payload)], unchanged)
    return read_header(store)


def next_generation(after: int) -> int:
    """It keeps up with the clock, in milliseconds, so that it still grows if the header is lost or restored."""
    return max(after + 1, time.time_ns() // 1_000_000)


def attempts(store: PointStore) -> Iterator[None]:
    """Turns at a compare-and-set. Each that is lost has been won by another writer."""
    for number in range(_MOST_ATTEMPTS):
        yield
        time.sleep(random.uniform(0, min(number / 100, _LONGEST_PAUSE_SECONDS)))
    raise StoreError(f"Other processes keep {store.location} too busy to write to. Run fewer at once.")


def _identified(store: PointStore, header: Header) -> Header:
    addresses = tuple(dict.fromkeys([*header.addresses, store.location]))
    return replace(header, identity=header.identity or str(uuid.uuid4()), addresses=addresses)
