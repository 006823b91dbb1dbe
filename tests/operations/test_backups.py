"""An import never undoes newer work, a bad export never replaces a good one, and the desk is checked and repaired."""

import os
import random
import shutil
from pathlib import Path

import pytest

from alexandria_li import Library
from alexandria_li.errors import StoreError
from alexandria_li.operations.ingest.worker_process import WorkerProcess
from alexandria_li.parsers import cutter
from alexandria_li.stores import changes
from tests.operations.processes import in_this_process
from tests.texts import assert_healthy, contents, prose, write_book

pytestmark = pytest.mark.slow

QUESTION = "Who sold the copper bell?"
DESK, TWIN = "alexandria.desk.sqlite", "alexandria.desk.twin.sqlite"


@pytest.fixture
def book(tmp_path):
    return write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2))


@pytest.fixture
def library(empty_library, book):
    """With a conversation and a note."""
    empty_library.ingest(book)
    desk = empty_library.desk()
    desk.keep(desk.ask(QUESTION).result.citations[0], "First thoughts.")
    return empty_library


@pytest.fixture
def backup(library, tmp_path):
    return Path(library.export_to(tmp_path / "backup.gz")["file"])


@pytest.fixture
def other(tmp_path, embedder, backup):
    with Library.open(tmp_path / "other", embed_model=embedder) as other:
        other.import_from(backup)
        yield other


def on_desk(library):
    desk = library.desk()
    return desk.notes(), [(each, desk.turns(each.id)) for each in desk.conversations()]


def send(source, target, tmp_path):
    return target.import_from(source.export_to(tmp_path / "sent.gz", overwrite=True)["file"], overwrite=True)


@pytest.mark.platform
def test_the_later_edit_of_a_note_or_a_title_wins_either_way(library, other, tmp_path):
    (note,), ((conversation, _),) = on_desk(library)
    library.desk().edit_note(note.id, "Second thoughts.")
    other.desk().rename(conversation.id, "Bells")
    library.desk().ask("And who bought it?", conversation.id)
    (warning,) = send(other, library, tmp_path)["warnings"]
    assert "keeps its own version of 1 item" in warning
    assert send(library, other, tmp_path)["warnings"] == []
    (note,), ((conversation, _),) = on_desk(library)
    assert (note.remark, conversation.title, on_desk(other)) == ("Second thoughts.", "Bells", on_desk(library))


def test_vectors_stay_and_travel(empty_library, book, embedder, tmp_path):
    empty_library.ingest(book, embed=False)
    waiting = empty_library.export_to(tmp_path / "waiting.gz")["file"]
    empty_library.embed()
    embedded = contents(empty_library)
    empty_library.import_from(waiting, overwrite=True)
    assert contents(empty_library) == embedded
    with Library.open(tmp_path / "other", embed_model=embedder) as other:
        other.import_from(waiting)
        send(empty_library, other, tmp_path)
        assert contents(other) == embedded


def test_a_later_description_and_summaries_are_both_kept(library, other, backup, book, llm_server, tmp_path):
    library.ingest(book, domain="history")
    other.summarize("Annals", llm=llm_server.llm())
    summaries = other.health()["total_summaries"]
    for source, target in ((other, library), (library, other)):
        send(source, target, tmp_path)
    library.import_from(backup, overwrite=True)
    for each in (library, other):
        assert (each.values("domain"), each.health(deep=True)["total_summaries"]) == (["history"], summaries)
        assert each.book("Annals")["summary_model"] and summaries
        assert each.store.distinct("domain").keys() == {"history"}
    assert [point.payload for point in contents(library)] == [point.payload for point in contents(other)]


@pytest.mark.parametrize("embed", [True, False])
def test_another_version_of_the_text_wins_if_it_is_later_and_costs_no_vectors(library, other, book, tmp_path, embed):
    class Tomorrow(cutter.datetime):
        @classmethod
        def now(cls, zone):
            return super().now(zone).replace(year=2999)

    old = library.book("Annals")["revision"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutter, "datetime", Tomorrow)
        patch.setattr(WorkerProcess, "run", in_this_process)
        library.ingest(write_book(book, "Annals", prose(45, 7)))
    new = library.book("Annals")["revision"]
    if not embed:
        changes.update_entry(library.store, library.book("Annals")["book_id"], awaits_vectors=True)
        # The old text is no newer for having been moved.
        changes.update_entry(other.store, other.book("Annals")["book_id"], edited_at="3000-01-01T00:00:00+00:00")
    assert "remove the book first" in send(other, library, tmp_path)["warnings"][0]
    send(library, other, tmp_path)
    assert [each.book("Annals")["revision"] for each in (library, other)] == [new, new if embed else old]
    assert_healthy(other)


