"""Moving upper levels' vectors to the field in which `pooled` keeps them, in a collection that was written without."""

import logging

from qdrant_client import models

from alexandria_li.notices import upkeep
from alexandria_li.stores.damage import REPAIR
from alexandria_li.stores.filters import Filter, all_of, at_level, has_id, is_empty, none_of
from alexandria_li.stores.points import WRITE_BATCH, batches, point_id
from alexandria_li.stores.server.client_types import to_filter
from alexandria_li.stores.server.collection import Collection
from alexandria_li.stores.server.pooled import POOLED, UPPER_LEVELS, to_sparse

logger = logging.getLogger(__name__)

NOT_MOVED = upkeep(
    "Another program's search of this collection finds chapters and sections among the passages. "
    "The next write or a repair moves their vectors out of its way, with no new embedding.",
    REPAIR,
)

_IS_COPIED = {"has_vector": POOLED}


def unmoved(dense_name: str) -> Filter:
    """The upper points that a plain client still finds: those of an earlier release, or of a stock vector store."""
    return all_of(at_level(*UPPER_LEVELS), {"has_vector": dense_name}, none_of(is_empty("revision")))


def move_upper_vectors(collection: Collection, dense_name: str) -> None:
    """Copy each batch, then delete the originals. It can stop anywhere, since a search looks in both fields."""
    points = collection.scroll(unmoved(dense_name), ["chunk_level"], vectors=True, page_size=WRITE_BATCH)
    for number, batch in enumerate(batches(points, WRITE_BATCH)):
        if number == 1:  # One batch is over before anybody wonders.
            logger.info("Moving the vectors of chapters and sections to their own field, which is done once")
        copies = [
            models.PointVectors(
                id=point_id(point.id), vector={POOLED: to_sparse(point.dense, [point.payload["chunk_level"]])}
            )
            for point in batch
            if point.dense is not None
        ]
        # The conditions spare a point that another writer has replaced since it was read.
        collection.update_vectors(copies, only_if=all_of({"has_vector": dense_name}, none_of(_IS_COPIED)))
        copied = all_of(has_id(point.id for point in batch), _IS_COPIED)
        collection.write("delete_vectors", vectors=[dense_name], points=to_filter(copied))
