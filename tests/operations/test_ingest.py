"""What a second run does, and what a bad file costs."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from alexandria_li import AlexandriaSettings, Library, UnknownBookError
from alexandria_li.operations.ingest import worker_process
from alexandria_li.operations.ingest.jobs import LOST_RECIPE
from alexandria_li.operations.ingest.pruning import Vanished, vanished
from alexandria_li.operations.ingest.sources import CalibreSelection, survey
from alexandria_li.stores import changes
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import NODES, equals
from tests.calibre_library import add_book, calibredb, edit_book
from tests.texts import assert_healthy, prose, write_book

pytestmark = pytest.mark.slow


@pytest.fixture
def book(tmp_path):
    return write_book(tmp_path / "books/annals.html", "Annals", prose(50, 1), prose(50, 2))


def outcomes(report):
    return {name: len(found) for name, found in report.to_dict().items() if found and name != "warnings"}


def texts(library):
    return "".join(point.payload["text"] for point in library.store.scroll(equals("chunk_level", "child")))


@pytest.mark.platform
def test_an_unchanged_file_is_not_embedded_again(empty_library, embedder, book):
    assert outcomes(empty_library.ingest([book])) == {"added": 1}
    before = embedder.texts_embedded, empty_library.store.count()
    assert outcomes(empty_library.ingest(book.parent)) == {"unchanged": 1}
    book.touch()
    assert outcomes(empty_library.ingest(str(book))) == {"unchanged": 1}
    assert (embedder.texts_embedded, empty_library.store.count()) == before


@pytest.mark.parametrize("is_in_calibre", [False, True])
def test_an_unchanged_file_is_not_opened(empty_library, book, tmp_path, is_in_calibre):
    """On a cloud drive, that would download it."""
    folder, opened = tmp_path / "calibre" if is_in_calibre else book.parent, []
    if is_in_calibre:
        add_book(folder, write_book(tmp_path / "annals.txt", "Annals", prose(50)), title="Annals")
    sys.addaudithook(lambda event, what: event == "open" and str(folder) in str(what[0]) and opened.append(what[0]))
    empty_library.ingest(folder, embed=False)
    assert opened
    opened.clear()
    assert outcomes(empty_library.ingest(folder, embed=False)) == {"unchanged": 1}
    assert [each for each in opened if "metadata.db" not in str(each)] == []


@pytest.mark.platform
def test_a_changed_file_replaces_all_of_its_points(empty_library, book):
    (first,) = empty_library.ingest(book, domain="history").added
    times = book.stat()
    book.write_text(book.read_text().replace("year 1", "year 7"))
    os.utime(book, ns=(times.st_atime_ns, times.st_mtime_ns))  # The same size and date must not fool it.
    (second,) = empty_library.ingest(book).updated
    assert (second["book_id"], second["domain"]) == (first["book_id"], "history")
    assert "year 7" in texts(empty_library)
    assert empty_library.store.count(equals("revision", first["revision"])) == 0
    assert_healthy(empty_library)


@pytest.mark.platform
def test_a_copy_or_a_move_is_not_a_second_book(empty_library, book, tmp_path):
    shutil.copy(book, book.with_name("copy.html"))
    assert outcomes(empty_library.ingest(book.parent)) == {"added": 1, "unchanged": 1}
    moved = book.parent.rename(tmp_path / "elsewhere")
    assert outcomes(empty_library.ingest(moved, prune=True)) == {"unchanged": 2}
    (entry,) = empty_library.books()
    passage = empty_library.store.first(equals("chunk_level", "child")).payload
    assert entry["source"] == passage["metadata"]["source"] == str(moved / book.name)
    assert passage["metadata"]["parent_id"] == passage["parent_id"]


def test_two_editions_coexist_and_are_removed_by_id(empty_library, book):
    write_book(book.with_name("revised.html"), "Annals", prose(50, 3))
    first, second = empty_library.ingest(book.parent).added
    with pytest.raises(UnknownBookError, match=first["book_id"][:8]):
        empty_library.remove("Annals")
    empty_library.remove(first["book_id"][:8])
    assert [entry["book_id"] for entry in empty_library.books()] == [second["book_id"]]
    empty_library.remove("annals")
    assert not empty_library.store.count(NODES) and "Annals" not in str(list(empty_library.store.scroll(None)))
    assert book.exists()


def test_a_pyramid_outlives_a_forced_ingest_but_not_its_book(empty_library, book, llm_server):
    llm_server.reply = lambda _: "The miller sold the bell. " * 12
    empty_library.ingest(book)
    empty_library.summarize("Annals", llm=llm_server.llm())
    (entry,) = empty_library.ingest(book, domain="history", force=True).updated
    assert (entry["summary_model"], empty_library.summaries("Annals")[0]["domain"]) == (
        "mock/model",
        "history",
    )
    empty_library.remove("Annals")
    assert not empty_library.store.count(NODES) and "Annals" not in str(list(empty_library.store.scroll(None)))


def test_part_of_a_title_removes_nothing(sample_library):
    with pytest.raises(UnknownBookError, match="whole title"):
        sample_library.remove("Scour")


def test_other_settings_cut_the_book_again_when_that_is_asked_for(empty_library, embedder, book):
    empty_library.ingest(book)
    other = Library(
        empty_library.store,
        embed_model=embedder,
        settings=AlexandriaSettings(chapter_detection_strategy="Fallback"),
    )
    kept = other.ingest(book)
    assert outcomes(kept) == {"unchanged": 1} and "--recut" in kept.warnings[-1]
    assert [entry["detection_method"] for entry in other.ingest(book, recut=True).updated] == ["fallback_tokens"]
    again = other.ingest(book, recut=True)
    assert (outcomes(again), again.warnings) == ({"unchanged": 1}, [])
    assert_healthy(empty_library)


def test_the_emergency_switch_costs_no_tree_and_no_summary(empty_library, embedder, book):
    waiting = write_book(book.with_name("tides.html"), "Tides", prose(50, 3), prose(50, 4))
    (entry,) = empty_library.ingest(book).added
    empty_library.ingest(waiting, embed=False)
    empty_library.summarize("Annals")
    changes.update_entry(empty_library.store, entry["book_id"], reader_version=0)
    summaries = empty_library.summaries("Annals")
    flat = Library(empty_library.store, embed_model=embedder, settings=AlexandriaSettings(hierarchy_enabled=False))

    assert outcomes(flat.ingest(book.parent, reread=True)) == {"updated": 1, "unchanged": 1}
    assert [(each["hierarchy_enabled"], each["awaits_vectors"]) for each in flat.books()] == [(True, False)] * 2
    assert flat.summaries("Annals") == summaries
    assert outcomes(empty_library.ingest(book.parent, reread=False)) == {"unchanged": 2}
    assert any("no summaries" in each for each in flat.ingest(book, recut=True).warnings)


def test_a_book_that_a_repair_gave_up_on_is_built_by_a_plain_ingest(empty_library, book):
    (entry,) = empty_library.ingest(book).added
    changes.update_entry(empty_library.store, entry["book_id"], recipe=LOST_RECIPE)
    assert [each["recipe"] for each in empty_library.ingest(book).updated] == [entry["recipe"]]


@pytest.mark.platform
def test_prune_removes_only_what_has_gone_from_the_named_folder(empty_library, book, tmp_path):
    gone = write_book(book.with_name("gone.html"), "Gone", prose(10, 4))
    outside = write_book(tmp_path / "other/away.html", "Away", prose(10, 5))
    empty_library.ingest([book.parent, outside])
    gone.unlink()
    shutil.rmtree(outside.parent)
    assert not empty_library.ingest(book.parent).removed
    assert outcomes(empty_library.ingest([book.parent, outside.parent], prune=True)) == {
        "unchanged": 1,
        "removed": 1,
        "failed": 1,
    }
    assert [entry["book_title"] for entry in empty_library.books()] == ["Annals", "Away"]


@pytest.mark.platform
def test_prune_spares_a_folder_that_cannot_be_listed(empty_library, book, monkeypatch):
    other = write_book(book.with_name("other.html"), "Other", prose(10, 4))
    empty_library.ingest(book.parent)
    book.unlink()

    def refuse(folder):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "iterdir", refuse)
        found = survey([book.parent, other], CalibreSelection())
    assert vanished(list(catalogue_of(empty_library.store).entries.values()), found) == Vanished()
    assert len(empty_library.ingest(book.parent, prune=True).removed) == 1


def test_an_unpacked_epub_is_not_a_shelf_of_books(empty_library, book):
    write_book(book.parent / "Tides.epub/OPS/1.xhtml", "One", prose(10, 7))
    write_book(book.parent / "Tides.epub/META-INF/container.xml", "")
    report = empty_library.ingest(book.parent)
    assert outcomes(report) == {"added": 1, "failed": 1}
    assert "unpacked EPUB" in report.failed[0]["reason"]


def test_titles_that_no_store_could_hold_do_not_stop_the_run(empty_library, book):
    write_book(book.with_name("a.md"), "", prose(10, 8), front_matter='---\ntitle: "Joy \\ud83d\\ude00 \\ud800"\n---\n')
    write_book(book.with_name("long.html"), "Word " * 1000, prose(10, 9))
    empty_library.ingest(book.parent)
    *titles, long = (entry["book_title"] for entry in empty_library.books())
    assert (titles, len(long) <= 500) == (["Annals", "Joy 😀 \ufffd"], True)


@pytest.mark.posix(reason="only there is a file's name bytes, and may anyone make a symbolic link")
def test_names_that_are_not_utf8_and_a_loop_of_links_do_not_stop_the_run(empty_library, book):
    book.with_name(os.fsdecode(b"Caf\xe9.txt")).write_text(prose(10, 7))
    write_book(book.with_name(os.fsdecode(b"caf\xe9.html")), "Good", prose(10, 6))
    book.with_name("loop").symlink_to(book.parent)
    assert not empty_library.ingest(book.parent).failed
    assert [entry["book_title"] for entry in empty_library.books()] == ["Annals", "Caf\ufffd", "Good"]


@pytest.mark.platform
def test_bad_files_are_reported_and_a_damaged_update_keeps_the_old_book(empty_library, book):
    empty_library.ingest(book)
    book.write_bytes(b"")
    book.with_name("broken.epub").write_bytes(b"PK not a zip")
    book.with_name("scan.djvu").write_bytes(b"AT&T")
    book.with_name("cover.jpg").write_bytes(b"not a book, and not worth a word")
    write_book(book.with_name("café.html"), "Good", prose(10, 6))
    report = empty_library.ingest([book.parent, "no-such.epub"])
    assert sorted(Path(each["path"]).name for each in report.failed) == [
        "annals.html",
        "broken.epub",
        "no-such.epub",
        "scan.djvu",
    ]
    assert [entry["book_title"] for entry in empty_library.books()] == ["Annals", "Good"]


@pytest.mark.usefixtures("real_workers")
@pytest.mark.platform
def test_a_parser_that_hangs_or_crashes_costs_one_file(tmp_path, embedder, monkeypatch):
    faulty = """
