"""What lies behind the page: uploads, jobs, saved settings, views and the export."""

from dataclasses import replace
from pathlib import Path
from threading import Event

import pytest
from alexandria_apps.listing import all_books
from alexandria_apps.web.access import Access
from alexandria_apps.web.filters import chosen, tag_names
from alexandria_apps.web.jobs import Jobs
from alexandria_apps.web.librarian import Librarian
from alexandria_apps.web.panes import html
from alexandria_apps.web.preferences import PreferenceFile, Preferences
from alexandria_apps.web.views.answers import answer_html, turn_view
from alexandria_apps.web.views.books import PAGE_SIZE, book_list
from alexandria_apps.web.views.sources import sources
from hypothesis import given, settings
from hypothesis import strategies as st
from llama_index.core import Document
from lxml.html import fromstring
from markdown_it import MarkdownIt

from alexandria_li import AlexandriaSettings, IngestProgress, Library, RAGResult, UsageError
from alexandria_li.desk.markdown import conversation_markdown
from alexandria_li.desk.records import Turn
from tests.mock_llm import MODEL
from tests.texts import add_legacy

pytestmark = pytest.mark.slow

_PIECES = [
    "<img src=x>",
    "![a](b)",
    "![a]",
    "[1]",
    "[a]: /b",
    "(b)",
    "<http://a>",
    "`",
    "```",
    "\n",
    "\n\n",
    "\\",
    "\u202e",
    "!",
]
markup = st.lists(st.sampled_from([*_PIECES, "> ", "    ", "- ", "word"]), max_size=8).map("".join)


def upload(librarian, folder, files):
    paths = [folder / str(index) / name for index, (name, _) in enumerate(files)]
    for path, (_, text) in zip(paths, files, strict=True):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    librarian.start_ingest(paths, "", "nature")
    librarian.jobs.latest.finished.wait()
    for path in paths:
        path.unlink()
    return librarian.jobs.latest


@pytest.mark.platform
def test_uploads_with_one_name_are_two_books_with_lasting_files(empty_library, tmp_path):
    librarian = Librarian(empty_library, Access(), tmp_path / "home")
    upload(librarian, tmp_path / "first", [("notes.txt", "Bees swarm in May.")])
    files = [("notes.txt", "Owls hunt at dusk."), ("copy.txt", "Bees swarm in May."), ("metadata.db", "x")]
    job = upload(librarian, tmp_path / "second", files)

    assert job.outcome == "1 added, 0 updated, 1 unchanged, 1 failed."
    assert "Calibre database" in job.report.failed[0]["reason"]
    kept = {Path(book["source"]) for book in empty_library.books("nature")}
    assert all(name.startswith("notes (added 20") for name in librarian.choices("book")), librarian.choices("book")
    assert {file.read_text() for file in kept} == {"Bees swarm in May.", "Owls hunt at dusk."}
    assert set((tmp_path / "home").resolve().rglob("*.*")) == kept


def test_questions_are_answered_during_an_ingest(empty_library, sample_files, tmp_path):
    librarian = Librarian(empty_library, Access(), tmp_path)
    empty_library.ingest(sample_files / "postgres-failover.md")
    librarian.start_ingest([], str(sample_files), "")
    while not librarian.jobs.latest.finished.wait(0.2):
        assert empty_library.search("How do I promote the standby?").results
    assert len(empty_library.books()) == 4


def test_one_job_runs_at_a_time_and_can_be_stopped():
    jobs, go_on = Jobs(), Event()
    jobs.start("Adding books", lambda job: go_on.wait() and job.advance("1 of 2", 0.5))
    with pytest.raises(UsageError, match="busy: Adding books"):
        jobs.start("Another", str)
    jobs.stop()
    go_on.set()
    jobs.latest.finished.wait()
    assert jobs.latest.outcome.startswith("Stopped")


def test_an_unexpected_error_is_not_shown_to_the_visitor():
    jobs = Jobs()
    jobs.start("Adding books", lambda job: {}["a secret"])
    jobs.latest.finished.wait()
    assert jobs.latest.error == "Something went wrong. The server's log has the cause."


@pytest.mark.platform
def test_settings_are_personal_and_follow_the_configuration_where_unchanged(tmp_path):
    PreferenceFile(tmp_path / "settings.json", Preferences()).save("first", {"mode": "precise"})
    reconfigured = PreferenceFile(tmp_path / "settings.json", Preferences(budget=4000))
    assert reconfigured.load("first") == Preferences(mode="precise", budget=4000)
    assert reconfigured.load("second") == Preferences(budget=4000)


@pytest.mark.parametrize("content", ["", "[1]", '{"": 3}', '{"": {"budget": -1}}'])
def test_damaged_settings_give_the_defaults_and_are_replaced(tmp_path, content):
    (tmp_path / "settings.json").write_text(content)
    saved = PreferenceFile(tmp_path / "settings.json", Preferences())
    assert saved.load("") == Preferences()
    saved.save("", {"matches": 3})
    assert saved.load("").matches == 3


@pytest.mark.parametrize(
    ("typed", "values", "complaint"),
    [("frank", ["Frankenstein"], ""), ("emma", ["Emma"], ""), ("e", [], "any of 3"), ("Dune", [], "no book “Dune”")],
)
def test_what_is_typed_in_a_filter_becomes_a_real_value_or_a_complaint(typed, values, complaint):
    found, complaints = chosen("book", [typed], ["Emma", "Emma's Sister", "Frankenstein"])
    assert found == values
    assert complaint in "".join(complaints) and bool(complaint) == bool(complaints)


def test_the_tags_above_calibres_nested_ones_are_offered():
    assert tag_names(["Philosophy.Political", "U.S. history"])[:2] == ["Philosophy", "Philosophy.Political"]


