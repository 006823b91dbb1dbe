"""What a question costs a Qdrant server as a collection of legacy chunks grows. Its collections are deleted after."""

import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import httpx
import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from pydantic_core import to_json
from qdrant_client import QdrantClient, models

from alexandria_li import AlexandriaSettings, Library, ServerQdrantStore
from alexandria_li.models.vectors import unit
from alexandria_li.stores.filters import one_of
from alexandria_li.stores.points import Point, batches
from alexandria_li.types import BookEntry
from eval.benchmarks.legacy_chunks import legacy_points, text_of
from eval.benchmarks.measuring import Figures, command, files_in, passages_added, percentiles, report
from eval.harness.cache import Cache, CachedEmbedding

_CHUNKS_IN_A_BOOK = 500
_BLEND, _NOISE = 0.6, 0.3  # Of another real vector and of a random one, against 1 for the chunk that is copied.
_CHARACTERS_COPIED = 300  # Of a real chunk's text. All of it would only make the collection slower to fill.
_WARMING = 3  # Questions that are not counted.
_SECONDS = 3600


@dataclass
class Meter:
    """The seconds that the server gives in each of its replies."""

    seconds: list[float] = field(default_factory=list)

    def __call__(self, response: httpx.Response) -> None:
        response.read()
        self.seconds.append(response.json().get("time", 0.0) if response.is_success else 0.0)


def grown(real: Sequence[Point], count: int) -> Iterator[Point]:
    """The real chunks, then synthetic books whose chunks open like a real one and lie near its vector."""
    # The real ones get the lowest ids, since the check of the embedder reads the first chunks.
    yield from (replace(point, id=str(uuid.UUID(int=number))) for number, point in enumerate(real[:count]))
    vectors, random = np.array([point.dense for point in real], dtype=np.float32), np.random.default_rng(0)
    for number in range(count - len(real)):
        book, (own, other) = number // _CHUNKS_IN_A_BOOK, random.integers(len(real), size=2)
        noise = unit(random.standard_normal(vectors.shape[1]))
        described = {"book_title": f"Synthetic {book:05}", "author": f"Writer{book:05}", "domain": f"shelf {book % 9}"}
        vector = unit(vectors[own] + _BLEND * vectors[other] + _NOISE * noise)
        yield Point(
            str(uuid.UUID(int=len(real) + number)),
            {"text": real[own].payload["text"][:_CHARACTERS_COPIED], **described},
            vector,
        )


def fill(client: QdrantClient, name: str, real: Sequence[Point], count: int, graph: models.HnswConfigDiff) -> None:
    """As another program would have: with indexes on the title and the domain alone."""
    client.create_collection(
        name,
        models.VectorParams(size=len(real[0].dense or ()), distance=models.Distance.COSINE),
        hnsw_config=graph,
        optimizers_config=models.OptimizersConfigDiff(indexing_threshold=0),  # The graph is built once, at the end.
    )
    for key in ("book_title", "domain"):
        client.create_payload_index(name, key, models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD))
    for batch in batches(grown(real, count), 1000):
        vectors = np.array([point.dense for point in batch], dtype=float).round(4).tolist()
        points = [
            {"id": point.id, "vector": vector, "payload": point.payload}
            for point, vector in zip(batch, vectors, strict=True)
        ]
        # The client's own `upsert` inspects every number, which takes longer than the server does.
        client.http.client.request(
            type_=dict,
            method="PUT",
            url=f"/collections/{name}/points?wait=true",
            headers={"Content-Type": "application/json"},
            content=to_json({"points": points}),
        )
    client.update_collection(name, optimizers_config=models.OptimizersConfigDiff(indexing_threshold=10_000))


