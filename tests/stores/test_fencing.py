"""Two writers and a reader, over a network that delays, drops and repeats requests: a book is one whole version."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest
from qdrant_client import QdrantClient

from alexandria_li import Library
from alexandria_li.errors import StoreError
from alexandria_li.nodes import Level
from alexandria_li.operations.whole_books import stored_book, what_is_missing
from alexandria_li.stores import changes, header
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import LEGACY, all_of, at_level
from alexandria_li.stores.manifest import nodes_of
from alexandria_li.stores.points import batches
from alexandria_li.stores.refusals import OvertakenError
from tests.texts import add_legacy, assert_healthy, prose, write_book

pytestmark = pytest.mark.slow

QUESTION = "Who sold the copper bell?"
YEARS = (1, 2, 3)
WRITES = ("upsert", "delete", "set_payload", "update_vectors")


@pytest.fixture(scope="module")
def editions(tmp_path_factory, embedder):
    """One book in three versions, by the year that each tells of, and under 9 another book."""
    folder, library = tmp_path_factory.mktemp("editions"), Library(QdrantClient(":memory:"), embed_model=embedder)
    built = {}
    for year, title in [*((year, "Annals") for year in YEARS), (9, "Bystander")]:
        texts = prose(30, year), prose(30, year).replace("day", "night")
        report = library.ingest(write_book(folder / f"{title}.html", title, *texts))
        built[year] = stored_book(library.store, [*report.added, *report.updated][0]["book_id"])
    return built


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(header, "_LONGEST_PAUSE_SECONDS", 0)


def through(store, carry):
    """The store, whose every request goes by `carry(method, send)`, a few points at a time."""
    call, upsert = store._collection.call, store.upsert
    store._collection.call = lambda method, **arguments: carry(method, partial(call, method, **arguments))
    vars(store)["upsert"] = lambda points, only_if=None: [upsert(each, only_if) for each in batches(points, 4)]
    return store


def put(store, edition):
    changes.commit(store, *edition, None)


def years_in(texts):
    return {int(year) for text in texts for year in re.findall(r"of year (\d)", text)} - {9}


def assert_whole(store, editions):
    """Returns the year of the version that readers see."""
    catalogue = catalogue_of(store)
    entry = catalogue.entries[editions[1].entry.book.id]
    (year,) = (year for year in YEARS if editions[year].entry.book.revision == entry.book.revision)
    seen = store.scroll(all_of(nodes_of(entry.book.id), catalogue.visible), ())
    assert {point.id for point in seen} == {point.id for point in editions[year].points}
    return year


class Network:
    """Lets one thread's request through at a time, in an order and with a fate that the seed alone decides."""

    def __init__(self, seed, threads, after_each):
        self.chance, self.after_each, self.held = random.Random(seed), after_each, []
        self._turns = [threading.Semaphore(0) for _ in range(threads)]
        self._running, self._current = list(range(threads)), 0

    def run(self, *actors):
        def act(number):
            self._turns[number].acquire()
            try:
                actors[number]()
            finally:
                self._running.remove(number)
                self._pass_turn()

        with ThreadPoolExecutor(len(actors)) as pool:
            self._turns[0].release()
            list(pool.map(act, range(len(actors))))
        while self.held:
            self._deliver_one()

    def carry(self, method, send):
        if self.chance.random() < 0.15:
            mine = self._current
            self._pass_turn()
            self._turns[mine].acquire()
        if self.held and self.chance.random() < 0.04:
            self._deliver_one()
        if method not in WRITES:
            return send()
        fate = self.chance.choices(["served", "repeated", "delayed", "dropped", "unanswered"], [70, 22, 4, 2, 2])[0]
        if fate in ("repeated", "delayed"):
            self.held.append(send)
        result = send() if fate in ("served", "repeated", "unanswered") else None
        self.after_each()
        if fate in ("served", "repeated"):
            return result
        raise StoreError("It did not answer in time.")

    def _deliver_one(self):
        self.held.pop(self.chance.randrange(len(self.held)))()
        self.after_each()

    def _pass_turn(self):
        if self._running:
            self._current = self.chance.choice(self._running)
            self._turns[self._current].release()


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(1, 6))])
def test_a_book_is_always_one_whole_version(server, embedder, editions, seed):
    watcher, seen, answers = server.store(), set(), []
    put(watcher, editions[1])
    network = Network(seed, 3, lambda: seen.add(assert_whole(watcher, editions)))

    def write():
        store = through(server.store(), network.carry)
        for _ in range(8):
            with suppress(StoreError):
                if (year := network.chance.choice([*YEARS, *YEARS, 9, None])) is None:
                    changes.recover(store, at_once=True)
                else:
                    put(store, editions[year])

    def read():
        library = Library(through(server.store(), network.carry), embed_model=embedder)
        answers.extend(library.search(QUESTION, book="Annals", threshold=0, limit=100) for _ in range(10))

    network.run(write, write, read)
    assert len(seen) > 1
    for answer in answers:
        (year,) = years_in([answer.context])
        assert len(answer.results) == editions[year].entry.passage_count
        assert all(each["parent_context"] for each in answer.results)
    year, library = assert_whole(watcher, editions), Library(watcher, embed_model=embedder)
    assert not library.repair().damage
    assert_healthy(library)
    assert years_in(each.payload["text"] for each in watcher.scroll(at_level(Level.PASSAGE))) == {year}


