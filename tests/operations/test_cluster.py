"""Ingest on a Dask cluster of real worker processes, on loopback."""

import pickle
import socket
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from alexandria_li import AlexandriaError, AlexandriaSettings, Library
from alexandria_li.operations.ingest.jobs import Policy, job_for
from alexandria_li.operations.ingest.sources import Source
from tests.cached_embedding import CachedEmbedding
from tests.operations.processes import kill
from tests.texts import assert_healthy, contents, prose, write_book

pytestmark = pytest.mark.slow

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
cluster = pytest.importorskip("alexandria_li.operations.ingest.cluster")


class DeadlyEmbedding(CachedEmbedding):
    """Kills its worker on every text of year 666, and on the first of year 13."""

    marker: str

    def _get_text_embeddings(self, texts):
        is_first_unlucky = "year 13." in texts[0] and not Path(self.marker).exists()
        if is_first_unlucky:
            Path(self.marker).touch()
        if is_first_unlucky or "year 666." in texts[0]:
            kill()
        return super()._get_text_embeddings(texts)


def local_cluster(**options):
    return distributed.LocalCluster(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False}, **options
    )


@pytest.fixture(scope="module")
def scheduler():
    options = {
        "distributed.scheduler.allowed-failures": 0,  # Each death costs a worker's start.
        "distributed.deploy.lost-worker-timeout": "1h",  # Or LocalCluster may retire a worker that is restarting.
    }
    with (
        dask.config.set(options),
        local_cluster(n_workers=1, threads_per_worker=2, memory_limit=0) as running,
    ):
        yield running.scheduler_address


def write_books(folder, *years):
    return [write_book(folder / f"{year}.html", f"Year {year}", prose(45, year)) for year in years]


def points(library):
    found = contents(library)
    return [(each.id, each.dense, each.sparse, each.payload | {"ingested_at": None}) for each in found]


def test_a_cluster_builds_what_this_machine_would(scheduler, empty_library, embedder, tmp_path):
    write_books(tmp_path / "books", 1, 2)
    (tmp_path / "books" / "Untitled notes.txt").write_text(prose(20, 3))
    (tmp_path / "books" / "broken.epub").write_bytes(b"PK\x03\x04 cut short")
    embedded_here = embedder.texts_embedded
    report = empty_library.ingest(tmp_path / "books", scheduler=scheduler)
    assert embedder.texts_embedded == embedded_here and len(report.added) == 3

    with Library.open(tmp_path / "local", embed_model=embedder) as local:
        assert report.failed == local.ingest(tmp_path / "books").failed != []
        assert points(empty_library) == points(local)


def test_a_worker_needs_no_file_and_gets_no_key(embedder, empty_library, tmp_path):
    (book,), broken, sent = write_books(tmp_path, 1), tmp_path / "1.epub", []
    broken.write_bytes(b"PK\x03\x04 cut short")
    planned = job_for(empty_library.store, Source((broken, book)), Policy("recipe"))
    with local_cluster(n_workers=1, processes=False, protocol="tcp://") as running:
        settings = AlexandriaSettings(openrouter_api_key="s3cret")
        builder = cluster.ClusterBuilder(running.scheduler_address, empty_library.as_node_parser(), settings)
        submit = builder._client.submit

        def submit_and_delete(function, job, *arguments, **options):
            sent.append(job)
            (broken if len(sent) == 1 else book).unlink()
            return submit(function, job, *arguments, **options)

        builder._client.submit = submit_and_delete
        built = builder.submit(planned, lambda share: None).result()
        builder.close()
    assert (built.entry.source, built.entry.book.title) == (str(book), "Year 1")
    assert built.warnings[0].startswith("1.html was read in its place")
    assert len(sent) == 2 and b"s3cret" not in b"".join(sent)


def test_a_job_from_windows_travels_as_plain_names(empty_library, tmp_path):
    (book,), name = write_books(tmp_path, 1), r"C:\Books\Untitled notes.txt"
    job = job_for(empty_library.store, Source((book,)), Policy("recipe"))
    assert type(cluster._portable(job).source.files[0]) is PurePosixPath
    job = cluster._portable(replace(job, source=Source((PureWindowsPath(name),))))
    packed = pickle.dumps((job, AlexandriaSettings(), version("alexandria-li")))
    book = cluster._build_here(packed, prose(20).encode(), empty_library.as_node_parser()).entry.book
    assert (book.source, book.title) == (name, "Untitled notes")


@pytest.mark.exhaustive
def test_a_lost_worker_costs_no_book_and_a_deadly_file_is_reported(scheduler, embedder, tmp_path):
    deadly = DeadlyEmbedding(database=embedder.database, marker=str(tmp_path / "died"))
    with Library.open(tmp_path / "library", embed_model=deadly) as library:
        assert library.ingest(write_books(tmp_path, 13), scheduler=scheduler).failed == []
        assert (tmp_path / "died").exists()
        report = library.ingest(write_books(tmp_path, 1, 666, 2), scheduler=scheduler)
        assert [book["book_title"] for book in report.added] == ["Year 1", "Year 2"]
        assert [Path(each["path"]).name for each in report.failed] == ["666.html"]
        assert "every worker that took it died" in report.failed[0]["reason"]
        assert_healthy(library)


def test_no_scheduler_and_no_workers_are_explained(empty_library, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_WITHOUT_WORKERS", 0)
    books = write_books(tmp_path, 1)
    with (
        local_cluster(n_workers=0) as empty,
        pytest.raises(AlexandriaError, match="has no workers"),
    ):
        empty_library.ingest(books, scheduler=empty.scheduler_address)

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused, pytest.raises(AlexandriaError, match="No Dask scheduler answers"):
        unused.bind(("127.0.0.1", 0))
        empty_library.ingest(books, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
