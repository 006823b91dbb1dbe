"""Damage to a library's files is named and never made worse, and `repair` brings every book back."""

import json
import os
import random
import re
import shutil
import subprocess
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import numpy as np
import pytest
from alexandria_apps.cli import app
from llama_index.core import Document
from typer.testing import CliRunner

from alexandria_li import Library
from alexandria_li.errors import StoreError
from alexandria_li.stores import embedded, shard_layout
from alexandria_li.stores.files import copy_sparse
from tests.texts import add_legacy, assert_healthy, prose, write_book

pytestmark = pytest.mark.slow

# A repair takes seconds, so by default one mends several kinds of damage. With this, each has its own.
ONE_BY_ONE = bool(os.environ.get("ALEXANDRIA_TEST_ALL_DAMAGE"))
TITLES = ["Annals", "Ledger", "Rolls"]


@dataclass(eq=False)
class Stored:
    """A vector in half precision. A chapter's that is pooled again from its stored passages' is rounded twice."""

    vector: list[float]

    def __eq__(self, other):
        return np.allclose(self.vector, other.vector, rtol=0, atol=3e-4)


def contents(library):
    """What the library holds, but for when it was ingested."""
    found = library.store.scroll(None, vectors=True)
    return {
        point.id: (
            point.payload | {"ingested_at": None},
            point.dense and Stored(point.dense),
            {name: sorted(vector.indices) for name, vector in point.sparse.items()},
        )
        for point in found
    }


@pytest.fixture(scope="module")
def original(tmp_path_factory, embedder):
    """A closed library with an indexed segment and one that takes writes, and its contents."""
    folder = tmp_path_factory.mktemp("original")
    files = [
        write_book(folder / f"{title}.html", title, prose(45, n), prose(45, -n - 1)) for n, title in enumerate(TITLES)
    ]
    with Library.open(folder / "library", embed_model=embedder) as library:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(shard_layout, "POINTS_BEFORE_INDEXING", 10)
            library.ingest(files[:2])
        library.ingest(files[2])
        held = contents(library)
    assert list(folder.rglob("matrix.dat"))
    return folder / "library", held


def copy_of(folder, target, embedder):
    subprocess.run(["cp", "-r", folder, target], check=True)  # Which keeps the holes without reading them.
    return Library.open(target, embed_model=embedder)


def sizes(folder):
    return {str(file.relative_to(folder)): file.stat().st_size for file in folder.rglob("*") if file.is_file()}


def kinds_of_file(folder):
    """The files that hold anything, by kind. All keyword fields are one kind, as are all payload indexes."""
    kinds = defaultdict(list)
    for name in sorted(name for name, size in sizes(folder).items() if size):
        kind = re.sub(r"[0-9a-f-]{36}|bm25_[a-z]+|-\d+$", "", name)
        kinds[re.sub(r"payload_index/.+/.+", "payload_index/*", kind)].append(name)
    return kinds


def damage(file, how):
    file.unlink() if how == "delete" else os.truncate(file, min(file.stat().st_size // 2, 500))


def only(library, pattern):
    (file,) = Path(library.location).glob(f"alexandria/shard/segments/*/{pattern}")
    return file


def is_named(library):
    """Whether using the library reports damage, which must be in one line and leave its files as they are."""
    before = sizes(shard := Path(library.location, "alexandria/shard"))
    try:
        library.books()
    except StoreError as error:
        assert (error.args[0].command, str(error).count("\n")) == ("alexandria repair", 0)
        assert sizes(shard) == before
        return True
    return False


def assert_holds_all(library, held):
    assert contents(library) == held
    assert not library.health(deep=True)["incomplete_books"]
    library.remove("Rolls")  # A log that has lost its end would make the engine ignore this.
    assert library.values("book_title") == TITLES[:2]
    library.close()


def all_damage(folder):
    chance = random.Random(13)
    cases = [
        (chance.choice(names), how) for _, names in sorted(kinds_of_file(folder).items()) for how in ("delete", "cut")
    ]
    return chance.sample(cases, len(cases))


def test_damage_to_any_kind_of_file_is_named_or_harmless(original, embedder, tmp_path):
    (folder, held), copy, unnamed = original, tmp_path / "copy", []
    library = copy_of(folder, copy, embedder)
    for name, how in all_damage(folder):
        damage(copy / name, how)
        if is_named(library):
            copy_sparse(folder / name, copy / name)
            continue
        assert contents(library) == held, (name, how)
        unnamed.append(name)
        library.close()
        shutil.rmtree(copy)
        library = copy_of(folder, copy, embedder)
    assert not [name for name in unnamed if "/segments/" in name and "journal" not in name]


@pytest.mark.parametrize("part", range(4))
def test_repair_restores_every_book_after_damage_to_any_kind_of_file(original, embedder, tmp_path, part):
    (folder, held), copy = original, tmp_path / "copy"
    cases = all_damage(folder)[part::4]
    for together in [[case] for case in cases] if ONE_BY_ONE else [cases]:
        shutil.rmtree(copy, ignore_errors=True)
        library = copy_of(folder, copy, embedder)
        for name, how in dict(together).items():
            damage(copy / name, how)
        if is_named(library):
            before, report = sizes(copy / "alexandria/shard"), library.repair()
            assert (report.lost, report.warnings, report.kept + len(report.restored)) == ([], [], 3), together
            assert sizes(Path(report.set_aside, "shard")) == before, together
        assert_holds_all(library, held)


@pytest.fixture
def small(tmp_path, empty_library):
    """A closed library with a book, a Document and legacy chunks."""
    empty_library.ingest([write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2))])
    empty_library.ingest(Document(text=prose(30, 3), metadata={"book_title": "Notes"}), domain="lore")
    add_legacy(empty_library, "Tides", ["The moon pulls the sea into two tides a day."])
    empty_library.close()
    return empty_library