def test_damage_to_either_file_of_the_desk_is_repaired_or_harmless(library, backup):
    held, good, chance, named = on_desk(library), backup.read_bytes(), random.Random(5), 0

    def flip(file):
        content = bytearray(file.read_bytes())
        content[chance.choice([at for at, byte in enumerate(content) if byte and at > 100])] ^= chance.randrange(1, 256)
        file.write_bytes(content)

    kinds = [Path.unlink, lambda file: os.truncate(file, 0), lambda file: os.truncate(file, 5000), *[flip] * 8]
    for name, harm in [(name, harm) for name in (DESK, TWIN) for harm in kinds]:
        harm(Path(library.location, name))
        try:
            library.health()
        except StoreError as error:
            named += 1
            assert error.args[0].command == "alexandria repair"
            with pytest.raises(StoreError, match=r"notes .*are damaged"):
                library.export_to(backup, overwrite=True)
            report = library.repair()
            assert report.damage and not report.warnings
        assert on_desk(library) == held
        another = held[1][0][1][0].result.citations[0] | {"text": "Not kept before."}
        library.desk().delete_note(library.desk().keep(another).id)
    assert named > 15 and backup.read_bytes() == good


@pytest.mark.parametrize(
    "harm", [Path.unlink, pytest.param(lambda file: os.truncate(file, 0), marks=pytest.mark.platform)]
)
def test_a_desk_that_is_wholly_lost_spares_the_export_and_comes_back_from_it(library, backup, harm):
    held, good = on_desk(library), backup.read_bytes()
    for name in (DESK, TWIN):
        harm(Path(library.location, name))
    library.repair()
    library.desk().delete(library.desk().ask(QUESTION).conversation_id)  # Which begins another desk.
    with pytest.raises(StoreError, match="has conversations or notes that the library lacks"):
        library.export_to(backup, overwrite=True)
    assert backup.read_bytes() == good
    library.repair(backup)
    assert on_desk(library) == held
    assert library.export_to(backup, overwrite=True)["books"] == 1


def test_a_note_that_was_deleted_stops_no_export_and_no_repair_brings_it_back(library, backup):
    library.desk().delete_note(library.desk().notes()[0].id)
    library.repair(backup)
    assert library.desk().notes() == []
    assert library.export_to(backup, overwrite=True)["books"] == 1


def spare_copy(library):
    return max(Path(library.location).glob("alexandria/books/*.zst"), key=lambda file: file.stat().st_size)


@pytest.mark.parametrize(("bytes_left", "lost"), [(0, "the book 'Annals'"), (-20, "summaries of 'Annals'")])
def test_what_both_halves_have_lost_spares_the_export_and_comes_back(library, llm_server, tmp_path, bytes_left, lost):
    library.summarize("Annals", llm=llm_server.llm())
    changes.remove_book(library.store, "another")  # Or the header, which has the latest entry, would tell of it.
    summaries, backup = library.summaries("Annals"), library.export_to(tmp_path / "backup.gz")["file"]
    library.close()
    shutil.rmtree(Path(library.location, "alexandria/shard"))
    (file := spare_copy(library)).write_bytes(file.read_bytes()[:bytes_left])
    aside = library.repair().set_aside
    with pytest.raises(StoreError, match=lost):
        library.export_to(backup, overwrite=True)
    assert library.repair(backup).lost == []
    undated = {"ingested_at": None}  # Its file may have been read again.
    assert [each | undated for each in library.summaries("Annals")] == [each | undated for each in summaries]
    shutil.rmtree(aside)
    library.remove("Annals")
    library.repair(backup)
    assert library.export_to(backup, overwrite=True)["books"] == 0


def test_a_damaged_spare_copy_stops_no_export(library, tmp_path):
    spare_copy(library).write_bytes(b"")
    done = library.export_to(tmp_path / "backup.gz")
    assert done["books"] == 1 and "spare copy" in done["warnings"][0]
