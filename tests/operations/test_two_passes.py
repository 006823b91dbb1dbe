"""`ingest(embed=False)` and `embed`: searchable at once, fair meanwhile, and in the end as if done in one pass."""

import json
import time

import numpy as np
import pytest
from alexandria_apps.cli import app
from llama_index.core import Document
from llama_index.core.embeddings import MockEmbedding
from qdrant_client import QdrantClient, models
from typer.testing import CliRunner

from alexandria_li import EmbeddedQdrantStore, Library, OnnxEmbedding, UsageError
from alexandria_li.models.muvera import encoding_size
from alexandria_li.operations.ingest import builders, ingesting
from alexandria_li.stores.edge import layout
from tests.cached_embedding import CachedEmbedding
from tests.mock_qdrant import MockQdrant
from tests.operations.processes import KILLED, as_the_shell_splits, builds_an_index, in_child, kill
from tests.texts import OYSTERS, assert_healthy, contents, prose, write_book

FAILOVER = "How do I promote the standby?"
OFF_TOPIC = ("How does CRISPR-Cas9 cut a specific sequence of DNA?", "quantum entanglement in medieval poetry")


@pytest.fixture
def waiting(empty_library, sample_files):
    assert len(empty_library.ingest(sample_files, embed=False).added) == 4
    return empty_library


def stored(library):
    """Every point of the trees and the manifest, less the time of its ingest."""
    points = (each for each in contents(library) if "book_id" in each.payload)
    return {each.id: ({**each.payload, "ingested_at": None}, each.dense, each.sparse) for each in points}


def titles(result):
    return [each["book_title"] for each in result.results]


def test_the_first_pass_embeds_no_passage(empty_library, sample_files, embedder):
    before = embedder.texts_embedded
    empty_library.ingest(sample_files, embed=False)
    assert embedder.texts_embedded - before == 1  # To learn the size of a vector.
    health = empty_library.health(deep=True)
    assert (health["books_awaiting_vectors"], health["incomplete_books"]) == (4, [])
    assert empty_library.repair().damage is None


def test_questions_are_answered_or_refused_before_there_are_vectors(waiting):
    result = waiting.search(OYSTERS)
    assert "oyster" in result.results[0]["text"]
    assert result.results[0]["parent_context"]
    passage, question = waiting.embed_model.get_text_embedding_batch([result.results[0]["text"], OYSTERS])
    assert result.results[0]["similarity"] == pytest.approx(np.dot(passage, question), abs=1e-3)
    assert any("0 of 4 books" in warning for warning in result.warnings)
    assert [waiting.search(question).results for question in OFF_TOPIC] == [[], []]
    assert waiting.quote("promote the standby")
    assert "The rest were left out" in waiting.search(OYSTERS, keyword_search=False).warnings[-1]


@pytest.mark.parametrize(
    "question", ["What is the book Scour about?", "How does Scour end?", "What happens in chapter 3 of Scour?"]
)
def test_questions_about_places_need_no_vectors(waiting, question):
    title = waiting.book("scour")["book_title"]
    assert set(titles(waiting.search(question.replace("Scour", title)))) == {title}


@pytest.mark.parametrize("embedded", ["scour", "failover"])
def test_an_embedded_book_does_not_crowd_out_one_that_waits(waiting, sample_library, embedded):
    assert waiting.embed(embedded).remaining == 3
    for question in (OYSTERS, FAILOVER):
        assert titles(waiting.search(question))[0] == titles(sample_library.search(question))[0]
    assert [waiting.search(question).results for question in OFF_TOPIC] == [[], []]


def test_the_finished_library_equals_one_made_in_a_single_pass(waiting, sample_library):
    report = waiting.embed()
    assert (len(report.embedded), report.remaining) == (4, 0)
    assert stored(waiting) == stored(sample_library)
    result = waiting.search(OYSTERS)
    assert (result.context, result.warnings) == (sample_library.search(OYSTERS).context, [])
    assert waiting.embed().embedded == []


def test_books_that_are_asked_about_go_first_even_in_the_middle_of_a_run(waiting):
    by_size = [each["book_title"] for each in sorted(waiting.books(), key=lambda each: each["child_count"])]
    waiting.search(OYSTERS)

    def ask_meanwhile(progress):
        if progress.books_done == 0:
            waiting.search("What should I do first?", book=by_size[2], threshold=0)

    report = waiting.embed(on_progress=ask_meanwhile)
    assert [each["book_title"] for each in report.embedded[:2]] == [by_size[3], by_size[2]]


