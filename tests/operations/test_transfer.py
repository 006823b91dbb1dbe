import gzip
import json
import tarfile
from pathlib import Path

import pytest
from alexandria_apps.cli import app
from qdrant_client import QdrantClient
from typer.testing import CliRunner

from alexandria_li import Library, UsageError
from alexandria_li.errors import ModelError, ReadError, StoreError
from alexandria_li.stores import changes
from alexandria_li.stores.points import Point
from tests.mock_qdrant import MockQdrant
from tests.texts import OYSTERS, add_legacy, assert_healthy, contents, prose, write_book

pytestmark = pytest.mark.slow

# The first release wrote these. They are never written again: every later version must open them as they are.
FIXTURES = Path(__file__).parent / "fixtures"
QUESTIONS = [OYSTERS, "How do I rotate a certificate?", "What should I do when the queue backs up?"]


@pytest.fixture(scope="module")
def exported(sample_library, tmp_path_factory):
    return Path(sample_library.export_to(tmp_path_factory.mktemp("export") / "sample.jsonl.gz")["file"])


@pytest.fixture
def small(tmp_path, embedder):
    with Library.open(tmp_path / "small", embed_model=embedder) as library:
        library.import_from(FIXTURES / "format-1.jsonl.gz")
        yield library


def rewritten(file, target, change):
    lines = change([json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()])
    target.write_bytes(gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode(), 1))
    return target


def assert_same_results(library, original):
    for question in QUESTIONS:
        found, expected = (each.search(question, context_mode="comprehensive") for each in (library, original))
        assert found.context == expected.context != ""
        scores = {each["id"]: each["score"] for each in expected.results}
        assert [each["id"] for each in found.results] == list(scores)
        assert [each["score"] for each in found.results] == pytest.approx(list(scores.values()), abs=1e-3)


def test_an_import_has_the_same_points_and_results(sample_library, exported, empty_library):
    assert empty_library.import_from(exported)["books"] == 4
    assert contents(empty_library) == contents(sample_library)
    assert_same_results(empty_library, sample_library)


def test_from_a_folder_to_a_server_and_back(sample_library, exported, empty_library, embedder, tmp_path):
    server = MockQdrant()
    with Library.open(server.url, embed_model=embedder) as library:
        library.import_from(exported)
        assert_same_results(library, sample_library)
        empty_library.import_from(library.export_to(tmp_path / "back.gz")["file"])
    server.close()
    assert_same_results(empty_library, sample_library)


def without_keywords(lines):
    return [line | {"sparse": {}} if "id" in line else line for line in lines]


def test_missing_keyword_vectors_are_made(sample_library, exported, empty_library, tmp_path):
    empty_library.import_from(rewritten(exported, tmp_path / "dense.gz", without_keywords))
    assert contents(empty_library) == contents(sample_library)


def assert_holds_the_fixture(library):
    assert [book["book_title"] for book in library.books()] == ["Annals"]
    assert library.search("Who sold the copper bell?").results[0]["parent_context"]
    assert library.search("What causes the tides?").results[0]["id"] == "1"
    assert_healthy(library)


def test_a_format_1_export_opens(small):
    assert_holds_the_fixture(small)


def test_words_are_still_indexed_as_format_1_has_them(small, empty_library, tmp_path):
    empty_library.import_from(rewritten(FIXTURES / "format-1.jsonl.gz", tmp_path / "dense.gz", without_keywords))
    assert contents(empty_library) == contents(small)


def test_a_format_1_folder_opens(tmp_path, embedder):
    with tarfile.open(FIXTURES / "format-1-folder.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    with Library.open(tmp_path / "library", embed_model=embedder) as library:
        assert_holds_the_fixture(library)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[:-1],
        lambda content: content[:-2000] + bytes([content[-2000] ^ 1]) + content[-1999:],
        lambda content: content + content,
        lambda content: gzip.compress(b"".join(gzip.decompress(content).splitlines(True)[:-1])),
        lambda content: gzip.compress(gzip.decompress(content).replace(b'"dense":"', b'"dense":"AAAAAAAAAAAAAAAA')),
        lambda content: gzip.compress(b"[1]\n"),
        lambda content: b"PK\x03\x04 an EPUB",
        lambda content: b"",
    ],
)
def test_a_damaged_file_is_refused_before_anything_changes(empty_library, tmp_path, damage):
    file = tmp_path / "damaged.gz"
    file.write_bytes(damage((FIXTURES / "format-1.jsonl.gz").read_bytes()))
    with pytest.raises(ReadError, match=r"damaged\.gz: (it is damaged|`alexandria export` did not)"):
        empty_library.import_from(file)
    assert not Path(empty_library.location).exists()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"format": 2}, StoreError, "format version 2"),
        ({"embedding_model": "e5-small"}, ModelError, "not e5-small"),
        ({"dimension": 768}, ModelError, "768"),
    ],
)
def test_a_newer_format_or_another_model_is_refused_by_name(small, tmp_path, change, error, message):
    file = rewritten(FIXTURES / "format-1.jsonl.gz", tmp_path / "a.gz", lambda lines: [lines[0] | change, *lines[1:]])
    before = contents(small)
    with pytest.raises(error, match=message):
        small.import_from(file, overwrite=True)
    assert contents(small) == before


