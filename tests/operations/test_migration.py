import itertools
import json
import os
from pathlib import Path

import pytest
from alexandria_apps.cli import app
from qdrant_client import models
from typer.testing import CliRunner

from alexandria_li import EmbeddedQdrantStore, Library, UnknownBookError, UsageError, migrate_collection
from alexandria_li.errors import ReadError, StoreError
from alexandria_li.nodes import Level
from alexandria_li.operations.ingest import builders
from alexandria_li.operations.ingest.sources import Source
from alexandria_li.operations.legacy.alignment import align
from alexandria_li.operations.migration.finding import find_files
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.edge import store as embedded
from alexandria_li.stores.filters import LEGACY, all_of, any_of, at_level, equals
from alexandria_li.stores.legacy_books import LegacyBook
from alexandria_li.stores.points import Point
from alexandria_li.stores.server.collection import Collection
from tests.cached_embedding import CachedEmbedding
from tests.calibre_library import add_book
from tests.operations.processes import KILLED, Fuse, in_child, in_this_process, steps_to_kill_at
from tests.servers import throwaway_collection
from tests.texts import assert_healthy, contents, prose, write_book

pytestmark = pytest.mark.slow

# Title: its domain, and the years that its chapters tell of.
LEGACY_BOOKS = {"Annals": ("war", (1, 2)), "Chronicle": ("art", (3, 4)), "Lost Book": ("art", (5, 6))}


@pytest.fixture(autouse=True)
def _surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("ALEXANDRIA_MIGRATION_BACKUPS", str(tmp_path / "backups"))


def chapters(*years):
    return [prose(45, year) for year in years]


def add_chunks(library, title, years, domain="war", **extra):
    """Eight, as the old program cut them: by words, with an overlap, under whole-number ids."""
    words = " ".join(chapters(*years)).split()
    step = len(words) // 8
    texts = [" ".join(words[step * n : step * (n + 1) + 30]) for n in range(8)]
    vectors = library.embed_model.get_text_embedding_batch(texts)
    shared = {"book_title": title, "author": "Ann Elder", "domain": domain, **extra}
    ids = map(str, itertools.count(library.store.count(LEGACY)))
    library.store.upsert([Point(next(ids), {"text": t, **shared}, v) for t, v in zip(texts, vectors, strict=True)])


def mix(library, tmp_path):
    library.ingest(write_book(tmp_path / "new" / "modern.html", "Modern", *chapters(7, 8)))
    for title, (domain, years) in LEGACY_BOOKS.items():
        add_chunks(library, title, years, domain)
    return library


@pytest.fixture
def books(tmp_path):
    write_book(tmp_path / "books" / "Ann Elder - annals.html", "Annals, Revised", *chapters(1, 2))
    write_book(tmp_path / "books" / "pg123.html", "Chronicle", *chapters(3, 4))
    return tmp_path / "books"


@pytest.fixture
def mixed(empty_library, tmp_path):
    return mix(empty_library, tmp_path)


@pytest.fixture
def mixed_on_server(embedder, tmp_path):
    with throwaway_collection() as server:
        server.client.create_collection(server.collection, models.VectorParams(size=384, distance="Cosine"))
        yield mix(server.library(embedder), tmp_path)


def titles(listed):
    return [book["book_title"] for book in listed]


def test_a_dry_run_is_the_default_and_changes_nothing(mixed, books, tmp_path):
    before, report = contents(mixed), mixed.migrate(books)
    files = [(book["book_title"], Path(book["path"]).name) for book in report.pending]
    assert files == [("Chronicle", "pg123.html"), ("Annals", "Ann Elder - annals.html")]
    assert report.missing == [{"book_title": "Lost Book", "author": "Ann Elder", "domain": "art", "legacy_chunks": 8}]
    assert contents(mixed) == before and not (tmp_path / "backups").exists()


