"""Kills, a full disk, Ctrl-C and other processes: a stored book is never lost or seen in part."""

import json
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from filelock import FileLock

from alexandria_li import EmbeddedQdrantStore, Library
from alexandria_li.errors import StoreError
from alexandria_li.operations.ingest.worker_process import WorkerProcess
from alexandria_li.stores.edge import store as embedded
from alexandria_li.stores.files import copy_sparse
from alexandria_li.stores.filters import has_id
from tests.cached_embedding import CachedEmbedding
from tests.operations.processes import KILLED, Fuse, in_child, in_this_process, processes, steps_to_kill_at
from tests.texts import assert_healthy, prose, write_book

pytestmark = pytest.mark.slow

QUESTION = "Who sold the copper bell?"


def ingest_and_die(location, folder, database, fuse):
    embedded.WRITE_BATCH = 4
    WorkerProcess.run = in_this_process
    fuse.watch(EmbeddedQdrantStore, "_check_space", "flush")
    Library.open(location, embed_model=CachedEmbedding(database=database)).ingest(folder)
    fuse.wait()


def write_edition(folder, year):
    write_book(folder / "annals.html", "Annals", prose(45, year), prose(45, year).replace("day", "night"))


def years_seen(library):
    """The edition of each passage of the Annals that a search can reach."""
    if "Annals" not in [entry["book_title"] for entry in library.books()]:
        return []
    results = library.search(QUESTION, book="Annals", threshold=0, limit=100).results
    assert all(each["parent_context"] for each in results)
    assert len(results) == library.book("Annals")["child_count"]
    return sorted({int(each["text"].split()[-1].rstrip(".")) for each in results})


