"""Damage to a library's files is named and never made worse, and `repair` brings every book back."""

import json
import os
import random
import re
import shutil
import subprocess
import tarfile
import threading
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
from alexandria_li.stores.edge import apart, layout, seal
from alexandria_li.stores.edge import store as embedded
from alexandria_li.stores.files import copy_sparse, space_used
from tests.operations.processes import ON_WINE, in_child, renames_a_segment
from tests.texts import add_legacy, assert_healthy, contents, prose, write_book

pytestmark = pytest.mark.slow

# A repair takes seconds, so by default one mends several kinds of damage. With this, each has its own.
ONE_BY_ONE = bool(os.environ.get("ALEXANDRIA_TEST_ALL_DAMAGE"))
SEED = int(os.environ.get("ALEXANDRIA_TEST_SEED", 13))
TITLES = ["Annals", "Ledger", "Rolls"]


@dataclass(eq=False)
class Stored:
    """A vector in half precision. A chapter's that is pooled again from its stored passages' is rounded twice."""

    vector: list[float]

    def __eq__(self, other):
        return np.allclose(self.vector, other.vector, rtol=0, atol=3e-4)


def holdings(library):
    """What the library holds, but for when it was ingested."""
    found = contents(library)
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
            patch.setattr(layout, "POINTS_BEFORE_INDEXING", 10)
            library.ingest(files[:2])
        library.ingest(files[2])
        held = holdings(library)
    assert list(folder.rglob("matrix.dat")) or ON_WINE
    return folder / "library", held


def copy_tree(source, target):
    if os.name == "posix":
        subprocess.run(["cp", "-r", source, target], check=True)  # Which keeps the holes without reading them.
    else:
        shutil.copytree(source, target, copy_function=copy_sparse)


def copy_of(folder, target, embedder):
    copy_tree(folder, target)
    return Library.open(target, embed_model=embedder)


def sizes(folder):
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in folder.rglob("*") if file.is_file()}


def kinds_of_file(folder):
    """The files that hold anything, by kind. All keyword fields are one kind, as are all payload indexes."""
    kinds = defaultdict(list)
    for name in sorted(name for name, size in sizes(folder).items() if size):
        kind = re.sub(r"[0-9a-f-]{36}|bm25_[a-z]+|-\d+$", "", name)
        kinds[re.sub(r"payload_index/.+/.+", "payload_index/*", kind)].append(name)
    return kinds