def test_what_differs_is_replaced_only_on_request(small):
    file, before = FIXTURES / "format-1.jsonl.gz", contents(small)
    small.import_from(file)
    changes.update_entry(small.store, small.book("Annals")["book_id"], recipe="edited")
    with pytest.raises(StoreError, match="another version of 'Annals'"):
        small.import_from(file)
    small.store.upsert([Point("1", {"text": "Another chunk."})])
    with pytest.raises(StoreError, match="another point with the id 1"):
        small.import_from(file)
    small.import_from(file, overwrite=True)
    assert contents(small) == before


def fail_on_call(monkeypatch, library, method, number):
    original, calls = getattr(type(library.store), method), []

    def failing(*arguments, **options):
        calls.append(1)
        if len(calls) >= number:
            raise KeyboardInterrupt
        return original(*arguments, **options)

    monkeypatch.setattr(type(library.store), method, failing)


def test_an_import_that_is_stopped_shows_whole_books_and_resumes(sample_library, exported, empty_library):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_on_call(patch, empty_library, "flush", 2)
        empty_library.import_from(exported)
    (book,) = empty_library.books()
    assert empty_library.health()["total_children"] == book["child_count"]
    empty_library.import_from(exported)
    assert contents(empty_library) == contents(sample_library)


def test_unfinished_writes_are_left_out(small, embedder, tmp_path):
    before = small.export_to(tmp_path / "before.gz")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_on_call(patch, small, "flush", 1)
        small.ingest(write_book(tmp_path / "b.html", "Chronicle", prose(45, 3), prose(45, 4)))
    assert small.health()["unfinished_points"]
    after = small.export_to(tmp_path / "after.gz")
    assert Path(after["file"]).read_bytes() == Path(before["file"]).read_bytes()


def test_a_file_is_replaced_whole_and_only_on_request(small, tmp_path):
    def interrupt(count):
        raise KeyboardInterrupt

    file = tmp_path / "out" / "backup.gz"
    file.parent.mkdir()
    file.write_text("Precious")
    with pytest.raises(UsageError, match="exists already"):
        small.export_to(file)
    with pytest.raises(UsageError, match="Name a file"):
        small.export_to(file.parent, overwrite=True)
    with pytest.raises(StoreError, match="cannot be written"):
        small.export_to(file / "below.gz")
    with pytest.raises(KeyboardInterrupt):
        small.export_to(file, overwrite=True, on_progress=interrupt)
    assert [each.read_text() for each in file.parent.iterdir()] == ["Precious"]
    assert small.export_to(file, overwrite=True)["bytes"] == file.stat().st_size > 100


def test_a_collection_of_legacy_chunks_alone_travels(embedder, empty_library, tmp_path):
    old = Library(QdrantClient(":memory:"), embed_model=embedder)
    add_legacy(old, "Tides", ["The moon pulls the sea into two tides a day."])
    assert empty_library.import_from(old.export_to(tmp_path / "old.gz")["file"])["points"] == 1
    assert empty_library.search("What causes the tides?").results[0]["book_title"] == "Tides"


def test_the_commands(small, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)))

    file, other = tmp_path / "backup.gz", tmp_path / "other"
    assert "Exported 1 book" in run("export", file, "--library", small.location).stdout
    assert run("export", file, "--library", small.location).exit_code == 2
    assert json.loads(run("import", file, "--library", other, "--json").stdout)["books"] == 1
    missing = run("import", tmp_path / "missing.gz", "--library", other)
    assert missing.exit_code == 1 and "no such file" in missing.stderr
