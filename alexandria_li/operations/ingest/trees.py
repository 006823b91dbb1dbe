"""From a job to a book that is ready to store, in its two passes. It never touches the store."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.errors import AlexandriaError, ModelError, ReadError
from alexandria_li.models.vectors import Vectors
from alexandria_li.nodes import Node
from alexandria_li.operations.ingest.cutting import BuiltBook, FirstPass, Order
from alexandria_li.operations.ingest.jobs import Job, job_for_file
from alexandria_li.operations.ingest.sources import path_text
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.parsers.pooling import embed_tree
from alexandria_li.readers.documents import to_book
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.points import Point

OnStep = Callable[[float], None]  # Is told what share of a book is done, and may raise to stop the work.

_NODES_PER_STEP = 256


def first_pass(parser: HierarchyNodeParser, settings: AlexandriaSettings) -> FirstPass:
    return FirstPass(parser.cutter, settings.hierarchy_parent_max_tokens, settings.parent_store_full_text)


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


def cut_book(job: Job, cut: Callable[[Order], BuiltBook]) -> BuiltBook:
    """The first pass, for a job with one file or a Document. `cut` runs a `FirstPass`, wherever it likes."""
    if document := job.source.document:
        order = Order(to_book(document), job.source.name, job.book_id, document.metadata | job.metadata)
    else:
        (path,) = job.source.files
        order = Order(path, str(path), job.book_id, {**job.metadata, "source": path_text(path)})
    built = cut(order)
    return replace(built, entry=replace(built.entry, awaits_vectors=True, **vars(job.provenance)))


def embed_book(
    built: BuiltBook, job: Job, embed_model: BaseEmbedding, on_step: OnStep = lambda share: None
) -> BuiltBook:
    """The second pass, unless the job leaves that for later."""
    if not job.embeds:
        return built
    points = with_vectors(built.points, embed_model, on_step, job.known_vectors)
    return BuiltBook(replace(built.entry, awaits_vectors=False), points, built.warnings)


def with_vectors(
    points: Sequence[Point], embed_model: BaseEmbedding, on_step: OnStep, known: Mapping[str, Vectors] | None = None
) -> list[Point]:
    """A book's points, which are in reading order, with their dense vectors."""
    vectors: dict[str, Vectors] = {}
    for step in _whole_chapters([point.node() for point in points]):
        on_step(len(vectors) / len(points))
        try:
            vectors |= embed_tree(step, embed_model, known)
        except AlexandriaError:
            raise
        except Exception as error:
            raise ModelError(
                f"The embedding model {embed_model.model_name} failed: {' '.join(str(error).split())[:200]}. "
                "Stored books are safe. Mend that, and run this again to resume."
            ) from error
    return [replace(point, dense=vectors[point.id]) for point in points]


def _whole_chapters(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    step: list[Node] = []
    for _, chapter in groupby(nodes, key=lambda node: node.chapter_index):
        step += chapter
        if len(step) >= _NODES_PER_STEP:
            yield step
            step = []
    if step:
        yield step