def damage(file, how, chance=None):
    if how == "flip":
        with file.open("r+b") as stream:
            used = len(stream.read(2**22).rstrip(b"\0")) or 1
            stream.seek(offset := (chance or random.Random(0)).randrange(used))
            (byte,) = stream.read(1)
            stream.seek(offset)
            stream.write(bytes([byte ^ (chance.randrange(1, 256) if chance else 255)]))
    else:
        file.unlink() if how == "delete" else os.truncate(file, min(file.stat().st_size // 2, 500))


def only(library, pattern):
    (file,) = Path(library.location).glob(f"alexandria/shard/segments/*/{pattern}")
    return file


def is_named(library):
    """Whether the library reports damage, in one line. The engine must not have been at damaged files."""
    before = sizes(shard := Path(library.location, "alexandria/shard"))
    try:
        library.books()
        before = None
        library.health(deep=True)
    except StoreError as error:
        assert (error.args[0].command, str(error).count("\n")) == ("alexandria repair", 0)
        assert before in (None, sizes(shard))
        return True
    finally:
        library.close()
    return False


def assert_holds_all(library, held):
    assert holdings(library) == held
    assert not library.health(deep=True)["incomplete_books"]
    library.remove("Rolls")  # A log that has lost its end would make the engine ignore this.
    assert library.values("book_title") == TITLES[:2]
    library.close()


def all_damage(folder, chance):
    kinds = sorted(kinds_of_file(folder).items())
    cases = [(chance.choice(names), how) for _, names in kinds for how in ("delete", "cut", "flip")]
    return chance.sample(cases, len(cases))


def test_damage_to_any_kind_of_file_is_named_or_harmless(original, embedder, tmp_path):
    (folder, held), copy, unnamed, chance = original, tmp_path / "copy", set(), random.Random(SEED)
    assert not is_named(copy_of(folder, tmp_path / "unharmed", embedder))
    library = copy_of(folder, copy, embedder)
    for name, how in all_damage(folder, chance):
        damage(copy / name, how, chance)
        before = sizes(copy)
        if is_named(library):
            if sizes(copy) == before and "/books/" not in name:
                copy_sparse(folder / name, copy / name)
                continue
        else:
            assert holdings(library) == held, (name, how)
            unnamed.add(name)
        library.close()
        shutil.rmtree(copy)
        library = copy_of(folder, copy, embedder)
    assert {name for name in unnamed if not name.endswith(".json")} == {"alexandria/seal/sums.json.zst"}


@pytest.mark.parametrize("part", range(4))
def test_repair_restores_every_book_after_damage_to_any_kind_of_file(original, embedder, tmp_path, part):
    (folder, held), copy, chance = original, tmp_path / "copy", random.Random(SEED)
    cases = all_damage(folder, chance)[part::4]
    of_copies = [case for case in cases if "/books/" in case[0]]
    rounds = [[case for case in cases if case not in of_copies], *([case] for case in of_copies)]
    for together in [[case] for case in cases] if ONE_BY_ONE else rounds:
        shutil.rmtree(copy, ignore_errors=True)
        library = copy_of(folder, copy, embedder)
        for name, how in dict(together).items():
            damage(copy / name, how, chance)
        if is_named(library):
            before, embedded_before = sizes(copy / "alexandria/shard"), embedder.texts_embedded
            report = library.repair()
            assert (report.lost, report.warnings, report.kept) == ([], [], 3), together
            assert embedder.texts_embedded == embedded_before
            assert (report.set_aside is None) == (together[0] in of_copies)
            assert not report.set_aside or sizes(Path(report.set_aside, "shard")) == before, together
            assert space_used(copy) < 3 * space_used(folder)
        assert_holds_all(library, held)


@pytest.mark.platform
def test_another_version_of_the_engine_needs_none_of_the_old_ones_files(original, embedder, tmp_path):
    (folder, held), copy = original, tmp_path / "copy"
    copy_tree(folder, copy)
    stamp = copy / "alexandria/alexandria.json"
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"engine_version": "0.1.0"}))
    for file in filter(Path.is_file, (copy / "alexandria/shard").rglob("*")):
        file.write_bytes(b"In another engine's format.")
    library, embedded_before = Library.open(copy, embed_model=embedder), embedder.texts_embedded
    with pytest.raises(StoreError, match=r"needs a repair.* 0\.1\.0"):
        library.books()
    assert (library.repair().kept, embedder.texts_embedded) == (3, embedded_before)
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


def lose(library, *folders):
    library.close()
    for name in folders:
        shutil.rmtree(Path(library.location, "alexandria", name))


def cut_the_copies(library):
    """They keep their labels."""
    for file in Path(library.location).glob("alexandria/books/*.zst"):
        os.truncate(file, file.stat().st_size - 20)


def leave_open(library):
    """As a process does that is killed."""
    folder = library.store._folder
    folder.seal.open(folder._identity)


@pytest.fixture
def unpack(tmp_path, embedder):
    def unpacked(archive):
        with tarfile.open(Path(__file__).parents[1] / archive) as packed:
            packed.extractall(tmp_path / "old", filter="data")
        return Library.open(next(tmp_path.glob("old/**/alexandria.json")).parents[1], embed_model=embedder)

    return unpacked


