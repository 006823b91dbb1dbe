import json

import pytest
from alexandria_apps.cli import app
from typer.testing import CliRunner

from alexandria_li import AlexandriaSettings, Library, UnknownBookError, UsageError
from alexandria_li.nodes import Level
from alexandria_li.quotes import phrase_search
from alexandria_li.stores.filters import all_of, at_level, equals
from tests.texts import add_legacy, prose, write_book

HAMLET = "To be, or not to be"
KINDS = {"tree": {}, "flat": {"hierarchy_enabled": False}, "no full text": {"parent_store_full_text": False}}


@pytest.fixture(scope="module", params=KINDS)
def library(request, tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("quotes")
    write_book(folder / "books/a.html", "Annals", prose(45, 1), f"{prose(45, 2)}\n\n{HAMLET}: that is all.")
    write_book(folder / "books/b.html", "Tales", "話說天下大勢，分久必合，合久必分。")
    settings = AlexandriaSettings(**KINDS[request.param])
    with Library.open(folder / "library", embed_model=embedder, settings=settings) as library:
        assert not library.ingest(folder / "books").failed
        add_legacy(library, "Old Plays", ["He asked whether to be or not to be.", "Bees swarm in May."])
        yield library


@pytest.fixture(params=[30, 1], ids=["likeliest first", "by the index"])
def _both_ways(request, monkeypatch):
    monkeypatch.setattr(phrase_search, "_LIKELIEST_PASSAGES", request.param)


def test_stop_words_are_found_in_every_kind_of_book(library):
    new, old = library.quote("to be or not to be")
    assert (new["label"], new["text"], new["after"].strip()) == (
        "Annals › Chapter 2",
        HAMLET,
        ": that is all.",
    )
    assert (old["label"], old["before"], old["parent_id"]) == ("Old Plays", "He asked whether ", None)
    if library.settings.hierarchy_enabled:
        assert library.node(new["parent_id"])["full_text"][new["start"] : new["end"]] == HAMLET


@pytest.mark.usefixtures("_both_ways")
def test_words_are_found_across_every_passage_boundary(library):
    stored = library.store.scroll(all_of(at_level(Level.PASSAGE), equals("book_title", "Annals")))
    texts = {(each.payload["section_index"], each.payload["sequence_index"]): each.payload["text"] for each in stored}
    seams = [(text, texts[chapter, n + 1]) for (chapter, n), text in texts.items() if (chapter, n + 1) in texts]
    assert len(seams) > 3
    for before, after in seams:
        assert len(library.quote(" ".join(before.split()[-6:] + after.split()[:3]))) == 1


@pytest.mark.usefixtures("_both_ways")
def test_every_place_is_found_in_reading_order(library):
    places = library.quote("the long bridge", limit=100)
    assert len(places) == (prose(45, 1) + prose(45, 2)).count("the long bridge")
    assert [each["section_index"] for each in places] == sorted(each["section_index"] for each in places)
    assert len(library.quote("the long bridge", limit=3)) == 3


def test_chinese_and_legacy_text(library):
    assert [each["book_title"] for each in library.quote("必合 合久")] == ["Tales"]
    assert [each["book_title"] for each in library.quote("bees swarm")] == ["Old Plays"]


def test_a_half_remembered_line_gets_its_real_wording_in_every_kind_of_book(library):
    best = library.quote("to be, or not to exist, that is everything", near=True, book="annals")[0]
    assert (best["exact"], best["label"]) == (False, "Annals › Chapter 2")
    assert best["text"].startswith(HAMLET)
    assert library.quote("bees will swarm during May", near=True)[0]["text"] == "Bees swarm in May"
    assert [each["exact"] for each in library.quote(HAMLET, near=True)] == [True, True]
    assert library.quote("quantum gravity needs eleven dimensions", near=True) == []


def test_a_misquotation_in_an_answer_is_offered_the_real_wording(sample_library, llm_server):
    llm_server.script.append(
        '"Each tide that comes into the Spill brings a little mud" [1], "made of green cheese" [1].'
    )
    close, invented = sample_library.ask("Why did the harbour silt up?", llm=llm_server.llm()).quotations
    assert close["status"] == invented["status"] == "not_found"
    assert close["nearest"]["text"].startswith("Every tide that enters the Spill brings a little mud")
    assert invented["nearest"] is None


def test_filters(library):
    assert [each["book_title"] for each in library.quote(HAMLET, book="annals")] == ["Annals"]
    with pytest.raises(UnknownBookError):
        library.quote(HAMLET, book="Atlantis")


def test_the_index_spares_reading_chapters_that_lack_a_word(sample_library, monkeypatch):
    monkeypatch.setattr(phrase_search, "fetch_chapters", lambda *_: pytest.fail("A chapter was read."))
    assert sample_library.quote("the zeppelin") == []


@pytest.mark.parametrize(("text", "limit"), [("", 1), (" … ?", 1), ("word " * 3000, 1), ("word", 0)], ids=range(4))
def test_bad_input_is_refused(empty_library, text, limit):
    with pytest.raises(UsageError):
        empty_library.quote(text, limit=limit)


def test_an_empty_library_has_no_places(empty_library):
    assert empty_library.quote(HAMLET) == []


def test_the_command(sample_library):
    def run(*arguments):
        return CliRunner().invoke(app, ["quote", *arguments, "--library", sample_library.location])

    words = "every tide that enters ... a little mud"
    (place,) = json.loads(run(words, "--book", "scour", "--json").stdout)
    assert place["text"] == "Every tide that enters the Spill brings a little mud"
    assert place["breadcrumbs"][-1] == "Chapter 12: The Monday Boat"
    assert "She had the figures with her. Every tide" in " ".join(run(words).stdout.split())
    assert "were not found" in run("every tide brings gold").stderr
    assert "not exact" in run("every tide that comes in brings some mud", "--near").stdout
    assert run("...").exit_code == 2
