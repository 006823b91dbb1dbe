"""Deciding how much of a context goes to summaries, and to which."""

from llama_index.core.schema import NodeWithScore, QueryBundle

from alexandria_li.options import SearchOptions
from alexandria_li.stores.base import PointStore


def with_summaries(
    matches: list[NodeWithScore], query: QueryBundle, store: PointStore, options: SearchOptions
) -> list[NodeWithScore]:
    return matches