def embed_and_die(location, database):
    EmbeddedQdrantStore.flush = lambda self: kill()
    Library.open(location, embed_model=CachedEmbedding(database=database)).embed()


@pytest.mark.slow
@pytest.mark.platform
def test_a_killed_run_resumes(waiting, sample_library, embedder):
    waiting.close()
    (child := in_child(embed_and_die, waiting.location, embedder.database)).join()
    assert child.exitcode == KILLED
    assert "standby" in waiting.search(FAILOVER).context
    assert len(waiting.embed().embedded) == 4
    assert stored(waiting) == stored(sample_library)


def test_a_book_that_changes_meanwhile_gets_no_stale_vectors(empty_library, tmp_path):
    book = write_book(tmp_path / "annals.html", "Annals", prose(30, 1))
    empty_library.ingest(book, embed=False)
    report = empty_library.embed(
        on_progress=lambda _: empty_library.ingest(write_book(book, "Annals", prose(30, 2)), embed=False)
    )
    assert (report.embedded, report.remaining) == ([], 1)
    assert len(empty_library.embed().embedded) == 1
    assert empty_library.health(deep=True)["incomplete_books"] == []


def test_a_plain_ingest_finishes_a_book_and_a_quick_one_never_undoes_it(empty_library, tmp_path):
    book = write_book(tmp_path / "annals.html", "Annals", prose(30, 1))
    empty_library.ingest(book, embed=False)
    assert empty_library.ingest(book, embed=False).unchanged
    assert not empty_library.ingest(book).updated[0]["awaits_vectors"]
    write_book(book, "Annals", prose(35, 1))
    assert not empty_library.ingest(book, embed=False).updated[0]["awaits_vectors"]
    assert empty_library.health(deep=True)["incomplete_books"] == []


@pytest.mark.platform
def test_the_suggested_command_finds_a_document_by_its_own_id(empty_library):
    empty_library.ingest(Document(text=prose(20), id_="Tom's notes; 2nd draft"), embed=False)
    with pytest.raises(UsageError) as refusal:
        empty_library.similar(empty_library.chapters("Tom's notes; 2nd draft")[0]["id"])
    *command, book = as_the_shell_splits(refusal.value.args[0].command)
    assert (command, empty_library.embed(book).remaining) == (["alexandria", "embed"], 0)


def test_summarising_embeds_its_book_first(waiting):
    assert waiting.summarize("scour").status == "built"
    assert [each["book_title"] for each in waiting.books() if not each["awaits_vectors"]] == [
        waiting.book("scour")["book_title"]
    ]


def test_a_half_embedded_library_moves_to_a_server_and_is_finished_there(waiting, tmp_path, embedder):
    waiting.embed("failover")
    waiting.export_to(tmp_path / "half.jsonl.gz")
    server = MockQdrant()
    server.is_strict = True
    try:
        with Library.open(server.url, embed_model=embedder) as moved:
            moved.import_from(tmp_path / "half.jsonl.gz")
            assert "oyster" in moved.search(OYSTERS).results[0]["text"]
            assert len(moved.embed().embedded) == 3
            assert moved.health(deep=True)["warnings"] == []
    finally:
        server.close()


@pytest.mark.usefixtures("real_workers")
@pytest.mark.platform
def test_workers_cut_books_as_this_process_does(empty_library, sample_library, sample_files, monkeypatch, caplog):
    monkeypatch.setattr(builders, "_WORTH_A_WORKER", 0)
    with caplog.at_level("INFO", "alexandria_li"):
        monkeypatch.setattr(ingesting.logger.parent, "propagate", True)
        report = empty_library.ingest([sample_files, sample_files.with_name("no-such.epub")])
    assert (len(report.added), len(report.failed)) == (4, 1)
    assert stored(empty_library) == stored(sample_library)
    assert "Chapter detection: epub_ncx" in caplog.text


def test_two_passes_are_suggested_for_a_wait_of_over_an_hour(empty_library, tmp_path, monkeypatch, caplog):
    assert "about 2 hours" in ingesting.two_pass_advice(7200)
    assert [ingesting.two_pass_advice(each) for each in (3540, None)] == [None] * 2
    monkeypatch.setattr(ingesting, "two_pass_advice", lambda *_: "Try --embed-later.")
    monkeypatch.setattr(ingesting.logger.parent, "propagate", True)
    book = write_book(tmp_path / "annals.html", "Annals", prose(20))
    empty_library.ingest(book, embed=False)
    assert "--embed-later" not in caplog.text
    empty_library.ingest(book)
    assert len({id(each) for each in caplog.records if "--embed-later" in each.message}) == 1


