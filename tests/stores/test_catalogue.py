"""The catalogue on a server: what it costs, what makes it stale, and what it knows of legacy books."""

import pytest
from llama_index.core import MockEmbedding
from qdrant_client import models

from alexandria_li import Library, perform_rag_query
from alexandria_li.errors import ModelError
from alexandria_li.nodes import stable_id
from alexandria_li.quotes import phrase_search
from alexandria_li.stores import legacy_books
from alexandria_li.stores.beside import file_beside
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.filters import LEGACY
from alexandria_li.stores.header import read_header
from tests.texts import add_legacy, prose, write_book

pytestmark = pytest.mark.slow

TIDES = ["The moon pulls the sea into two tides a day.", "Spring tides come with the full moon."]


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "data"))
    monkeypatch.setenv("ALEXANDRIA_MIGRATION_BACKUPS", str(tmp_path / "backups"))


@pytest.fixture
def annals(tmp_path):
    return write_book(tmp_path / "annals.html", "Annals", prose(45, 1))


def test_it_follows_other_writers_and_older_programs(server, embedder, annals):
    reader, writer = server.library(embedder), server.library(embedder)
    assert reader.books() == reader.legacy_books() == []
    writer.ingest(annals)
    assert [each["domain"] for each in reader.books()] == ["general"]
    writer.ingest(annals, domain="lore")  # It leaves the number of points as it was.
    assert reader.search("Who sold the copper bell?", domain="LORE").results

    add_legacy(writer, "Tides", TIDES[:1], author="John Stuart Mill")
    assert "Tides" in reader.search("What books do I have by Mill?").context
    add_legacy(writer, "Tides", TIDES[1:], author="John Stuart Mill")
    add_legacy(writer, "Tides", ["A poem."], author="Sara Teasdale")
    assert [tuple(each.values()) for each in reader.legacy_books()] == [
        ("Tides", "John Stuart Mill", "history", 2),
        ("Tides", "Sara Teasdale", "history", 1),
    ]
    writer.store.delete_points(LEGACY)
    writer.remove("Annals")
    assert reader.books() == reader.legacy_books() == []


def test_a_renewal_reads_only_what_has_changed(qdrant, embedder, annals, tmp_path):
    library = Library.open(qdrant.url, embed_model=embedder)
    library.ingest(annals)
    add_legacy(library, "Tides", TIDES)
    first = catalogue_of(library.store)
    qdrant.requests.clear()
    assert catalogue_of(library.store) is first and len(qdrant.requests) == 2
    Library.open(qdrant.url, embed_model=embedder).ingest(write_book(tmp_path / "b.html", "Chronicle", prose(45, 2)))
    qdrant.requests.clear()
    second = catalogue_of(library.store)
    assert len(second.books) == 3 and "Tides" not in str(qdrant.requests)
    assert all(second.entries[key] is entry for key, entry in first.entries.items())


def test_the_next_process_does_not_look_up_every_title_again(qdrant, embedder, monkeypatch):
    monkeypatch.setattr(legacy_books, "_MANY_TITLES", 1)
    library = Library.open(qdrant.url, embed_model=embedder)
    for title in ("Tides", "Waves"):
        add_legacy(library, title, TIDES)
    listed = library.legacy_books()
    add_legacy(library, "Winds", TIDES)
    qdrant.requests.clear()
    assert Library.open(qdrant.url).legacy_books()[:2] == listed
    assert "Winds" in str(qdrant.requests) and "Tides" not in str(qdrant.requests)
    file_beside(library.store, "legacy.json").write_text("[")
    assert len(Library.open(qdrant.url).legacy_books()) == 3


def test_a_repeated_call_of_the_function_opens_nothing_again(qdrant, embedder, annals):
    Library.open(qdrant.url, embed_model=embedder).ingest(annals)
    assert perform_rag_query("Who sold the copper bell?", host=qdrant.url).results
    qdrant.requests.clear()
    assert perform_rag_query("Who repaired the long bridge?", host=qdrant.url, threshold=0).results
    assert len(qdrant.requests) <= 6


