"""Libraries and exports that a release made open whole. The fixtures are never made again or altered.

These tests know nothing of a folder's layout: they read it through `Library` and its store's points.
"""

import base64
import gzip
import hashlib
import json
import tarfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from alexandria_li import Library
from tests.release.comparing import lost
from tests.texts import OYSTERS, assert_healthy

pytestmark = pytest.mark.platform

FIXTURES = Path(__file__).parent / "fixtures"
FIRST, SECOND = (json.loads((FIXTURES / f"{name}.json").read_bytes()) for name in ("e145f04", "0ac70e5"))
STORED = {"sample": FIRST["stored"], "0ac70e5": SECOND["stored"]}
OF_ONE_RUN = ("ingested_at", "source", "signature")

in_both_forms = pytest.mark.parametrize("form", ["folder", "export"])


@pytest.fixture
def released(tmp_path, embedder):
    """Opens a fixture: its folder, or a new library into which its export is imported."""

    @contextmanager
    def opened(name, form="folder"):
        if form == "folder":
            with tarfile.open(FIXTURES / f"{name}.tar.xz") as packed:
                packed.extractall(tmp_path, filter="data")
        with Library.open(tmp_path / name, embed_model=embedder) as library:
            if form == "export":
                library.import_from(FIXTURES / f"{name}.jsonl.gz")
            yield library

    return opened


def in_format_1(payload):
    """Version 2 changed the header's number, and left `awaits_vectors` alone to say that a book does."""
    if payload.get("chunk_level") == "library":
        return payload | {"format": 1}
    return payload | {"state": "awaiting_vectors"} if payload.get("awaits_vectors") else payload


def digests(library, keys):
    """For each point, one of its keywords and of its values for the keys that the release had at its level."""

    def digest(point):
        known = keys[point.payload.get("chunk_level", "legacy")]
        values = {
            key: value for key, value in in_format_1(point.payload).items() if key in known and key not in OF_ONE_RUN
        }
        values["metadata"] = values.get("metadata", {}) | {"source": None}
        terms = {name: sorted(vector.indices) for name, vector in point.sparse.items()}
        return hashlib.sha256(json.dumps([values, terms], sort_keys=True).encode()).hexdigest()[:12]

    return {point.id: digest(point) for point in library.store.scroll(None, vectors=True)}


def exported_vectors(file):
    lines = map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
    return {line["id"]: np.frombuffer(base64.b64decode(line["dense"]), "<f4") for line in lines if line.get("dense")}


def desk_contents(desk):
    def turns(conversation):
        return [[turn.question, turn.answer, turn.result.total_context_tokens] for turn in desk.turns(conversation.id)]

    return {
        "notes": [[note.id, note.remark, note.answer, [each.text for each in note.excerpts]] for note in desk.notes()],
        "conversations": [[each.id, each.title, turns(each)] for each in desk.conversations()],
    }


def test_the_sample_books_still_get_the_same_ids_and_payloads(library):
    assert not lost(STORED["sample"]["points"], digests(library, STORED["sample"]["keys"]))


@in_both_forms
@pytest.mark.parametrize("name", STORED)
def test_every_point_and_vector_is_there(released, name, form, embedder, tmp_path):
    embedded = embedder.texts_embedded
    with released(name, form) as library:
        assert not library.health(deep=True)["incomplete_books"]
    with Library.open(tmp_path / name, embed_model=embedder) as library:  # The first opening may have upgraded it.
        assert not lost(STORED[name]["points"], digests(library, STORED[name]["keys"]))
        assert_healthy(library)
        library.export_to(tmp_path / "now.jsonl.gz")
    old, new = exported_vectors(FIXTURES / f"{name}.jsonl.gz"), exported_vectors(tmp_path / "now.jsonl.gz")
    assert new.keys() == old.keys() != set()
    assert max(abs(new[key] - old[key]).max() for key in old) < 1e-3  # A newer library keeps them at half precision.
    assert embedder.texts_embedded == embedded


@in_both_forms
def test_its_books_need_no_embedding_and_keep_their_summaries(released, form, sample_files, embedder):
    with released("sample", form) as library:
        summaries, embedded = [each["text"] for each in library.summaries("scour")], embedder.texts_embedded
        assert len(library.ingest(sample_files, reread=False).unchanged) == 4
        assert len(library.ingest(sample_files).updated) == 4  # By today's reader,
        assert len(library.ingest(sample_files).unchanged) == 4  # once.
        assert embedder.texts_embedded == embedded
        library.ingest(sample_files, force=True)
        assert [each["text"] for each in library.summaries("scour")] == summaries != []
        assert "oyster" in library.search(OYSTERS).context
        assert_healthy(library)


@in_both_forms
def test_every_kind_of_book_is_found_and_a_waiting_one_can_be_embedded(released, form):
    def waiting(library):
        return {book["book_title"]: book["awaits_vectors"] for book in library.books()}

    with released("0ac70e5", form) as library:
        assert waiting(library) == {"Annals": False, "Jottings": False, "Ledger": True}
        assert [each["text"] for each in library.summaries("Annals")] == ["The town mends its gate and sells its bell."]
        assert library.search("What causes the tides?").results[0]["book_title"] == "Tides"
        for title in waiting(library):
            assert library.search("Who counted the long bridge?", book=title, threshold=0).citations, title

        assert [each["book_title"] for each in library.embed().embedded] == ["Ledger"]
        assert not any(waiting(library).values())
        assert library.search("Who measured the gate?", book="Ledger", keyword_search=False, threshold=0).results
        assert_healthy(library)


@in_both_forms
def test_each_desk_is_whole_and_takes_more(released, form):
    with released("0ac70e5", form) as library:
        assert {person: desk_contents(library.desk(person)) for person in SECOND["desks"]} == SECOND["desks"]
        desk = library.desk()
        (conversation,) = desk.conversations()
        note = desk.keep(desk.ask("Who sold two maps?", conversation.id).result.citations[0], "Later")
        assert [turn.question for turn in desk.turns(conversation.id)][2:] == ["Who sold two maps?"]
        assert len(desk.notes()) == 3 and desk.note(note.id).remark == "Later"
        assert "Second thought, čitač" in desk.notes_markdown()


def test_a_store_that_a_pipeline_wrote_opens(released):
    with released("pipeline") as library:
        assert not lost(FIRST["pipeline"], {"book": library.books()[0]})
        assert "standby" in library.search("How do I promote the standby?").context
        assert_healthy(library)
