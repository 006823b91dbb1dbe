"""`similar`: the passages that are nearest in meaning to one that is stored."""

from typing import cast

from alexandria_li.book import Span
from alexandria_li.calibre_links import calibre_link
from alexandria_li.codec import node_fields
from alexandria_li.errors import UnknownBookError, UsageError
from alexandria_li.nodes import Chapter, Node
from alexandria_li.notices import Notice, warn
from alexandria_li.options import Scope
from alexandria_li.retrieval.bounds import Bounds, bounds_filter
from alexandria_li.retrieval.index import leaves_of
from alexandria_li.retrieval.runs import label_of, piece_of
from alexandria_li.retrieval.unembedded import awaiting_notice
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, consistently
from alexandria_li.stores.filters import all_of, equals, has_id, none_of
from alexandria_li.stores.lookup import scope_filter
from alexandria_li.stores.points import Hit, Search, is_point_id
from alexandria_li.text.names import command_for
from alexandria_li.types import SimilarPassage


def similar_passages(
    store: PointStore, node_id: str, scope: Scope, limit: int, bounds: Bounds = ()
) -> list[SimilarPassage]:
    """The passages nearest to the node's stored vector, best first. No model is loaded."""
    if limit < 1:
        raise UsageError(f"limit cannot be {limit!r}: it should be at least 1.")

    def nearest(catalogue: Catalogue) -> list[Hit]:
        found = store.retrieve([node_id], vectors=True) if is_point_id(node_id) else []
        if not found:
            raise UnknownBookError(f"The library has no node {node_id!r}. Its book may have changed: search again.")
        book = found[0].node().book
        if (vector := found[0].dense) is None:
            raise UsageError(
                Notice("awaits_vectors", f"{book.title} is not embedded yet.", command=command_for("embed", book.id))
            )
        if catalogue.awaiting_vectors:
            warn(awaiting_notice(catalogue, by_keywords=False))
        # By title, so that another edition, which says everything that this one says, is left out too.
        own = has_id([node_id]) if scope.book or not book.title else equals("book_title", book.title)
        where = all_of(leaves_of(catalogue), scope_filter(catalogue, scope), none_of(own), catalogue.visible)
        where = all_of(where, bounds_filter(catalogue, bounds))
        return store.search([Search(vector, where, limit, fields=None)])[0]

    with store.session():
        return list(map(_described, consistently(store, nearest, lambda hits: map(Hit.node, hits))))


def passage_at(node: Node, offset: int) -> str:
    """The id of a chapter's passage that holds the offset. For any other node, its own."""
    if not isinstance(node, Chapter) or not node.passage_ends:
        return node.id
    return node.passage_ids(Span(offset, offset))[0]


def _described(hit: Hit) -> SimilarPassage:
    node = hit.node()
    piece = piece_of(node)
    citation = {"label": label_of(piece, piece), "link": calibre_link(node.book, node.text)}
    scores = {"score": min(max(hit.score, 0), 1), "similarity": hit.score}
    return cast(SimilarPassage, {**node_fields(node), **citation, **scores})