def test_the_order(mixed, books):
    write_book(books / "lost_book.html", "Lost Book", *chapters(5, 6))

    def order(**options):
        return "".join(title[0] for title in titles(mixed.migrate(books, **options).pending))

    assert (order(), order(order="Title")) == ("CLA", "ACL")
    assert order(order="use", use_counts={"lost book": 9, "Annals": 2}) == "LAC"
    assert order(priority_books=["lost", "ANNALS"]) == "LAC"
    assert "'Atlas'" in mixed.migrate(books, priority_books="Atlas").warnings[0]


def test_one_shelf_can_go_first(mixed, books, tmp_path):
    assert titles(mixed.migrate(books, domains="WAR").pending) == ["Annals"]
    assert "Those left are: art, war" in mixed.migrate(books, domains="peace").warnings[0]
    for title, tag, years in [("Annals", "old", (1, 2)), ("Chronicle", "new", (3, 4))]:
        (source := tmp_path / f"{title}.txt").write_text("\n\n".join(chapters(*years)))
        add_book(tmp_path / "calibre", source, title=title, authors="Ann Elder", tags=tag)
    report = mixed.migrate(tmp_path / "calibre", tags="new", dry_run=False)
    assert (titles(report.migrated), report.pending, report.missing) == (["Chronicle"], [], [])


def test_a_dry_run_estimates_for_the_books_that_it_would_take(mixed, books):
    assert mixed.migrate(books).estimated_bytes > mixed.migrate(books, limit=1).estimated_bytes > 0


@pytest.mark.parametrize(
    "options", [{"order": "use"}, {"order": "size"}, {"batch_size": 0}, {"sources": "no/such/folder"}]
)
def test_bad_options_are_refused(mixed, options):
    with pytest.raises(UsageError):
        mixed.migrate(**options)


def test_books_become_trees_under_their_old_names_and_ids_are_mapped(mixed, books):
    old = {point.id: point.payload["text"] for point in mixed.store.scroll(LEGACY)}
    first = mixed.migrate(books, dry_run=False, limit=1)
    assert (titles(first.migrated), titles(first.pending)) == (["Chronicle"], ["Annals"])
    assert titles(mixed.migrate(books, dry_run=False, batch_size=1).migrated) == ["Annals"]

    assert [mixed.book("Annals")[key] for key in ("book_title", "author", "domain")] == [
        "Annals",
        "Ann Elder",
        "war",
    ]
    assert list(mixed.store.distinct("book_title", LEGACY)) == ["Lost Book"]
    assert len(mixed.ingest(books).unchanged) == 2
    assert_healthy(mixed)
    ids = dict(mixed.migrated_ids())
    assert len(ids) == 16
    for old_id, new_ids in ids.items():
        passages = " ".join(mixed.node(each)["text"] for each in new_ids)
        sentences = old[old_id].split(". ")[1:-1]
        assert sum(sentence in passages for sentence in sentences) >= 0.8 * len(sentences) and new_ids


def test_a_file_with_another_text_or_none_replaces_nothing(mixed, books):
    (books / "Lost Book.txt").write_text("It rained for a week, and nobody came to the house.\n" * 9)
    (books / "Ann Elder - annals.html").unlink()
    (books / "Annals.epub").write_bytes(b"PK\x03\x04 cut short")
    report = mixed.migrate(books, dry_run=False)
    assert (titles(report.migrated), titles(report.failed)) == (["Chronicle"], ["Lost Book", "Annals"])
    assert "only 0% of the legacy text" in report.failed[0]["reason"]
    assert mixed.store.count(LEGACY) == 16 and titles(mixed.books()) == ["Chronicle", "Modern"]


def test_the_next_file_is_tried_when_the_likeliest_is_another_book(mixed, books):
    (books / "Annals.txt").write_text("It rained for a week, and nobody came to the house.\n" * 9)
    assert Path(mixed.migrate(books, dry_run=False).migrated[1]["path"]).name == "Ann Elder - annals.html"


