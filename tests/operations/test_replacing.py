"""The one rule by which legacy chunks leave a library: by an ingest, a migration, an import or a removal."""

import re

import pytest

from alexandria_li import AlexandriaSettings, Library, UnknownBookError
from alexandria_li.errors import StoreError
from alexandria_li.operations.legacy.replacing import Replacer
from alexandria_li.stores.changes import Change
from alexandria_li.stores.filters import LEGACY, equals
from tests.servers import throwaway_collection
from tests.texts import add_legacy, assert_healthy, prose, write_book

pytestmark = pytest.mark.slow

CHUNKS = [paragraph for year in (1, 2) for paragraph in prose(50, year).split("\n\n")]
OTHER_TEXT = ["Rome at the beginning was ruled by kings.", "Freedom and the consulship were established by Brutus."]


@pytest.fixture(params=["folder", "server"])
def library(request, embedder, tmp_path, monkeypatch):
    monkeypatch.setenv("ALEXANDRIA_MIGRATION_BACKUPS", str(tmp_path / "backups"))
    if request.param == "folder":
        yield request.getfixturevalue("empty_library")
    else:
        with throwaway_collection() as server:
            yield server.library(embedder)


@pytest.fixture
def book(tmp_path):
    return write_book(tmp_path / "books/annals.html", "Annals", prose(50, 1), prose(50, 2))


def chunks(library):
    return [(each.id, each.payload) for each in library.store.scroll(LEGACY)]


def outcomes(report):
    return {name: len(found) for name, found in report.to_dict().items() if found and name != "warnings"}


def export_of(file, embedder, add):
    with throwaway_collection() as server:
        add(other := server.library(embedder))
        return other.export_to(file)["file"]


@pytest.fixture(params=["ingest", "migrate", "import", "two passes", "migrate after one pass"])
def bring(request, library, book, embedder, tmp_path):
    def after_one_pass(finish):
        library.ingest(book, embed=False)
        assert chunks(library)
        finish()

    return {
        "ingest": lambda: library.ingest(book),
        "migrate": lambda: library.migrate(book.parent, dry_run=False),
        "import": lambda: library.import_from(export_of(tmp_path / "e.gz", embedder, lambda other: other.ingest(book))),
        "two passes": lambda: after_one_pass(library.embed),
        "migrate after one pass": lambda: after_one_pass(lambda: library.migrate(book.parent, dry_run=False)),
    }[request.param]


def test_only_chunks_with_the_books_text_go_and_it_keeps_their_names(library, bring):
    add_legacy(library, "Annals", OTHER_TEXT, author="Tacitus")
    others = chunks(library)
    add_legacy(library, "Annals", CHUNKS)
    before = chunks(library)
    bring()
    assert chunks(library) == others
    (entry,) = library.books()
    assert (entry["author"], entry["domain"], entry["awaits_vectors"]) == ("Ann Elder", "history", False)
    found = library.search("Who sold the copper bell?", domain="history", author="Ann Elder").results
    assert found and all(each["parent_context"] and each["metadata"]["domain"] == "history" for each in found)
    assert_healthy(library)
    library.rollback("Annals")
    assert (chunks(library), library.books()) == (before, [])


def test_a_file_with_the_same_title_and_author_but_other_text_replaces_nothing(library, tmp_path):
    add_legacy(library, "Annals", OTHER_TEXT)
    before = chunks(library)
    report = library.ingest(
        write_book(tmp_path / "a.md", "Annals", prose(50), front_matter="---\nauthor: Ann Elder\n---\n")
    )
    assert outcomes(report) == {"added": 1} and "only 0% of the text" in report.warnings[-1]
    assert chunks(library) == before and len(library.legacy_books()) == 1


def test_the_old_names_outlive_a_rebuild_and_a_given_domain_wins(library, book):
    add_legacy(library, "ANNALS", CHUNKS)
    library.ingest(book, domain="lore")
    assert outcomes(library.ingest(book)) == {"unchanged": 1}
    (entry,) = library.ingest(write_book(book, "Annals", prose(50, 3))).updated
    assert (entry["book_title"], entry["author"], entry["domain"]) == ("ANNALS", "Ann Elder", "lore")


def test_until_a_book_has_its_vectors_its_chunks_stand_in_and_no_text_comes_twice(library, book, monkeypatch):
    add_legacy(library, "Annals", CHUNKS)
    before = chunks(library)
    assert "once it has its vectors" in library.ingest(book, embed=False).warnings[-1]
    assert chunks(library) == before and library.legacy_books() == [] and len(library.books()) == 1
    days = re.findall(r"day \d+ of year \d", library.search("Who sold the copper bell?", threshold=0).context)
    assert days and len(days) == len(set(days))
    assert len(library.quote("on day 7 of year 2")) == 1

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Replacer, "apply_to_stored", lambda *_: 1 / 0)
        library.embed()
    library.embed()
    assert chunks(library) == []
    assert [each["book_removed"] for each in library.rollback(None)] == [True]
    assert (chunks(library), library.books()) == (before, [])


def test_an_old_export_does_not_put_chunks_beside_their_tree(library, book, embedder, tmp_path):
    library.ingest(book)
    report = library.import_from(export_of(tmp_path / "e.gz", embedder, lambda old: add_legacy(old, "Annals", CHUNKS)))
    assert chunks(library) == [] and "--rollback" in report["warnings"][0]