@pytest.mark.parametrize(
    "file",
    [
        pytest.param("version.info", marks=renames_a_segment),
        "payload_storage/tracker.dat",
        "mutable_id_tracker.mappings",
    ],
)
@pytest.mark.parametrize("archive", ["operations/fixtures/format-1-folder.tar.xz", "release/fixtures/0ac70e5.tar.xz"])
def test_a_damaged_library_of_format_1_is_not_made_worse(unpack, archive, file):
    library = unpack(archive)
    (ids,) = Path(library.location).glob("alexandria/shard/segments/*/mutable_id_tracker.mappings")
    damage(ids.parent / file, "cut" if file.endswith(".dat") else "delete")
    before = sizes(shard := Path(library.location, "alexandria/shard"))
    with pytest.raises(StoreError, match="is damaged"):
        library.books()
    assert sizes(shard) == before
    with library:
        report = library.repair()
    assert sizes(Path(report.set_aside, "shard")) == before
    if "0ac70e5" in archive:
        assert report.kept + len(report.restored) + len(report.lost) == 3
    else:  # It has no records of its books.
        assert "Ingest your folders again" in report.warnings[0]


def test_an_upgrade_that_is_stopped_starts_again(unpack, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with unpack("release/fixtures/0ac70e5.tar.xz") as library:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(type(library.store._folder), "_write_stamp", interrupt)
            library.books()
        held = holdings(library)
        lose(library, "shard")
        assert (library.repair().kept, holdings(library)) == (3, held)


def test_lost_vectors_are_made_again_from_the_stored_text(small, tmp_path):
    held = holdings(small)
    lose(small, "books")
    (tmp_path / "annals.html").unlink()
    with only(small, "vector_storage/vectors/chunk_0.mmap").open("r+b") as file:
        file.write(bytes(200_000))
    with pytest.raises(StoreError, match="is damaged"):
        small.export_to(tmp_path / "backup.gz")
    assert len(small.repair().restored) == 2
    assert holdings(small) == held


def test_damage_that_opening_does_not_see_never_reaches_the_copy(small, tmp_path):
    held = holdings(small)
    small.close()
    with only(small, "vector_storage/vectors/chunk_0.mmap").open("r+b") as file:
        file.write(bytes(200_000))
    lose(small, "seal")
    assert_healthy(small)
    with pytest.raises(StoreError, match="differs from its copy"):
        small.ingest(tmp_path / "annals.html", domain="history")
    assert (small.repair().kept, holdings(small)) == (2, held)


def test_a_deep_check_reads_past_the_heads_of_files(small, monkeypatch):
    monkeypatch.setattr(seal, "HEAD_BYTES", 0)
    small.store._folder.seal.renew(small.store._folder.seal.read().points, None)
    damage(only(small, "vector_storage/vectors/chunk_0.mmap"), "flip")
    assert_healthy(small)
    with pytest.raises(StoreError, match=r"chunk_0\.mmap has changed"):
        small.health(deep=True)
    assert small.repair().set_aside


@pytest.mark.parametrize("offset", [0, 5, 19, 20])
def test_damage_after_a_kill_is_met_in_another_process_and_within_bounds(small, monkeypatch, offset):
    """Bytes 19 and 20 are the high ones of a point's place, up to which the engine fills a file."""
    monkeypatch.setattr(apart, "_MOST_GROWTH", 2**25)
    held = holdings(small)
    small.close()
    leave_open(small)
    with only(small, "mutable_id_tracker.mappings").open("r+b") as file:
        file.seek(offset)
        file.write(b"\x1f")
    for _ in range(2):
        with pytest.raises(StoreError, match="is damaged"):
            small.health(deep=True)
    assert space_used(Path(small.location)) < 2**31
    assert (small.repair().kept, holdings(small)) == (2, held)


def test_a_trial_that_fails_on_a_full_disk_is_no_sign_of_damage(small, tmp_path):
    lose(small, "seal")
    usage = shutil.disk_usage(tmp_path)
    (script := tmp_path / "child.py").write_text("import os; os.abort()")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreError, match="is full"):
        patch.setattr(apart.child, "__file__", str(script))
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
        small.books()
    assert small.repair().damage is None


def test_a_trial_that_is_interrupted_is_no_sign_of_damage(small, tmp_path):
    lose(small, "seal")
    (script := tmp_path / "child.py").write_text("raise KeyboardInterrupt")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreError, match="run this again"):
        patch.setattr(apart.child, "__file__", str(script))
        small.books()
    assert small.repair().damage is None


