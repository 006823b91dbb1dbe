"""The payload indexes that a library needs on a server, and what to say where one is missing."""

import json
import logging

from qdrant_client import models

from alexandria_li.codec import GENERATION
from alexandria_li.notices import Notice
from alexandria_li.stores.points import INTEGER_INDEXES, KEYWORD_INDEXES
from alexandria_li.stores.server.connection import Connection
from alexandria_li.stores.server.schema import LAYOUT_SECONDS, Schema

logger = logging.getLogger(__name__)

ADDING = "`alexandria migrate --apply --limit 0` adds the indexes and changes no text."
NO_INDEXES = Notice("upkeep", "This collection lacks payload indexes, so searching it is slow.", ADDING)

# As in a folder: indexes stay on disk, and none gets a graph of its own.
_KEYWORD = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, on_disk=True, enable_hnsw=False)
_INTEGER = models.IntegerIndexParams(type=models.IntegerIndexType.INTEGER, on_disk=True, enable_hnsw=False)
_INDEXES: dict[str, models.KeywordIndexParams | models.IntegerIndexParams] = {
    # A server in strict mode, as Qdrant Cloud is, refuses any filter on a field without an index.
    **dict.fromkeys((*KEYWORD_INDEXES, "revision"), _KEYWORD),
    **dict.fromkeys((*INTEGER_INDEXES, GENERATION), _INTEGER),
}


def missing(schema: Schema) -> list[str]:
    """The fields that `add_missing` would index."""
    return [key for key in _INDEXES if key not in schema.indexes]


def add_missing(connection: Connection, name: str, schema: Schema) -> bool:
    """Whether any was added. A field has one index at most, and another program may need the one that it has."""

    def add(key: str) -> None:
        if schema.is_large:
            logger.info("Indexing the field %s of %s, which is done once", key, name)
        connection.call(lambda client: client.create_payload_index(name, key, _INDEXES[key], timeout=LAYOUT_SECONDS))

    keys = [] if connection.is_local_mode else missing(schema)  # Local mode has no indexes.
    for key in keys:
        add(key)
    return bool(keys)


def remedy(name: str, schema: Schema, key: str | None) -> str:
    """How the field gets an index that finds whole values."""
    if key is None or key in missing(schema):
        return ADDING
    wanted = {"field_name": key, "field_schema": _INDEXES.get(key, _KEYWORD).type.value}
    request = f"send `PUT /collections/{name}/index` with `{json.dumps(wanted)}`"
    if key not in schema.indexes:
        return f"To index {key}, {request}, or with the type that its values have."
    kept = (
        " If another program needs it, set `unindexed_filtering_retrieve` and `unindexed_filtering_update` to true "
        "in the collection's `strict_mode_config` instead."
    )
    return (
        f"The {schema.indexes[key].value} index on {key} does not serve this, and Alexandria leaves it alone. "
        f"To replace it, {request}.{kept if schema.is_strict else ''}"
    )
