"""A book that is built again pays only for what has changed, and a long run reports by cause."""

import pytest
from alexandria_apps.cli import app
from typer.testing import CliRunner

from alexandria_li.stores import changes
from alexandria_li.stores.filters import equals
from tests.texts import assert_healthy, prose, write_book

pytestmark = pytest.mark.slow


@pytest.fixture
def book(tmp_path):
    return write_book(tmp_path / "books/annals.html", "Annals", *(prose(45, seed) for seed in range(1, 9)))


def edit(book, old, new):
    book.write_text(book.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_an_edit_embeds_only_the_passages_that_it_changes(empty_library, embedder, book):
    empty_library.ingest(book)
    before = embedder.texts_embedded
    edit(book, "on day 7 of year 2.", "beside a purple walrus.")
    (entry,) = empty_library.ingest(book).updated
    assert 1 <= embedder.texts_embedded - before <= 2 < entry["child_count"] / 10
    assert "walrus" in empty_library.search("purple walrus").results[0]["text"]
    for point in empty_library.store.scroll(equals("chunk_level", "child"), vectors=True):
        (fresh,) = embedder.get_text_embedding_batch([point.payload["text"]])
        assert list(point.dense) == pytest.approx(fresh, abs=1e-3)


def test_a_book_that_an_older_reader_read_is_read_again_unless_that_is_put_off(empty_library, embedder, book):
    (entry,) = empty_library.ingest(book).added
    changes.update_entry(empty_library.store, entry["book_id"], reader_version=0, searchable_share=None)
    before, report = embedder.texts_embedded, empty_library.ingest(book, reread=False)
    assert (len(report.unchanged), report.warnings) == (1, empty_library.health()["warnings"])
    assert report.warnings[0].command == "alexandria ingest PATH"

    assert empty_library.ingest(book).updated[0]["searchable_share"] == 1
    again = empty_library.ingest(book, reread=True)
    assert (len(again.unchanged), again.warnings, embedder.texts_embedded) == (1, [], before)


def test_summaries_outlive_another_cut_of_the_same_file(empty_library, book, llm_server):
    llm_server.reply = lambda _: f"Summary number {len(llm_server.requests)} tells of the miller. " * 8
    (before,) = empty_library.ingest(book).added
    empty_library.summarize("Annals", llm=llm_server.llm(), concurrency=1)
    written = [(each["text"], each["model"]) for each in empty_library.summaries("Annals")]

    empty_library.settings = empty_library.settings.model_copy(update={"chapter_detection_strategy": "fallback"})
    report = empty_library.ingest(book, recut=True)
    assert report.updated[0]["section_count"] != before["section_count"] and report.warnings == []
    assert [(each["text"], each["model"]) for each in empty_library.summaries("Annals")] == written
    assert_healthy(empty_library)


def test_health_lists_the_doubted_books_worst_first(empty_library, tmp_path):
    def write(name, titles):
        body = "".join(f"<h1>{title}</h1><p>{prose(45, seed)}</p>" for seed, title in enumerate(titles))
        (tmp_path / f"{name}.html").write_text(f"<title>{name}</title>{body}", encoding="utf-8")
        return tmp_path / f"{name}.html"

    shapes = {
        "Sound": ["1. Oar", "2. Eel"],
        "Odd": ["1. Oar", "2. Eel", "1. Ice", "2. Fog"],
        "Bad": ["I", "II", "III"] * 2,
    }
    empty_library.ingest([write(*each) for each in shapes.items()], embed=False)
    doubted = empty_library.health()["doubted_books"]
    assert [each["book_title"] for each in doubted] == ["Bad", "Odd"]
    assert "mend its table of contents" in doubted[0]["warnings"][0]


def test_an_edit_keeps_the_summaries_that_are_still_true(empty_library, book, llm_server):
    llm_server.reply = lambda _: f"Summary number {len(llm_server.requests)} tells of the miller. " * 8
    empty_library.ingest(book)
    empty_library.summarize("Annals", llm=llm_server.llm(), abstracts=True, concurrency=1)
    apex, first, second = (each["text"] for each in empty_library.summaries("Annals"))

    edit(book, "</body>", "<h1>Index</h1><p>bell, 3</p></body>")
    assert empty_library.ingest(book).warnings == []
    assert [each["text"] for each in empty_library.summaries("Annals")] == [apex, first, second]

    edit(book, "on day 7 of year 8.", "beside a purple walrus.")
    (warning,) = empty_library.ingest(book).warnings
    summaries = empty_library.summaries("Annals")
    assert "2 of its 3 summaries" in warning
    assert [each["model"] for each in summaries] == ["extractive", "mock/model", "extractive"]
    assert summaries[1]["text"] == first
    sections = empty_library.store.scroll(equals("chunk_level", "section"))
    assert sum("abstract_model" in each.payload for each in sections) == 7
    assert empty_library.summarize("Annals", llm=llm_server.llm()).llm_calls == 2
    assert_healthy(empty_library)


def test_a_doubtful_book_is_named_by_ingest_and_by_health(empty_library, tmp_path):
    report = empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(40).replace("d", "\ufffd")))
    assert "looks garbled" in report.added[0]["reading_warnings"][0]
    assert report.warnings[0] in empty_library.health()["warnings"]


def test_aliases_and_a_description_find_a_note(empty_library, tmp_path):
    header = "---\naliases: [Bluebell, night ledger]\ndescription: How to restart the zephyr queue\n---\n"
    write_book(tmp_path / "notes/1.md", "Billing batch", "Stop the worker and clear the lock.", front_matter=header)
    write_book(tmp_path / "notes/2.md", "Mail relay", "Flush the spool and check the certificate.")
    empty_library.ingest(tmp_path / "notes")
    for question in ("Bluebell", "zephyr queue"):
        assert empty_library.search(question).results[0]["book_title"] == "Billing batch"


def test_a_page_of_front_matter_alone_fails_only_if_named_or_stored(empty_library, tmp_path):
    page = write_book(tmp_path / "site/a.md", "Disks", prose(5))
    index = page.with_name("_index.md")
    index.write_text("---\ntitle: Alerts\n---\n")
    assert (empty_library.ingest(page.parent).failed, len(empty_library.ingest(index).failed)) == ([], 1)
    page.write_text(index.read_text())
    assert [each["path"] for each in empty_library.ingest(page.parent).failed] == [str(page)]


def test_a_long_run_groups_its_failures_and_warnings_by_cause(tmp_path):
    for number in range(25):
        write_book(tmp_path / f"books/{number}.md", f"Note {number}", "A line.\n" * number + "\n```\nls")
        (tmp_path / f"books/{number}.epub").write_bytes(b"PK cut short %d" % number)
    command = ["ingest", str(tmp_path / "books"), "--library", str(tmp_path / "library")]
    brief = CliRunner().invoke(app, command)
    assert (brief.exit_code, brief.stdout.startswith("25 added")) == (1, True)
    assert brief.stderr.count("25 files: ") == brief.stderr.count("and 22 more") == 2
    assert "50 of 50 files" in brief.stderr
    assert len(brief.stderr.splitlines()) < 35
    assert CliRunner().invoke(app, [*command, "--verbose"]).stderr.count("it is damaged") == 25