def test_calibre_gives_the_file_and_its_metadata(mixed, books, tmp_path):
    source = tmp_path / "annals.txt"
    source.write_text("\n\n".join(chapters(1, 2)))
    number = add_book(tmp_path / "calibre", source, title="Annals: A History", authors="Ann Elder", tags="old")
    (book,) = mixed.migrate(tmp_path / "calibre", dry_run=False).migrated
    entry = mixed.book(book["book_id"])
    assert (entry["book_title"], entry["tags"], entry["calibre_id"]) == ("Annals: A History", ["old"], number)


def test_a_book_that_was_there_before_outlives_a_rollback(mixed, tmp_path):
    add_chunks(
        mixed,
        "modern.html",
        (7, 8),
        "general",
        author="Unknown",
        metadata={"source": str(tmp_path / "new" / "modern.html")},
    )
    before = contents(mixed)
    assert titles(mixed.migrate(dry_run=False).migrated) == ["modern.html"]
    assert len(contents(mixed)) == len(before) - 8
    assert [book["book_removed"] for book in mixed.rollback("modern.html")] == [False]
    assert contents(mixed) == before


def test_two_legacy_copies_of_one_book_go_and_come_back_together(mixed, books):
    add_chunks(mixed, "The Annals", (1, 2))
    mixed.migrate(books, dry_run=False)
    assert titles(mixed.books()) == ["Annals", "Chronicle", "Modern"]
    assert [book["legacy_chunks"] for book in mixed.rollback("annals")] == [16]
    assert titles(mixed.books()) == ["Chronicle", "Modern"]
    with pytest.raises(UnknownBookError, match="No migrated book"):
        mixed.rollback("Annals")


def test_a_rollback_that_cannot_be_whole_changes_nothing(mixed, books):
    folder = Path(mixed.migrate(books, dry_run=False, priority_books=["Annals"], limit=1).backups)
    mixed.store.upsert([Point("0", {"text": "A newer chunk, under a reused id."})])
    before = contents(mixed)
    with pytest.raises(StoreError, match="now has the id 0"):
        mixed.rollback("Annals")
    (copy,) = folder.glob("*.gz")
    copy.write_bytes(copy.read_bytes()[:-9])
    with pytest.raises(ReadError, match="damaged"):
        mixed.rollback("Annals")
    assert contents(mixed) == before


def work_and_die(location, collection, settings, database, books, fuse):
    """Migrate and then roll back, until the process is killed just before a write."""
    builders.WorkerProcess.run = in_this_process
    embedded.WRITE_BATCH = 4
    library = Library.open(location, collection, embed_model=CachedEmbedding(database=database), settings=settings)
    fuse.watch(EmbeddedQdrantStore, "_check_space", "_changing")
    fuse.watch(Collection, "write")
    fuse.watch(os, "fsync")
    library.migrate(books, dry_run=False)
    library.rollback(None)


@pytest.mark.parametrize(
    ("kind", "kills"),
    [
        ("mixed", 4),
        ("mixed_on_server", 4),
        pytest.param("mixed", 24, marks=pytest.mark.exhaustive),
        pytest.param("mixed_on_server", 9, marks=pytest.mark.exhaustive),
    ],
)
def test_a_kill_loses_nothing_and_rollback_gives_identical_points(request, books, kind, kills):
    library = request.getfixturevalue(kind)
    store, before = library.store, contents(library)
    location = getattr(store, "url", library.location)
    arguments = (location, store.collection_name, library.settings, library.embed_model.database, books)
    for fatal_step in steps_to_kill_at(kills, work_and_die, *arguments):
        (child := in_child(work_and_die, *arguments, Fuse(fatal_step))).join()
        assert child.exitcode == KILLED, fatal_step

        leaves = all_of(any_of(LEGACY, at_level(Level.PASSAGE)), catalogue_of(store).visible)
        for title, (_, years) in LEGACY_BOOKS.items():
            text = " ".join(each.payload["text"] for each in store.scroll(all_of(leaves, equals("book_title", title))))
            assert all(f"{day} of year {year}." in text for year in years for day in range(45)), fatal_step

        assert not library.migrate(books, dry_run=False).failed
        assert titles(library.books()) == ["Annals", "Chronicle", "Modern"] and store.count(LEGACY) == 8
        assert_healthy(library)
        library.rollback(None)
        for point, old in zip(contents(library), before, strict=True):
            assert (point.id, point.payload, point.sparse) == (old.id, old.payload, old.sparse), fatal_step
            # Local mode normalises a vector again each time that it is stored.
            assert point.dense == (old.dense if kind == "mixed" else pytest.approx(old.dense, abs=1e-6))