def test_a_sound_library_is_left_alone(small):
    report = small.repair()
    assert (report.damage, report.kept, report.set_aside) == (None, 2, None)


@pytest.mark.parametrize("file", ["version.info", "payload_storage/tracker.dat", "mutable_id_tracker.mappings"])
def test_a_library_that_has_no_inventory_yet_is_not_made_worse(small, file):
    folder = Path(small.location, "alexandria")
    (folder / "inventory.json").unlink()
    shutil.rmtree(folder / "records")
    damage(only(small, file), "cut" if file.endswith(".dat") else "delete")
    before = sizes(folder)
    with pytest.raises(StoreError, match="is damaged"):
        small.books()
    assert sizes(folder) == before


def test_lost_vectors_are_made_again_from_the_stored_text(small, tmp_path):
    held = contents(small)
    small.close()
    (tmp_path / "annals.html").unlink()
    with only(small, "vector_storage/vectors/chunk_0.mmap").open("r+b") as file:
        file.write(bytes(200_000))  # Its size stays, so only reading it all can tell.
    assert_healthy(small)
    with pytest.raises(StoreError, match="is damaged"):
        small.health(deep=True)
    with pytest.raises(StoreError, match="lost some of its vectors"):
        small.export_to(tmp_path / "backup.gz")
    assert len(small.repair().restored) == 2
    assert contents(small) == held


def test_a_book_that_awaited_its_vectors_still_does_once_it_is_restored(empty_library, tmp_path):
    for seed, title in enumerate(TITLES[:2]):
        empty_library.ingest(write_book(tmp_path / f"{title}.html", title, prose(20, seed)), embed=not seed)
    empty_library.close()
    shutil.rmtree(Path(empty_library.location, "alexandria/shard"))
    assert [
        book["awaits_vectors"] for book in sorted(empty_library.repair().restored, key=itemgetter("book_title"))
    ] == [False, True]
    assert not empty_library.health(deep=True)["incomplete_books"]


def test_what_cannot_be_rebuilt_is_listed_and_comes_back_from_an_export(small, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--library", small.location])

    backup, held = tmp_path / "backup.gz", contents(small)
    small.export_to(backup)
    small.close()
    good = backup.read_bytes()
    shutil.rmtree(Path(small.location, "alexandria/shard"))
    for command in (["books"], ["health"], ["ask", "Why?"], ["export", backup, "--overwrite"]):
        result = run(*command)
        (line,) = result.stderr.splitlines()
        assert (
            result.exit_code == 1 and "is missing" in line and f"`alexandria repair --library {small.location}`" in line
        )

    result = run("repair")
    assert (
        result.exit_code == 1
        and "1 restored, 1 not" in result.stdout
        and "Notes: it came from no file" in result.stderr
    )
    assert run("health").exit_code == run("export", backup, "--overwrite").exit_code == 1
    assert backup.read_bytes() == good

    report = json.loads(run("repair", "--from-export", backup, "--json").stdout)
    assert ([book["book_title"] for book in report["restored"]], report["set_aside"]) == (["Notes"], None)
    assert contents(small).keys() == held.keys()
    assert run("health", "--deep").exit_code == 0


def test_points_that_a_killed_merge_left_twice_are_kept_once(small):
    held = contents(small)
    small.close()
    segment = only(small, "segment.json").parent
    subprocess.run(["cp", "-r", segment, segment.with_name(str(uuid.uuid4()))], check=True)
    assert small.health()["incomplete_books"]
    assert (small.repair().kept, contents(small)) == (2, held)
    assert_healthy(small)


def test_the_loss_of_legacy_chunks_is_told(small):
    small.remove("Notes")
    small.close()
    only(small, "mutable_id_tracker.mappings").unlink()
    assert "1 fewer point" in small.repair().warnings[0]


def test_a_repair_that_is_stopped_changes_nothing(small, monkeypatch):
    def interrupt(store):
        raise KeyboardInterrupt

    only(small, "version.info").unlink()
    before = sizes(folder := Path(small.location))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(embedded.EmbeddedQdrantStore, "optimize", interrupt)
        small.repair()
    assert sizes(folder) == before
    assert small.repair().kept == 2


@pytest.mark.parametrize("seed", range(int(os.environ.get("ALEXANDRIA_TEST_COPIES", 1))))
def test_a_copy_made_during_an_ingest_opens_or_is_repairable(small, embedder, tmp_path, monkeypatch, seed):
    """Each file is copied at a moment of its own."""
    source, copy = Path(small.location), tmp_path / "copy"
    names, flush = sorted(sizes(source)), embedded.EmbeddedQdrantStore.flush
    random.Random(seed).shuffle(names)

    def copy_some(count):
        for name in [names.pop() for _ in names[:count]]:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                copy_sparse(source / name, copy / name)

    with monkeypatch.context() as patch:
        patch.setattr(embedded.EmbeddedQdrantStore, "flush", lambda store: (copy_some(40), flush(store)))
        small.ingest([write_book(tmp_path / f"{n}.html", f"Year {n}", prose(45, n)) for n in (4, 5)])
    copy_some(None)
    with Library.open(copy, embed_model=embedder) as library:
        assert library.repair().lost == []
        assert {"Annals", "Notes"} <= {book["book_title"] for book in library.books()}
        assert not library.health(deep=True)["incomplete_books"]
        assert_healthy(library)