import os, sys, time
from alexandria_li.operations.ingest import worker_process
from alexandria_li import readers
real = readers.read_book
real(sys.argv[1])  # The imports are done, so a sound file takes no time, however busy the machine.
def read_book(path):
    {"crash": os.abort, "hang": lambda: time.sleep(999), "bug": lambda: 1 / 0}.get(path.stem, int)()
    return real(path)
readers.read_book = read_book
worker_process._serve()
"""
    monkeypatch.setattr(worker_process, "_COMMAND", [sys.executable, "-c", faulty, str(tmp_path / "books/well.html")])
    for seed, name in enumerate(("bug", "crash", "hang", "well")):
        write_book(tmp_path / f"books/{name}.html", name, prose(10, seed))
    settings = AlexandriaSettings(alexandria_read_timeout=4)
    with Library.open(tmp_path / "library", embed_model=embedder, settings=settings) as library:
        report = library.ingest(tmp_path / "books")
    assert [entry["book_title"] for entry in report.added] == ["well"]
    causes = ("ZeroDivisionError", "crashed", "no progress in 4 seconds")
    assert all(cause in each["reason"] for cause, each in zip(causes, report.failed, strict=True))


def test_short_sections_are_warned_of_unless_the_document_is_short(empty_library, tmp_path):
    code = "```\n" + "\n".join(f"restart node-{number} --wait" for number in range(120)) + "\n```"
    write_book(tmp_path / "books/choppy.md", "Choppy", f"{prose(12)}\n\n{code}")
    write_book(tmp_path / "books/note.md", "Note", prose(5))
    (warning,) = empty_library.ingest(tmp_path / "books").warnings
    assert "choppy.md" in warning
    assert "under 400 tokens" in warning
    assert empty_library.health()["warnings"] == [warning]


def test_a_calibre_library_through_its_life(empty_library, embedder, tmp_path):
    calibre = tmp_path / "calibre"
    files = [write_book(tmp_path / f"{seed}.md", "x", prose(40, seed)) for seed in range(2)]
    broken = tmp_path / "broken.epub"
    broken.write_bytes(b"not a zip")
    first = add_book(
        calibre,
        files[0],
        broken,
        title="Annals",
        authors="Ann Elder & Bo Young",
        tags="History,Old",
        series="Realm",
        series_index=2,
    )
    second = add_book(calibre, files[1], title="Tides", authors="Cy Marsh")

    report = empty_library.ingest(calibre, tags=["history"], tag_domains={"history": "the past"})
    (entry,) = report.added
    expected = {
        "author": "Ann Elder & Bo Young",
        "series": "Realm",
        "calibre_id": first,
        "domain": "the past",
    }
    assert {key: entry[key] for key in expected} == expected
    assert "was read in its place" in report.warnings[0]
    assert outcomes(empty_library.ingest(calibre)) == {"added": 1, "unchanged": 1}

    edit_book(calibre, second, title="Plima", tags="Sea", languages="hr")
    calibredb(calibre, "remove", "--permanent", first)
    embedded, database = embedder.texts_embedded, (calibre / "metadata.db").read_bytes()
    assert outcomes(empty_library.ingest(calibre, prune=True)) == {"updated": 1, "removed": 1}
    assert (embedder.texts_embedded, (calibre / "metadata.db").read_bytes()) == (embedded, database)
    best = empty_library.search("Who sold the copper bell?", tag="sea", language="hr", threshold=0).results[0]
    assert (best["book_title"], best["metadata"]["calibre_id"]) == ("Plima", second)
    assert_healthy(empty_library)

    calibre.rename(tmp_path / "unmounted")
    calibre.mkdir()
    assert outcomes(empty_library.ingest(calibre, prune=True)) == {"failed": 1}
