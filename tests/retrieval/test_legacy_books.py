"""A library in which some books are trees and others legacy chunks."""

import pytest
from llama_index.core.schema import QueryBundle

from alexandria_li import Library, UsageError
from alexandria_li.nodes import BookInfo, Node
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.contest import in_own_order, keyword_scores
from alexandria_li.retrieval.planning.conversation import Turn
from alexandria_li.retrieval.planning.model import WrittenPlan, as_intent
from alexandria_li.retrieval.search import Searcher
from alexandria_li.text.keywords import query_terms
from tests.retrieval.half_migrated import BEES, SWARMING, TIDES, fill
from tests.texts import OYSTERS, add_legacy, plan_of, write_book

SPOILER = "I have read up to chapter 2 of Bee Lore. Why do bees swarm?"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, sample_files, embedder):
    with Library.open(tmp_path_factory.mktemp("mixed"), embed_model=embedder) as library:
        yield fill(library, sample_files)


def titles(result):
    return list(dict.fromkeys(each["book_title"] for each in result.results))


@pytest.mark.parametrize(
    ("question", "title"),
    [(SWARMING, "Bee Lore"), ("What makes the tide high twice a day?", "Tides"), (OYSTERS, "The Scour")],
)
def test_the_right_book_leads_whichever_kind_it_is(mixed, question, title):
    result = mixed.search(question)
    assert titles(result)[0].startswith(title) and result.warnings == []
    assert all(0.5 <= each["score"] <= 1 for each in result.results)


def test_what_neither_kind_treats_is_refused(mixed):
    assert mixed.search("What is the offside rule in ice hockey?").results == []


def test_a_chunks_own_words_count(empty_library):
    hives = [f"Hive {name} swarmed in May, when the comb was full." for name in ("K17", "K71", "K77", "K11")]
    add_legacy(empty_library, "Hive Records", hives)
    for hive in hives:
        assert empty_library.search(f"When did hive {hive.split()[1]} swarm?").results[0]["text"] == hive


def test_a_legacy_book_is_named_by_its_author_or_its_title(mixed):
    for question in ("What does Elder say about the queen?", "What is said of the queen in Bee Lore?"):
        result = mixed.search(question)
        assert titles(result) == result.plan["searches"][0]["books"] == ["Bee Lore"]
        assert not any("No book" in each for each in result.warnings)


def test_legacy_books_are_listed_compared_and_excluded(mixed):
    assert "- Bee Lore, by Ann Elder" in mixed.search("What books do I have by Elder?").context
    assert "- Tides, by Cy Fenn" in mixed.search("What books do I have?").context
    assert "Tides" not in mixed.search("What books do I have?", exclude_book="Tides").context
    compared = mixed.search("How do Elder and Fenn differ on the seasons?")
    assert [each["books"] for each in compared.plan["searches"]] == [["Bee Lore"], ["Tides"]]
    assert set(titles(compared)) == {"Bee Lore", "Tides"}
    assert "Bee Lore" not in titles(mixed.search(SWARMING, exclude_book="Bee Lore", threshold=0))


def test_a_word_that_only_chunks_have_is_no_typo(mixed):
    assert plan_of(mixed, "Why did Marlhavel keep bees?").corrections == {}
    assert plan_of(mixed, "Why did the oysters of Marlhavem vanish?").corrections == {"Marlhavem": "Marlhaven"}


def test_no_word_is_said_to_be_missing_from_chunks(mixed):
    assert "No book in the library is by Kant." in mixed.search("What does Kant say about bees?").warnings


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Summarize Bee Lore", "no order and no summaries"),
        ("How does Bee Lore end?", "no order and no summaries"),
        ("What happens after the old queen leaves the hive?", "may lack what comes after it"),
        ("What does chapter 2 of Bee Lore say about swarms?", "have no chapters, so all of it was searched"),
    ],
)
def test_what_needs_a_tree_says_so_and_shows_the_nearest_chunks(mixed, question, said):
    result = mixed.search(question)
    assert titles(result) == ["Bee Lore"]
    assert any(said in each for each in result.warnings), result.warnings


def test_reading_on_from_a_chunk_keeps_to_its_book(mixed):
    searcher, options = Searcher(mixed.store, mixed.embed_model), SearchOptions()
    outcome = searcher.search(QueryBundle("What happens next?"), options, [Turn(SWARMING, "")])
    assert {each["book_title"] for each in outcome.expansion.results} == {"Bee Lore"}
    assert any("no known place" in each for each in outcome.warnings)


def test_a_spoiler_limit_in_a_legacy_book_shows_nothing(mixed):
    result = mixed.search(SPOILER)
    assert result.results == [] and "spoil nothing" in result.warnings[0] and "legacy chunks" in result.warnings[0]
    with pytest.raises(UsageError, match="legacy chunks"):
        mixed.search(SWARMING, book="Bee Lore", up_to="2")

    searcher, options = Searcher(mixed.store, mixed.embed_model), SearchOptions()
    follow_up = searcher.search(QueryBundle("Why does she leave?"), options, [Turn(SPOILER, "")])
    assert follow_up.expansion.results == [] and "spoil nothing" in follow_up.warnings[0]
    planner = searcher.planner(searcher.index(QueryBundle(SPOILER), options), options)
    written = WrittenPlan(parts=[{"search": SWARMING, "books": ["Bee Lore"]}])
    parsed = planner.read(SPOILER)
    assert planner.with_limits_of(planner.resolve(parsed)).resolve(as_intent(planner, parsed, written)).parts == ()


def test_hints_find_chunks_that_the_question_does_not(mixed):
    question = "What becomes of the idle ones in Bee Lore?"
    hint = "The male bees are expelled before winter and starve."
    assert mixed.search(question, hints=[hint]).results[0]["text"] == BEES[3]


def test_a_book_that_awaits_its_vectors_is_shown_in_one_form(empty_library, tmp_path):
    add_legacy(empty_library, "Bee Lore", [" ".join(BEES[:3]), " ".join(BEES[3:])])
    add_legacy(empty_library, "Tides", TIDES, "Cy Fenn")
    file = write_book(tmp_path / "bees.html", "Bee Lore", "\n\n".join(BEES))
    assert not empty_library.ingest(file, embed=False).failed
    assert empty_library.health()["legacy_chunks"] == 2 + len(TIDES)
    for question in (SWARMING, f"{SWARMING} What happens to the drones in autumn?", "Summarize Bee Lore"):
        context = empty_library.search(question).context
        assert (context.count(BEES[0]), max(map(context.count, BEES))) == (1, 1)
    assert empty_library.search("What books do I have?").context.count("Bee Lore") == 1


def test_passages_take_the_places_that_they_won_in_their_own_order():
    votes = {"b": 1.0, "chunk": 0.9, "c": 0.5, "a": 0.2}
    assert list(in_own_order(votes, "abc").items()) == [("a", 1.0), ("chunk", 0.9), ("b", 0.5), ("c", 0.2)]


def test_keyword_scores_favour_rare_words_and_short_texts():
    texts = {"rare": "wasp nest", "common": "bee nest", "long": "bee nest comb wax honey", "neither": "comb wax"}
    nodes = [Node(id=key, text=text, book=BookInfo()) for key, text in texts.items()]
    scores = keyword_scores(query_terms("bees and wasps", ()), nodes)
    assert sorted(scores, key=scores.get, reverse=True) == ["rare", "common", "long"]