def test_a_removed_legacy_book_is_brought_back_by_a_rollback(library):
    add_legacy(library, "Annals", CHUNKS)
    add_legacy(library, "Annals", OTHER_TEXT, author="Tacitus")
    before = chunks(library)
    with pytest.raises(UnknownBookError, match="2 books") as doubt:
        library.remove("Annals")
    assert library.remove(re.search(r"(\w+) Annals \(Tacitus\)", str(doubt.value))[1])["legacy_chunks"] == 2
    assert [each["author"] for each in library.legacy_books()] == ["Ann Elder"]
    library.remove("Annals")
    assert chunks(library) == library.legacy_books() == []
    library.rollback(None)
    assert chunks(library) == before


def test_a_run_that_resumes_after_its_commit_leaves_the_saved_copy_whole(library, book, monkeypatch):
    add_legacy(library, "Annals", CHUNKS)
    before = chunks(library)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Change, "_sweep", lambda _: 1 / 0)
        library.migrate(book.parent, dry_run=False)
    assert not library.migrate(book.parent, dry_run=False).failed and chunks(library) == []
    library.rollback(None)
    assert (chunks(library), library.books()) == (before, [])


def test_chunks_with_a_book_id_of_their_own_are_saved_each_time(library):
    for title in ("Annals", "Chronicle"):
        add_legacy(library, title, OTHER_TEXT)
    library.store.set_payload(LEGACY, {"book_id": "7"})
    before = chunks(library)
    for _ in range(2):
        library.remove("Annals")
        assert len(chunks(library)) == 2
        library.rollback("Annals")
        assert chunks(library) == before


@pytest.mark.parametrize(
    ("odd", "title", "author"),
    [
        ({"book_title": 1984}, "1984", "Ann Elder"),
        ({"book_title": ["Annals"], "author": ["Ann Elder", "Cy Fenn"]}, "Annals", "Ann Elder & Cy Fenn"),
        ({"book_title": "", "author": {"name": "Ann"}}, "Annals", "Unknown"),
    ],
)
def test_chunks_are_migrated_whatever_their_names_hold(library, book, odd, title, author):
    add_legacy(library, "Annals", CHUNKS)
    library.store.set_payload(LEGACY, {**odd, "file_path": str(book)})
    assert len(library.migrate(book.parent, dry_run=False).migrated) == 1 and chunks(library) == []
    assert [(each["book_title"], each["author"]) for each in library.books()] == [(title, author)]


def test_removing_a_book_takes_its_stand_ins_too(library, book):
    add_legacy(library, "Annals", CHUNKS)
    before = chunks(library)
    library.ingest(book, embed=False)
    library.remove("Annals")
    assert chunks(library) == library.books() == []
    library.rollback("Annals")
    assert chunks(library) == before


def test_summaries_are_not_paid_for_again_after_a_rollback(library, book, llm_server):
    llm_server.reply = lambda _: "The miller sold the bell. " * 12
    add_legacy(library, "Annals", CHUNKS)
    library.ingest(book)
    library.summarize("Annals", llm=llm_server.llm())
    calls = len(llm_server.requests)
    assert [each["replies_kept"] for each in library.rollback("Annals")] == [True]
    library.ingest(book)
    library.summarize("Annals", llm=llm_server.llm())
    assert calls == len(llm_server.requests) > 0


def test_a_book_replaces_its_own_legacy_chunks_only(library, tmp_path):
    add_legacy(library, "Annals", [prose(5), prose(20)], author="Elder, Ann")
    add_legacy(library, "Annals", ["A namesake's chunk."], author="Tacitus")
    file = write_book(tmp_path / "a.md", "Annals", prose(50), front_matter="---\nauthor: Ann Elder\n---\n")
    assert outcomes(library.ingest(file)) == {"updated": 1}
    assert library.health()["legacy_chunks"] == library.store.count(equals("author", "Tacitus")) == 1
    assert_healthy(library)


@pytest.mark.platform
def test_replaced_legacy_chunks_can_be_rolled_back(library, book):
    add_legacy(library, "Annals", [prose(5, 1), "A licence that the file lacks."])
    before = list(library.store.scroll(LEGACY, vectors=True))
    report = library.ingest(book)
    assert library.health()["legacy_chunks"] == 0
    assert sorted(bool(new) for _, new in library.migrated_ids()) == [False, True]

    library.rollback(re.search(r"--rollback (\w+)", report.warnings[-1])[1])
    after = list(library.store.scroll(LEGACY, vectors=True))
    assert [(each.id, each.payload) for each in after] == [(each.id, each.payload) for each in before]
    assert after[0].dense == pytest.approx(before[0].dense, abs=1e-6)
    assert library.books() == []


def test_a_book_with_no_author_does_not_replace_every_namesake(library, book):
    add_legacy(library, "Annals", [prose(5, 1)])
    add_legacy(library, "Annals", ["Rome at the beginning was ruled by kings."], author="Tacitus")
    library.ingest(book)
    assert [each.payload["author"] for each in library.store.scroll(LEGACY)] == ["Tacitus"]


def test_legacy_chunks_that_cannot_be_saved_are_not_replaced(library, book):
    add_legacy(library, "Annals", [prose(5, 1)])
    settings = AlexandriaSettings(alexandria_migration_backups=str(book / "under a file"))
    with pytest.raises(StoreError, match="cannot be written"):
        Library(library.store, embed_model=library.embed_model, settings=settings).ingest(book)
    assert (library.health()["legacy_chunks"], library.books()) == (1, [])
