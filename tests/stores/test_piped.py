"""Books that no ingest stored: those that a LlamaIndex pipeline stored, and legacy ones."""

import pytest
from alexandria_apps.web.views.health import health_page
from htpy import div
from llama_index.core.ingestion import IngestionPipeline
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import QdrantClient

import alexandria_li as al
from alexandria_li.errors import StoreError
from tests.texts import add_legacy, assert_healthy, prose, write_book

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")


def pipe(store, embedder, *files, book_id=None, flat=False):
    documents = al.BookReader().load_data(list(files))
    documents[0].id_ = book_id or documents[0].id_
    steps = [al.HierarchyNodeParser(embed_model=embedder, flat=flat), al.HierarchyEmbedder(embed_model=embedder)]
    IngestionPipeline(transformations=steps, vector_store=store, disable_cache=True).run(documents=documents)
    return al.Library(store, embed_model=embedder)


@pytest.fixture
def annals(tmp_path):
    return write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2))


@pytest.fixture(params=["embedded", "stock"])
def target(request, empty_library):
    return empty_library.store if request.param == "embedded" else QdrantVectorStore("mine", QdrantClient(":memory:"))


@pytest.mark.parametrize("flat", [False, True])
def test_it_is_listed_counted_and_exported(target, embedder, annals, flat, tmp_path):
    library = pipe(target, embedder, annals, flat=flat)
    (book,), health = library.books(), library.health()
    assert (book["book_title"], book["source"], book["stored_by"]) == ("Annals", str(annals), "pipeline")
    levels = library.store.distinct("chunk_level")
    assert all(book[f"{level}_count"] == levels.get(level, 0) for level in ("parent", "section", "child"))
    assert (health["total_books"], health["total_sections"]) == (1, book["section_count"])
    assert "Annals" in str(div[health_page(health, [book], {})])
    assert_healthy(library)
    assert library.export_to(tmp_path / "backup.gz")["books"] == 1
    assert flat or library.summarize("Annals").apex


def test_of_two_editions_only_the_one_that_is_named_is_removed(target, embedder, annals, tmp_path):
    library = pipe(target, embedder, annals, write_book(tmp_path / "second.html", "Annals", prose(45, 1)))
    first, second = library.books()
    assert {first.pop("told_apart_by"), second.pop("told_apart_by")} == {"annals.html", "second.html"}
    with pytest.raises(al.UnknownBookError, match="2 books answer"):
        library.remove("Annals")
    assert library.remove(first["book_id"][:8]) == first
    assert (library.books(), library.health()["total_children"]) == ([second], second["child_count"])


def test_ingesting_its_file_replaces_it(target, embedder, annals):
    library = pipe(target, embedder, annals)
    (entry,) = library.ingest(annals).updated
    assert [book["book_id"] for book in library.books()] == [entry["book_id"]]
    assert library.health()["total_children"] == entry["child_count"]


def test_its_import_does_not_mix_with_an_ingested_version(empty_library, embedder, annals, tmp_path):
    (entry,) = empty_library.ingest(annals).added
    stock = QdrantVectorStore("mine", QdrantClient(":memory:"))
    source = pipe(stock, embedder, annals, book_id=entry["book_id"], flat=True)
    source.export_to(tmp_path / "flat.gz")
    with pytest.raises(StoreError, match="another version of 'Annals'"):
        empty_library.import_from(tmp_path / "flat.gz")
    empty_library.import_from(tmp_path / "flat.gz", overwrite=True)
    assert empty_library.books() == source.books()


def test_legacy_books_that_share_only_a_title_are_not_removed_together(empty_library):
    for author in ("Ann Elder", "Elder, A.", "Unknown"):
        add_legacy(empty_library, "Odes", ["To a bee."], author)
        add_legacy(empty_library, "Poems", ["To a bee."], author)
    add_legacy(empty_library, "Poems", ["To a wasp."], "Cy Marsh")
    with pytest.raises(al.UnknownBookError, match="Cy Marsh"):
        empty_library.remove("Poems")
    assert empty_library.remove("Odes")["child_count"] == 3
    assert [(each["book_title"], each["legacy_chunks"]) for each in empty_library.legacy_books()] == [("Poems", 1)] * 4