@pytest.mark.parametrize(
    ("is_first_ingest", "kills"),
    [
        (False, 5),
        (True, 3),
        pytest.param(False, 22, marks=pytest.mark.exhaustive),
        pytest.param(True, 16, marks=pytest.mark.exhaustive),
    ],
)
def test_a_kill_at_any_point_loses_nothing(tmp_path, embedder, is_first_ingest, kills):
    folder, location, chance = tmp_path / "books", tmp_path / "library", random.Random(7)
    library, survived = Library.open(location, embed_model=embedder), set()
    library.ingest(write_book(tmp_path / "other.html", "Bystander", prose(20, 99)))

    def prepare(year):
        write_edition(folder, year)
        if is_first_ingest:
            library.remove("Annals")
        before = years_seen(library)
        library.close()
        return before

    write_edition(folder, 1)
    library.ingest(folder)
    prepare(2)
    arguments = (location, folder, embedder.database)
    steps = steps_to_kill_at(kills, ingest_and_die, *arguments)
    # A kill that comes a moment into a step catches the engine at work.
    late = [Fuse(step, chance.choice([0.001, 0.02])) for step in chance.sample(steps, kills // 2)]
    for year, fuse in enumerate([*map(Fuse, steps), *late], 3):
        before = prepare(year)
        (child := in_child(ingest_and_die, *arguments, fuse)).join()
        assert child.exitcode == KILLED

        after = years_seen(library)
        assert after in (before, [year])
        survived.add("new" if after == [year] else "old")
        assert not library.health(deep=True)["incomplete_books"]
        assert not library.ingest(folder).failed
        assert years_seen(library) == [year]
        assert [entry["book_title"] for entry in library.books()] == ["Annals", "Bystander"]
        assert_healthy(library)
    library.close()
    assert survived == {"old", "new"}


@pytest.mark.platform
def test_a_kill_while_the_library_is_created(tmp_path, embedder):
    write_edition(tmp_path / "books", 1)
    in_child(ingest_and_die, tmp_path / "library", tmp_path / "books", embedder.database, Fuse(0, 0.05)).join()
    with Library.open(tmp_path / "library", embed_model=embedder) as library:
        library.ingest(tmp_path / "books")
        assert years_seen(library) == [1]


def test_a_full_disk_keeps_the_old_version(empty_library, tmp_path, monkeypatch):
    write_edition(tmp_path / "books", 1)
    empty_library.ingest(tmp_path / "books")
    write_edition(tmp_path / "books", 2)
    usage, writes_with_room = shutil.disk_usage(tmp_path), 0
    while not empty_library.health()["unfinished_points"]:  # Until it fills with part of the new version stored.
        free = iter([2**40] * (writes_with_room := writes_with_room + 1))
        with monkeypatch.context() as patch:
            patch.setattr(embedded, "WRITE_BATCH", 4)
            patch.setattr(shutil, "disk_usage", lambda _, free=free: usage._replace(free=next(free, 0)))
            with pytest.raises(StoreError, match="is full"):
                empty_library.ingest(tmp_path / "books")
            assert years_seen(empty_library) == [1]
    empty_library.ingest(tmp_path / "books")
    assert years_seen(empty_library) == [2]
    assert_healthy(empty_library)


@pytest.mark.posix(reason="a bus error")
def test_a_bus_error_is_explained(tmp_path):
    """Cutting a mapped file gives the signal that a disk does which fills under it."""
    program = """if True:
        import mmap, tempfile
        from alexandria_apps import cli

        def app(**_):
            with tempfile.TemporaryFile() as file:
                file.truncate(4096)
                mapped = mmap.mmap(file.fileno(), 4096)
                file.truncate(0)
                mapped[0] = 1

        cli.app = app
        cli.main()
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path, check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == -signal.SIGBUS and "The disk filled up" in line


def ingest_until_writes_fail(location, folder, database, sound_flushes, errors):
    """After some flushes, the kernel refuses this process's writes, which no check of free space foresees."""
    import resource

    flush, flushes = EmbeddedQdrantStore.flush, iter(range(10**6))

    def flush_or_fail(store):
        if next(flushes) == sound_flushes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
        flush(store)

    EmbeddedQdrantStore.flush = flush_or_fail
    try:
        with Library.open(location, embed_model=CachedEmbedding(database=database)) as library:
            library.ingest(folder)
    except StoreError as error:
        errors.put(str(error))


@pytest.mark.parametrize(("sound_flushes", "outcomes"), [(0, [[1]]), (1, [[1], [2]])])
@pytest.mark.posix(reason="a limit on file size")
def test_a_write_that_fails_loses_nothing(empty_library, tmp_path, embedder, sound_flushes, outcomes):
    folder, errors = tmp_path / "books", processes.SimpleQueue()
    write_edition(folder, 1)
    empty_library.ingest(folder)
    empty_library.close()
    write_edition(folder, 2)
    in_child(ingest_until_writes_fail, empty_library.location, folder, embedder.database, sound_flushes, errors).join()
    assert not errors.empty()
    (message,) = errors.get().splitlines()
    assert empty_library.location in message and "free space" in message.lower()
    assert years_seen(empty_library) in outcomes
    empty_library.ingest(folder)
    assert years_seen(empty_library) == [2]
    assert_healthy(empty_library)


def test_ctrl_c_keeps_what_is_done(empty_library, tmp_path):
    for seed in range(6):
        write_book(tmp_path / f"books/{seed}.html", f"Book {seed}", prose(20, seed))

    def interrupt(progress):
        if progress.files_done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        empty_library.ingest(tmp_path / "books", on_progress=interrupt)
    assert_healthy(empty_library)
    report = empty_library.ingest(tmp_path / "books")
    assert (len(report.unchanged), len(report.added)) == (2, 4)


def keep_ingesting(location, folder, database, stop):
    with Library.open(location, embed_model=CachedEmbedding(database=database)) as library:
        year = 1
        while not stop.is_set():
            write_edition(folder, year := year % 9 + 1)
            assert library.ingest(folder).updated


def test_questions_and_ingests_from_two_processes(empty_library, tmp_path, embedder):
    write_edition(tmp_path / "books", 1)
    empty_library.ingest(tmp_path / "books")
    stop, editions = processes.Event(), set()
    child = in_child(keep_ingesting, empty_library.location, tmp_path / "books", embedder.database, stop)
    try:
        while len(editions) < 3 and child.is_alive():
            assert not empty_library.search(QUESTION).hierarchy_stats["fallback_used"]
            with empty_library.store.session():
                (year,) = years_seen(empty_library)
            editions.add(year)
        assert empty_library.ingest(write_book(tmp_path / "other.html", "Other", prose(10))).added
    finally:
        stop.set()
        child.join()
    assert child.exitcode == 0
    assert len(empty_library.books()) == 2
    assert_healthy(empty_library)


def test_a_book_can_be_removed_from_a_nearly_full_disk(empty_library, tmp_path, monkeypatch):
    empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(10)))
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10 * 2**20))
    empty_library.remove("Annals")
    assert empty_library.books() == []


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.posix(reason="fork")
def test_a_library_can_be_used_on_both_sides_of_a_fork(empty_library, tmp_path):
    for title in ("Annals", "Ledger"):
        empty_library.ingest(write_book(tmp_path / f"{title}.html", title, prose(10)))
    fork = multiprocessing.get_context("fork")
    removed, seen = fork.Event(), fork.Event()

    def remove():
        assert len(empty_library.books()) == 2
        Library.open(empty_library.location).remove("Ledger")
        removed.set()
        assert seen.wait(60)

    (child := fork.Process(target=remove)).start()
    assert removed.wait(60)
    assert [book["book_title"] for book in empty_library.books()] == ["Annals"]
    seen.set()
    child.join()
    assert child.exitcode == 0


