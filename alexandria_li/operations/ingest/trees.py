"""From a job to a book that is ready to store: read, cut, embed, index. It never touches the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from alexandria_li.book import Book
from alexandria_li.errors import AlexandriaError, ModelError, ReadError
from alexandria_li.nodes import ManifestEntry, Node, Passage, Payload
from alexandria_li.operations.ingest.jobs import Job, job_for_file
from alexandria_li.operations.ingest.reader_process import unexpected
from alexandria_li.operations.ingest.sources import path_text
from alexandria_li.parsers.node_parsers import HierarchyNodeParser, ParsedBook
from alexandria_li.parsers.pooling import embed_tree
from alexandria_li.readers import READER_VERSION
from alexandria_li.readers.documents import stated_metadata, to_book, without_surrogates
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores import manifest
from alexandria_li.stores.points import Point, to_point

_NODES_PER_STEP = 256  # A step is where progress is shown and where Ctrl-C takes effect.


@dataclass(frozen=True)
class BuiltBook:
    entry: ManifestEntry
    points: list[Point]
    warnings: list[str]

    def passages(self) -> list[Passage]:
        return [node for point in self.points if isinstance(node := point.node(), Passage)]


def build_best(job: Job, build: Callable[[Job], BuiltBook]) -> BuiltBook:
    """The book from the first of its files that can be read. `build` is given the job for one file."""
    if job.source.document:
        return build(job)
    failures: list[ReadError] = []
    for file in job.source.files:
        try:
            built = build(job_for_file(job, file))
        except ReadError as error:
            failures.append(error)
        else:
            passed_over = [f"{file.name} was read in its place, because {each.reason}" for each in failures[:1]]
            return replace(built, warnings=passed_over + built.warnings)
    raise failures[0]


def build_book(
    job: Job,
    read: Callable[[Path], Book],
    parser: HierarchyNodeParser,
    settings: AlexandriaSettings,
    on_step: Callable[[float], None] = lambda share: None,
) -> BuiltBook:
    """Read, parse and embed one book. `on_step` is told what share is done, and may raise to stop the work."""
    book, metadata = _book_of(job, read)
    parsed = _parsed(parser, book, job, metadata)
    points: list[Point] = []
    for step in _whole_chapters(parsed.nodes):
        on_step(len(points) / len(parsed.nodes))
        points += _points(step, job, parser, settings)
    entry = manifest.describe(
        parsed.nodes,
        detection_method=parsed.method,
        merges=parsed.merges,
        splits=parsed.splits,
        is_runbook=parsed.is_runbook,
        reader_version=READER_VERSION,
        **vars(parsed.quality),
        **vars(job.provenance),
    )
    return BuiltBook(entry, points, list(parsed.quality.reading_warnings))


def _book_of(job: Job, read: Callable[[Path], Book]) -> tuple[Book, Payload]:
    """The book, and the metadata for its nodes."""
    if document := job.source.document:
        return to_book(document), document.metadata | job.metadata
    (path,) = job.source.files
    book = read(path)
    overruled = replace(
        book,
        text=without_surrogates(book.text),
        title=job.metadata.get("book_title") or book.title,
        author=job.metadata.get("author") or book.author,
        language=job.metadata.get("language") or book.language,
    )
    return overruled, {**stated_metadata(book), **job.metadata, "source": path_text(path)}


def _parsed(parser: HierarchyNodeParser, book: Book, job: Job, metadata: Payload) -> ParsedBook:
    try:
        parsed = parser.parse(book, job.book_id, metadata)
    except AlexandriaError:
        raise
    except Exception as error:
        raise unexpected(Path(job.source.name), error) from error
    if not parsed.nodes:
        raise ReadError(job.source.name, "it holds no text. Check that this is the right file.")
    return parsed


def _whole_chapters(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    step: list[Node] = []
    for _, chapter in groupby(nodes, key=lambda node: node.chapter_index):
        step += chapter
        if len(step) >= _NODES_PER_STEP:
            yield step
            step = []
    if step:
        yield step


def _points(nodes: Sequence[Node], job: Job, parser: HierarchyNodeParser, settings: AlexandriaSettings) -> list[Point]:
    try:
        vectors = embed_tree(nodes, parser.embed_model, job.known_vectors)
    except AlexandriaError:
        raise
    except Exception as error:
        raise ModelError(
            f"The embedding model {parser.embed_model.model_name} failed: {' '.join(str(error).split())[:200]}. "
            "Stored books are safe. Mend that, and run this again to resume."
        ) from error
    return [
        to_point(
            node,
            vectors[node.id],
            parent_max_tokens=settings.hierarchy_parent_max_tokens,
            store_full_text=settings.parent_store_full_text,
        )
        for node in nodes
    ]
