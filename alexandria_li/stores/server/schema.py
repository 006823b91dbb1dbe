"""How a collection on a server is laid out: reading that, making one, and adding to another program's."""

from dataclasses import dataclass
from http import HTTPStatus

from qdrant_client import models

from alexandria_li.errors import StoreError
from alexandria_li.notices import upkeep
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.damage import REPAIR
from alexandria_li.stores.points import (
    DENSE,
    GRAPH_BUILD_DEPTH,
    GRAPH_LINKS,
    MUVERA,
    POINTS_SCANNED,
    kilobytes,
)
from alexandria_li.stores.server.connection import Connection
from alexandria_li.stores.server.failures import NoCollectionError, ServerError
from alexandria_li.stores.server.pooled import POINTS_SCORED_SINGLY, POOLED
from alexandria_li.text.keywords import KEYWORD_FIELDS

LAYOUT_SECONDS = 3600  # Indexing a field reads every payload, and there may be millions.

_STOCK_DENSE_NAME = "text-dense"
_POINTS_THAT_NEED_INDEXES = 10_000  # With more, a filter that has no index is felt in every question.
_UNKNOWN_ROUTE = (404, 405)
_NEW_FIELDS_SINCE, _FENCING_SINCE, _ACORN_SINCE = (1, 18), (1, 17), (1, 16)
_EXACT_INDEXES = (models.PayloadSchemaType.KEYWORD, models.PayloadSchemaType.UUID, models.PayloadSchemaType.INTEGER)
_INT8_IN_MEMORY = models.ScalarQuantization(
    scalar=models.ScalarQuantizationConfig(type=models.ScalarType.INT8, quantile=0.99, always_ram=True)
)


@dataclass(frozen=True)
class Schema:
    dimension: int
    dense_name: str
    sparse_names: frozenset[str]
    indexes: dict[str, models.PayloadSchemaType]
    is_cosine: bool
    is_quantized: bool
    is_strict: bool  # Whether the server refuses a filter on a field without an index.
    has_muvera: bool
    size: int

    @property
    def is_large(self) -> bool:
        return self.size >= _POINTS_THAT_NEED_INDEXES

    def has_index(self, key: str) -> bool:
        """Whether the key has an index that finds whole values, which a full-text index does not."""
        return self.indexes.get(key) in _EXACT_INDEXES

    @property
    def has_keywords(self) -> bool:
        return self.sparse_names.issuperset(KEYWORD_FIELDS.values())

    @property
    def has_pooled(self) -> bool:
        return POOLED in self.sparse_names

    def has_field(self, name: str) -> bool:
        return name == DENSE or name in self.sparse_names or (name == MUVERA and self.has_muvera)


def read_schema(connection: Connection, name: str, dense_name: str | None) -> Schema | None:
    """None if there is no such collection. `dense_name` chooses among several dense vectors."""
    try:
        info = connection.call(lambda client: client.get_collection(name))
    except NoCollectionError:
        return None
    connection.is_replicated = (info.config.params.replication_factor or 1) > 1
    strict = info.config.strict_mode_config
    vectors = info.config.params.vectors or {}
    dense = vectors if isinstance(vectors, dict) else {DENSE: vectors}
    others = dense.keys() - {MUVERA}
    choices = (dense_name, DENSE, _STOCK_DENSE_NAME, *(others if len(others) == 1 else ()))
    chosen = next((each for each in choices if each in dense), None)
    if chosen is None or dense[chosen].distance == models.Distance.MANHATTAN:
        raise StoreError(
            f"The collection {name!r} at {connection.address} has no one dense vector to search by cosine. "
            "Name another collection, or pass a QdrantVectorStore that has a `dense_vector_name`."
        )
    return Schema(
        dimension=dense[chosen].size,
        dense_name=chosen,
        sparse_names=frozenset(info.config.params.sparse_vectors or ()),
        indexes={key: index.data_type for key, index in info.payload_schema.items()},
        is_cosine=dense[chosen].distance == models.Distance.COSINE,
        is_quantized=bool(info.config.quantization_config or dense[chosen].quantization_config),
        is_strict=bool(strict and strict.enabled and strict.unindexed_filtering_retrieve is False),
        has_muvera=MUVERA in dense,
        size=info.points_count or 0,
    )


def check_can_fence(connection: Connection) -> None:
    """Refuse a server that would ignore the condition on a write. One that hides its version is trusted."""
    if (version := connection.version()) and version < _FENCING_SINCE:
        raise StoreError(
            f"Qdrant {version[0]}.{version[1]} at {connection.address} is too old to keep a late write from harming a "
            "book, so nothing was written. Upgrade it to 1.17 or later, one minor version at a time. "
            "It can still be searched."
        )


