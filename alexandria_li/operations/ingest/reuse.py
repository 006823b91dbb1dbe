"""What a stored book saves when it is built again: the vectors of its unchanged text, and its summaries."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from alexandria_li.models.vectors import Vectors
from alexandria_li.nodes import EXTRACTIVE, Abstract, Level, ManifestEntry, Summary
from alexandria_li.notices import upkeep
from alexandria_li.operations.ingest.cutting import BuiltBook
from alexandria_li.parsers.pooling import vector_key
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.describing import pyramid_levels
from alexandria_li.stores.filters import of_book
from alexandria_li.stores.points import Point
from alexandria_li.text.names import command_for

# From a stored book, and the entry and points of its new revision, to those points with the summaries that still hold.
CarryOver = Callable[[PointStore, ManifestEntry, ManifestEntry, Sequence[Point]], list[Point]]


def stored_vectors(store: PointStore, entry: ManifestEntry) -> dict[str, Vectors]:
    """The sound vectors that the encoder made for a stored book, by the `vector_key` of their text."""
    vectors = {}
    with store.session():
        for level in (Level.PASSAGE, Level.ABSTRACT):
            for point in store.scroll(of_book(entry.book, level), vectors=True):
                node, vector = point.node(), np.asarray(() if point.dense is None else point.dense, np.float32)
                if (
                    vector.any()
                    and np.isfinite(vector).all()
                    and not (isinstance(node, Abstract) and node.abstract_model)
                ):
                    vectors[vector_key(node.text)] = vector
    return vectors


def with_summaries(store: PointStore, built: BuiltBook, earlier: ManifestEntry, carry_over: CarryOver) -> BuiltBook:
    """The book with the earlier revision's summaries, and a warning if a model's have given way to extracts."""
    points = carry_over(store, earlier, built.entry, built.points)
    summaries = [node for point in points[len(built.points) :] if isinstance(node := point.node(), Summary)]
    if not summaries:
        dropped = "It has no sections now, and so no summaries. A model's replies are kept, for when it has them again."
        return replace(built, warnings=[*built.warnings, dropped]) if earlier.summary_model else built
    apex = next(summary for summary in summaries if summary.is_apex)
    entry = replace(built.entry, summary_model=apex.model, summary_levels=pyramid_levels(summaries))
    warnings = list(built.warnings)
    if apex.model == EXTRACTIVE != earlier.summary_model:
        lost = sum(summary.model == EXTRACTIVE for summary in summaries)
        message = (
            f"{lost} of its {len(summaries)} summaries covered text that has changed, and are extracts for now. "
            "Summarising it again pays only for those."
        )
        warnings.append(upkeep(message, command_for("summarize", entry.book.id)))
    return BuiltBook(entry, points, warnings)
