from collections import Counter
from dataclasses import replace

import pytest

from alexandria_li import UnknownBookError, UsageError
from alexandria_li.models.tokens import count_tokens
from alexandria_li.notices import with_command
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.grammar.parsing import parse
from alexandria_li.retrieval.grammar.tokens import Lexicon
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.overview import choose_summaries
from alexandria_li.stores.lookup import find_book
from alexandria_li.stores.texts import fetch_summaries

ABOUT = "What is The Scour about?"


def summaries_in(result):
    return [citation for citation in result.citations if citation["kind"] == "summary"]


def thirds_cited(result):
    return {3 * each["section_index"] // 12 for each in result.results if each["chunk_level"] == "child"}


@pytest.mark.parametrize(
    ("question", "topic"),
    [
        ("Which of my books deal with grief?", "grief"),
        ("Do I have anything on tidal power?", "tidal power"),
        ("Are there any novels in my library that explore exile?", "exile"),
        ("Which books did Victor read as a child?", None),
        ("What does the author discuss first?", None),
        ("What is the book about really?", None),
    ],
)
def test_the_topic_of_a_question_about_the_shelf(question, topic):
    (ask,) = parse(question, Lexicon(())).asks
    assert (ask.topic if ask.kind is Kind.WHICH_BOOKS else None) == topic


@pytest.mark.parametrize("budget", [1500, 4000, 12_000])
def test_a_broad_question_gets_summaries_and_passages_from_end_to_end(summarised, budget):
    result = summarised.search(ABOUT, max_context_tokens=budget)
    assert summaries_in(result)[0]["label"].startswith("Summary of The Scour")
    assert thirds_cited(result) == {0, 1, 2} and count_tokens(result.context) <= budget
    assert all(each["score"] >= 0.5 for each in result.results) and not result.warnings
    assert not result.hierarchy_stats["fallback_used"]
    context = " ".join(result.context.split())
    sentences = {line for summary in summarised.summaries("scour") for line in summary["text"].splitlines()}
    assert max(map(context.count, sentences)) == 1


def test_an_extract_repeats_no_sentence_under_the_callers_tokenizer(summarised):
    context = " ".join(summarised.search(ABOUT, max_context_tokens=5000, tokenizer=str.split).context.split())
    sentences = {line for summary in summarised.summaries("scour") for line in summary["text"].splitlines()}
    assert max(map(context.count, sentences)) == 1


def test_a_tiny_budget_gets_a_thinned_apex_that_says_so(summarised):
    result = summarised.search(ABOUT, max_context_tokens=400)
    assert summaries_in(result)[0]["text"].endswith("[truncated]") and result.total_context_tokens <= 400


@pytest.mark.parametrize(
    "question",
    [
        "Why did the harbour silt up?",
        "What is the certificate rotation step about expiry?",
        "What is Dune about?",
    ],
)
def test_other_questions_get_what_they_would_without_a_pyramid(summarised, question):
    assert summarised.search(question).context == summarised.search(question, summaries=False).context


@pytest.mark.parametrize("options", [{"summaries": False}, {"context_mode": "precise"}, {"domain": "poetry"}])
def test_options_keep_summaries_out(summarised, options):
    assert not summaries_in(summarised.search(ABOUT, **options))


def test_the_book_may_come_from_the_filter_or_the_matches(summarised):
    assert summaries_in(summarised.search("How does she change?", book="scour"))
    assert summaries_in(summarised.search("How does Marlhaven change over time?", max_context_tokens=3000))
    assert not summarised.search("How does quantum chromodynamics evolve?", book="scour").results


@pytest.mark.parametrize("question", ["What is {}'s main argument?", "Give me an overview of {}'s book"])
def test_a_book_may_be_named_by_its_author(summarised, question):
    result = summarised.search(question.format(summarised.book("scour")["author"].split()[-1]), max_context_tokens=3000)
    assert summaries_in(result)[0]["label"].startswith("Summary of The Scour") and not result.warnings


def test_summaries_of_an_introduction_are_the_last_to_fill_the_budget(summarised):
    apex = fetch_summaries(summarised.store, find_book(summarised.store, "scour").book)[0]

    def summary(name, level, similarity):
        return Match(
            replace(apex, id=name, breadcrumbs=[name], chapter_title=name, height=level, token_count=100), 1, similarity
        )

    pyramid = [summary("Whole book", 2, 0.5), summary("Editor's Introduction", 1, 0.9), summary("Book I", 1, 0.4)]
    assert [each.node.id for each in choose_summaries(pyramid, 300)] == ["Whole book", "Book I"]


def test_a_question_about_the_ending_gets_the_last_passage(summarised):
    last = summarised.node(summarised.chapters("scour")[-1]["id"])["full_text"]
    result = summarised.search("How does The Scour end?", max_context_tokens=2000)
    assert (
        last.strip()[-80:] in result.context
        and len({each["parent_id"] for each in result.results if "parent_id" in each}) == 1
    )


@pytest.mark.parametrize(
    "question", [ABOUT, "What is the main point of the sluice gates?", "How does Marlhaven change over time?"]
)
def test_every_title_is_listed_once_at_most(summarised, question, monkeypatch):
    def distinct(store, key, *where):
        assert key not in ("book_title", "author"), "It is slow in a large library."
        return listing(store, key, *where)

    summarised.search(question)
    listing = type(summarised.store).distinct
    monkeypatch.setattr(type(summarised.store), "distinct", distinct)
    assert summarised.search(question, max_context_tokens=2000, threshold=0).results


def test_without_a_pyramid_passages_span_the_book_and_a_warning_names_the_command(sample_library):
    result = sample_library.search(ABOUT, max_context_tokens=1500)
    assert thirds_cited(result) == {0, 1, 2}
    assert f"`alexandria summarize {sample_library.book('Scour')['book_id'][:8]}`" in with_command(result.warnings[0])


def test_a_question_about_the_library_searches_the_apexes(summarised):
    (apex,) = summaries_in(summarised.search("Which of my books deal with harbours and silt?", max_context_tokens=3000))
    assert apex["breadcrumbs"] == ["Whole book"]
    assert not summarised.search("Which of my books deal with quantum computing?").results


@pytest.mark.parametrize("budget", [1, 300, 2000])
def test_retrieve_context_keeps_to_its_budget_and_to_reading_order(summarised, budget):
    nodes = summarised.retrieve_context(summarised.book("scour")["book_id"], "the night of the breach", budget)
    assert budget / 2 - 1 < sum(count_tokens(node["text"]) for node in nodes) <= budget
    assert [node["section_index"] for node in nodes] == sorted(node["section_index"] for node in nodes)


def test_retrieve_context_mixes_the_levels_under_its_node(summarised):
    _, _, second, *_ = summarised.summaries("scour")
    nodes = summarised.retrieve_context(second["id"], "Why did the remedies fail?")
    assert Counter(node["chunk_level"] for node in nodes).keys() == {"summary", "section", "child"}
    assert nodes[0]["id"] == second["id"]
    assert {node["section_id"] for node in nodes[1:]} <= set(second["covers"])


def test_retrieve_context_needs_no_pyramid_and_refuses_what_it_cannot_use(sample_library):
    entry = sample_library.book("scour")
    assert (
        sample_library.retrieve_context(entry["id"], "silt") == sample_library.retrieve_context("scour", "silt") != []
    )
    with pytest.raises(UnknownBookError):
        sample_library.retrieve_context("no such node", "silt")
    with pytest.raises(UsageError, match="token_budget"):
        sample_library.retrieve_context(entry["book_id"], "silt", 0)
    with pytest.raises(UsageError, match="neither a book nor a summary"):
        sample_library.retrieve_context(sample_library.chapters("scour")[0]["id"], "silt")
