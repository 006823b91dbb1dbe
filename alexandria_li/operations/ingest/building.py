"""From a plan to a book that is ready to store: read, cut, embed, index. It never touches the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from alexandria_li.book import Book
from alexandria_li.errors import AlexandriaError, ModelError, ReadError
from alexandria_li.nodes import Level, Payload
from alexandria_li.operations.ingest.planning import Plan, plan_for_file
from alexandria_li.operations.ingest.reader_process import unexpected
from alexandria_li.operations.ingest.sources import path_text
from alexandria_li.operations.section_sizes import size_histogram
from alexandria_li.parsers.node_parsers import HierarchyNodeParser, ParsedBook
from alexandria_li.parsers.pooling import embed_tree
from alexandria_li.readers.documents import to_document
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.points import Point, to_point

_NODES_PER_STEP = 256  # A step is where progress is shown and where Ctrl-C takes effect.


@dataclass(frozen=True)
class BuiltBook:
    entry: Payload
    points: list[Point]
    warnings: list[str]


def build_best(plan: Plan, build: Callable[[Plan], BuiltBook]) -> BuiltBook:
    """Try a Calibre book's files one at a time, best first. `build` is given the plan for one file."""
    failures: list[ReadError] = []
    for file in plan.source.files:
        try:
            built = build(plan_for_file(plan, file))
        except ReadError as error:
            failures.append(error)
        else:
            passed_over = [f"{file.name} was read in its place, because {each.reason}" for each in failures[:1]]
            return replace(built, warnings=passed_over + built.warnings)
    raise failures[0]


def build_book(
    plan: Plan,
    read: Callable[[Path], Book],
    parser: HierarchyNodeParser,
    settings: AlexandriaSettings,
    on_step: Callable[[float], None] = lambda share: None,
) -> BuiltBook:
    """`on_step` is told what share of the book is done, and may raise to stop the work."""
    (path,) = plan.source.files
    book = read(path)
    metadata = {**plan.metadata, "source": path_text(path)}
    try:
        parsed = parser.parse_book(to_document(book, plan.book_id, metadata))
    except AlexandriaError:
        raise
    except Exception as error:
        raise unexpected(path, error) from error
    if not parsed.payloads:
        raise ReadError(path, "it holds no text. Check that this is the right file.")

    points: list[Point] = []
    for step in _whole_chapters(parsed.payloads):
        on_step(len(points) / len(parsed.payloads))
        points += _points(step, parser, settings)
    entry = {**metadata, **_entry(parsed, parser.flat), **plan.provenance}
    return BuiltBook(entry, points, book.warnings)


def _whole_chapters(payloads: Sequence[Payload]) -> Iterator[list[Payload]]:
    step: list[Payload] = []
    for _, chapter in groupby(payloads, key=lambda payload: payload["section_index"]):
        step += chapter
        if len(step) >= _NODES_PER_STEP:
            yield step
            step = []
    if step:
        yield step


def _points(payloads: Sequence[Payload], parser: HierarchyNodeParser, settings: AlexandriaSettings) -> list[Point]:
    try:
        vectors = embed_tree(payloads, parser.embed_model)
    except AlexandriaError:
        raise
    except Exception as error:
        raise ModelError(
            f"The embedding model {parser.embed_model.model_name} failed: {' '.join(str(error).split())[:200]}. "
            "Stored books are safe. Mend that, and run this again to resume."
        ) from error
    return [
        to_point(
            payload,
            vectors[payload["id"]],
            parent_max_tokens=settings.hierarchy_parent_max_tokens,
            store_full_text=settings.parent_store_full_text,
        )
        for payload in payloads
    ]


def _entry(parsed: ParsedBook, flat: bool) -> Payload:
    def sizes(level: Level) -> list[int]:
        return [payload["token_count"] for payload in parsed.payloads if payload["chunk_level"] == level]

    return {
        **parsed.common,
        "strategy": "flat" if flat else "hierarchical",
        "hierarchy_enabled": not flat,
        "token_count": sum(sizes(Level.PASSAGE)),
        "parent_count": len(sizes(Level.CHAPTER)),
        "section_count": len(sizes(Level.SECTION)),
        "child_count": len(sizes(Level.PASSAGE)),
        "detection_method": parsed.method,
        "merges": parsed.merges,
        "splits": parsed.splits,
        "is_runbook": parsed.is_runbook,
        "section_sizes": size_histogram(sizes(Level.SECTION)),
    }