@dataclass(frozen=True)
class Trial:
    client: QdrantClient
    meter: Meter
    embedder: BaseEmbedding
    names: Mapping[int, str]  # Of the collections, by their number of chunks.

    def library(self, name: str) -> Library:
        return Library(ServerQdrantStore(self.client, name), embed_model=self.embedder)

    def migrate(self, books: Sequence[BookEntry]) -> None:
        """Without the saved copy that a migration would leave behind."""
        for library in map(self.library, self.names.values()):
            library.store.delete_points(one_of("book_title", [book["book_title"] for book in books]))
            passages_added(library.ingest([book["source"] for book in books]))

    def cost(self, questions: Sequence[str]) -> Figures:
        """Each question goes to every collection in turn, so that a busy moment slows them alike."""
        while any(self.client.get_collection(name).status == "yellow" for name in self.names.values()):
            time.sleep(1)
        libraries = {count: self.library(name) for count, name in self.names.items()}
        replies: dict[int, list[list[float]]] = {count: [] for count in libraries}
        for question, (count, library) in product(questions, libraries.items()):
            self.meter.seconds.clear()
            library.search(question)
            replies[count].append(list(self.meter.seconds))
        sizes = [{"chunks": count, **_summary(each)} for count, each in replies.items()]
        first, last = (sizes[at]["server_time"]["p50_ms"] for at in (0, -1))
        print(figures := {"sizes": sizes, "last_over_first": round(last / first, 2) if first else None}, flush=True)
        return figures


def _summary(replies: Sequence[Sequence[float]]) -> Figures:
    warm = replies[_WARMING:]
    return {
        "first_question": {"requests": len(replies[0]), "server_ms": round(1000 * sum(replies[0]), 1)},
        "questions_by_requests": dict(sorted(Counter(map(len, warm)).items())),
        "server_time": percentiles([sum(each) for each in warm]),
    }


@contextmanager
def trial_at(url: str, embedder: BaseEmbedding, counts: Sequence[int]) -> Iterator[Trial]:
    meter, key = Meter(), AlexandriaSettings().qdrant_api_key
    names = {count: f"alexandria-benchmark-{uuid.uuid4().hex}" for count in counts}
    api_key, hooks = key.get_secret_value() if key else None, {"response": [meter]}
    client = QdrantClient(url, api_key=api_key, timeout=_SECONDS, check_compatibility=False, event_hooks=hooks)
    with closing(client):
        try:
            yield Trial(client, meter, embedder, names)
        finally:
            for name in names.values():
                client.delete_collection(name)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("server_cost", __doc__)
    parser.add_argument("url", help="of a server that may be loaded")
    parser.add_argument("books", type=Path, nargs="+", help="files, or folders of them")
    parser.add_argument("--chunks", type=int, nargs="+", default=[30_000, 300_000], help="default: %(default)s")
    parser.add_argument("--migrated", type=int, default=3, help="how many of the books; default: %(default)s")
    parser.add_argument("--questions", type=Path, default=Path(__file__).with_name("questions.txt"), help="one a line")
    parser.add_argument("--m", type=int, default=16, help="of the graph; default: %(default)s")
    parser.add_argument("--ef-construct", type=int, default=100, help="of the graph; default: %(default)s")
    parser.add_argument("--cache", type=Path, default=Path("build/eval/cache"), help="of vectors; default: %(default)s")
    given = parser.parse_args(arguments)

    def run() -> Figures:
        questions = [line for line in given.questions.read_text(encoding="utf-8").splitlines() if line.strip()]
        if len(questions) <= _WARMING:
            parser.error(f"Give more than {_WARMING} questions.")
        with closing(Cache(given.cache)) as cache, tempfile.TemporaryDirectory() as folder:
            with Library.open(folder, embed_model=(embedder := CachedEmbedding(cache=cache))) as library:
                passages_added(library.ingest(files_in(given.books), embed=False))
                books = sorted(library.books(), key=lambda book: book["book_title"])
                real = [point for book in books for point in legacy_points(book, text_of(library, book), embedder)]
            graph = models.HnswConfigDiff(m=given.m, ef_construct=given.ef_construct, payload_m=0)
            with trial_at(given.url, embedder, given.chunks) as trial:
                for count, name in trial.names.items():
                    fill(trial.client, name, real, count, graph)
                figures = {"questions": len(questions) - _WARMING, "before_indexes": trial.cost(questions)}
                trial.migrate(books[: given.migrated])
                return figures | {"some_migrated": trial.cost(questions)}

    report(given.out, run)


if __name__ == "__main__":
    main()
