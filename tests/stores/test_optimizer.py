import os
import random
import shutil
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from alexandria_li.notices import collecting
from alexandria_li.stores.edge import apart, layout, optimizer, seal
from alexandria_li.stores.edge import store as embedded
from alexandria_li.stores.edge.store import EmbeddedQdrantStore
from alexandria_li.stores.filters import all_of, equals, has_id
from alexandria_li.stores.points import Point, Search
from tests.operations.processes import ON_WINE, builds_an_index, in_child, kill
from tests.texts import prose, write_book

pytestmark = pytest.mark.slow

VECTORS = np.random.default_rng(0).normal(size=(600, 32)).astype(np.float32)


def points(numbers):
    return [Point(str(n), {"book_id": f"book-{n // 100}"}, VECTORS[n]) for n in numbers]


def nearest(store, number):
    ((hit,),) = store.search([Search(VECTORS[number], all_of(), 1)])
    return int(hit.id), round(hit.score, 3)


def indexed(store):
    with store._shard() as shard:
        return shard.engine.info().indexed_vectors_count


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "POINTS_BEFORE_INDEXING", 100)
    store = EmbeddedQdrantStore(tmp_path)
    store.create(32)
    store.upsert(points(range(300)))
    yield store
    store.close()


@pytest.mark.parametrize("on_windows", [False, True])
@builds_an_index
def test_optimizing_keeps_every_point_and_later_write(store, tmp_path, monkeypatch, on_windows):
    monkeypatch.setattr(embedded, "_ON_WINDOWS", on_windows)
    store.delete_points(equals("book_id", "book-0"))
    store.optimize()
    assert indexed(store) == store.count() == 200
    store.delete_points(equals("book_id", "book-1"))
    store.set_payload(equals("book_id", "book-2"), {"domain": "bees"})
    store.upsert(points(range(300, 600)))
    store.optimize()
    store.close()
    assert store.distinct("book_id") == {f"book-{n}": 100 for n in range(2, 6)}
    assert store.count(equals("domain", "bees")) == 100
    assert [nearest(store, n) for n in (250, 599)] == [(250, 1), (599, 1)]
    assert not list(tmp_path.glob("*/upkeep")) + list(tmp_path.glob("*/shard/segments.*"))


@builds_an_index
def test_a_long_write_optimizes_as_it_goes(store, monkeypatch):
    monkeypatch.setattr(embedded, "POINTS_BETWEEN_OPTIMIZING", 600)
    assert indexed(store) == 0
    store.upsert(points(range(300, 600)))
    assert indexed(store) == 600


def test_the_steps_of_a_long_write_grow_with_the_library_up_to_a_segment(tmp_path, monkeypatch):
    def optimize(store):
        sizes.append(store.size())
        store._written = 0

    monkeypatch.setattr(embedded, "POINTS_BETWEEN_OPTIMIZING", 50)
    monkeypatch.setattr(embedded, "MOST_POINTS_BETWEEN_OPTIMIZING", 150)
    monkeypatch.setattr(EmbeddedQdrantStore, "optimize", optimize)
    sizes, store = [], EmbeddedQdrantStore(tmp_path)
    store.create(32)
    for start in range(0, 600, 50):
        store.upsert(points(range(start, start + 50)))
    store.close()
    assert sizes == [50, 100, 200, 350, 500]


@builds_an_index
def test_queries_are_answered_meanwhile(store, monkeypatch):
    optimize, answers = optimizer.Optimizer.optimize, []

    def optimize_then_ask(*arguments):
        was_due = optimize(*arguments)
        store.close()  # The old segments must still open, now that the child has unlinked its own.
        asker = threading.Thread(target=lambda: answers.append(nearest(store, 7)))
        asker.start()
        asker.join(60)
        return was_due

    monkeypatch.setattr(optimizer.Optimizer, "optimize", optimize_then_ask)
    store.optimize()
    assert answers == [(7, 1)]


@pytest.mark.parametrize("renames", range(3))
@builds_an_index
def test_a_crash_at_any_step_loses_nothing(store, tmp_path, renames):
    store.flush()
    keeper, shard = store._folder.optimizer, store._folder.path / "shard"
    draft = keeper.draft(0)
    assert keeper.optimize(draft, layout.optimizer_limits(shard, 300, 1, 300))
    store.close()
    steps = [("segments", "segments.old"), (draft / "segments", "segments")]
    for source, target in steps[:renames]:
        (shard / source).rename(shard / target)
    store.upsert(points([300]))
    assert (store.count(), nearest(store, 7), indexed(store)) == (301, (7, 1), 300 if renames == 2 else 0)
    assert store.check(deep=True) is None
    assert not draft.exists()


def refuse(*_):
    raise PermissionError(13, "Access denied")


def break_the_child(patch, tmp_path):
    (script := tmp_path / "child.py").write_text("raise SystemExit('failed to rename: Os { code: 5 }')")
    patch.setattr(apart.child, "__file__", str(script))


