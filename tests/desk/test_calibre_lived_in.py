"""Highlights, the reading place, virtual libraries and changes, in a library that Calibre itself writes."""

import shutil
import time
import zipfile

import pytest
from alexandria_apps.api.readers import chat_of
from alexandria_apps.web import upkeep
from alexandria_apps.web.access import Access
from alexandria_apps.web.server import create_app
from starlette.testclient import TestClient

from alexandria_li import Library, UnknownBookError, UsageError
from tests.calibre_library import add_book, calibredb, edit_book, highlight, in_calibre
from tests.texts import OYSTERS, write_book

pytestmark = pytest.mark.slow

MUD = "Every tide that enters the Spill brings a little mud"
NOTE = "Like technical debt: maintenance is never finished."
SET_UP = """
    from calibre.ebooks.metadata.book.base import Metadata
    scour, owls = Metadata("The Scour", ["Ada Marsh"]), Metadata("Owls", ["Bo Vane"])
    scour.rating, owls.tags = 10, ["Birds"]
    db.add_books([(scour, {"EPUB": files[0]}), (owls, {"TXT": files[1]})])
    db.merge_annotations_for_book(1, "EPUB", highlights)
    db.set_pref("saved_searches", {"Loved": "rating:>=4"})
    db.set_pref("virtual_libraries", {"The rest": "not search:Loved", "Broken": "rating:many"})
"""
# The position of a paragraph, by Calibre's own rendering and its own count of the spine.
POSITION = """
    import os, tempfile
    from calibre.ebooks.oeb.polish.container import get_container
    book = get_container(db.format_abspath(1, "EPUB"), tweak_mode=True)
    for index, (name, _) in enumerate(book.spine_names):
        for found in book.parsed(name).xpath("//*[local-name()='p'][contains(., $words)]", words=words):
            steps = [2 * (each.getparent().index(each) + 1) for each in [found, *found.iterancestors()][:-1]]
            result = f"epubcfi(/{2 * (index + 1)}/2/{'/'.join(map(str, steps[::-1]))}/1:0)"
    db.set_last_read_position(1, "EPUB", "local", "desk", result, 1e9, 0.2)
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory, sample_files):
    folder = tmp_path_factory.mktemp("lived-in")
    (folder / "owls.txt").write_text("Owls hunt at dusk, because the voles come out then.")
    files = [str(next(sample_files.glob("*.epub"))), str(folder / "owls.txt")]
    in_calibre(folder / "books", SET_UP, files=files, highlights=[highlight(MUD, NOTE)])
    return folder / "books"


@pytest.fixture
def calibre(original, tmp_path):
    return shutil.copytree(original, tmp_path / "books")


@pytest.fixture
def library(calibre, embedder):
    with Library.open(calibre.with_name("alexandria"), embed_model=embedder) as library:
        assert not library.ingest(calibre, embed=False).failed
        yield library


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_question_finds_a_note_with_its_passage_and_can_keep_to_highlights(library):
    found = library.search("What did I say about technical debt?")
    (note,) = (each for each in found.citations if each["kind"] == "note")
    assert note["text"] == NOTE and MUD in found.context
    assert NOTE not in library.search("What did I say about technical debt?", highlights=False).context
    assert NOTE not in library.search("Why do owls hunt at dusk?").context
    early = library.search("technical debt and maintenance", book="Scour", up_to=3).context
    assert NOTE not in early and MUD not in early

    marked = library.search("Why does the harbour fill with mud?", highlighted=True)
    assert marked.results and all(MUD in each["text"] or each["text"] == NOTE for each in marked.results)


def test_calibre_evaluates_its_own_searches_and_is_only_read(library, calibre):
    before = files_of(calibre)
    titles = {
        name: [each["book_title"] for each in library.books(virtual_library=name)] for name in ("loved", "The rest")
    }
    assert titles == {"loved": ["The Scour"], "The rest": ["Owls"]}
    assert "nursery" not in library.search(OYSTERS, virtual_library="The rest").context
    with pytest.raises(UnknownBookError, match="Choose from Broken, Loved, The rest"):
        library.search(OYSTERS, virtual_library="Unread")
    with pytest.raises(Exception, match="Calibre cannot evaluate “rating:many”"):
        library.search(OYSTERS, virtual_library="Broken")
    assert files_of(calibre) == before


def test_a_question_can_stop_where_the_viewer_stood(library, calibre):
    with pytest.raises(UsageError, match="kept no place"):
        library.search(OYSTERS, book="Scour", up_to="reading")
    assert in_calibre(calibre, POSITION, words="in fact a nursery")
    nursery, place = library.quote("in fact a nursery")[0], library.reading_place("Scour")
    assert place["parent_id"] == nursery["parent_id"] and place["end"] <= nursery["start"]
    found = library.search("Were the oyster beds a nursery?", book="Scour", up_to="reading")
    assert found.results and "in fact a nursery" not in found.context and MUD not in found.context

    def limit(question):
        opened = ("system", "I am currently reading the book: The Scour by Ada Marsh.")
        return chat_of(library, [opened, ("user", question)]).options["up_to"]

    assert limit("Who dies?") == place
    earlier = limit("What is this?\n\nText to analyze: harbour")
    assert (earlier["section_index"], earlier["end"]) <= (place["section_index"], place["end"])


def test_a_book_that_was_only_read_is_unchanged_and_one_that_has_gone_is_reported(library, calibre):
    with zipfile.ZipFile(next(calibre.rglob("*.epub")), "a") as epub:
        epub.writestr("META-INF/calibre_bookmarks.txt", "encoding=json+base64:\nW10=")
    calibredb(calibre, "remove", "--permanent", 2)
    report = library.ingest(calibre, embed=False)
    assert (len(report.unchanged), report.updated) == (1, [])
    assert [each["book_title"] for each in report.missing] == ["Owls"] and len(library.books()) == 2


def test_a_file_that_comes_after_its_entry_is_taken_in(library, calibre, tmp_path):
    watch = library.watch_calibre()
    list(watch.catch_up())
    add_book(calibre, write_book(tmp_path / "bees.md", "Bees", "Bees swarm when the hive is crowded."), title="Bees")
    away = (file := next(calibre.rglob("*.md"))).rename(tmp_path / "away")
    tries = [report for _ in range(6) for report in watch.catch_up()]
    assert len(tries) == 4 and not any(each.added for each in tries)
    away.rename(file)
    assert [len(report.added) for _ in range(20) for report in watch.catch_up()] == [1]


def test_research_cannot_reach_the_highlights_that_are_turned_off(library, llm_server):
    decisions = iter(['{"tool": "search", "arguments": {"question": "oysters", "highlighted": true}}'])
    llm_server.reply = lambda prompt: next(decisions, '{"done": true}') if "steps left" in prompt else "{}"
    library.ask(OYSTERS, llm=llm_server.llm(), effort="research", highlights=False, max_context_tokens=1000)
    assert MUD not in "".join(llm_server.prompts)


def test_the_server_takes_in_what_calibre_gains_and_changes(library, calibre, tmp_path, monkeypatch):
    def wait_for(*titles):
        for _ in range(1200):
            if (found := [each["book_title"] for each in library.books()]) == list(titles):
                return
            time.sleep(0.1)
        pytest.fail(str(found))

    monkeypatch.setattr(upkeep, "SECONDS_BETWEEN_LOOKS", 0.1)
    edit_book(calibre, 2, title="Night Owls")
    with TestClient(create_app(library, Access(), tmp_path, watch=True)):
        wait_for("Night Owls", "The Scour")
        add_book(
            calibre, write_book(tmp_path / "bees.md", "Bees", "Bees swarm when the hive is crowded."), title="Bees"
        )
        wait_for("Bees", "Night Owls", "The Scour")


def test_the_server_passes_on_an_ingests_warnings(library, calibre, tmp_path, caplog):
    calibredb(calibre, "remove", "--permanent", 2)
    caplog.set_level("INFO", "alexandria_li")
    with TestClient(create_app(library, Access(), tmp_path, watch=True)):
        for _ in range(1200):
            if "--prune" not in caplog.text:
                time.sleep(0.1)
    assert "Calibre: The library still has 1 book whose file has gone: Owls" in caplog.text