def test_it_follows_a_snapshot_that_is_restored_and_then_written_to(server, embedder, annals, tmp_path):
    reader, writer = server.library(embedder), server.library(embedder)
    writer.ingest(annals)
    snapshot, before = list(writer.store.scroll(None, vectors=True)), reader.book("Annals")
    writer.ingest(write_book(annals, "Annals", prose(45, 2)))
    assert reader.book("Annals") != before
    writer.store.clear()
    writer.store.upsert(snapshot)
    writer.ingest(write_book(tmp_path / "b.html", "Chronicle", prose(45, 3)))
    writer.ingest(write_book(tmp_path / "c.html", "Diary", prose(45, 4)))
    assert reader.book("Annals") == before


def test_chunks_from_another_model_of_the_same_size_are_refused(server, embedder, annals, sample_library, tmp_path):
    export = sample_library.export_to(tmp_path / "sample.gz")["file"]
    add_legacy(server.library(MockEmbedding(384)), "Tides", TIDES)
    library = server.library(embedder)
    for use, given in [
        (library.search, "What causes the tides?"),
        (library.ingest, annals),
        (library.import_from, export),
    ]:
        with pytest.raises(ModelError, match=r"another model, not .*MiniLM"):
            use(given)
    assert read_header(library.store).embedding_model is None


def test_notes_and_saved_copies_are_found_by_any_address(qdrant, embedder):
    by_number = Library.open(qdrant.url, embed_model=embedder)
    by_name = Library.open(qdrant.url.replace("127.0.0.1", "localhost"), embed_model=embedder)
    add_legacy(by_name, "Tides", TIDES)
    by_name.desk().keep(by_name.quote("pulls the sea")[0], "Before the library had an id.")
    assert file_beside(by_number.store, "desk.sqlite").name == f"{stable_id(by_name.location)}.desk.sqlite"
    by_name.remove("Tides")
    alias = models.CreateAlias(collection_name="alexandria", alias_name="shelf")
    qdrant.local.update_collection_aliases([models.CreateAliasOperation(create_alias=alias)])
    by_alias = Library.open(qdrant.url, "shelf", embed_model=embedder)
    assert [len(each.desk().notes()) for each in (by_number, by_name, by_alias)] == [1, 1, 1]
    assert by_alias.rollback("Tides") and by_number.store.count(LEGACY) == 2


def test_copies_that_were_filed_by_address_are_still_found(qdrant, embedder, tmp_path):
    library = Library.open(qdrant.url, embed_model=embedder)
    add_legacy(library, "Tides", TIDES)
    library.remove("Tides")
    address = library.location.replace("127.0.0.1", "localhost")
    old_name = f"http-localhost-{qdrant.url.rpartition(':')[2]}-collections-alexandria-{stable_id(address)[:8]}"
    (tmp_path / "backups" / read_header(library.store).identity).rename(tmp_path / "backups" / old_name)
    assert library.rollback("Tides") and library.store.count(LEGACY) == 2


def test_among_many_chunks_a_quotation_is_sought_in_the_likely_ones(server, embedder, monkeypatch, caplog):
    monkeypatch.setattr(phrase_search, "_MOST_CHUNKS", 5)
    monkeypatch.setattr(phrase_search, "_NEAREST_CHUNKS", 2)
    library = server.library(embedder)
    add_legacy(library, "Annals", prose(50).split("\n\n"))
    add_legacy(library, "Tides", TIDES)
    assert len(library.quote("pulls the sea", book="Tides")) == 1 and not caplog.text
    assert len(library.quote("pulls the sea")) == 1 and "nearest in meaning were read" in caplog.text
    assert len(library.quote("of year 0", limit=None)) <= 10