def create_collection(connection: Connection, name: str, dimension: int, settings: AlexandriaSettings) -> None:
    on_disk = settings.alexandria_qdrant_quantization or None
    keywords = models.SparseVectorParams(modifier=models.Modifier.IDF, index=models.SparseIndexParams(on_disk=on_disk))
    try:
        connection.call(
            lambda client: client.create_collection(
                name,
                models.VectorParams(size=dimension, distance=models.Distance.COSINE, on_disk=on_disk),
                sparse_vectors_config={**dict.fromkeys(KEYWORD_FIELDS.values(), keywords), POOLED: _pooled(on_disk)},
                shard_number=settings.alexandria_qdrant_shards,
                replication_factor=settings.alexandria_qdrant_replicas,
                on_disk_payload=True,
                hnsw_config=models.HnswConfigDiff(
                    m=GRAPH_LINKS,
                    ef_construct=GRAPH_BUILD_DEPTH,
                    full_scan_threshold=kilobytes(POINTS_SCANNED, dimension),
                    payload_m=0,
                ),
                quantization_config=_INT8_IN_MEMORY if on_disk else None,
            )
        )
    except ServerError:
        if not connection.call(lambda client: client.collection_exists(name)):  # Or another writer was first.
            raise


def can_add_fields(version: tuple[int, int] | None) -> bool:
    return version is None or version >= _NEW_FIELDS_SINCE


def add_keyword_fields(connection: Connection, name: str, schema: Schema) -> None:
    """Older servers cannot, and then the collection stays as it is."""
    for field in sorted({*KEYWORD_FIELDS.values()} - schema.sparse_names):
        if not _add_sparse_field(connection, name, field, models.Modifier.IDF):
            return


def add_pooled_field(connection: Connection, name: str) -> bool:
    """Whether the server could. A key that may not change the collection's settings leaves the field untuned."""
    if not _add_sparse_field(connection, name, POOLED):
        return False
    try:
        connection.call(lambda client: client.update_collection(name, sparse_vectors_config={POOLED: _pooled(None)}))
    except ServerError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
    return True


def _pooled(on_disk: bool | None) -> models.SparseVectorParams:
    return models.SparseVectorParams(
        index=models.SparseIndexParams(on_disk=on_disk, full_scan_threshold=POINTS_SCORED_SINGLY)
    )


def _add_sparse_field(connection: Connection, name: str, field: str, modifier: models.Modifier | None = None) -> bool:
    """Whether the server could. One before 1.18 cannot."""
    config = models.SparseVectorNameConfig(sparse=models.SparseVectorConfig(modifier=modifier))
    try:
        connection.call(lambda client: client.create_vector_name(name, field, config, timeout=LAYOUT_SECONDS))
    except ServerError as error:
        if error.status not in _UNKNOWN_ROUTE:
            raise
        return False
    return True


def shortcomings(connection: Connection, schema: Schema) -> list[str]:
    """What this server's version, and the fields that the collection lacks, cost a search."""
    version, found = connection.version(), list[str]()
    server = f"Qdrant {'.'.join(map(str, version))}" if version else "Qdrant"
    if version and version < _ACORN_SINCE:
        found.append(
            f"{server} has no ACORN search, so in a large collection it misses up to a quarter of the best "
            "passages. Upgrade it to 1.16 or later, one minor version at a time."
        )
    is_fixed = not can_add_fields(version)
    loss = "so books are searched by meaning alone, which finds about a third less of the evidence."
    if is_fixed and not schema.has_keywords:
        found.append(
            f"{server} cannot add keyword fields to this collection, {loss} Upgrade it to 1.18 or later, one minor "
            "version at a time. Books that are stored before then get their keywords from a repair, with no new "
            "embedding. Or export the collection and import it into a new one."
        )
    elif not schema.has_keywords:
        found.append(
            upkeep(f"This collection has no keyword fields, {loss} A repair or a migration adds them.", REPAIR)
        )
    if is_fixed and not schema.has_pooled:
        found.append(
            f"{server} cannot add a field for the vectors of chapters and sections, so another program's search "
            "finds them among the passages. Upgrade it to 1.18 or later, and the next write moves them."
        )
    return found


def quantize(connection: Connection, name: str, schema: Schema) -> None:
    on_disk = {schema.dense_name: models.VectorParamsDiff(on_disk=True)}
    connection.call(
        lambda client: client.update_collection(name, vectors_config=on_disk, quantization_config=_INT8_IN_MEMORY)
    )