def refuse_to_move(name):
    def fail(patch, tmp_path):
        rename = Path.replace
        patch.setattr(Path, "replace", lambda path, to: (refuse if path.match(name) else rename)(path, to))

    return fail


def fill_the_disk(patch, tmp_path):
    usage = shutil.disk_usage(tmp_path)
    patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))


@pytest.mark.parametrize(
    "fail",
    [
        pytest.param(break_the_child, marks=pytest.mark.platform),
        refuse_to_move("shard/segments"),
        refuse_to_move("upkeep/*/segments"),
        fill_the_disk,
    ],
)
def test_a_failure_is_told_and_leaves_the_library_whole_and_in_use(store, tmp_path, fail):
    with pytest.MonkeyPatch.context() as patch, collecting() as warnings:
        fail(patch, tmp_path)
        store.optimize()
    assert warnings == store.shortcomings() and "could not be optimised" in warnings[0]
    store.upsert(points([300]))
    assert store.check(deep=True) is None
    assert (store.count(), nearest(store, 7), indexed(store)) == (301, (7, 1), 0)
    store.optimize()
    assert (indexed(store), len(store.shortcomings())) == ((0, 1) if ON_WINE else (301, 0))
    assert nearest(store, 300) == (300, 1)


@builds_an_index
def test_without_hard_links_it_is_done_on_a_copy(store, monkeypatch):
    monkeypatch.setattr(os, "link", refuse)
    store.optimize()
    assert indexed(store) == 300


@pytest.mark.parametrize("seed", [3, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (0, 2, 5))])
def test_no_history_of_writes_looks_like_damage(store, monkeypatch, seed):
    """With no heads and few recent segments, as in a large library, where most bytes are not read on closing."""
    monkeypatch.setattr(seal, "HEAD_BYTES", 0)
    monkeypatch.setattr(seal, "_RECENT_SEGMENTS", 1)
    monkeypatch.setattr(layout, "_POINTS_AFTER_SMALL_WRITE", 200)
    monkeypatch.setattr(embedded, "_ON_WINDOWS", bool(seed % 2))
    chance = random.Random(seed)
    store.close()

    def book():
        return equals("book_id", f"book-{chance.randrange(6)}")

    steps = [
        lambda: store.upsert(points(chance.sample(range(600), 150))),
        lambda: store.delete_points(book()),
        lambda: store.delete_points(has_id([str(chance.randrange(600))])),
        lambda: store.set_payload(book(), {"weight": chance.random()}),
        lambda: store.set_payload(book(), {"book_id": chance.choice([None, 7, 1.5, "book-0"])}),
        lambda: store.set_vectors([Point(each.id, {}, VECTORS[0]) for each in store.scroll(book(), ())]),
        lambda: (store.count(), store.close()),
        store.optimize,
        store.optimize,
        lambda: store.check(deep=True),
    ]
    for step in chance.choices(steps, k=25):
        step()
    assert store.check(deep=True) is None
    copies = store._folder.copies
    copied = [point.id for label in copies.labels() for point in copies.read(label.group)]
    assert sorted(copied) == sorted(point.id for point in store.scroll(None, ()))


def optimize_and_die(path, victim, delay):
    """Kill the writer, its child or both, so long after the child has begun its work."""
    start = subprocess.Popen

    def start_and_kill(command, **options):
        child = start(command, **options)
        while not list(Path(command[-2]).glob("wal")) and child.poll() is None:
            time.sleep(0.001)
        pids = {"writer": [os.getpid()], "child": [child.pid], "both": [child.pid, os.getpid()]}[victim]
        threading.Timer(delay, lambda: [kill(pid) for pid in pids if pid != child.pid or child.poll() is None]).start()
        return child

    subprocess.Popen = start_and_kill
    EmbeddedQdrantStore(path).optimize()


@pytest.mark.parametrize("victim", ["writer", "child", "both"])
@builds_an_index
def test_a_kill_while_a_small_library_is_optimized_leaves_it_healthy(empty_library, tmp_path, victim):
    library, chance = empty_library, random.Random(victim)
    library.ingest(write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2)))
    before = library.health(deep=True)
    for _ in range(int(os.environ.get("ALEXANDRIA_TEST_KILLS", 3))):
        library.store.upsert([Point(str(n), {"domain": "passing"}) for n in range(1000)])
        library.store.delete_points(equals("domain", "passing"))  # Which makes a vacuum due.
        library.close()
        in_child(optimize_and_die, library.store.path, victim, chance.uniform(0, 1.2)).join()
        assert library.health(deep=True) == before | {"warnings": before["warnings"] + library.store.shortcomings()}
    library.store.optimize()
    assert library.health(deep=True) == before
    assert not layout.may_need_optimizing(library.store._folder.shard_path, library.store.count())


def test_a_small_write_may_rebuild_less_than_a_large_one(store):
    shard = store._folder.shard_path
    small, large = (layout.optimizer_limits(shard, 8_000_000, 300, written) for written in (900, 20_000))
    assert 3 * small.max_segment_size < large.max_segment_size
    assert large.default_segment_number == 299