def recorded(store):
    """The store, and a list of all that it has written, to be sent again."""
    sent = []

    def carry(method, send):
        sent.extend([send] if method in WRITES else [])
        return send()

    return through(store, carry), sent


@pytest.mark.parametrize("last", [1, 2, None], ids=["back again", "another", "removed"])
def test_a_whole_history_that_arrives_again_changes_nothing(server, embedder, editions, last):
    (store, sent), book_id = recorded(server.store()), editions[1].entry.book.id
    for year in (1, 2, 3):
        put(store, editions[year])
    with changes.changing(store, book_id) as change:
        change.relabel(book := replace(change.entry.book, title="Stale", domain="stale"))
        change.update(book=book)
    library = Library(server.store(), embed_model=embedder)
    put(library.store, editions[last]) if last else changes.remove_book(library.store, book_id)
    for send in sent:
        send()
        assert assert_whole(library.store, editions) == last if last else not library.books()
    assert years_in([library.search(QUESTION, threshold=0).context]) == {last} - {None}
    assert "Stale" not in library.search(QUESTION, threshold=0).context
    assert last is None or not what_is_missing(library.store, stored_book(library.store, book_id))


def test_a_later_claim_fences_an_earlier_one_and_spares_other_books(server, editions):
    slow, quick = server.store(), server.store()
    put(slow, editions[1])
    with changes.changing(slow, editions[1].entry.book.id) as change:
        change.upsert(editions[2].points)
        put(quick, editions[9])
        changes.recover(quick)  # It leaves a recent claim alone.
        change.commit(editions[2].entry)
    assert assert_whole(quick, editions) == 2
    with pytest.raises(OvertakenError, match="'Annals'"), changes.changing(slow, change.book_id) as change:
        put(quick, editions[3])
        change.put(*editions[1])
    assert assert_whole(quick, editions) == 3


def test_what_a_dead_writer_left_is_hidden_and_in_time_deleted(server, editions, monkeypatch):
    store = server.store()
    put(store, editions[1])
    size = store.count()
    changes.Change(server.store(), editions[1].entry.book.id).upsert(editions[2].points)
    assert assert_whole(store, editions) == 1 and store.count() > size
    monkeypatch.setattr(changes, "_ABANDONED_AFTER_SECONDS", -1)
    changes.recover(store)
    assert assert_whole(store, editions) == 1 and store.count() == size


def test_a_late_deletion_spares_chunks_that_have_been_rolled_back(server, embedder, tmp_path, monkeypatch):
    monkeypatch.setenv("ALEXANDRIA_MIGRATION_BACKUPS", str(tmp_path))
    deletions = []

    def carry(method, send):
        deletions.extend([send] if method == "delete" else [])
        return send()

    library = Library(through(server.store(), carry), embed_model=embedder)
    add_legacy(library, "Tides", ["The moon pulls the sea.", "There are two tides a day."])
    library.remove("Tides")
    library.rollback("Tides")
    for send in deletions:
        send()
    assert library.store.count(LEGACY) == 2