@pytest.mark.slow
def test_the_commands(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--library", str(tmp_path / "library")])

    assert "no library" in run("embed").stderr
    assert (
        "alexandria embed"
        in run("ingest", write_book(tmp_path / "a.html", "Annals", prose(20)), "--embed-later").stdout
    )
    assert f"Run `alexandria embed --library {tmp_path / 'library'}`" in run("ask", "Who sold the copper bell?").stderr
    assert "Annals (not embedded yet)" in " ".join(run("books").stdout.split())
    assert [each["book_title"] for each in json.loads(run("embed", "--json").stdout)["embedded"]] == ["Annals"]
    assert run("embed").stdout == "There was nothing to embed. Every book has its vectors.\n"
    run("ingest", write_book(tmp_path / "b.html", "Ledger", "Owls hunt at dusk."), "--embed-later")
    assert "Ledger is not embedded yet" in run("similar", "Owls hunt at dusk").stderr
    assert "1 of 2 books. The rest were left out" in run("similar", prose(20)[:40].rsplit(" ", 1)[0]).stderr
    assert run("embed").stdout == "Embedded: Ledger. Every book has its vectors.\n"


@pytest.mark.slow
def test_the_server_embeds_in_the_background(waiting, tmp_path):
    pytest.importorskip("gradio")
    from alexandria_apps.web.access import Access
    from alexandria_apps.web.server import create_app
    from fastapi.testclient import TestClient

    with TestClient(create_app(waiting, Access(), tmp_path, embed=True)):
        for _ in range(1200):
            assert waiting.search(OYSTERS).results
            if not waiting.health()["books_awaiting_vectors"]:
                break
            time.sleep(0.2)
    assert waiting.health(deep=True)["warnings"] == []


class TestMuvera:
    @pytest.mark.parametrize("kind", ["folder", pytest.param("indexed folder", marks=builds_an_index), "client"])
    def test_late_interaction_then_embeds_only_the_question(self, kind, tmp_path, embedder, sample_files, monkeypatch):
        store = QdrantClient(":memory:") if kind == "client" else EmbeddedQdrantStore(tmp_path / "library")
        if kind == "indexed folder":
            monkeypatch.setattr(layout, "POINTS_BEFORE_INDEXING", 10)
        with Library(store, embed_model=embedder) as library:
            library.ingest(next(sample_files.rglob("*failover.md")))
            if kind == "client":  # A server gets the field no more, but one that has it goes on using it.
                field = models.DenseVectorConfig(size=encoding_size(384), distance="Dot")
                store.create_vector_name("alexandria", "muvera", models.DenseVectorNameConfig(dense=field))
            assert len(library.embed(muvera=True).embedded) == 1
            assert library.embed(muvera=True).embedded == []
            library.store.optimize()
            encoded, real = [], OnnxEmbedding.token_vectors
            monkeypatch.setattr(OnnxEmbedding, "token_vectors", lambda *given: encoded.extend(given[1]) or real(*given))
            result = library.search(FAILOVER, late_interaction=True)
            assert (encoded, result.reranked) == ([FAILOVER], True)
            assert "promote" in result.results[0]["text"].lower()
            assert_healthy(library)

    def test_one_reading_gives_both_kinds_of_vector(self, empty_library, tmp_path, embedder):
        book = write_book(tmp_path / "annals.html", "Annals", prose(30))
        empty_library.ingest(book, embed=False)
        before = embedder.texts_embedded
        empty_library.embed(muvera=True)
        assert embedder.texts_embedded == before
        with Library.open(tmp_path / "single", embed_model=embedder) as single:
            single.ingest(book)
            assert stored(empty_library) == stored(single)

    def test_a_book_without_encodings_is_still_reranked(self, empty_library, tmp_path):
        empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(20, 1)))
        empty_library.embed(muvera=True)
        empty_library.ingest(write_book(tmp_path / "b.html", "Chronicle", prose(30, 2)))
        assert empty_library.search("Who sold the copper bell?", book="Chronicle", late_interaction=True).reranked

    def test_it_needs_token_vectors(self, tmp_path):
        with Library.open(tmp_path / "library", embed_model=MockEmbedding(8)) as library:
            library.ingest(write_book(tmp_path / "a.html", "Annals", prose(10)))
            with pytest.raises(UsageError, match="ONNX embedder"):
                library.embed(muvera=True)
