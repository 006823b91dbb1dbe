"""A book's first pass, which is all but its vectors: read, cut, index by keywords. Worker processes run it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from alexandria_li.book import Book
from alexandria_li.errors import AlexandriaError, ReadError
from alexandria_li.nodes import ManifestEntry, Passage, Payload
from alexandria_li.operations.ingest.worker_process import unexpected
from alexandria_li.parsers.cutter import Cutter
from alexandria_li.readers import READER_VERSION, heartbeat, read_book
from alexandria_li.stores.describing import describe
from alexandria_li.stores.points import Point, tree_points
from alexandria_li.text.controls import without_surrogates
from alexandria_li.text.credits import author_among


@dataclass(frozen=True)
class BuiltBook:
    entry: ManifestEntry
    points: list[Point]
    warnings: list[str]

    def passages(self) -> list[Passage]:
        return [node for point in self.points if isinstance(node := point.node(), Passage)]


@dataclass(frozen=True)
class Order:
    """One book to cut: a file, or a Document's text."""

    content: Path | Book
    name: str  # For messages.
    book_id: str
    metadata: Payload  # It overrules what a file says.


@dataclass(frozen=True)
class FirstPass:
    cutter: Cutter
    parent_max_tokens: int
    store_full_text: bool

    def __call__(self, order: Order, read: Callable[[Path], Book] = read_book) -> BuiltBook:
        book, metadata = order.content, order.metadata
        if not isinstance(book, Book):
            book = _overruled(read(book), metadata)
            metadata = book.stated_metadata | metadata
        heartbeat.beat(is_last=True)
        try:
            parsed = self.cutter.cut(book, order.book_id, metadata)
        except AlexandriaError:
            raise
        except Exception as error:
            raise unexpected(order.name, error) from error
        if not parsed.nodes:
            raise ReadError(order.name, "it holds no text. Check that this is the right file.")
        entry = describe(
            parsed.nodes,
            detection_method=parsed.method,
            merges=parsed.merges,
            splits=parsed.splits,
            is_runbook=parsed.is_runbook,
            reader_version=READER_VERSION,
            subjects=book.subjects,
            stated_credits={name: value for name, value in vars(book.credits).items() if value},
            **vars(parsed.quality),
        )
        points = tree_points(parsed.nodes, self.parent_max_tokens, self.store_full_text)
        return BuiltBook(entry, points, list(parsed.quality.reading_warnings))


def _overruled(book: Book, metadata: Payload) -> Book:
    return replace(
        book,
        text=without_surrogates(book.text),
        title=metadata.get("book_title") or book.title,
        author=author_among(metadata.get("author") or book.author, book.credits, metadata),
        language=metadata.get("language") or book.language,
    )