def test_a_writer_goes_ahead_of_waiting_queries(empty_library, tmp_path):
    empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(10)))
    store, order = empty_library.store, []

    def query():
        with store.session():
            order.append("query")

    def write():
        store.delete_points(has_id(["1"]))
        order.append("write")

    queries, writer = [threading.Thread(target=query) for _ in range(8)], threading.Thread(target=write)
    lock = store._folder.lock
    with lock._queries:  # As while one query is under way and the others wait.
        for thread in (*queries, writer):
            thread.start()
        writer.join(60)
    for thread in queries:
        thread.join()
    assert order == ["write", *["query"] * 8]


def read_as_another_user(location, database, out):
    embedder = CachedEmbedding(database=database)
    vector = embedder.get_query_embedding(QUESTION)
    with Library.open(out.with_name("copy"), embed_model=embedder) as warm:  # Modules may be out of that user's reach.
        warm.ask(QUESTION)
    CachedEmbedding._get_text_embeddings = lambda self, texts: [vector] * len(texts)
    if os.getuid() == 0:  # Whom no permission stops.
        os.setuid(65534)
    with Library.open(location, embed_model=embedder) as library:
        assert [book["book_title"] for book in library.books()] == ["Annals"]
        assert library.ask(QUESTION).results
        assert library.export_to(out)["books"] == 1
        with pytest.raises(StoreError, match="read-only"):
            library.remove("Annals")


@pytest.mark.posix(reason="users and permission bits")
def test_a_read_only_library_can_be_listed_asked_and_exported(embedder):
    with tempfile.TemporaryDirectory() as name:
        (top := Path(name)).chmod(0o777)
        with Library.open(top / "library", embed_model=embedder) as library:
            library.ingest(write_book(top / "a.html", "Annals", prose(45)))
        shutil.copytree(top / "library", top / "copy", copy_function=copy_sparse)
        for path in (top / "library").rglob("*"):
            path.chmod(0o555)
        (top / "library").chmod(0o555)
        (child := in_child(read_as_another_user, top / "library", embedder.database, top / "out.gz")).join()
        assert child.exitcode == 0


def test_the_wait_for_a_stuck_process_is_bounded(empty_library, tmp_path):
    empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(10)))
    empty_library.close()
    with (
        FileLock(tmp_path / "library/alexandria/open.lock"),
        pytest.raises(StoreError, match="Another process"),
    ):
        EmbeddedQdrantStore(empty_library.location, timeout=0.2).count()


def test_one_process_may_open_a_folder_twice(empty_library, tmp_path):
    empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(10)))
    with Library.open(empty_library.location) as second:
        assert second.books() == empty_library.books()
    assert len(empty_library.books()) == 1


def test_a_newer_format_is_refused_by_name(empty_library, tmp_path):
    empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(10)))
    empty_library.close()
    stamp = tmp_path / "library/alexandria/alexandria.json"
    stamp.write_text(json.dumps({**json.loads(stamp.read_text()), "format": 3}))
    with pytest.raises(StoreError, match="format version 3"):
        Library.open(empty_library.location)
