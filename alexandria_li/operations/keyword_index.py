"""Making the keyword vectors that points lack, from their stored text."""

import logging
from dataclasses import replace

from alexandria_li.nodes import Level
from alexandria_li.operations.whole_books import stored_book
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.changes import changing
from alexandria_li.stores.header import prepare
from alexandria_li.stores.points import with_keywords
from alexandria_li.text.keywords import analyser_name

logger = logging.getLogger(__name__)


def add_keywords(store: PointStore) -> int:
    """Add the keyword fields if the store can, and fill them. Returns the number of books. It can be resumed."""
    book_ids = store.books_without_keywords() if store.add_keyword_fields() else []
    for done, book_id in enumerate(book_ids, 1):
        with changing(store, book_id) as change:
            if (book := stored_book(store, book_id)).entry is None:
                continue
            logger.info("Indexing the words of %s (%d of %d)", book.entry.book.title, done, len(book_ids))
            prepare(store, store.dimension or 0, None, [analyser_name(book.entry.book.language)])
            points = [point for point in with_keywords(book.points) if point.sparse]
            points.sort(key=lambda point: point.node().level == Level.PASSAGE)  # Passages last: they mark it done.
            change.set_vectors([replace(point, dense=None) for point in points])
    return len(book_ids)
