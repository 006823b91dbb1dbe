"""What a question costs a Qdrant server as a collection of legacy chunks grows. Its collections are deleted after."""

import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

import httpx
import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from qdrant_client import QdrantClient, models

from alexandria_li import AlexandriaSettings, Library, ServerQdrantStore
from alexandria_li.models.vectors import unit
from alexandria_li.stores.filters import equals
from alexandria_li.stores.points import Point, batches
from alexandria_li.types import BookEntry
from eval.benchmarks.legacy_chunks import legacy_points, text_of
from eval.benchmarks.measuring import Figures, command, files_in, passages_added, percentiles, report
from eval.harness.cache import Cache, CachedEmbedding

_CHUNKS_IN_A_BOOK = 500
_BLEND, _NOISE = 0.6, 0.3  # Of another real vector and of a random one, against 1 for the chunk that is copied.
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
    """The real chunks, then synthetic books whose chunks copy a real text and lie near its vector."""
    yield from real[:count]
    vectors, random = np.array([point.dense for point in real], dtype=np.float32), np.random.default_rng(0)
    for number in range(count - len(real)):
        book, (own, other) = number // _CHUNKS_IN_A_BOOK, random.integers(len(real), size=2)
        noise = unit(random.standard_normal(vectors.shape[1]))
        described = {"book_title": f"Synthetic {book:05}", "author": f"Writer{book:05}", "domain": f"shelf {book % 9}"}
        vector = unit(vectors[own] + _BLEND * vectors[other] + _NOISE * noise)
        yield Point(str(uuid.UUID(int=number)), real[own].payload | described, vector)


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
        points = (
            models.PointStruct.model_construct(id=point.id, vector=vector, payload=point.payload)
            for point, vector in zip(batch, vectors, strict=True)
        )
        client.upsert(name, list(points))
    client.update_collection(name, optimizers_config=models.OptimizersConfigDiff(indexing_threshold=10_000))


def cost(library: Library, client: QdrantClient, name: str, meter: Meter, questions: Sequence[str]) -> Figures:
    """For questions that are new to a process that has searched before, once the server is at rest."""
    while client.get_collection(name).status == models.CollectionStatus.YELLOW:
        time.sleep(1)
    replies = []
    for question in questions:
        meter.seconds.clear()
        library.search(question)
        replies.append(list(meter.seconds))
    warm = [sum(each) for each in replies[_WARMING:]]
    return {
        "indexed_vectors": client.get_collection(name).indexed_vectors_count,
        "first_question": {"requests": len(replies[0]), "server_ms": round(1000 * sum(replies[0]), 1)},
        "questions_by_requests": dict(sorted(Counter(map(len, replies[_WARMING:])).items())),
        "server_time": {"mean_ms": round(1000 * mean(warm), 1), **percentiles(warm)},
    }


@dataclass(frozen=True)
class Trial:
    url: str
    embedder: BaseEmbedding
    real: Sequence[Point]
    migrated: Sequence[BookEntry]
    questions: Sequence[str]
    graph: models.HnswConfigDiff

    def at(self, count: int) -> Figures:
        name, meter, key = f"alexandria-benchmark-{uuid.uuid4().hex}", Meter(), AlexandriaSettings().qdrant_api_key
        options = {"api_key": key and key.get_secret_value(), "timeout": _SECONDS, "check_compatibility": False}
        with closing(QdrantClient(self.url, event_hooks={"response": [meter]}, **options)) as client:  # type: ignore[arg-type]

            def opened() -> Library:
                return Library(ServerQdrantStore(client, name), embed_model=self.embedder)

            try:
                fill(client, name, self.real, count, self.graph)
                before = cost(opened(), client, name, meter, self.questions)
                for book in self.migrated:
                    (library := opened()).store.delete_points(equals("book_title", book["book_title"]))
                    passages_added(library.ingest(book["source"]))
                after = cost(opened(), client, name, meter, self.questions)
            finally:
                client.delete_collection(name)
        print(f"{count:,} chunks: {before['server_time']}, then {after['server_time']}", flush=True)
        return {"chunks": count, "before_indexes": before, "some_migrated": after}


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
            trial = Trial(given.url, embedder, real, books[: given.migrated], questions, graph)
            sizes = [trial.at(count) for count in given.chunks]
        growth = {
            state: round(sizes[-1][state]["server_time"]["mean_ms"] / first, 2)
            for state in ("before_indexes", "some_migrated")
            if (first := sizes[0][state]["server_time"]["mean_ms"])
        }
        return {"questions": len(questions) - _WARMING, "sizes": sizes, "last_over_first": growth}

    report(given.out, run)


if __name__ == "__main__":
    main()
