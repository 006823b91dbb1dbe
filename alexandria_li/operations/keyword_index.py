"""Making the keyword vectors that points lack, from their stored text."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.nodes import Chunk, Level, Node, Passage, Section
from alexandria_li.operations.whole_books import stored_book
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.header import prepare
from alexandria_li.stores.points import Point, keyword_vectors
from alexandria_li.text.keywords import KEYWORD_FIELDS, analyser_name

logger = logging.getLogger(__name__)


def add_keywords(store: PointStore) -> int:
    """Add the keyword fields if the store can, and fill them. Returns the number of books. It can be resumed."""
    book_ids = store.books_without_keywords() if store.add_keyword_fields() else []
    for done, book_id in enumerate(book_ids, 1):
        with store.writing():
            if (book := stored_book(store, book_id)).entry is None:
                continue
            logger.info("Indexing the words of %s (%d of %d)", book.entry.book.title, done, len(book_ids))
            prepare(store, store.dimension or 0, None, [analyser_name(book.entry.book.language)])
            points = [point for point in with_keywords(book.points) if point.sparse]
            points.sort(key=lambda point: point.node().level == Level.PASSAGE)  # Passages last: they mark it done.
            store.set_vectors([replace(point, dense=None) for point in points])
    return len(book_ids)


def with_keywords(points: list[Point]) -> list[Point]:
    """The points, each with its keyword vector. Legacy chunks get none: they would skew the word statistics."""
    nodes = [point.node() for point in points]
    chapters = _chapter_texts(nodes)
    for point, node in zip(points, nodes, strict=True):
        point.sparse = {name: each for name, each in point.sparse.items() if name in KEYWORD_FIELDS.values()}
        if not point.sparse and _is_searched(point):
            text = chapters.get(node.id, node.text)
            if isinstance(node, Section) and node.chapter_id in chapters:
                text = chapters[node.chapter_id][node.start : node.end]
            point.sparse = keyword_vectors(replace(node, text=text))
    return points


def _is_searched(point: Point) -> bool:
    """True of a tree's nodes, with or without their vectors yet, and of another program's embedded parents."""
    is_embedded = bool(point.payload.get("chunk_level")) and point.dense is not None
    return is_embedded or not isinstance(point.node(), Chunk)


def _chapter_texts(nodes: Sequence[Node]) -> dict[str | None, str]:
    """Each chapter's text from the passages that tile it, since its own may be cut short."""
    parts = defaultdict(list)
    for passage in sorted((each for each in nodes if isinstance(each, Passage)), key=lambda each: each.index):
        parts[passage.chapter_id].append(passage.text)
    return {chapter: "".join(texts) for chapter, texts in parts.items()}