def test_a_stopped_upload_names_the_files_that_were_left_out(empty_library, tmp_path, monkeypatch):
    librarian, ingest = Librarian(empty_library, Access(), tmp_path / "home"), empty_library.ingest

    def stopped_after_one(paths, on_progress, **options):
        report = ingest(paths[:1], **options)
        librarian.jobs.stop()
        on_progress(IngestProgress(report, str(paths[1]), 1, 2, 1, 2))

    monkeypatch.setattr(empty_library, "ingest", stopped_after_one)
    job = upload(librarian, tmp_path, [("bees.txt", "Bees swarm in May."), ("owls.txt", "Owls hunt at dusk.")])
    assert job.outcome == "Stopped. What was finished is kept. Upload these again: owls.txt."


def test_the_same_request_twice_is_one_job():
    jobs, go_on, runs = Jobs(), Event(), []
    for _ in range(2):
        jobs.start("Adding books", lambda job: runs.append(go_on.wait()), "a folder")
    with pytest.raises(UsageError, match="busy"):
        jobs.start("Adding books", str, "another folder")
    go_on.set()
    jobs.latest.finished.wait()
    assert runs == [True]


def test_a_summary_stops_while_the_model_is_silent(sample_files, embedder, llm_server, tmp_path):
    is_asked, may_reply = Event(), Event()
    llm_server.reply = lambda prompt: is_asked.set() or (may_reply.wait(120) and "Too late.")
    settings = AlexandriaSettings(alexandria_llm_base_url=llm_server.url, alexandria_llm_model=MODEL)
    with Library.open(tmp_path, embed_model=embedder, settings=settings) as library:
        library.ingest(sample_files / "postgres-failover.md")
        librarian = Librarian(library, Access(), tmp_path)
        librarian.start_summary("failover", extractive=False, is_owner=True)
        assert is_asked.wait(60)
        librarian.jobs.stop(60)
        outcome = librarian.jobs.latest.outcome
        may_reply.set()
    assert outcome.startswith("Stopped")


def test_the_list_is_searched_whatever_the_case_and_the_accents(empty_library):
    empty_library.ingest([Document(text="Bees swarm.", metadata={"title": "Tome 8999", "author": "Krleža"})])
    assert [len(all_books(empty_library, words)) for words in ("KRLEZA 8999", "KRLEZA 8998")] == [1, 0]


def test_a_large_library_is_listed_a_page_at_a_time():
    books = [
        {"book_id": str(n), "book_title": f"Tome {n}", "author": "Krleža", "domain": "x", "parent_count": 1}
        for n in range(9000)
    ]
    page = fromstring(html(book_list(books, 10_000, "")))
    assert len(page.find_class("book")) == PAGE_SIZE
    assert "8,951–9,000 of 9,000 books" in page.text_content()


def test_a_legacy_book_is_listed_with_the_way_to_get_its_chapters(empty_library):
    add_legacy(empty_library, "Bee Lore", ["Bees swarm.", "Drones idle."])
    assert empty_library.books() == []
    page = fromstring(html(book_list(all_books(empty_library, "bee"), 0, "bee")))
    assert [book.text_content() for book in page.find_class("book")] == ["Bee Lore2 legacy chunks"]
    assert "alexandria migrate" in page.text_content()
    assert not page.xpath("//*[@data-into]")


def test_a_source_shows_its_run_unchanged_with_its_best_match_marked(sample_library):
    result = sample_library.search("Why did the harbour silt up?", max_context_tokens=1500)
    page = fromstring(html(sources(Turn("Why?", result=result), [])))
    for source, shown in zip(result.citations, page.find_class("excerpt"), strict=True):
        assert source["text"] in shown.text_content()
    assert page.find_class("best")[0].text == result.results[0]["text"].rstrip()


def test_missing_context_is_said(sample_library):
    found = sample_library.search("Why did the harbour silt up?")
    turn = Turn("Why?", result=replace(found, parent_chunks=[], warnings=["Partial context retrieved"]))
    listed = html(sources(turn, []))
    assert "Extended context unavailable for this result" in listed
    assert "Read the whole chapter" not in listed
    assert "Partial context retrieved" in html(turn_view(turn, is_running=False, has_llm=True))


def test_citations_become_buttons_except_in_code():
    page = fromstring(answer_html("Silt [1, 2], sand [3] and `items[1]`.", source_count=2))
    assert page.xpath("//button/@data-cite") == ["1", "2"]
    assert page.findtext("code") == "items[1]"


def test_the_page_and_the_export_read_citations_as_the_check_does():
    answer = "Silt [1-3] & mud [Source 5], but not a[4]."
    page = fromstring(answer_html(answer, source_count=6))
    assert page.xpath("//button/@data-cite") == ["1", "2", "3", "5"]
    assert page.text_content() == "Silt 123 & mud 5, but not a[4]."
    listed = [
        {"number": number, "label": "A", "author": "B", "link": None, "text": f"Text {number}"}
        for number in range(1, 7)
    ]
    exported = conversation_markdown("Why?", [Turn("Why?", result=RAGResult("Why?", citations=listed), answer=answer)])
    assert [line for line in exported.splitlines() if line[:1] == ">"] == [f"> Text {each}" for each in (1, 2, 3, 5)]


@settings(max_examples=100)
@given(markup, markup)
def test_nothing_comes_alive_in_an_answer_or_its_export(answer, text):
    source = {"number": 1, "label": text, "author": text, "text": text, "link": text}
    turn = Turn(text, result=RAGResult(text, citations=[source]), answer=answer)
    exported = MarkdownIt().render(conversation_markdown(text, [turn, turn]))
    assert not fromstring(f"<div>{answer_html(answer, 1)}{exported}</div>").xpath("//img | //a")