def test_the_function_takes_the_files_place_from_a_setting(mixed, books, monkeypatch):
    monkeypatch.setenv("ALEXANDRIA_LIBRARY", mixed.location)
    monkeypatch.setenv("ALEXANDRIA_MIGRATION_SOURCES", str(books))
    assert titles(migrate_collection("alexandria", ["Annals"])["pending"]) == ["Annals", "Chronicle"]
    assert len(migrate_collection("alexandria", dry_run=False)["migrated"]) == 2
    with pytest.raises(StoreError, match="no collection"):
        migrate_collection("mistyped")


def test_the_command(mixed, books, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["migrate", *map(str, arguments), "--library", mixed.location])

    before = contents(mixed)
    assert "2 pending, 1 missing" in run(books).stdout
    for name, text, encoding in [
        ("excel.csv", "title;count\r\nChronicle;1\r\nAnnals;3\r\n", "utf-16"),
        ("plain.csv", 'Chronicle,1\n"Annals",3\n', "utf-8-sig"),
        ("opened.log", "Annals\nChronicle\nAnnals\n", "ascii"),
    ]:
        (tmp_path / name).write_text(text, encoding)
        by_use = json.loads(run(books, "--use-counts", tmp_path / name, "--json").stdout)
        assert titles(by_use["pending"]) == ["Annals", "Chronicle"], name
    applied = run(books, "--apply")
    assert applied.exit_code == 0 and "2 migrated, 0 pending, 1 missing, 0 failed" in applied.stdout
    assert "Lost Book" not in applied.output
    assert [list(json.loads(line)) for line in run("--id-map").stdout.splitlines()] == [["old", "new"]] * 16
    assert "add --apply" in run("--rollback", "Annals").stdout and len(mixed.books()) == 3
    assert run("--rollback-all", "--apply").stdout.count("Restored") == 2
    assert contents(mixed) == before


@pytest.mark.parametrize(
    ("title", "path", "expected"),
    [
        ("On Liberty (Penguin Classics)", None, ["On Liberty"]),
        ("on_liberty - John Stuart Mill", None, ["On Liberty"]),
        ("Essays", None, ["Essays: First Series"]),
        ("Liberty and Property", None, []),
        ("紅樓夢", None, ["紅樓夢"]),
        ("Unknown", r"C:\Books\2.epub", ["Essays"]),
        ("Unknown", None, []),
    ],
)
def test_files_are_found_by_names_as_people_write_them(title, path, expected):
    shelf = [
        ("On Liberty", "John Stuart Mill"),
        ("Essays: First Series", "J. S. Mill"),
        ("Essays", "Francis Bacon"),
        ("紅樓夢", None),
        ("Unknown", None),
    ]
    sources = [
        Source((Path(f"/shelf/{n}.epub"),), {"book_title": name, "author": author, "calibre_id": n}, str(n))
        for n, (name, author) in enumerate(shelf)
    ]
    (found,) = find_files(
        [LegacyBook({"book_title": title, "author": "Mill, John Stuart", "path": path}, 1)], sources, 1
    )
    assert [source.metadata["book_title"] for source in found] == expected


def test_chunks_are_aligned_whatever_their_spacing_and_script():
    passages = [
        ("a", "It was the best of times, it was"),
        ("b", " an age of wisdom and of folly. 滿紙荒唐言，一把辛酸淚"),
    ]
    chunks = {
        "1": "the BEST of\ntimes,  it was",
        "2": "滿紙荒唐言一把",
        "3": "Folly",
        "4": "A licence that is not kept",
        "5": "",
    }
    assert align(chunks, passages) == {"1": ["a"], "2": ["b"], "3": ["b"], "4": [], "5": []}