@pytest.mark.posix(reason="Windows lets nobody read the locks of an open library")
def test_a_copy_made_beside_a_reader_opens_and_litter_is_no_part_of_it(small, embedder, tmp_path):
    (litter := Path(small.location, "alexandria/shard/desktop.ini")).write_text("[.ShellClassInfo]")
    small.books()
    with copy_of(small.location, tmp_path / "copy", embedder) as copy:
        assert not copy.health(deep=True)["incomplete_books"]
    small.close()
    litter.unlink()
    assert small.repair().damage is None


def test_a_write_that_is_cut_off_is_copied_when_the_library_closes(small):
    with pytest.raises(KeyboardInterrupt), small.store.writing():
        add_legacy(small, "Winds", ["The trade winds blow from the east."])
        raise KeyboardInterrupt
    held = holdings(small)
    lose(small, "shard")
    assert (small.repair().warnings, holdings(small)) == ([], held)


def ask_in_vain(location):
    with pytest.raises(StoreError, match=r"A repair .* is running"):
        Library.open(location).books()


def test_a_question_during_a_repair_is_told_so(small):
    told = []

    def ask():
        with pytest.raises(StoreError, match=r"A repair .* is running"):
            small.search("Who sold the copper bell?")
        told.append(True)

    with small.store.repairing():
        (child := in_child(ask_in_vain, small.location)).join()
        (thread := threading.Thread(target=ask)).start()
        thread.join()
    assert (child.exitcode, told, len(small.books())) == (0, [True], 2)


def test_a_book_that_awaited_its_vectors_still_does_once_it_is_restored(empty_library, tmp_path):
    for seed, title in enumerate(TITLES[:2]):
        empty_library.ingest(write_book(tmp_path / f"{title}.html", title, prose(20, seed)), embed=not seed)
    lose(empty_library, "shard")
    cut_the_copies(empty_library)
    assert [
        book["awaits_vectors"] for book in sorted(empty_library.repair().restored, key=itemgetter("book_title"))
    ] == [False, True]
    assert not empty_library.health(deep=True)["incomplete_books"]


def test_what_cannot_be_rebuilt_is_listed_and_comes_back_from_an_export(small, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--library", small.location])

    backup, held = tmp_path / "backup.gz", holdings(small)
    small.export_to(backup)
    good = backup.read_bytes()
    lose(small, "shard")
    cut_the_copies(small)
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
    result = run("export", tmp_path / "the-others.gz")
    assert result.exit_code == 1 and "Exported 1 book" in result.stdout and "Notes is not whole" in result.stderr

    report = json.loads(run("repair", "--from-export", backup, "--json").stdout)
    assert ([book["book_title"] for book in report["restored"]], report["set_aside"]) == (["Notes"], None)
    assert holdings(small).keys() == held.keys()
    assert run("health", "--deep").exit_code == 0


def test_points_that_a_killed_merge_left_twice_are_kept_once(small):
    held = holdings(small)
    small.close()
    segment = only(small, "segment.json").parent
    copy_tree(segment, segment.with_name(str(uuid.uuid4())))
    with pytest.raises(StoreError, match="points too many"):
        small.health()
    assert (small.repair().kept, holdings(small)) == (2, held)
    assert_healthy(small)


def test_the_loss_of_legacy_chunks_is_told(small):
    small.remove("Notes")
    small.close()
    only(small, "mutable_id_tracker.mappings").unlink()
    cut_the_copies(small)
    assert "1 fewer point" in small.repair().warnings[0]


def test_a_repair_that_is_stopped_changes_nothing(small, monkeypatch):
    def interrupt(store):
        raise KeyboardInterrupt

    only(small, "version.info").unlink()
    before = sizes(folder := Path(small.location))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(embedded.EmbeddedQdrantStore, "optimize", interrupt)
        small.repair()
    assert {name: size for name, size in sizes(folder).items() if size} == {
        name: size for name, size in before.items() if size
    }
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
